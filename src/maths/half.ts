/** Conversions to and from the bits of a half. */
import { f32, i32 } from '../core/types.js';
import { normalParts, powerOfTwo } from './representation.js';
import { real, routine } from './routine.js';

export const halfToFloat = routine({ args: [i32], returns: f32 }, (k, half) => {
  const size = half & 0x7fff;
  const rebased = (size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23);
  const bits = size < 0x400 ? k.bitcast(k.i32, size * 2 ** -24) : rebased;
  return k.bitcast(k.f32, bits | ((half & 0x8000) << 16));
});

/** Counts the steps of the half's binade in x. A count that rounds up to the next binade carries into the exponent. */
export const floatToHalf = routine({ args: [real], returns: i32, use: { normalParts, powerOfTwo } }, (k, x) => {
  const a = k.atMost(Math.abs(x), 65536);
  const { significand, exponent } = k.normalParts(k.atLeast(a, 2 ** -14));
  const binade = significand < 1 ? exponent - 1 : exponent;
  const size = k.saturate(k.i32, k.mad(binade + 14, 1024, k.rint(a * k.powerOfTwo(10 - binade))));
  return (Number.isNaN(x) ? 0x7e00 : size) | (k.copysign(1, x) < 0 ? 0x8000 : 0);
});
