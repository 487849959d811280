/** Conversions between the forms that a number takes. Each keeps the value that JavaScript would have. */

import type { Builder } from '../../ir/builder.js';
import { Constant, isResultOf, type Value } from '../../ir/ir.js';
import { wrapReal } from '../../ir/numbers.js';
import type { FloatType } from '../../ir/types.js';
import { toExactBig } from '../bigints/form.js';
import { isNonzero } from '../bigints/words.js';
import type { Flow } from '../flow.js';
import { hasTag, isMixed, withoutTag } from '../mixed.js';
import { holds } from '../selectors.js';
import { refuse } from '../syntax/source.js';
import {
  categoryOf,
  describe,
  FALSE,
  type Integer,
  integer,
  isAbsent,
  isNullish,
  isUndefined,
  known,
  type Num,
  real,
  TRUE,
  type Val,
  type Whole,
} from '../values.js';

/** `rounded` is a real that is known to have no fraction. */
export type NumberClass = 'integer' | 'whole' | 'rounded' | 'quotient' | 'real';

export function i64(value: number | bigint): Constant {
  return new Constant('i64', value);
}

export function classOf(flow: Flow, number: Num): NumberClass {
  if (number.kind === 'real') return number.rounded ? 'rounded' : 'real';
  if (number.kind !== 'known') return number.kind;
  const { value } = number;
  if (Object.is(value, -0)) return flow.tracksWholes ? 'rounded' : 'real';
  if (!Number.isFinite(value)) return flow.inDoubles ? 'real' : 'whole';
  return Number.isInteger(value) && Math.abs(value) <= 2 ** 53 ? 'integer' : 'real';
}

export function hasNoFraction(flow: Flow, number: Num): boolean {
  return !['quotient', 'real'].includes(classOf(flow, number));
}

/** JavaScript's ToNumber, for what is not a string or an object. */
export function toNumber(flow: Flow, value: Val): Num {
  const category = categoryOf(value);
  if (category === 'number') return withoutTag(value as Num);
  if (value.kind === 'boolean') {
    const bit = integer(flow.op('select', value.value, i64(1), i64(0)));
    return isMixed(value) ? (flow.select(hasTag(flow, value, 'undefined'), known(NaN), bit) as Num) : bit;
  }
  if (value.kind === 'known' && (category === 'boolean' || category === 'string')) return known(Number(value.value));
  if (category === 'bigint') refuse('a number is needed here, not a bigint. Convert it with Number(...)');
  if (isNullish(value)) return value.cause && flow.reachable ? refuse(value.cause) : known(Number(value.value));
  if (value.kind === 'choice' && isAbsent(value))
    return flow.select(holds(flow, value, isUndefined), known(NaN), known(0)) as Num;
  if (value.kind === 'static' && value.notANumber) refuse(value.notANumber);
  return refuse(`a number is needed here, not ${describe(value)}`);
}

/** The type in which numbers meet. Only the maths library has reals that differ from the function's own type. */
export function realTypeOf(flow: Flow, ...numbers: Num[]): FloatType {
  const types = numbers.flatMap((number) => (number.kind === 'real' ? [number.value.type] : []));
  if (types.length === 0) return flow.real;
  return types.includes('f64') ? 'f64' : 'f32';
}

export function resizeReal(flow: Flow, value: Value, type: FloatType): Value {
  return value.type === type ? value : flow.convert(type === 'f64' ? 'fext' : 'fround', value, type);
}

export function toReal(flow: Flow, number: Num, type = realTypeOf(flow, number)): Value {
  switch (number.kind) {
    case 'known':
      return new Constant(type, number.value);
    case 'real':
      return resizeReal(flow, number.value, type);
    case 'integer':
      if (number.value instanceof Constant) return new Constant(type, number.value.value);
      return flow.convert('signedToFloat', number.value, type);
    case 'quotient':
      return flow.float('fdiv', toReal(flow, number.dividend, type), toReal(flow, number.divisor, type));
    case 'whole':
      return wholeToReal(flow, number, type);
  }
}

