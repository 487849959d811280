import { f32, f64, type ScalarType } from '../core/types.js';
import { F32_CONSTANTS, F32_POLYNOMIALS, F64_CONSTANTS, F64_POLYNOMIALS } from './generated/constants.js';

function limitsOf(precision: number, maxExponent: number) {
  return {
    /** Bits in the significand. */
    precision,
    maxExponent,
    minNormal: 2 ** (1 - maxExponent),
    /** Takes any subnormal into the normal range. */
    subnormalScale: 2 ** precision,
    /** Adding this to a small real rounds it to a whole number, which lands in the low bits. */
    shifter: 1.5 * 2 ** (precision - 1),
    /** Scaling a number near one by this many binades overflows, or underflows to zero. */
    binadeLimit: maxExponent + precision + 8,
  };
}

/** A floating-point format, and what the library knows of it. */
export interface Format {
  type: ScalarType<'f32' | 'f64'>;
  /**
   * Every routine finds these in `k`. A constant's `High` and `Low` add up to it with more than the format's precision.
   * The `High` of a logarithm is short, so that its product with an exponent or with a `highHalf` is exact.
   */
  constants: typeof F32_CONSTANTS & ReturnType<typeof limitsOf>;
  polynomials: typeof F32_POLYNOMIALS;
}

export const F32: Format = {
  type: f32,
  constants: { ...F32_CONSTANTS, ...limitsOf(24, 127) },
  polynomials: F32_POLYNOMIALS,
};

export const F64: Format = {
  type: f64,
  constants: { ...F64_CONSTANTS, ...limitsOf(53, 1023) },
  polynomials: F64_POLYNOMIALS,
};
