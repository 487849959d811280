/** The shorter ways of a target that `hasEstimates`, as a GPU does. Its branches are cheap, and its f32 estimates good. */
import { bool } from '../core/types.js';
import { intrinsic } from '../language/library.js';
import { fused } from './pairs.js';
import { roughQuotient } from './quotients.js';
import { binary, byFormat, polynomial, primitive, type Routine, real, routine, unary } from './routine.js';

/** Of an f32, and within two ulps. A subnormal result is zero. */
const exp2Estimate = primitive('exp2_estimate', 1);

/** `x ** (-2 / 3)`, computed in f32 whatever the format. */
const inverseSquareOfRoot: Routine<(x: number) => number> = ({ type }) => {
  return intrinsic({ args: [type], returns: type }, (builder, x) => {
    const narrow = type.name === 'f32' ? x : builder.convert('fround', x, 'f32');
    const logarithm = builder.math('log2_estimate', 'f32', [narrow]);
    const power = builder.math('exp2_estimate', 'f32', [builder.op('fmul', logarithm, -2 / 3)]);
    return type.name === 'f32' ? power : builder.convert('fext', power, 'f64');
  });
};

/** `x * 2 ** n`, where `shifted` is n plus the shifter, and both x and the result are normal. */
export const scaleNormal = byFormat(
  binary({}, (k, x, shifted) => k.bitcast(k.f32, (k.bitcast(k.i32, x) + (k.bitcast(k.i32, shifted) << 23)) | 0)),
  binary({}, (k, x, shifted) => k.bitcast(k.f64, k.i64(k.bitcast(k.i64, x) + (k.bitcast(k.i64, shifted) << 52n)))),
);

/** Keeps an f32 within zero and one, and makes a NaN zero. It costs nothing after another operation. */
const unitClamp = primitive('unit_clamp', 1);

/**
 * `base ** x` in f32. Only the whole part of the binary logarithm is kept within the normal range, from -126 to 127. The
 * rest then takes the product to overflow or underflow, and carries an infinity or NaN. So `low` must not be negative.
 */
export function powerByEstimate(base: number) {
  const high = Math.fround(Math.log2(base));
  return unary({ exp2Estimate, unitClamp, fused, high, low: Math.log2(base) - high }, (k, x) => {
    const share = k.unitClamp(k.mad(x, k.high / 253, 126 / 253));
    // Its low bits are the biased exponent of the whole part.
    const shifted = k.mad(share, 253, k.shifter + 1);
    const rough = k.fused(x, k.high, k.shifter + 127 - shifted);
    const rest = k.low === 0 ? rough : k.fused(x, k.low, rough);
    return k.exp2Estimate(rest) * k.bitcast(k.f32, k.bitcast(k.i32, shifted) << 23);
  });
}

/** In f32. */
export const tanhByEstimate = unary({ exp2Estimate, roughQuotient, tail: polynomial('tanhTail') }, (k, x) => {
  const a = Math.abs(x);
  const near = k.mad(a * (a * a), k.tail(a * a), a);
  const far = k.mad(k.roughQuotient(1, k.exp2Estimate(a * (2 * k.log2OfE)) + 1), -2, 1);
  return k.copysign(a < k.tanhSeriesLimit ? near : far, x);
});

/** The cube root of a positive number that an f32 can hold, far above the subnormals, by Newton's method with a slope that stays as it was estimated. */
const nearCubeRoot = unary({ inverseSquareOfRoot, fused }, (k, x) => {
  const inverseSquare = k.inverseSquareOfRoot(x);
  const slope = inverseSquare * (1 / 3);
  let root = x * inverseSquare;
  root = k.fused(k.fused(-root * root, root, x), slope, root);
  return k.precision > 24 ? k.fused(k.fused(-root * root, root, x), slope, root) : root;
});

/** Of a finite positive number far above the subnormals. An f64 first gives up whole threes of its exponent. */
export const usualCubeRoot = byFormat(
  nearCubeRoot,
  unary({ nearCubeRoot }, (k, x) => {
    const bits = k.bitcast(k.i64, x);
    const third = BigInt(((k.u32(Number(bits >> 52n) & 0x7ff) * 21846) >> 16) - 341);
    const root = k.nearCubeRoot(k.bitcast(k.f64, k.i64(bits - ((3n * third) << 52n))));
    return k.bitcast(k.f64, k.i64(k.bitcast(k.i64, root) + (third << 52n)));
  }),
);

/** Whether the magnitude is less than the limit, of which an f64's lower half is ignored. That spares an f64 comparison. */
export const isWithin = byFormat(
  routine({ args: [real, real], returns: bool }, (_, x, limit) => Math.abs(x) < limit),
  routine({ args: [real, real], returns: bool }, (k, x, limit) => {
    const upperHalf = (of: number) => k.bitcast(k.f32, k.i32(k.bitcast(k.i64, of) >> 32n));
    return Math.abs(upperHalf(x)) < upperHalf(limit);
  }),
);
