/** Reduces an angle of zero or more to a number of right angles and a rest of at most about half of one. */
import { i32, i64 } from '../core/types.js';
import { F32_TWO_OVER_PI, F64_TWO_OVER_PI } from './generated/constants.js';
import { fused, orderedSum, productError } from './pairs.js';
import { binary, byFeature, byFormat, type Generic, lookUp, real, record, routine } from './routine.js';

/** `quadrant` is a sum with the shifter, of which only the two lowest bits count. `rest` is in radians. */
export const Angle = record({ quadrant: real, rest: real });

const TO_ANGLE = { args: [real], returns: Angle } as const;

/** Takes a fraction of a right angle in three pieces, each far smaller than the one before. */
const toRadians = routine(
  { args: [real, real, real], returns: real, use: { orderedSum, productError } },
  (k, first, second, third) => {
    const { high, low } = k.orderedSum(first, second);
    const errors = k.mad(high, k.halfPiLow, k.productError(high, k.halfPi));
    return high * k.halfPi + k.mad(low + third, k.halfPi, errors);
  },
);

/**
 * Payne and Hanek's method. The significand is multiplied by the three words of 2 / pi that matter at its exponent:
 * earlier bits add whole turns, and later ones too little. The top two words of the product are the quadrant, in two
 * bits, and the fraction. One word is as wide as the format.
 */
const reduceFinite = byFormat(
  routine({ ...TO_ANGLE, use: { toRadians, word: lookUp(i32, F32_TWO_OVER_PI) } }, (k, a) => {
    const bits = k.bitcast(k.i32, a);
    const significand = (bits & 0x7fffff) | 0x800000;
    const start = (bits >> 23) - 120;
    const word = (n: number) => k.word((start >> 5) + n);
    const window = (n: number) => (word(n) << start) | ((word(n + 1) >>> 1) >>> ~start);
    const middle = Math.imul(significand, window(1));
    const low = (middle + k.math('u_mul_hi', k.i32, significand, window(2))) >>> 0;
    const carry = low < middle >>> 0 ? 1 : 0;
    const high = (Math.imul(significand, window(0)) + k.math('u_mul_hi', k.i32, significand, window(1)) + carry) | 0;
    const second = ((high & 0xff) << 16) | (low >>> 16);
    const rest = k.toRadians(((high << 2) >> 10) * 2 ** -22, second * 2 ** -46, (low & 0xffff) * 2 ** -62);
    return { quadrant: k.f32((high + (1 << 29)) >> 30) + k.shifter, rest };
  }),
  routine({ ...TO_ANGLE, use: { toRadians, word: lookUp(i64, F64_TWO_OVER_PI) } }, (k, a) => {
    const bits = k.bitcast(k.i64, a);
    const significand = (bits & 0xfffffffffffffn) | 0x10000000000000n;
    const start = (bits >> 52n) - 1013n;
    const word = (n: number) => k.u64(k.word(Number((start >> 6n) & 31n) + n));
    const window = (n: number) => k.i64((word(n) << (start & 63n)) | ((word(n + 1) >> 1n) >> (~start & 63n)));
    const middle = significand * window(1);
    const low = k.u64(middle + k.math('u_mul_hi', k.i64, significand, window(2)));
    const carry = low < k.u64(middle) ? 1n : 0n;
    const high = k.i64(significand * window(0) + k.math('u_mul_hi', k.i64, significand, window(1)) + carry);
    const second = Number(((high & 0xfffn) << 40n) | k.i64(low >> 24n)) * 2 ** -102;
    const rest = k.toRadians(Number(k.i64(high << 2n) >> 14n) * 2 ** -50, second, Number(low & 0xffffffn) * 2 ** -126);
    return { quadrant: k.f64(Number(((high + (1n << 61n)) >> 62n) & 3n)) + k.shifter, rest };
  }),
);

/** Of an angle past `hugeFrom`. An infinity leaves a rest of NaN. */
export const reduceHuge = routine({ ...TO_ANGLE, use: { reduceFinite } }, (k, a) => {
  const { quadrant, rest } = k.reduceFinite(a);
  return { quadrant, rest: a < Infinity ? rest : Number.NaN };
});

/**
 * Up to here, the number of right angles times each of the first three pieces of pi / 2 is exact. Fused steps need no
 * such care, and serve until the rounding of 2 / pi would leave too great a rest.
 */
export const hugeFrom: Generic<number> = ({ type, fuses }) => {
  const [ofF32, ofF64] = fuses ? [16, 35] : [13, 23];
  return 1.5 * 2 ** (type.name === 'f32' ? ofF32 : ofF64);
};

/** `a - n * pi / 2`, where that is at most about half a right angle, by Cody and Waite's method. */
const lessRightAngles = byFeature(
  'fuses',
  binary({ fused }, (k, a, n) => k.fused(n, -k.halfPiLowest, k.fused(n, -k.halfPiLow, k.fused(n, -k.halfPi, a)))),
  binary({ orderedSum }, (k, a, n) => {
    const exact = k.mad(n, -k.halfPiPiece2, k.mad(n, -k.halfPiPiece1, a));
    const { high, low } = k.orderedSum(exact, n * -k.halfPiPiece3);
    return high + k.mad(n, -k.halfPiPiece4, low);
  }),
);

/** Of an angle up to `hugeFrom`. */
export const reduceRadians = routine({ ...TO_ANGLE, use: { lessRightAngles } }, (k, a) => {
  const quadrant = k.mad(a, 2 / Math.PI, k.shifter);
  return { quadrant, rest: k.lessRightAngles(a, quadrant - k.shifter) };
});

/** Of an angle in units of pi. */
export const reduceHalfTurns = routine(TO_ANGLE, (k, a) => {
  const halfTurns = k.mad(Math.floor(0.5 * a), -2, a);
  const quadrant = k.mad(halfTurns, 2, k.shifter);
  const fraction = k.mad(quadrant - k.shifter, -0.5, halfTurns);
  return { quadrant, rest: k.mad(fraction, 2, k.mad(fraction, Math.PI - 3, fraction)) };
});
