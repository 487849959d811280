/** The imf functions whose name ends with a rounding mode: conversions, and arithmetic. */
import { type BuiltinCall, lookUp } from '../built-in-calls/call.js';
import { FPRoundingMode, Op } from '../generated/enums.js';
import { fromBfloat16, toBfloat16 } from './bfloat16.js';
import { apply, type Term, termsOf } from './term.js';

const { RTE, RTZ, RTP, RTN } = FPRoundingMode;
const MODES: Readonly<Record<string, number>> = { n: RTE, z: RTZ, u: RTP, d: RTN };
const TYPE = '(bfloat16|half|float|double|u?short|u?int|u?ll)';
const CONVERSION = new RegExp(`^${TYPE}2${TYPE}(?:_r([nzud]))?$`);

/** Such as `float2int_rd`. A value that an integer cannot hold saturates, and a NaN becomes 0. */
export function convertByName(call: BuiltinCall, name: string): Term | undefined {
  const [, from, to, mode = 'n'] = CONVERSION.exec(name) ?? [];
  if (!from) return undefined;
  const [fromSigned, toSigned, rounding] = [!from.startsWith('u'), !to.startsWith('u'), MODES[mode]];
  const convert = (given: Term) => {
    const value = from === 'bfloat16' ? fromBfloat16(given) : given;
    if (to === 'bfloat16') return toBfloat16(value, rounding, fromSigned);
    return value.convert(call.resultType, { fromSigned, toSigned, rounding, saturate: call.resultType.kind === 'int' });
  };
  return apply(call, convert, termsOf(call));
}

/** The nearest result, and a number with the sign of what the exact result exceeds it by. */
type Rounded = [nearest: Term, excess: Term];

/** A number from 1 to 2 and an exponent, so that a residue can neither overflow nor underflow. */
function split(x: Term): [Term, Term] {
  const exponent = x.unless(x.eq(0).or(x.isFinite().not()), 1).stdAs(x.shaped('int', 32), 'ilogb');
  return [x.std('ldexp', exponent.neg()), exponent];
}

/** As a multiply-add, it cannot fuse with the caller's arithmetic. */
function add(a: Term, b: Term): Rounded {
  const sum = a.std('fma', 1, b);
  const isSecondLarger = a.abs().lt(b.abs());
  return [sum, b.unless(isSecondLarger, a).sub(sum.sub(a.unless(isSecondLarger, b)))];
}

function multiply(a: Term, b: Term): Rounded {
  const product = a.std('fma', b, -0);
  const [[x, first], [y, second]] = [split(a), split(b)];
  return [product, x.std('fma', y, product.std('ldexp', first.add(second).neg()).neg())];
}

function divide(a: Term, b: Term): Rounded {
  const quotient = a.div(b);
  const [[x, first], [y, second]] = [split(a), split(b)];
  return [quotient, quotient.std('ldexp', second.sub(first)).neg().std('fma', y, x).mul(y)];
}

function squareRoot(a: Term): Rounded {
  const root = a.std('sqrt');
  const [y, exponent] = split(root);
  return [root, y.neg().std('fma', y, a.std('ldexp', exponent.add(exponent).neg()))];
}

const OPERATIONS: Readonly<Record<string, (...terms: Term[]) => Rounded>> = {
  add,
  sub: (a, b) => add(a, b.neg()),
  mul: multiply,
  div: divide,
  rcp: (a) => divide(a.like(1), a),
  sqrt: squareRoot,
};

/** Such as `fadd_rd`, `dmul_ru` or `sqrtf_rz`. Where an operand is infinite the excess is NaN, so the result stays. */
export function roundedArithmetic(call: BuiltinCall, name: string): Term | undefined {
  const [, operation = '', mode] = /^[fd]?([a-z]+?)f?_r([nzud])$/.exec(name) ?? [];
  const formula = lookUp(OPERATIONS, operation);
  if (!formula) return undefined;
  const terms = termsOf(call);
  const [nearest, excess] = apply(call, formula, terms);
  if (mode === 'n') return nearest;
  const isAbove = mode === 'z' ? excess.lt(0).and(nearest.gt(0)) : excess.lt(0);
  const isBelow = mode === 'z' ? excess.gt(0).and(nearest.lt(0)) : excess.gt(0);
  const [lowered, raised] = [-Infinity, Infinity].map((limit) => nearest.std('nextafter', limit));
  if (mode === 'u') return nearest.unless(isBelow, raised);
  const result = nearest.unless(isAbove, lowered);
  if (mode === 'z') return result.unless(isBelow, raised);
  if (operation !== 'add' && operation !== 'sub') return result;
  // Rounding down, a sum of opposites is -0.
  const [a, b] = [terms[0], operation === 'sub' ? terms[1].neg() : terms[1]];
  return result.unless(nearest.eq(0).and(a.test(Op.SignBitSet).or(b.test(Op.SignBitSet))), -0);
}
