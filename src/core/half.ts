const SIGN = 0x8000;
const INFINITY = 0x7c00;
const QUIET_NAN = 0x7e00;
const LEAST_NORMAL_EXPONENT = -14;

function roundHalfToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded;
}

/** The bits of the half-precision float nearest to `value`, as an `f16` array holds them. */
export function toF16Bits(value: number): number {
  if (Number.isNaN(value)) return QUIET_NAN;
  const sign = value < 0 || Object.is(value, -0) ? SIGN : 0;
  const size = Math.abs(value);
  if (size >= 65520) return sign | INFINITY;
  const exponent = size < 1 ? 31 - Math.clz32(size * 2 ** 24) - 24 : 31 - Math.clz32(size);
  const scale = Math.max(exponent, LEAST_NORMAL_EXPONENT);
  // The significand's leading one carries into the exponent field, as does rounding up to the next power of two.
  return sign | (((scale - LEAST_NORMAL_EXPONENT) << 10) + roundHalfToEven(size * 2 ** (10 - scale)));
}

/** The number that the bits of a half-precision float stand for. */
export function fromF16Bits(bits: number): number {
  const sign = bits & SIGN ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN;
  if (exponent === 0) return sign * fraction * 2 ** -24;
  return sign * (1024 + fraction) * 2 ** (exponent - 25);
}