/** An approximation, for a sign, a test for NaN or a message. It is an f64 only if the number already is one. */
export function toCoarseReal(flow: Flow, number: Num): Value {
  return number.kind === 'real' ? number.value : toReal(flow, number, 'f32');
}

function wholeToReal(flow: Flow, { origin, exact, valid, shadow }: Whole, type: FloatType): Value {
  const fallback = resizeReal(flow, shadow, type);
  if (origin === 'real') return fallback;
  const converted = flow.convert('signedToFloat', exact, type);
  // Where the two agree, the shadow has the sign of a zero.
  const useExact = origin === 'integer' ? flow.op('and', valid, flow.op('fne', converted, fallback)) : valid;
  return flow.op('select', useExact, converted, fallback);
}

/** Takes a number of the class `integer`. */
export function exactOf(number: Num): Value {
  return number.kind === 'known' ? i64(number.value) : (number as Integer).value;
}

/** Takes a number with no fraction. */
export function toWhole(flow: Flow, number: Num): Whole {
  const numberClass = classOf(flow, number);
  if (number.kind === 'whole') return number;
  const shadow = toReal(flow, number, 'f32');
  if (numberClass === 'integer')
    return { kind: 'whole', origin: 'quotient', exact: exactOf(number), valid: TRUE, shadow };
  if (numberClass === 'whole') return { kind: 'whole', origin: 'quotient', exact: i64(0), valid: FALSE, shadow };
  const valid = flow.op('flt', flow.op('fabs', shadow), 2 ** 53);
  return { kind: 'whole', origin: 'real', exact: flow.convert('floatToSigned', shadow, 'i64'), valid, shadow };
}

/** Takes a number with no fraction. */
export function toIntegral(flow: Flow, number: Num): Integer | Whole {
  return classOf(flow, number) === 'integer' ? integer(exactOf(number)) : toWhole(flow, number);
}

const ORIGINS = ['quotient', 'integer', 'real'] as const;

export function commonOrigin(...origins: Whole['origin'][]): Whole['origin'] {
  return ORIGINS[Math.max(...origins.map((origin) => ORIGINS.indexOf(origin)))];
}

/** Gives an integer a real's range, -0 and NaN, and loses none of its exactness where the real type is f32. */
export function promote(flow: Flow, number: Num): Num {
  if (number.kind !== 'integer') return number;
  return flow.tracksWholes ? { ...toWhole(flow, number), origin: 'integer' } : real(toReal(flow, number));
}

export function isNotANumber(flow: Flow, value: Value): Value {
  return flow.op('fne', value, value);
}

export function isFiniteReal(flow: Flow, value: Value): Value {
  return flow.op('flt', flow.op('fabs', value), Infinity);
}

function lowHalf(flow: Flow, value: Value): Value {
  if (value instanceof Constant) return new Constant('i32', value.value);
  const extended = isResultOf(value, 'sext') || isResultOf(value, 'zext');
  if (extended && value.operands[0].type === 'i32') return value.operands[0];
  return flow.convert('trunc', value, 'i32');
}

/** JavaScript's ToInt32, as an i32. */
export function toInt32(flow: Flow, number: Num): Value {
  switch (number.kind) {
    case 'known':
      return new Constant('i32', number.value | 0);
    case 'integer':
      return lowHalf(flow, number.value);
    case 'real':
      return wrapReal(flow, number.value, 'i32');
    case 'whole': {
      const otherwise = number.origin === 'quotient' ? 0 : wrapReal(flow, number.shadow, 'i32');
      return flow.op('select', number.valid, lowHalf(flow, number.exact), otherwise);
    }
    case 'quotient': {
      const [a, b] = [toWhole(flow, number.dividend), toWhole(flow, number.divisor)];
      const byZero = flow.op('eq', b.exact, 0);
      const exact = flow.op('select', byZero, 0, lowHalf(flow, flow.op('sdiv', a.exact, b.exact)));
      const onlyInfinite = commonOrigin(a.origin, b.origin) === 'quotient';
      const otherwise = onlyInfinite ? 0 : wrapReal(flow, flow.float('fdiv', a.shadow, b.shadow), 'i32');
      return flow.op('select', flow.op('and', a.valid, b.valid), exact, otherwise);
    }
  }
}

