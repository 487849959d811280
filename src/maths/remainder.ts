/** Exact remainders, by long division. */
import { i32 } from '../core/types.js';
import { highHalf, isOdd } from './representation.js';
import { binary, derived, real, record, routine } from './routine.js';

/** `quotient` has only the low bits of the whole quotient, though more than seven. */
const Division = record({ quotient: real, rest: real });

const TO_DIVISION = { args: [real, real], returns: Division } as const;

/** A digit this small has an exact product with either half of the divisor. */
const radix = derived(({ precision }) => 2 ** ((precision >> 1) - 1));

/** Of the magnitudes, rounding down. One digit serves unless x is far greater than y. */
const divide = routine({ ...TO_DIVISION, use: { radix, highHalf } }, (k, x, y) => {
  const unit = Math.abs(y);
  let rest = Math.abs(x) < Infinity && unit > 0 ? Math.abs(x) : Number.NaN;
  let quotient = 0;
  let divisor = unit;
  while (divisor * k.radix <= rest) divisor *= k.radix;
  for (let more = rest >= unit; more; divisor *= 1 / k.radix) {
    const high = k.highHalf(divisor);
    const digit = Math.trunc(rest / divisor);
    const left = k.mad(-digit, divisor - high, k.mad(-digit, high, rest));
    // The division may have rounded up to the next digit.
    quotient = left < 0 ? digit - 1 : digit;
    rest = left < 0 ? left + divisor : left;
    more = divisor > unit;
  }
  return { quotient, rest };
});

/** Of the magnitudes, rounding to the nearest quotient, or to the even one of two. */
const divideToNearest = routine({ ...TO_DIVISION, use: { divide, isOdd } }, (k, x, y) => {
  const { quotient, rest } = k.divide(x, y);
  const gap = Math.abs(y) - rest;
  const up = rest > gap || (rest === gap && k.isOdd(quotient));
  return { quotient: up ? quotient + 1 : quotient, rest: up ? -gap : rest };
});

export const fmod = binary({ divide }, (k, x, y) => k.copysign(k.divide(x, y).rest, x));

export const remainder = binary({ divideToNearest }, (k, x, y) => k.divideToNearest(x, y).rest * k.copysign(1, x));

/** The seven lowest bits of the quotient, with its sign. */
export const remquoQuotient = routine({ args: [real, real], returns: i32, use: { divideToNearest } }, (k, x, y) => {
  const size = k.saturate(k.i32, k.divideToNearest(x, y).quotient) & 127;
  return x < 0 === y < 0 ? size : -size;
});
