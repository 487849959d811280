/** Routines that take a real apart or put one together. Exponents travel as reals, which keeps vector lanes one width. */
import { bool, i32 } from '../core/types.js';
import { binary, byFeature, byFormat, derived, primitive, real, record, routine, unary } from './routine.js';

/** The number `significand * 2 ** exponent`, with the significand between the square roots of one half and of two. */
export const Parts = record({ significand: real, exponent: real });

const TO_PARTS = { args: [real], returns: Parts } as const;

/** Of a positive normal number. Any other gives some finite parts. */
export const normalParts = byFormat(
  routine(TO_PARTS, (k, x) => {
    const rootHalf = 0x3f3504f3;
    const offset = (k.bitcast(k.i32, x) - rootHalf) | 0;
    return { significand: k.bitcast(k.f32, (offset & 0x7fffff) + rootHalf), exponent: offset >> 23 };
  }),
  routine(TO_PARTS, (k, x) => {
    // Its lower half is left out, which spares a GPU the carries.
    const rootHalf = 0x3fe6a09e00000000n;
    const offset = k.bitcast(k.i64, x) - rootHalf;
    // Vector units cannot convert a 64-bit integer, so the exponent is laid into the low bits of the shifter.
    const biased = k.i64(k.u64(offset + (1n << 63n)) >> 52n);
    const exponent = k.bitcast(k.f64, biased | k.bitcast(k.i64, k.f64(k.shifter))) - (k.shifter + 2048);
    return { significand: k.bitcast(k.f64, (offset & 0xfffffffffffffn) + rootHalf), exponent };
  }),
);

/** The whole part of the binary logarithm of the magnitude, for a target that `hasTables`. */
export const binade = primitive('binade', 1);

/**
 * x scaled by a power of two to at least 3/4 and less than 3/2, for a target that `hasTables`. It is one for a zero and
 * for Infinity, and NaN for a negative.
 */
export const significandOf = primitive('significand', 1);

const partsByInstructions = routine({ ...TO_PARTS, use: { binade, significandOf } }, (k, x) => {
  const wide = k.significandOf(x);
  const significand = wide < Math.SQRT2 ? wide : 0.5 * wide;
  return { significand, exponent: k.binade(x) - k.binade(significand) };
});

const partsByBits = routine({ ...TO_PARTS, use: { normalParts } }, (k, x) => {
  let parts = k.normalParts(x);
  if (!(x >= k.minNormal && x < Infinity)) {
    const { significand, exponent } = k.normalParts(x * k.subnormalScale);
    const special = x === 0 ? -Infinity : x < 0 ? Number.NaN : x;
    parts = { significand, exponent: x > 0 && x < Infinity ? exponent - k.precision : special };
  }
  return parts;
});

/** The exponent is what a logarithm should be: -Infinity for zero, Infinity for itself, and NaN for NaN or a negative. */
export const partsOf = byFeature('hasTables', partsByInstructions, partsByBits);

/** `2 ** n`, for a whole n in the normal range. */
export const powerOfTwo = byFormat(
  unary({}, (k, n) => k.bitcast(k.f32, k.bitcast(k.i32, n + (k.shifter + k.maxExponent)) << 23)),
  unary({}, (k, n) => k.bitcast(k.f64, k.bitcast(k.i64, n + (k.shifter + k.maxExponent)) << 52n)),
);

/**
 * `x * 2 ** n`, rounded once, for a whole n of up to twice the normal range. It takes two equal steps, and the first
 * must not be rounded unless the result is zero, which holds for x near one. A target that `hasTables` takes any x and
 * any n, which it rounds down.
 */
export const scale = primitive('scale', 2);

export const scaleByHalves = byFormat(
  binary({}, (k, x, n) => {
    const both = k.bitcast(k.i32, n + (k.shifter + 2 * k.maxExponent));
    const half = both >> 1;
    return x * k.bitcast(k.f32, half << 23) * k.bitcast(k.f32, (both - half) << 23);
  }),
  binary({}, (k, x, n) => {
    const both = k.bitcast(k.u64, n + (k.shifter + 2 * k.maxExponent));
    const half = both >> 1n;
    return x * k.bitcast(k.f64, half << 52n) * k.bitcast(k.f64, (both - half) << 52n);
  }),
);

