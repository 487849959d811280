/** Exponentials and the hyperbolic functions. Each splits its argument as `n * ln 2 + r`, with r as small as can be. */
import { orderedSum } from './pairs.js';
import { clamp, expLimit, powerOfTwo, scale } from './representation.js';
import { binary, byFeature, derived, polynomial, unary } from './routine.js';
import { expOfPairByTable } from './tabled.js';

const expTail = polynomial('expTail');

/** Past this, `exp(-x)` is lost beside one. */
const saturation = derived(({ precision }) => (precision + 3) * Math.LN2);

const reduce = binary({}, (k, x, n) => k.mad(n, -k.ln2Low, k.mad(n, -k.ln2High, x)));

const reducedExpm1 = unary({ expTail }, (k, r) => k.mad(r * r, k.expTail(r), r));

export const exp = unary({ clamp, expLimit, reduce, reducedExpm1, scale }, (k, x) => {
  const bounded = k.clamp(x, k.expLimit);
  const n = k.rint(bounded * k.log2OfE);
  return k.scale(1 + k.reducedExpm1(k.reduce(bounded, n)), n);
});

export const exp2 = unary({ clamp, reducedExpm1, scale }, (k, x) => {
  const bounded = k.clamp(x, k.binadeLimit);
  const n = k.rint(bounded);
  return k.scale(1 + k.reducedExpm1((bounded - n) * k.ln2), n);
});

export const exp10 = unary({ clamp, reducedExpm1, scale }, (k, x) => {
  const bounded = k.clamp(x, k.binadeLimit * k.log10Of2);
  const n = k.rint(bounded * (Math.LN10 / Math.LN2));
  const r = k.mad(n, -k.log10Of2Low, k.mad(n, -k.log10Of2High, bounded));
  return k.scale(1 + k.reducedExpm1(k.mad(r, Math.LN10 - 2, r + r)), n);
});

const expOfPairBySeries = binary({ clamp, expLimit, orderedSum, expTail, scale }, (k, high, low) => {
  const bounded = k.clamp(high, k.expLimit);
  const n = k.rint(bounded * k.log2OfE);
  const r = k.orderedSum(k.mad(n, -k.ln2High, bounded), k.mad(n, -k.ln2Low, bounded === high ? low : 0));
  const head = k.orderedSum(1, r.high);
  const tail = k.mad(r.high * r.high, k.expTail(r.high), k.mad(r.low, head.high, head.low));
  return k.scale(head.high + tail, n);
});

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

export const tanh = unary({ saturation, reduce, reducedExpm1, powerOfTwo }, (k, x) => {
  const bounded = k.atMost(2 * Math.abs(x), k.saturation);
  const n = k.rint(bounded * k.log2OfE);
  const power = k.powerOfTwo(n);
  const grown = k.mad(power, k.reducedExpm1(k.reduce(bounded, n)), power - 1);
  return k.copysign(grown / (grown + 2), x);
});
