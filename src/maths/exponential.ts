/** Exponentials and the hyperbolic functions. Each splits its argument as `n * ln 2 + r`, with r as small as can be. */
import { isWithin, powerByEstimate, scaleNormal, tanhByEstimate } from './estimated.js';
import { orderedSum } from './pairs.js';
import { quotient } from './quotients.js';
import { clamp, expLimit, powerOfTwo, scale } from './representation.js';
import { binary, byFeature, byFormat, derived, polynomial, ternary, unary } from './routine.js';
import { expOfPairByTable } from './tabled.js';

const expTail = polynomial('expTail');

/** Past this, adding `exp(-x)` to one changes nothing. */
const saturation = derived(({ precision }) => (precision + 3) * Math.LN2);

const reduce = binary({}, (k, x, n) => k.mad(n, -k.ln2Low, k.mad(n, -k.ln2High, x)));

const reducedExpm1 = unary({ expTail }, (k, r) => k.mad(r * r, k.expTail(r), r));

const expOfAny = unary({ clamp, expLimit, reduce, reducedExpm1, scale }, (k, x) => {
  const bounded = k.clamp(x, k.expLimit);
  const n = k.rint(bounded * k.log2OfE);
  return k.scale(1 + k.reducedExpm1(k.reduce(bounded, n)), n);
});

/** Up to here, the exponential of a number and of its negative are normal. */
const normalLimit = derived(({ maxExponent }) => (maxExponent - 3) * Math.LN2);

/** Where branches are cheap, the usual arguments need no clamp and no second step of scaling. */
const expByBranch = unary({ expOfAny, isWithin, normalLimit, reduce, expTail, scaleNormal }, (k, x) => {
  const shifted = k.mad(x, k.log2OfE, k.shifter);
  const r = k.reduce(x, shifted - k.shifter);
  const usual = k.scaleNormal(k.mad(k.mad(k.expTail(r), r, 1), r, 1), shifted);
  return k.isWithin(x, k.normalLimit) ? usual : k.expOfAny(x);
});

export const exp = byFeature('hasEstimates', byFormat(powerByEstimate(Math.E), expByBranch), expOfAny);

const exp2BySeries = unary({ clamp, reducedExpm1, scale }, (k, x) => {
  const bounded = k.clamp(x, k.binadeLimit);
  const n = k.rint(bounded);
  return k.scale(1 + k.reducedExpm1((bounded - n) * k.ln2), n);
});

export const exp2 = byFeature('hasEstimates', byFormat(powerByEstimate(2), exp2BySeries), exp2BySeries);

const exp10BySeries = unary({ clamp, reducedExpm1, scale }, (k, x) => {
  const bounded = k.clamp(x, k.binadeLimit * k.log10Of2);
  const n = k.rint(bounded * (Math.LN10 / Math.LN2));
  const r = k.mad(n, -k.log10Of2Low, k.mad(n, -k.log10Of2High, bounded));
  return k.scale(1 + k.reducedExpm1(k.mad(r, Math.LN10 - 2, r + r)), n);
});

export const exp10 = byFeature('hasEstimates', byFormat(powerByEstimate(10), exp10BySeries), exp10BySeries);

/** `exp(high + low) / 2 ** n`. */
const reducedExpOfPair = ternary({ orderedSum, expTail }, (k, high, low, n) => {
  const r = k.orderedSum(k.mad(n, -k.ln2High, high), k.mad(n, -k.ln2Low, low));
  const head = k.orderedSum(1, r.high);
  return head.high + k.mad(r.high * r.high, k.expTail(r.high), k.mad(r.low, head.high, head.low));
});

const expOfAnyPair = binary({ clamp, expLimit, reducedExpOfPair, scale }, (k, high, low) => {
  const bounded = k.clamp(high, k.expLimit);
  const n = k.rint(bounded * k.log2OfE);
  return k.scale(k.reducedExpOfPair(bounded, bounded === high ? low : 0, n), n);
});

const expOfPairByBranch = binary(
  { expOfAnyPair, isWithin, normalLimit, reducedExpOfPair, scaleNormal },
  (k, high, low) => {
    const shifted = k.mad(high, k.log2OfE, k.shifter);
    const usual = k.scaleNormal(k.reducedExpOfPair(high, low, shifted - k.shifter), shifted);
    return k.isWithin(high, k.normalLimit) ? usual : k.expOfAnyPair(high, low);
  },
);

const expOfPairBySeries = byFeature('hasEstimates', expOfPairByBranch, expOfAnyPair);

/** `exp(high + low)`. Before its last rounding it is within half an ulp, so a result that fits is exact. */
export const expOfPair = byFeature('hasTables', expOfPairByTable, expOfPairBySeries);

export const expm1 = unary({ expLimit, saturation, reduce, reducedExpm1, powerOfTwo, scale }, (k, x) => {
  const bounded = k.atLeast(k.atMost(x, k.expLimit), -k.saturation);
  const n = k.rint(bounded * k.log2OfE);
  const fraction = k.reducedExpm1(k.reduce(bounded, n));
  const one = k.powerOfTwo(-k.atMost(n, k.maxExponent - 1));
  const scaled = k.scale(1 - one + fraction, n);
  return k.copysign(n === 0 ? fraction : scaled, x);
});

/** `(exp(a) + sign * exp(-a)) / 2` for a of zero or more. The leading ones cancel exactly. */
const hyperbolic = binary({ expLimit, reduce, reducedExpm1, powerOfTwo, scale }, (k, a, sign) => {
  const bounded = k.atMost(a, k.expLimit);
  const n = k.rint(bounded * k.log2OfE);
  const r = k.reduce(bounded, n);
  const weight = sign * k.powerOfTwo(-2 * k.atMost(n, k.precision));
  return k.scale(1 + weight + k.mad(weight, k.reducedExpm1(-r), k.reducedExpm1(r)), n - 1);
});

export const sinh = unary({ hyperbolic }, (k, x) => {
  const a = Math.abs(x);
  const size = k.hyperbolic(a, -1);
  return k.copysign(a < 1 / k.subnormalScale ? a : size, x);
});

export const cosh = unary({ hyperbolic }, (k, x) => k.hyperbolic(Math.abs(x), 1));

const tanhBySeries = unary({ quotient, saturation, reduce, reducedExpm1, powerOfTwo }, (k, x) => {
  const bounded = k.atMost(2 * Math.abs(x), k.saturation);
  const n = k.rint(bounded * k.log2OfE);
  const power = k.powerOfTwo(n);
  const grown = k.mad(power, k.reducedExpm1(k.reduce(bounded, n)), power - 1);
  return k.copysign(k.quotient(grown, grown + 2), x);
});

export const tanh = byFeature('hasEstimates', byFormat(tanhByEstimate, tanhBySeries), tanhBySeries);
