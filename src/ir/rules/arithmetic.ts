/** Integer algebra. Constants move outward and to the right, where they meet and fold. */
import { bitLength, exactLog2 } from '../bigints.js';
import type { Builder } from '../builder.js';
import { evaluate } from '../evaluate.js';
import { Constant, type Instruction, integerOf, isResultOf, sameValue, type Value } from '../ir.js';
import type { Operation } from '../operations.js';
import { bitsOf } from '../types.js';
import {
  fitsSigned,
  lowMask,
  operandOf,
  type Rule,
  type RuleTable,
  trailingZeros,
  withConstant,
  wrapping,
} from './rule.js';

/** `-1n` also stands for true. */
function hasConstant({ type, operands }: Instruction, constant: bigint): boolean {
  return integerOf(operands[1]) === (type === 'bool' ? -constant : constant);
}

function neutral(constant: bigint): Rule {
  return (instruction) => (hasConstant(instruction, constant) ? instruction.operands[0] : undefined);
}

function absorbing(constant: bigint): Rule {
  return (instruction) => (hasConstant(instruction, constant) ? instruction.operands[1] : undefined);
}

const idempotent: Rule = ({ operands: [a, b] }) => (sameValue(a, b) ? a : undefined);
const cancelling: Rule = ({ type, operands: [a, b] }) => (sameValue(a, b) ? new Constant(type, 0) : undefined);
const ofZero: Rule = ({ operands: [a] }) => (integerOf(a) === 0n ? a : undefined);

/** `(x op c) op d` is `x op (c op d)`. */
const joinConstants: Rule = ({ op, type, operands: [a, b], attributes }, builder) => {
  const inner = withConstant(a, op);
  if (!inner || !(b instanceof Constant)) return undefined;
  const joined = evaluate(op, type, [new Constant(type, inner.constant), b])!;
  const exact = op === 'add' && fitsSigned(inner.constant + (b.value as bigint), type);
  return builder.opWith(op, wrapping(exact && inner.noSignedWrap && attributes.noSignedWrap), inner.variable, joined);
};

/** Rewrites an operation whose second operand is a positive power of two. */
function byPowerOfTwo(rewrite: (builder: Builder, instruction: Instruction, exponent: number) => Value): Rule {
  return (instruction, builder) => {
    const exponent = exactLog2(integerOf(instruction.operands[1]) ?? 0n);
    return exponent === undefined ? undefined : rewrite(builder, instruction, exponent);
  };
}

const addOfDifference: Rule = ({ operands: [a, b] }) => {
  if (isResultOf(a, 'sub') && a.operands[1] === b) return a.operands[0];
  return isResultOf(b, 'sub') && b.operands[1] === a ? b.operands[0] : undefined;
};

const subtractConstant: Rule = ({ type, operands: [a, b], attributes }, builder) => {
  const constant = integerOf(b);
  if (constant === undefined) return undefined;
  return builder.opWith('add', wrapping(attributes.noSignedWrap && fitsSigned(-constant, type)), a, -constant);
};

const subtractTerm: Rule = ({ operands: [a, b] }) => {
  if (isResultOf(a, 'add') && a.operands.includes(b)) return a.operands[a.operands[0] === b ? 1 : 0];
  return isResultOf(b, 'sub') && b.operands[0] === a ? b.operands[1] : undefined;
};

/** LLVM turns such sums into `or`, which would hide a stride. */
const disjointOr: Rule = ({ type, operands: [a, b] }, builder) => {
  const constant = integerOf(b) ?? 0n;
  if (type === 'bool' || constant <= 0n || bitLength(constant) > trailingZeros(a)) return undefined;
  return builder.opWith('add', wrapping(true), a, b);
};

const maskOfExtension: Rule = ({ type, operands: [a, b] }, builder) => {
  const mask = integerOf(b);
  if (mask === undefined) return undefined;
  const narrow = operandOf(a, 'zext');
  if (narrow && (~mask & lowMask(bitsOf(narrow.type))) === 0n) return a;
  if (type === 'i64' && mask === lowMask(32)) return builder.resize(builder.resize(a, 'i32', false), type, false);
  return mask > 0n && bitLength(mask) <= trailingZeros(a) ? new Constant(type, 0) : undefined;
};

const xorWithTrue: Rule = ({ type, operands: [a, b] }, builder) => {
  return type === 'bool' && integerOf(b) === 1n ? builder.op('not', a) : undefined;
};

/** Shifts take their count modulo the width anyway. */
const reduceCount: Rule = ({ op, type, operands: [a, count], attributes }, builder) => {
  const mask = BigInt(bitsOf(type) - 1);
  const constant = integerOf(count);
  if (constant !== undefined && constant !== (constant & mask)) return builder.op(op, a, constant & mask);
  const masked = withConstant(count, 'and');
  return masked && (masked.constant & mask) === mask ? builder.opWith(op, attributes, a, masked.variable) : undefined;
};

const joinShifts: Rule = ({ op, type, operands: [a, b], attributes }, builder) => {
  const [inner, count] = [withConstant(a, op), integerOf(b)];
  if (!inner || count === undefined) return undefined;
  const total = Number((inner.constant & BigInt(bitsOf(type) - 1)) + count);
  if (total >= bitsOf(type))
    return op === 'ashr' ? builder.op(op, inner.variable, bitsOf(type) - 1) : new Constant(type, 0);
  return builder.opWith(op, wrapping(inner.noSignedWrap && attributes.noSignedWrap), inner.variable, total);
};

