/** Exact remainders, by long division. */
import { i32 } from '../core/types.js';
import { fused } from './pairs.js';
import { highHalf, isEvenShifted, timesSign } from './representation.js';
import { binary, byFeature, type Generic, real, record, routine, ternary } from './routine.js';

/** `quotient` has only the low bits of the whole quotient, though more than seven. */
const Division = record({ quotient: real, rest: real });

const TO_DIVISION = { args: [real, real], returns: Division } as const;

/** Unfused, a digit must have an exact product with either half of the divisor. Fused, it need only fit an i32. */
const radix: Generic<number> = ({ fuses, constants: { precision } }) => {
  return 2 ** (fuses ? Math.min(precision - 2, 30) : (precision >> 1) - 1);
};

const lessMultiple = byFeature(
  'fuses',
  ternary({ fused }, (k, rest, digit, divisor) => k.fused(-digit, divisor, rest)),
  ternary({ highHalf }, (k, rest, digit, divisor) => {
    const high = k.highHalf(divisor);
    return k.mad(-digit, divisor - high, k.mad(-digit, high, rest));
  }),
);

/** For a quotient below the radix. */
const divideOnce = routine({ ...TO_DIVISION, use: { lessMultiple } }, (k, rest, divisor) => {
  const digit = Math.trunc(rest / divisor);
  const left = k.lessMultiple(rest, digit, divisor);
  // The division may have rounded up to the next digit.
  return { quotient: left < 0 ? digit - 1 : digit, rest: left < 0 ? left + divisor : left };
});

/** Of the magnitudes, rounding down. One digit serves unless x is far greater than y. */
const divide = routine({ ...TO_DIVISION, use: { radix, divideOnce } }, (k, x, y) => {
  const size = Math.abs(x);
  const unit = Math.abs(y);
  if (size < unit * k.radix && unit < Infinity) return k.divideOnce(size, unit);
  let quotient = 0;
  let rest = size < Infinity && unit > 0 ? size : Number.NaN;
  let divisor = unit;
  while (divisor * k.radix <= rest) divisor *= k.radix;
  for (let more = rest >= unit; more; divisor *= 1 / k.radix) {
    const step = k.divideOnce(rest, divisor);
    quotient = step.quotient;
    rest = step.rest;
    more = divisor > unit;
  }
  return { quotient, rest };
});

/** Of the magnitudes, rounding to the nearest quotient, or to the even one of two. */
const divideToNearest = routine({ ...TO_DIVISION, use: { divide, isEvenShifted } }, (k, x, y) => {
  const { quotient, rest } = k.divide(x, y);
  const gap = Math.abs(y) - rest;
  const up = rest > gap || (rest === gap && !k.isEvenShifted(quotient + k.shifter));
  return { quotient: up ? quotient + 1 : quotient, rest: up ? -gap : rest };
});

export const fmod = binary({ divide }, (k, x, y) => k.copysign(k.divide(x, y).rest, x));

export const remainder = binary({ divideToNearest, timesSign }, (k, x, y) =>
  k.timesSign(k.divideToNearest(x, y).rest, x),
);

/** The seven lowest bits of the quotient, with its sign. */
export const remquoQuotient = routine({ args: [real, real], returns: i32, use: { divideToNearest } }, (k, x, y) => {
  const size = k.saturate(k.i32, k.divideToNearest(x, y).quotient) & 127;
  return x < 0 === y < 0 ? size : -size;
});
