/** What each pure operation computes. Constant folding and the interpreter share it, so they cannot disagree. */
import { bitLength, greater, lesser } from './bigints.js';
import { Constant } from './ir.js';
import type { Operation } from './operations.js';
import { bitsOf, bytesOf, isFloat, type Type } from './types.js';

/** As in `Constant.value`: a number for a float, and otherwise a signed bigint (0 or 1 for a bool). */
export type Scalar = bigint | number;
export type Evaluator = (a: Scalar, b: Scalar, c: Scalar) => Scalar;

/** Takes signed operands. The caller wraps the result. */
type IntegerRule = (a: bigint, b: bigint, bits: number) => bigint | boolean;
/** The caller rounds the result. For these operations, rounding to f64 first cannot change an f32 result. */
type FloatRule = (a: number, b: number, c: number) => number | boolean;

const unsigned = (value: bigint, bits: number) => BigInt.asUintN(bits, value);
const shiftCount = (count: bigint, bits: number) => count & BigInt(bits - 1);
const isNegative = (value: number) => value < 0 || Object.is(value, -0);

const INTEGER_RULES: Partial<Record<Operation, IntegerRule>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  sdiv: (a, b) => (b === 0n ? 0n : a / b),
  udiv: (a, b, bits) => (b === 0n ? 0n : unsigned(a, bits) / unsigned(b, bits)),
  srem: (a, b) => (b === 0n ? 0n : a % b),
  urem: (a, b, bits) => (b === 0n ? 0n : unsigned(a, bits) % unsigned(b, bits)),
  smin: lesser,
  smax: greater,
  umin: (a, b, bits) => (unsigned(a, bits) < unsigned(b, bits) ? a : b),
  umax: (a, b, bits) => (unsigned(a, bits) > unsigned(b, bits) ? a : b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a) => a === 0n,
  shl: (a, b, bits) => a << shiftCount(b, bits),
  lshr: (a, b, bits) => unsigned(a, bits) >> shiftCount(b, bits),
  ashr: (a, b, bits) => a >> shiftCount(b, bits),
  clz: (a, _, bits) => BigInt(bits - bitLength(unsigned(a, bits))),
  ctz: (a, _, bits) => BigInt(a === 0n ? bits : bitLength(a & -a) - 1),
  popcount: (a, _, bits) => BigInt(unsigned(a, bits).toString(2).replaceAll('0', '').length),
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  slt: (a, b) => a < b,
  sle: (a, b) => a <= b,
  ult: (a, b, bits) => unsigned(a, bits) < unsigned(b, bits),
  ule: (a, b, bits) => unsigned(a, bits) <= unsigned(b, bits),
  trunc: (a) => a,
  sext: (a) => a,
  zext: (a, _, bits) => unsigned(a, bits),
  offset: (a, b) => a + b,
  pointerToInt: (a) => a,
  intToPointer: (a) => a,
};

