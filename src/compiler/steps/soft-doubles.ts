/** Takes the doubles out of a kernel, for a target without them. Each becomes the i64 that has its bits. */
import { compareExchangeLoop } from '../../ir/atomics.js';
import { Builder } from '../../ir/builder.js';
import { withCallees } from '../../ir/calls.js';
import { expandInstructions, instructionsOf, mapUses } from '../../ir/edit.js';
import { Constant, Func, type Instruction, type Value } from '../../ir/ir.js';
import { absolute } from '../../ir/numbers.js';
import type { Operation } from '../../ir/operations.js';
import { cleanUp, optimiseAfterInlining } from '../../ir/passes/optimise.js';
import { bitsOf, type IntegerType, type Type } from '../../ir/types.js';
import { toDoubleBits } from '../../language/numbers/convert.js';
import type { SoftName } from '../../maths/catalogue.js';
import type { Target } from '../lowered.js';
import { linkMaths } from './maths.js';
import { expandCollectivesOfDoubles } from './soft-collectives.js';

const SIGN = -(2n ** 63n);

/** Takes the operands with each double as its bits, and gives the result likewise. */
type Rule = (builder: Builder, operands: Value[], type: Type) => Value;

function soft(name: SoftName): Rule {
  return (builder, operands, type) => builder.math(`soft_${name}`, type, operands);
}

const negated = (builder: Builder, bits: Value) => builder.op('xor', bits, SIGN);
const sizeOf = (builder: Builder, bits: Value) => builder.op('and', bits, ~SIGN);

function droppingNaN(name: 'minimum' | 'maximum'): Rule {
  return (builder, [a, b], type) => {
    const numbers = [soft('firstNumber')(builder, [a, b], type), soft('firstNumber')(builder, [b, a], type)];
    return soft(name)(builder, numbers, type);
  };
}

function toInteger(name: 'toSigned' | 'toUnsigned'): Rule {
  return (builder, [bits], type) => {
    const whole = soft(name)(builder, [bits, new Constant('i64', bitsOf(type))], 'i64');
    return builder.resize(whole, type as IntegerType, false);
  };
}

const fromUnsigned: Rule = (builder, [value], type) => {
  if (value.type === 'i64') return soft('fromU64')(builder, [value], type);
  return soft('fromU32')(builder, [builder.resize(value, 'i32', false)], type);
};

const fromSigned: Rule = (builder, [value], type) => {
  const size = fromUnsigned(builder, [absolute(builder, value)], type);
  return builder.op('or', size, builder.op('and', builder.resize(value, 'i64', true), SIGN));
};

/** A polynomial, from its constant term up. It is a loop, so that the kernel gets one multiply-add for all its terms. */
const horner: Rule = (builder, [x, ...coefficients], type) => {
  const coefficientOf = (power: Value) => {
    return coefficients
      .slice(0, -1)
      .reduce((other, each, at) => builder.op('select', builder.op('eq', power, at), each, other));
  };
  const [, sum] = builder.loop(
    [new Constant('i32', coefficients.length - 2), coefficients.at(-1)!],
    ([power]) => builder.op('sle', 0, power),
    ([power, higher]) => [
      builder.op('sub', power, 1),
      soft('multiplyAdd')(builder, [higher, x, coefficientOf(power)], type),
    ],
  );
  return sum;
};

/** By operation, or by the name of a `math` function. All other operations only move bits. */
const RULES: Partial<Record<Operation | 'fma' | 'product_error' | 'horner', Rule>> = {
  fadd: soft('add'),
  fsub: (builder, [a, b], type) => soft('add')(builder, [a, negated(builder, b)], type),
  fmul: soft('multiply'),
  fdiv: soft('divide'),
  sqrt: soft('squareRoot'),
  mad: soft('multiplyAdd'),
  fma: soft('multiplyAdd'),
  product_error: (builder, [a, b], type) => {
    return soft('multiplyAdd')(builder, [a, b, negated(builder, soft('multiply')(builder, [a, b], type))], type);
  },
  horner,
  fneg: (builder, [a]) => negated(builder, a),
  fabs: (builder, [a]) => sizeOf(builder, a),
  copysign: (builder, [a, b]) => builder.op('or', sizeOf(builder, a), builder.op('and', b, SIGN)),
  floor: soft('floor'),
  ceil: soft('ceil'),
  ftrunc: soft('truncate'),
  rint: soft('roundToEven'),
  fmin: droppingNaN('minimum'),
  fmax: droppingNaN('maximum'),
  fminimum: soft('minimum'),
  fmaximum: soft('maximum'),
  feq: soft('equal'),
  fne: (builder, operands, type) => builder.op('not', soft('equal')(builder, operands, type)),
  flt: soft('less'),
  fle: soft('lessOrEqual'),
  signedToFloat: fromSigned,
  unsignedToFloat: fromUnsigned,
  floatToSigned: toInteger('toSigned'),
  floatToUnsigned: toInteger('toUnsigned'),
  fext: (builder, [value]) => toDoubleBits(builder, value),
  fround: soft('toSingle'),
  bitcast: (_, [bits]) => bits,
};

