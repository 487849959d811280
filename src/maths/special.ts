/** The error and gamma functions. */
import { bool, i32 } from '../core/types.js';
import { expOfPair } from './exponential.js';
import { log, log1p, logAsPair } from './logarithm.js';
import { orderedSum, Pair, productError } from './pairs.js';
import { quotient } from './quotients.js';
import { isOdd } from './representation.js';
import { polynomial, real, routine, unary } from './routine.js';
import { sinpi } from './trigonometric.js';

/**
 * One formula for the whole range, with no exponential. The eighth root of `1 / erfc` is close to a polynomial `1 + u`,
 * and `erf = w / (1 + w)` for `w = (1 + u) ** 8 - 1`. The squarings start from 8 u and leave the one out, so a small
 * argument loses nothing.
 */
export const erf = unary({ root: polynomial('erfRoot'), quotient }, (k, x) => {
  const a = k.atMost(Math.abs(x), k.erfLimit);
  let w = a * k.root(a);
  w = k.mad(w * w, 1 / 16, w);
  w = k.mad(w * w, 1 / 8, w);
  w = k.mad(w * w, 1 / 4, w);
  return k.copysign(k.quotient(w, 1 + w), x);
});

/** `erfc(a) * exp(a * a) * (1 + 2 a)` stays near one, and is a polynomial in a map of a onto -1 to 1. */
export const erfc = unary({ scaled: polynomial('scaledErfc'), expOfPair, productError, quotient }, (k, x) => {
  const a = k.atMost(Math.abs(x), k.erfcLimit);
  const factor = k.quotient(k.scaled(k.quotient(a - k.erfcPivot, a + k.erfcPivot)), k.mad(2, a, 1));
  const result = k.expOfPair(-(a * a), -k.productError(a, a)) * factor;
  return x === 0 ? 1 : x < 0 ? 2 - result : result;
});

/** `1 / gamma(1 + t) - 1`, for the distance t of x from the nearest whole number. */
const centralPart = unary({ tail: polynomial('reciprocalGammaTail') }, (k, x) => {
  const t = x - k.rint(x);
  return t * k.tail(t);
});

/** The product that the recurrence puts between `gamma(x)` and `gamma(1 + t)`. Every factor is exact. */
const recurrence = unary({}, (k, x) => {
  const n = k.rint(x);
  let product = n > 0 ? 1 : x;
  for (let step = n > 0 ? 1 - n : n; step < 0; step++) product *= n > 0 ? x + step : x - step;
  return product;
});

/** The logarithm of `gamma(a)` by Stirling's series, for a large a. Where it overflows, only `high` is of use. */
const stirling = routine(
  {
    args: [real],
    returns: Pair,
    use: { logAsPair, productError, orderedSum, tail: polynomial('stirlingTail') },
  },
  (k, a) => {
    const { high, low } = k.logAsPair(a);
    const factor = a - 0.5;
    const product = factor * (high - 1);
    const inverse = 1 / a;
    const correction = k.orderedSum(k.logRootTwoPi - 0.5, inverse * k.tail(inverse * inverse));
    const head = k.orderedSum(product, correction.high);
    const errors = k.mad(factor, low, k.productError(factor, high - 1));
    return { high: head.high, low: head.low + correction.low + errors };
  },
);

/** `gamma(-a) * gamma(a)`. */
const reflection = unary({ sinpi }, (k, a) => -Math.PI / (a * k.sinpi(a)));

/** Zero, a negative whole number, or -Infinity. */
const isPole = routine({ args: [real], returns: bool }, (_, x) => x <= 0 && Math.floor(x) === x);

const GAMMA_PARTS = { centralPart, recurrence, stirling, reflection, isPole };

export const tgamma = unary({ ...GAMMA_PARTS, expOfPair }, (k, x) => {
  const a = Math.abs(x);
  if (x !== 0 && k.isPole(x)) return Number.NaN;
  if (a < k.stirlingFrom) {
    const product = k.recurrence(x);
    const central = k.centralPart(x);
    return k.rint(x) > 0 ? product / (1 + central) : 1 / (product * (1 + central));
  }
  // The square root of the result stays in range where the result nearly does not.
  const { high, low } = k.stirling(k.atMost(a, k.binadeLimit));
  const half = k.copysign(0.5, x);
  const root = k.expOfPair(half * high, half * low);
  return (x < 0 ? root * k.reflection(a) : root) * root;
});

export const lgamma = unary({ ...GAMMA_PARTS, log, log1p, logAsPair }, (k, x) => {
  const a = Math.abs(x);
  if (k.isPole(x)) return Infinity;
  if (a < k.stirlingFrom) {
    const product = k.recurrence(x);
    const central = k.centralPart(x);
    // Gamma is one at the roots 1 and 2, so it is gamma less one that must be accurate there.
    if (k.rint(x) > 0) return k.log1p((product - 1 - central) / (1 + central));
    return -k.log(Math.abs(k.mad(product, central, product)));
  }
  const { high, low } = k.stirling(a);
  if (x < 0) {
    // Near a pole the two logarithms nearly cancel.
    const reflected = k.logAsPair(Math.abs(k.reflection(a)));
    return reflected.high - high + (reflected.low - low);
  }
  return high < Infinity ? high + low : a * Infinity;
});

/** Zero at a pole. */
export const lgammaSign = routine({ args: [real], returns: i32, use: { isPole, isOdd } }, (k, x) => {
  if (k.isPole(x)) return 0;
  return x < 0 && k.isOdd(Math.floor(x)) ? -1 : 1;
});
