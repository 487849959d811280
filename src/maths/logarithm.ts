/** Logarithms and the inverse hyperbolic functions. Each splits its argument as `(1 + f) * 2 ** exponent`. */
import { orderedSum, Pair, productError } from './pairs.js';
import { highHalf, partsOf } from './representation.js';
import { byFormat, derived, type Generic, polynomial, real, routine, unary } from './routine.js';

const logTail = polynomial('logTail');

/** `log(1 + f) - f`. In f64 a polynomial in f would be long, and a division buys one in the square of `f / (2 + f)`. */
const shortfall = byFormat(
  unary({ logTail }, (k, f) => f * f * k.logTail(f)),
  unary({ logTail }, (k, f) => {
    const s = f / (2 + f);
    return s * k.mad(s * s, k.logTail(s * s), -f);
  }),
);

export const log = unary({ partsOf, shortfall }, (k, x) => {
  const { significand, exponent } = k.partsOf(x);
  const f = significand - 1;
  return k.mad(exponent, k.ln2, f + k.shortfall(f));
});

/** Takes the logarithms of e and of two in the base. The leading products are exact, and so are powers of the base. */
function logInBase(logs: Record<'ofEHigh' | 'ofELow' | 'ofTwoHigh' | 'ofTwoLow', Generic<number>>) {
  return unary({ ...logs, partsOf, shortfall, highHalf, orderedSum }, (k, x) => {
    const { significand, exponent } = k.partsOf(x);
    const f = significand - 1;
    const fHigh = k.highHalf(f);
    const head = k.orderedSum(exponent * k.ofTwoHigh, fHigh * k.ofEHigh);
    const small = k.mad(fHigh, k.ofELow, k.mad(exponent, k.ofTwoLow, head.low));
    const result = head.high + k.mad(f - fHigh + k.shortfall(f), k.ofEHigh + k.ofELow, small);
    return Math.abs(exponent) < Infinity ? result : exponent;
  });
}

export const log2 = logInBase({
  ofEHigh: derived(({ log2OfEHigh }) => log2OfEHigh),
  ofELow: derived(({ log2OfELow }) => log2OfELow),
  ofTwoHigh: () => 1,
  ofTwoLow: () => 0,
});

export const log10 = logInBase({
  ofEHigh: derived(({ log10OfEHigh }) => log10OfEHigh),
  ofELow: derived(({ log10OfELow }) => log10OfELow),
  ofTwoHigh: derived(({ log10Of2High }) => log10Of2High),
  ofTwoLow: derived(({ log10Of2Low }) => log10Of2Low),
});

export const log1p = unary({ partsOf, shortfall }, (k, x) => {
  const sum = 1 + x;
  const { significand, exponent } = k.partsOf(sum);
  const f = exponent === 0 ? x : significand - 1;
  const lost = (exponent === 0 ? 0 : x - (sum - 1)) / sum;
  const result = k.mad(exponent, k.ln2High, f + (k.shortfall(f) + k.mad(exponent, k.ln2Low, lost)));
  return k.copysign(Math.abs(exponent) < Infinity ? result : exponent, x);
});

/**
 * The logarithm with about nine more bits, as `2 s + 2/3 s ** 3 + ...` for `s = f / (2 + f)`. The first two terms are
 * carried as pairs. Where the logarithm is not finite, only `high` is of use.
 */
export const logAsPair = routine(
  { args: [real], returns: Pair, use: { partsOf, orderedSum, productError, tail: polynomial('preciseLogTail') } },
  (k, x) => {
    const { significand, exponent } = k.partsOf(x);
    const f = significand - 1;
    const divisor = k.orderedSum(2, f);
    const inverse = 1 / divisor.high;
    const s = f * inverse;
    const sLow = k.mad(-s, divisor.low, f - s * divisor.high - k.productError(s, divisor.high)) * inverse;
    const square = s * s;
    const cube = square * s;
    const cubeLow = k.mad(k.productError(s, s), s, k.productError(square, s));
    const cubicLow = k.mad(cube, k.twoThirdsLow, k.mad(cubeLow, k.twoThirds, k.productError(cube, k.twoThirds)));
    const series = k.orderedSum(2 * s, cube * k.twoThirds);
    const head = k.orderedSum(exponent * k.ln2High, series.high);
    const errors = k.mad(2 * sLow, 1 + square, head.low + series.low + cubicLow);
    const { high, low } = k.orderedSum(
      head.high,
      k.mad(cube * square, k.tail(square), k.mad(exponent, k.ln2Low, errors)),
    );
    return { high: Math.abs(exponent) < Infinity ? high : exponent, low };
  },
);

/** Past this, one is lost beside the argument, whose square is still finite. */
const HUGE = 2 ** 60;

export const asinh = unary({ log1p, huge: HUGE }, (k, x) => {
  const a = Math.abs(x);
  const excess = (a * a) / (1 + Math.sqrt(k.mad(a, a, 1)));
  const result = k.log1p(a > k.huge ? a : a + excess);
  return k.copysign(a > k.huge ? result + k.ln2 : result, x);
});

export const acosh = unary({ log1p, huge: HUGE }, (k, x) => {
  const above = x - 1;
  const root = Math.sqrt(k.mad(above, above, 2 * above));
  const result = k.log1p(x > k.huge ? x : above + root);
  return x < 1 ? Number.NaN : x > k.huge ? result + k.ln2 : result;
});

export const atanh = unary({ log1p }, (k, x) => {
  const a = Math.abs(x);
  return k.copysign(0.5 * k.log1p((2 * a) / (1 - a)), x);
});