/** Clears the lower half of the significand, so that the product of two results is exact. */
export const highHalf = byFormat(
  unary({}, (k, x) => k.bitcast(k.f32, k.bitcast(k.i32, x) & -0x1000)),
  unary({}, (k, x) => k.bitcast(k.f64, k.bitcast(k.i64, x) & -0x8000000n)),
);

/** x, negated if the sign bit of y is set. */
export const timesSign = byFormat(
  binary({}, (k, x, y) => k.bitcast(k.f32, k.bitcast(k.i32, x) ^ (k.bitcast(k.i32, y) & (1 << 31)))),
  binary({}, (k, x, y) => k.bitcast(k.f64, k.bitcast(k.u64, x) ^ (k.bitcast(k.u64, y) & 0x8000000000000000n))),
);

/** Takes `n + shifter`, whose low bits hold the whole number n. Gives a real whose sign bit is bit 1 of n. */
export const twosBit = byFormat(
  unary({}, (k, shifted) => k.bitcast(k.f32, k.bitcast(k.i32, shifted) << 30)),
  unary({}, (k, shifted) => k.bitcast(k.f64, k.bitcast(k.i64, shifted) << 62n)),
);

/** Takes `n + shifter` too, and says whether n is even. */
export const isEvenShifted = byFormat(
  routine({ args: [real], returns: bool }, (k, shifted) => (k.bitcast(k.i32, shifted) & 1) === 0),
  routine({ args: [real], returns: bool }, (k, shifted) => k.i64(k.bitcast(k.i64, shifted) << 63n) >= 0n),
);

export const isOdd = routine(
  { args: [real], returns: bool },
  (_, x) => x - 2 * Math.floor(0.5 * x) === 1 && Math.floor(x) === x,
);

/** Keeps x within `-limit` and `limit`, and passes NaN on. */
export const clamp = binary({}, (k, x, limit) => k.atLeast(k.atMost(x, limit), -limit));

/** Past this, `exp` is zero or infinite. */
export const expLimit = derived(({ binadeLimit }) => binadeLimit * Math.LN2);

const OF_INTEGER = { args: [real, i32], returns: real } as const;

const ldexpByParts = routine({ ...OF_INTEGER, use: { partsOf, scale, clamp } }, (k, x, n) => {
  const { significand, exponent } = k.partsOf(Math.abs(x));
  const scaled = k.scale(significand, k.clamp(exponent + n, k.binadeLimit));
  return Math.abs(exponent) < Infinity ? k.copysign(scaled, x) : x;
});

export const ldexp = byFeature(
  'hasTables',
  routine({ ...OF_INTEGER, use: { scale } }, (k, x, n) => k.scale(x, n)),
  ldexpByParts,
);

const logbByParts = unary({ partsOf }, (k, x) => {
  const { significand, exponent } = k.partsOf(Math.abs(x));
  return significand < 1 ? exponent - 1 : exponent;
});

export const logb = byFeature(
  'hasTables',
  unary({ binade }, (k, x) => k.binade(x)),
  logbByParts,
);

/** Zero gives the least i32, and an infinity or NaN the greatest. */
export const ilogb = routine({ args: [real], returns: i32, use: { logb } }, (k, x) => {
  return k.saturate(k.i32, k.fmin(k.logb(x), Infinity));
});

export const frexp = unary({ partsOf }, (k, x) => {
  const { significand, exponent } = k.partsOf(Math.abs(x));
  return Math.abs(exponent) < Infinity ? k.copysign(significand < 1 ? significand : 0.5 * significand, x) : x;
});

export const frexpExponent = routine({ args: [real], returns: i32, use: { logb } }, (k, x) => {
  const exponent = k.logb(x);
  return Math.abs(exponent) < Infinity ? k.saturate(k.i32, exponent + 1) : 0;
});