function roundToEven(value: number): number {
  const nearest = Math.round(value);
  return nearest - value === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

function ignoringNaN(choose: (a: number, b: number) => number): FloatRule {
  return (a, b) => choose(Number.isNaN(a) ? b : a, Number.isNaN(b) ? a : b);
}

const FLOAT_RULES: Partial<Record<Operation, FloatRule>> = {
  fadd: (a, b) => a + b,
  fsub: (a, b) => a - b,
  fmul: (a, b) => a * b,
  fdiv: (a, b) => a / b,
  fneg: (a) => -a,
  fabs: (a) => Math.abs(a),
  sqrt: (a) => Math.sqrt(a),
  floor: (a) => Math.floor(a),
  ceil: (a) => Math.ceil(a),
  ftrunc: (a) => Math.trunc(a),
  rint: roundToEven,
  copysign: (a, b) => (isNegative(b) ? -Math.abs(a) : Math.abs(a)),
  fmin: ignoringNaN(Math.min),
  fmax: ignoringNaN(Math.max),
  fminimum: (a, b) => Math.min(a, b),
  fmaximum: (a, b) => Math.max(a, b),
  feq: (a, b) => a === b,
  fne: (a, b) => a !== b,
  flt: (a, b) => a < b,
  fle: (a, b) => a <= b,
  fext: (a) => a,
  fround: (a) => a,
};

function integerToFloat(value: bigint, type: Type): number {
  if (type === 'f64') return Number(value);
  // Folding the low bits into a sticky bit makes the conversion to f64 exact, so that the value is rounded only once.
  const magnitude = value < 0n ? -value : value;
  const exact = magnitude < 2n ** 53n || (magnitude & 0x7ffn) === 0n ? magnitude : (magnitude & ~0x7ffn) | 0x800n;
  return Math.fround(Number(value < 0n ? -exact : exact));
}

function floatToInteger(value: number, bits: number, signed: boolean): bigint {
  if (Number.isNaN(value)) return 0n;
  const limit = 2 ** (signed ? bits - 1 : bits);
  if (value >= limit) return BigInt.asIntN(bits, BigInt(limit) - 1n);
  return BigInt.asIntN(bits, BigInt(Math.trunc(Math.max(value, signed ? -limit : 0))));
}

export function readScalar(view: DataView, offset: number, type: Type): Scalar {
  if (type === 'f32') return view.getFloat32(offset, true);
  if (type === 'f64') return view.getFloat64(offset, true);
  if (type === 'i32') return BigInt(view.getInt32(offset, true));
  if (type === 'i16') return BigInt(view.getInt16(offset, true));
  return bytesOf(type) === 8 ? view.getBigInt64(offset, true) : BigInt(view.getInt8(offset));
}

export function writeScalar(view: DataView, offset: number, type: Type, value: Scalar): void {
  if (type === 'f32') view.setFloat32(offset, Number(value), true);
  else if (type === 'f64') view.setFloat64(offset, Number(value), true);
  else if (type === 'i32') view.setInt32(offset, Number(value), true);
  else if (type === 'i16') view.setInt16(offset, Number(value), true);
  else if (bytesOf(type) === 8) view.setBigInt64(offset, BigInt(value), true);
  else view.setInt8(offset, Number(value));
}

const scratch = new DataView(new ArrayBuffer(8));
const rounding = (type: Type) => (type === 'f32' ? Math.fround : (value: number) => value);

const OTHER_RULES: Partial<Record<Operation, (result: Type, from: Type) => Evaluator>> = {
  select: () => (condition, a, b) => (condition ? a : b),
  mad: (result) => {
    const round = rounding(result);
    return (a, b, c) => round(round(Number(a) * Number(b)) + Number(c));
  },
  signedToFloat: (result) => (a) => integerToFloat(a as bigint, result),
  unsignedToFloat: (result, from) => (a) => integerToFloat(unsigned(a as bigint, bitsOf(from)), result),
  floatToSigned: (result) => (a) => floatToInteger(a as number, bitsOf(result), true),
  floatToUnsigned: (result) => (a) => floatToInteger(a as number, bitsOf(result), false),
  bitcast: (result, from) => (a) => {
    writeScalar(scratch, 0, from, a);
    return readScalar(scratch, 0, result);
  },
};

/** The function that computes `op` where its first operand has type `from`; undefined if it needs a machine. */
export function evaluatorOf(op: Operation, result: Type, from: Type): Evaluator | undefined {
  const integerRule = INTEGER_RULES[op];
  if (integerRule) {
    const [bits, resultBits] = [bitsOf(from), bitsOf(result)];
    if (result === 'bool') return (a, b) => (integerRule(a as bigint, b as bigint, bits) ? 1n : 0n);
    return (a, b) => BigInt.asIntN(resultBits, integerRule(a as bigint, b as bigint, bits) as bigint);
  }
  const floatRule = FLOAT_RULES[op] as Evaluator | undefined;
  if (!floatRule) return OTHER_RULES[op]?.(result, from);
  if (result === 'bool') return (a, b, c) => (floatRule(a, b, c) ? 1n : 0n);
  return result === 'f32' ? (a, b, c) => Math.fround(floatRule(a, b, c) as number) : floatRule;
}

const SEES_BITS_OF_NAN: ReadonlySet<Operation> = new Set(['bitcast', 'copysign', 'fneg']);

/** The result of a pure operation on constants; undefined if it is not known, or is a NaN whose bits may matter. */
export function evaluate(op: Operation, type: Type, operands: readonly Constant[]): Constant | undefined {
  if (operands.length === 0) return undefined;
  const [a, b, c] = operands.map((operand) => operand.value);
  const value = evaluatorOf(op, type, operands[0].type)?.(a, b, c);
  if (value === undefined || (Number.isNaN(value) && SEES_BITS_OF_NAN.has(op))) return undefined;
  return new Constant(type, value);
}

/** The value that `combine` leaves others unchanged by, with which an exclusive scan starts. */
export function identityOf(combine: Operation, type: Type): Constant {
  const signBit = isFloat(type) ? 0n : 1n << BigInt(bitsOf(type) - 1);
  const identities: Partial<Record<Operation, Scalar>> = {
    mul: 1,
    fmul: 1,
    and: -1,
    umin: -1,
    smin: signBit - 1n,
    smax: signBit,
    fmin: Infinity,
    fminimum: Infinity,
    fmax: -Infinity,
    fmaximum: -Infinity,
  };
  return new Constant(type, identities[combine] ?? 0);
}