const isDouble = ({ type }: Value) => type === 'f64';

function touchesDoubles(instruction: Instruction): boolean {
  return isDouble(instruction) || instruction.operands.some(isDouble);
}

function bitsOfConstant({ value }: Constant): Constant {
  return new Constant('i64', new BigInt64Array(Float64Array.of(value as number).buffer)[0]);
}

const LONG_ROUTINES: ReadonlySet<string | undefined> = new Set(
  (['add', 'multiply', 'multiplyAdd', 'divide', 'squareRoot'] satisfies SoftName[]).map((name) => `soft_${name}`),
);

/** The time that Intel's compiler takes grows much faster than the code. With a thousand copies, it takes minutes. */
const MOST_INLINED_ROUTINES = 32;

const isLongRoutine = ({ op, attributes }: Instruction) => op === 'math' && LONG_ROUTINES.has(attributes.name);

/** Inlines the short routines, and makes one function of each long one. */
function callRoutines(func: Func, target: Target): void {
  linkMaths(func, { ...target, hasMath: (name, type) => LONG_ROUTINES.has(name) || target.hasMath(name, type) });
  const routines = new Map<string, Func>();
  for (const instruction of instructionsOf(func.blocks).filter(isLongRoutine)) {
    const { type, operands, attributes } = instruction;
    const name = attributes.name!;
    if (!routines.has(name)) {
      const builder = new Builder(new Func(name, type));
      builder.return(
        builder.emitLike(
          instruction,
          operands.map((operand) => builder.block.addParameter(operand.type)),
        ),
      );
      linkMaths(builder.func, target);
      builder.func.isSubroutine = true;
      routines.set(name, builder.func);
    }
    instruction.op = 'call';
    instruction.attributes = { callee: routines.get(name)! };
  }
}

/** Says whether the function had any. */
function replaceDoubles(func: Func, target: Target): boolean {
  if (func.result === 'f64') func.result = 'i64';
  expandInstructions(func, (instruction, builder) => {
    const computes = isDouble(instruction) && Object.hasOwn(RULES, instruction.attributes.atomic ?? '');
    return computes ? compareExchangeLoop(builder, instruction, target.backsOff) : undefined;
  });
  const touching = new Set(instructionsOf(func.blocks).filter(touchesDoubles));
  for (const block of func.blocks) {
    for (const value of [...block.parameters, ...block.instructions]) if (isDouble(value)) value.type = 'i64';
    mapUses(block, (value) => (value instanceof Constant && isDouble(value) ? bitsOfConstant(value) : value));
  }
  if (touching.size === 0) return false;
  expandInstructions(func, (instruction, builder) => {
    const { op, type, operands, attributes } = instruction;
    const name = op === 'math' ? (attributes.name as keyof typeof RULES) : op;
    return touching.has(instruction) ? RULES[name]?.(builder, operands, type) : undefined;
  });
  cleanUp(func);
  return true;
}

/** It comes after the maths library has been linked, whose functions of doubles are then built from these operations. */
export function softenDoubles(func: Func, target: Target): void {
  expandCollectivesOfDoubles(func, target.maxGroupSize);
  if (withCallees(func).filter((each) => replaceDoubles(each, target)).length === 0) return;
  const long = target.isCompiledAgain ? instructionsOf(func.blocks).filter(isLongRoutine) : [];
  if (long.length > MOST_INLINED_ROUTINES) callRoutines(func, target);
  else linkMaths(func, target);
  withCallees(func).forEach(optimiseAfterInlining);
}