/** Takes apart what was packed by shifts, as when a struct is copied as one integer. */
const shiftOfPacked: Rule = ({ type, operands: [a, b] }, builder) => {
  const count = integerOf(b);
  if (count === undefined) return undefined;
  const isShiftedOut = (value: Value) => {
    const narrow = operandOf(value, 'zext');
    return narrow !== undefined && bitsOf(narrow.type) <= count;
  };
  if (isShiftedOut(a)) return new Constant(type, 0);
  if (isResultOf(a, 'or') && isShiftedOut(a.operands[0])) return builder.op('lshr', a.operands[1], b);
  const shifted = withConstant(a, 'shl');
  if (shifted?.constant !== count) return undefined;
  return builder.op('and', shifted.variable, lowMask(bitsOf(type) - Number(count)));
};

/** The upper half of an i64 whose lower half is known to be zero. */
function upperHalf(builder: Builder, value: Value): Value {
  const shifted = withConstant(value, 'shl');
  if (shifted && shifted.constant >= 32n && shifted.constant < 64n) {
    return builder.op('shl', builder.resize(shifted.variable, 'i32', true), shifted.constant - 32n);
  }
  const sum = withConstant(value, 'add');
  if (sum && trailingZeros(sum.variable) >= 32)
    return builder.op('add', upperHalf(builder, sum.variable), sum.constant >> 32n);
  const product = withConstant(value, 'mul');
  if (product && BigInt.asIntN(32, product.constant) === 0n) {
    return builder.op('mul', builder.resize(product.variable, 'i32', true), product.constant >> 32n);
  }
  return builder.resize(builder.op('lshr', value, 32), 'i32', true);
}

/** LLVM spells the sign extension of a value's low bits as two shifts. */
const shiftsAsExtension: Rule = ({ type, operands: [a, b] }, builder) => {
  const count = integerOf(b);
  if (count === undefined) return undefined;
  const shifted = withConstant(a, 'shl');
  if (shifted?.constant === count) {
    if (shifted.noSignedWrap) return shifted.variable;
    const narrow = operandOf(shifted.variable, 'zext') ?? operandOf(shifted.variable, 'sext');
    if (narrow && bitsOf(narrow.type) + Number(count) === bitsOf(type)) return builder.convert('sext', narrow, type);
  }
  if (type !== 'i64' || count > 32n || trailingZeros(a) < 32) return undefined;
  return builder.opWith('shl', wrapping(true), builder.resize(upperHalf(builder, a), type, true), 32n - count);
};

const NEGATIONS: Partial<Record<Operation, { op: Operation; swaps: boolean }>> = {
  eq: { op: 'ne', swaps: false },
  ne: { op: 'eq', swaps: false },
  feq: { op: 'fne', swaps: false },
  fne: { op: 'feq', swaps: false },
  slt: { op: 'sle', swaps: true },
  sle: { op: 'slt', swaps: true },
  ult: { op: 'ule', swaps: true },
  ule: { op: 'ult', swaps: true },
};

const negate: Rule = ({ operands: [a] }, builder) => {
  if (!('op' in a)) return undefined;
  if (a.op === 'not') return a.operands[0];
  const negation = NEGATIONS[a.op];
  return negation && builder.emit(negation.op, 'bool', negation.swaps ? a.operands.toReversed() : [...a.operands]);
};

const deMorgan: Rule = ({ op, operands }, builder) => {
  const [a, b] = operands.map((operand) => operandOf(operand, 'not'));
  return a && b && builder.op('not', builder.op(op === 'and' ? 'or' : 'and', a, b));
};

const SHIFT = [neutral(0n), ofZero, reduceCount, joinShifts];
const EXTREME = [idempotent, joinConstants];

export const ARITHMETIC_RULES: RuleTable = {
  add: [neutral(0n), joinConstants, addOfDifference],
  sub: [cancelling, subtractConstant, subtractTerm],
  mul: [
    neutral(1n),
    absorbing(0n),
    joinConstants,
    byPowerOfTwo((builder, { operands, attributes }, exponent) =>
      builder.opWith('shl', attributes, operands[0], exponent),
    ),
  ],
  sdiv: [neutral(1n)],
  udiv: [byPowerOfTwo((builder, { operands }, exponent) => builder.op('lshr', operands[0], exponent))],
  urem: [byPowerOfTwo((builder, { operands }, exponent) => builder.op('and', operands[0], lowMask(exponent)))],
  smin: EXTREME,
  smax: EXTREME,
  umin: EXTREME,
  umax: EXTREME,
  and: [neutral(-1n), absorbing(0n), idempotent, joinConstants, maskOfExtension, deMorgan],
  or: [neutral(0n), absorbing(-1n), idempotent, joinConstants, disjointOr, deMorgan],
  xor: [neutral(0n), cancelling, xorWithTrue, joinConstants],
  not: [negate],
  shl: SHIFT,
  lshr: [...SHIFT, shiftOfPacked],
  ashr: [...SHIFT, shiftsAsExtension],
};
