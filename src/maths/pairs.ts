/** Arithmetic in about twice the format's precision, with no need for a fused multiply-add. */
import { highHalf } from './representation.js';
import { binary, byFeature, primitive, real, record, routine, ternary } from './routine.js';

/** The number `high + low`, where `low` is far smaller. */
export const Pair = record({ high: real, low: real });

const TO_PAIR = { args: [real, real], returns: Pair } as const;

/** `a + b` exactly, where a is zero or of no smaller a binade than b. */
export const orderedSum = routine(TO_PAIR, (_, a, b) => {
  const high = a + b;
  return { high, low: a - high + b };
});

/** `a + b` exactly. */
export const exactSum = routine(TO_PAIR, (_, a, b) => {
  const high = a + b;
  const fromB = high - a;
  return { high, low: a - (high - fromB) + (b - fromB) };
});

/** `a * b + c`, rounded once. Only for a target that `fuses`, as it is slow on others. */
export const fused = primitive('fma', 3);

/** What rounding takes from `a * b`. It is exact in f32, and but for its last bit in f64. */
export const productError = primitive('product_error', 2);

/** `a - b * c`, where the product is so near a that the difference fits. */
export const residual = byFeature(
  'fuses',
  ternary({ fused }, (k, a, b, c) => k.fused(-b, c, a)),
  ternary({ productError }, (k, a, b, c) => a - b * c - k.productError(b, c)),
);

export const productErrorByHalves = binary({ highHalf }, (k, a, b) => {
  const aHigh = k.highHalf(a);
  const bHigh = k.highHalf(b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return k.mad(aLow, bLow, k.mad(aLow, bHigh, k.mad(aHigh, bLow, k.mad(aHigh, bHigh, -(a * b)))));
});
