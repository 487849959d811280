/**
 * Which integer operations keep the pattern `base + lane * stride`. Some always do. Others nearly always do, such as an
 * index that is widened, clamped or wrapped into a row: those get a scalar guard, and their users keep a slow path.
 */
import { Constant, type Instruction, integerOf, isResultOf, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { bitsOf, isPointer, type Type } from '../../ir/types.js';
import type { Operand } from '../lanes/code.js';
import { doesNotWrap, type LaneTest, type ScalarForms, spanOf, testLanes, testOrder } from './lane-tests.js';
import { isUniform, type Shapes } from './shape.js';

export interface StridePlan {
  stride: bigint;
  /** Holds when the pattern does, given that it holds for the operands. */
  guard?: LaneTest;
  /** The result is this operand. Without it, the base is the operation applied to the operands' bases. */
  follows?: Value;
}

type Rule = (instruction: Instruction, shapes: Shapes) => StridePlan | undefined;

function shiftCountOf({ operands, type }: Instruction): bigint | undefined {
  const count = integerOf(operands[1]);
  return count === undefined ? undefined : count & BigInt(bitsOf(type) - 1);
}

/** The operand that is not a constant, and the constant, of a commutative operation. */
function withConstant({ operands: [a, b] }: Instruction): [Value, bigint | undefined] {
  return a instanceof Constant ? [b, integerOf(a)] : [a, integerOf(b)];
}

function scaled(shapes: Shapes, value: Value, factor: bigint | undefined): StridePlan | undefined {
  const { stride } = shapes.shapeOf(value);
  return stride === undefined || factor === undefined ? undefined : { stride: stride * factor };
}

function sum(sign: bigint): Rule {
  return ({ operands }, shapes) => {
    const [a, b] = operands.map((operand) => shapes.shapeOf(operand).stride);
    return a === undefined || b === undefined ? undefined : { stride: a + sign * b };
  };
}

/** Changing only bits below the stride's lowest changes every lane alike. */
function changesLowBits(shapes: Shapes, value: Value, changed: bigint): StridePlan | undefined {
  const { stride } = shapes.shapeOf(value);
  return stride !== undefined && changed >= 0n && changed < (stride & -stride) ? { stride } : undefined;
}

const setsBits: Rule = (instruction, shapes) => {
  const [value, bits] = withConstant(instruction);
  return bits === undefined ? undefined : changesLowBits(shapes, value, bits);
};

/** LLVM writes `n - 1 - x` as a sum with the complement of x. */
const flipsBits: Rule = (instruction, shapes) => {
  const [value, bits] = withConstant(instruction);
  return bits === -1n ? scaled(shapes, value, -1n) : setsBits(instruction, shapes);
};

/** Guards that rising lanes lie in one aligned run of `length` values, which is a power of two. */
function inOneRun(shapes: Shapes, value: Value, length: bigint): LaneTest | undefined {
  const span = spanOf(shapes, value);
  if (span === undefined || span < 0n || span >= length) return undefined;
  return (forms) => [forms.writer.op('ult', forms.writer.op('and', forms.base(value), length - 1n), length - span)];
}

const clearsBits: Rule = (instruction, shapes) => {
  const [value, mask] = withConstant(instruction);
  if (mask === undefined) return undefined;
  const exact = changesLowBits(shapes, value, ~mask);
  if (exact) return exact;
  // The mask's low bits are a run of ones, which keeps the stride, or of zeros, which leaves all lanes alike.
  const keepsLowBits = (mask & 1n) === 1n;
  const firstChange = keepsLowBits ? ~mask : mask;
  const guard = inOneRun(shapes, value, firstChange & -firstChange);
  return guard && { stride: keepsLowBits ? shapes.shapeOf(value).stride! : 0n, guard };
};

function shiftsRight(signed: boolean): Rule {
  return (instruction, shapes) => {
    const [value] = instruction.operands;
    const count = shiftCountOf(instruction);
    const span = spanOf(shapes, value);
    if (count === undefined || span === undefined) return undefined;
    const stride = shapes.shapeOf(value).stride!;
    if (stride % (1n << count) === 0n) {
      return { stride: stride >> count, guard: (forms) => doesNotWrap(forms, value, span, signed) };
    }
    const guard = inOneRun(shapes, value, 1n << count);
    return guard && { stride: 0n, guard };
  };
}

function extend(signed: boolean): Rule {
  return ({ operands: [value] }, shapes) => {
    if (isResultOf(value, 'builtin')) return { stride: 1n };
    const span = spanOf(shapes, value);
    if (span === undefined) return undefined;
    return { stride: shapes.shapeOf(value).stride!, guard: (forms) => doesNotWrap(forms, value, span, signed) };
  };
}

/** While rising lanes do not pass a multiple of the divisor, the quotient is uniform and the remainder rises too. */
function divides(signed: boolean, gives: 'quotient' | 'remainder'): Rule {
  return ({ operands: [value, divisor], type }, shapes) => {
    const span = spanOf(shapes, value);
    if (span === undefined || span <= 0n || shapes.shapeOf(divisor).stride !== 0n) return undefined;
    const guard = (forms: ScalarForms): Operand[] => {
      const { writer } = forms;
      const [base, by] = [forms.base(value), forms.base(divisor)];
      const greatest = (1n << BigInt(bitsOf(type) - 1)) - 1n;
      const room = writer.op('sub', by, writer.op(signed ? 'srem' : 'urem', base, by));
      return [writer.op('ule', base, greatest - span), writer.op('slt', 0, by), writer.op('slt', span, room)];
    };
    return { stride: gives === 'quotient' ? 0n : shapes.shapeOf(value).stride!, guard };
  };
}

/** A clamp usually leaves the lanes as they are. */
function clamps(signed: boolean, keeps: 'least' | 'greatest'): Rule {
  return ({ operands: [a, b] }, shapes) => {
    const [value, bound] = shapes.shapeOf(a).stride === 0n ? [b, a] : [a, b];
    if (shapes.shapeOf(bound).stride !== 0n) return undefined;
    const [low, high] = keeps === 'least' ? [value, bound] : [bound, value];
    const guard = testOrder(shapes, low, high, { signed, strict: false });
    return guard && { stride: shapes.shapeOf(value).stride!, guard, follows: value };
  };
}

const select: Rule = ({ operands: [condition, whenTrue, whenFalse] }, shapes) => {
  const [trueStride, falseStride] = [whenTrue, whenFalse].map((value) => shapes.shapeOf(value).stride);
  if (isUniform(shapes.shapeOf(condition))) {
    return trueStride !== undefined && trueStride === falseStride ? { stride: trueStride } : undefined;
  }
  const stride = trueStride || falseStride;
  const guard = stride ? testLanes(shapes, condition, Boolean(trueStride)) : undefined;
  return guard && { stride: stride!, guard, follows: trueStride ? whenTrue : whenFalse };
};

const unchanged: Rule = ({ operands }, shapes) => scaled(shapes, operands[0], 1n);

const RULES: Partial<Record<Operation, Rule>> = {
  add: sum(1n),
  sub: sum(-1n),
  mul: (instruction, shapes) => scaled(shapes, ...withConstant(instruction)),
  shl: (instruction, shapes) => {
    const count = shiftCountOf(instruction);
    return count === undefined ? undefined : scaled(shapes, instruction.operands[0], 1n << count);
  },
  or: setsBits,
  xor: flipsBits,
  and: clearsBits,
  lshr: shiftsRight(false),
  ashr: shiftsRight(true),
  trunc: unchanged,
  address: unchanged,
  zext: extend(false),
  sext: extend(true),
  udiv: divides(false, 'quotient'),
  sdiv: divides(true, 'quotient'),
  urem: divides(false, 'remainder'),
  srem: divides(true, 'remainder'),
  umin: clamps(false, 'least'),
  smin: clamps(true, 'least'),
  umax: clamps(false, 'greatest'),
  smax: clamps(true, 'greatest'),
  select,
};

function canHaveStride(type: Type): boolean {
  return type === 'i32' || type === 'i64' || isPointer(type);
}

/** The pattern of a pure instruction whose operands are not all uniform, if it has one. */
export function planStride(instruction: Instruction, shapes: Shapes): StridePlan | undefined {
  if (!canHaveStride(instruction.type)) return undefined;
  if (instruction.operands.every((operand) => shapes.shapeOf(operand).stride === 0n)) return { stride: 0n };
  const plan = RULES[instruction.op]?.(instruction, shapes);
  return plan && { ...plan, stride: BigInt.asIntN(instruction.type === 'i64' ? 64 : 32, plan.stride) };
}
