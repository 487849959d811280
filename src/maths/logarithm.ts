/** Logarithms and the inverse hyperbolic functions. Each splits its argument as `(1 + f) * 2 ** exponent`. */
import { orderedSum, Pair, productError, residual } from './pairs.js';
import { quotient, reciprocal, roughQuotient } from './quotients.js';
import { highHalf, partsOf, powerOfTwo } from './representation.js';
import { byFeature, byFormat, polynomial, real, routine, unary } from './routine.js';
import { logAsPairByTable } from './tabled.js';

const logTail = polynomial('logTail');

/** `log(1 + f) - f`. In f64 a polynomial in f would be long, and a division buys one in the square of `f / (2 + f)`. */
const shortfall = byFormat(
  unary({ logTail }, (k, f) => f * f * k.logTail(f)),
  unary({ logTail, quotient }, (k, f) => {
    const s = k.quotient(f, 2 + f);
    return s * k.mad(s * s, k.logTail(s * s), -f);
  }),
);

export const log = unary({ partsOf, shortfall }, (k, x) => {
  const { significand, exponent } = k.partsOf(x);
  const f = significand - 1;
  return k.mad(exponent, k.ln2, f + k.shortfall(f));
});

/** A power of two leaves f zero, and so is exact. */
export const log2 = unary({ partsOf, shortfall }, (k, x) => {
  const { significand, exponent } = k.partsOf(x);
  const f = significand - 1;
  return exponent + (f + k.mad(f, Math.LOG2E - 1, k.shortfall(f) * k.log2OfE));
});

/** The leading products are exact, and so are powers of ten. */
export const log10 = unary({ partsOf, shortfall, highHalf, orderedSum }, (k, x) => {
  const { significand, exponent } = k.partsOf(x);
  const f = significand - 1;
  const fHigh = k.highHalf(f);
  const head = k.orderedSum(exponent * k.log10Of2High, fHigh * k.log10OfEHigh);
  const small = k.mad(fHigh, k.log10OfELow, k.mad(exponent, k.log10Of2Low, head.low));
  const result = head.high + k.mad(f - fHigh + k.shortfall(f), k.log10OfE, small);
  return Math.abs(exponent) < Infinity ? result : exponent;
});

export const log1p = unary({ partsOf, shortfall, roughQuotient }, (k, x) => {
  const sum = 1 + x;
  const { significand, exponent } = k.partsOf(sum);
  const f = exponent === 0 ? x : significand - 1;
  const lost = k.roughQuotient(exponent === 0 ? 0 : x - (sum - 1), sum);
  const result = k.mad(exponent, k.ln2High, f + (k.shortfall(f) + k.mad(exponent, k.ln2Low, lost)));
  return k.copysign(Math.abs(exponent) < Infinity ? result : exponent, x);
});

/** As `2 s + 2/3 s ** 3 + ...` for `s = f / (2 + f)`. The first two terms are carried as pairs. */
const logAsPairBySeries = routine(
  {
    args: [real],
    returns: Pair,
    use: { partsOf, orderedSum, productError, residual, reciprocal, tail: polynomial('preciseLogTail') },
  },
  (k, x) => {
    const { significand, exponent } = k.partsOf(x);
    const f = significand - 1;
    const divisor = k.orderedSum(2, f);
    const inverse = k.reciprocal(divisor.high);
    const s = f * inverse;
    const sLow = k.mad(-s, divisor.low, k.residual(f, s, divisor.high)) * inverse;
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

/** The logarithm with about nine more bits. Where it is not finite, only `high` is of use. */
export const logAsPair = byFeature('hasTables', logAsPairByTable, logAsPairBySeries);

/** `log1p` with an ulp more of error and no division. A finite x must be at most an eighth of the greatest real. */
const roughLog1p = unary({ partsOf, powerOfTwo, shortfall }, (k, x) => {
  const { exponent } = k.partsOf(1 + x);
  const factor = k.powerOfTwo(-exponent);
  const f = k.mad(x, factor, factor - 1);
  const result = k.mad(exponent, k.ln2, f + k.shortfall(f));
  return exponent < Infinity ? result : exponent;
});

/** Past this, adding one to an eighth of the argument changes nothing. Its square is still finite. */
const HUGE = 2 ** 60;

export const asinh = unary({ roughLog1p, huge: HUGE }, (k, x) => {
  const a = Math.abs(x);
  const excess = (a * a) / (1 + Math.sqrt(k.mad(a, a, 1)));
  const result = k.roughLog1p(a > k.huge ? 0.125 * a : a + excess);
  return k.copysign(a > k.huge ? result + 4 * k.ln2 : result, x);
});

export const acosh = unary({ roughLog1p, huge: HUGE }, (k, x) => {
  const above = x - 1;
  const root = Math.sqrt(k.mad(above, above, 2 * above));
  const result = k.roughLog1p(x > k.huge ? 0.125 * x : above + root);
  return x < 1 ? Number.NaN : x > k.huge ? result + 4 * k.ln2 : result;
});

export const atanh = unary({ roughLog1p }, (k, x) => {
  const a = Math.abs(x);
  return k.roughLog1p((2 * a) / (1 - a)) * k.copysign(0.5, x);
});