export function fromInt32(flow: Flow, value: Value, signed = true): Integer {
  return integer(flow.resize(value, 'i64', signed));
}

/** The number as an i64, and whether that is its value. */
export function toExact(flow: Flow, number: Num): { exact: Value; valid: Value } {
  if (classOf(flow, number) === 'integer') return { exact: exactOf(number), valid: TRUE };
  if (number.kind === 'known') return { exact: i64(0), valid: Object.is(number.value, -0) ? TRUE : FALSE };
  if (number.kind === 'quotient') {
    const [a, b] = [toWhole(flow, number.dividend), toWhole(flow, number.divisor)];
    const divides = flow.op('and', flow.op('ne', b.exact, 0), flow.op('eq', flow.op('srem', a.exact, b.exact), 0));
    const valid = flow.op('and', flow.op('and', a.valid, b.valid), divides);
    return { exact: flow.op('sdiv', a.exact, b.exact), valid };
  }
  if (number.kind === 'whole') {
    if (number.origin === 'quotient') return number;
    const fallback = toExact(flow, real(number.shadow));
    const exact = flow.op('select', number.valid, number.exact, fallback.exact);
    return { exact, valid: flow.op('or', number.valid, fallback.valid) };
  }
  const value = toReal(flow, number);
  const whole = flow.op('ftrunc', value);
  const valid = flow.op('and', flow.op('flt', flow.op('fabs', whole), 2 ** 63), flow.op('feq', whole, value));
  return { exact: flow.convert('floatToSigned', value, 'i64'), valid };
}

/** JavaScript's ToBoolean. It is a `Constant` where that is known. */
export function toCondition(flow: Flow, value: Val): Value {
  switch (value.kind) {
    case 'known':
      return value.value ? TRUE : FALSE;
    case 'boolean':
      return value.value;
    case 'bigint':
      return isNonzero(flow, toExactBig(flow, withoutTag(value)).words);
    case 'integer':
      return flow.op('ne', value.value, 0);
    case 'real':
      return flow.op('flt', 0, flow.op('fabs', value.value));
    case 'whole':
      return flow.op('select', value.valid, flow.op('ne', value.exact, 0), toCondition(flow, real(value.shadow)));
    case 'choice':
      return holds(flow, value, (option) => option.kind !== 'known' || Boolean(option.value));
    case 'quotient':
      return toCondition(flow, real(toCoarseReal(flow, value)));
    default:
      return categoryOf(value) === 'string' ? refuse('a string can only be printed') : TRUE;
  }
}

/** The bits of the f64 that equals a real. An f32 is widened by integer operations, so the device needs no f64. */
export function toDoubleBits(flow: Builder, value: Value): Value {
  if (value.type === 'f64') return flow.convert('bitcast', value, 'i64');
  const bits = flow.resize(flow.convert('bitcast', value, 'i32'), 'i64', false);
  const size = flow.op('and', bits, 0x7fffffff);
  // A subnormal moves up until its leading one is in the exponent field, which then counts it.
  const shift = flow.op('smax', flow.op('sub', flow.op('clz', size), 40), 0);
  const bias = flow.op('select', flow.op('ult', size, 0x7f800000), flow.op('sub', 1023 - 127, shift), 2047 - 255);
  const widened = flow.op('add', flow.op('shl', size, flow.op('add', shift, 29)), flow.op('shl', bias, 52));
  const sign = flow.op('shl', flow.op('lshr', bits, 31), 63);
  return flow.op('or', sign, flow.op('select', flow.op('eq', size, 0), 0, widened));
}
