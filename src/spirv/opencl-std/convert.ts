/** Conversions between numeric types, with SPIR-V's rounding modes and saturation. */
import type { Builder } from '../../ir/builder.js';
import type { Value } from '../../ir/ir.js';
import { bitsOf, type FloatType, type IntegerType } from '../../ir/types.js';
import { type Element, fromBits, isReal, like, narrow, toBits, widen } from './elements.js';

/** `signed` matters only for an integer. */
export interface NumberType {
  element: Element;
  signed: boolean;
}

export interface ConversionOptions {
  /** An `FPRoundingMode`. Without it, conversions to integers truncate and the others round to nearest. */
  rounding?: number;
  saturate?: boolean;
}

const Rounding = { nearest: 0, towardZero: 1, up: 2, down: 3 } as const;
const ROUND_TO_WHOLE = ['rint', 'ftrunc', 'ceil', 'floor'] as const;

/** A real that was rounded to nearest, and on which side of the exact value it fell, if on either. */
interface Rounded {
  value: Value;
  above: Value;
  below: Value;
}

export function limitsOf(bits: number, signed: boolean): [least: bigint, greatest: bigint] {
  const count = 1n << BigInt(bits);
  return signed ? [-count / 2n, count / 2n - 1n] : [0n, count - 1n];
}

/** Resizes an integer, giving the nearest value that the new type holds. */
export function saturate(builder: Builder, value: Value, signed: boolean, to: NumberType): Value {
  const type = to.element as IntegerType;
  const [least, greatest] = limitsOf(bitsOf(value.type), signed);
  const [floor, ceiling] = limitsOf(bitsOf(type), to.signed);
  let clamped = value;
  if (least < floor) clamped = builder.op('smax', clamped, floor);
  if (greatest > ceiling) clamped = builder.op(signed ? 'smin' : 'umin', clamped, ceiling);
  return builder.resize(clamped, type, signed);
}

/** Steps to the neighbouring real where rounding to nearest went the wrong way. Neighbours' bits differ by one. */
function redirect(builder: Builder, { value, above, below }: Rounded, element: Element, rounding: number): Value {
  const bits = toBits(builder, value);
  const negative = builder.op('slt', bits, 0);
  const shrunk = builder.op('sub', bits, 1);
  const grown = builder.op('add', bits, 1);
  const raised = builder.op('select', below, builder.op('select', negative, shrunk, grown), bits);
  const lowered = builder.op('select', above, builder.op('select', negative, grown, shrunk), bits);
  if (rounding === Rounding.towardZero) {
    return fromBits(builder, builder.op('select', negative, raised, lowered), element);
  }
  return fromBits(builder, rounding === Rounding.up ? raised : lowered, element);
}

function resizeReal(builder: Builder, value: Value, element: Element): Value {
  if (element === 'f16') return narrow(builder, value, element);
  if (value.type === element) return value;
  return builder.convert(element === 'f64' ? 'fext' : 'fround', value, element);
}

function realToReal(builder: Builder, exact: Value, element: Element, rounding: number): Value {
  const value = resizeReal(builder, exact, element);
  if (rounding === Rounding.nearest || element === 'f64' || element === exact.type) return value;
  const back = resizeReal(builder, widen(builder, value, element), exact.type as FloatType);
  const sides = { above: builder.op('flt', exact, back), below: builder.op('flt', back, exact) };
  return redirect(builder, { value, ...sides }, element, rounding);
}

function integerToReal(builder: Builder, exact: Value, signed: boolean, element: Element, rounding: number): Value {
  const value = builder.convert(signed ? 'signedToFloat' : 'unsignedToFloat', exact, element === 'f64' ? 'f64' : 'f32');
  // An integer that f32 rounds is far past the greatest half, so rounding it twice does no harm.
  if (element === 'f16') return realToReal(builder, value, element, rounding);
  if (rounding === Rounding.nearest) return value;
  const less = signed ? 'slt' : 'ult';
  const back = builder.convert(signed ? 'floatToSigned' : 'floatToUnsigned', value, exact.type);
  const [, greatest] = limitsOf(bitsOf(exact.type), signed);
  const saturated = builder.op('fle', like(value, greatest + 1n), value);
  const above = builder.op('or', builder.op(less, exact, back), saturated);
  return redirect(builder, { value, above, below: builder.op(less, back, exact) }, element, rounding);
}

/** Converts one lane between any two numeric types. A real always saturates on its way to an integer. */
export function convertRounded(
  builder: Builder,
  value: Value,
  from: NumberType,
  to: NumberType,
  options: ConversionOptions = {},
): Value {
  if (isReal(to.element)) {
    const { rounding = Rounding.nearest } = options;
    if (!isReal(from.element)) return integerToReal(builder, value, from.signed, to.element, rounding);
    return realToReal(builder, widen(builder, value, from.element), to.element, rounding);
  }
  if (isReal(from.element)) {
    const { rounding = Rounding.towardZero } = options;
    const real = widen(builder, value, from.element);
    const whole = rounding === Rounding.towardZero ? real : builder.op(ROUND_TO_WHOLE[rounding], real);
    return builder.convert(to.signed ? 'floatToSigned' : 'floatToUnsigned', whole, to.element);
  }
  return options.saturate ? saturate(builder, value, from.signed, to) : builder.resize(value, to.element, from.signed);
}
