/** A multiply-add that rounds once, for targets without one. */
import { F64 } from './format.js';
import { exactSum, Pair } from './pairs.js';
import { clamp, partsOf, powerOfTwo, scale } from './representation.js';
import { binary, byFormat, real, routine, unary } from './routine.js';

/** Of the two f64 beside an inexact sum, the odd one. That keeps all that a later, coarser rounding needs to know. */
const sumToOdd = binary({ exactSum }, (k, a, b) => {
  const { high, low } = k.exactSum(a, b);
  const bits = k.bitcast(k.i64, high);
  const truncated = low < 0 === high < 0 ? bits : bits - 1n;
  return Math.abs(low) > 0 ? k.bitcast(k.f64, truncated | 1n) : high;
});

/** The product of two f32 is exact in f64. */
const wideSumToOdd: typeof sumToOdd = () => sumToOdd(F64);

/** Veltkamp's split rounds, so both halves have 26 bits at most and all four products of halves are exact. */
const roundedHalf = unary({}, (_, x) => {
  const spread = x * (2 ** 27 + 1);
  return spread - (spread - x);
});

const THREE_REALS = [real, real, real] as const;

/** Boldo and Melquiond's method, where nothing overflows or underflows. `low` has the sign of what was rounded off. */
const fuseInRange = routine(
  { args: THREE_REALS, returns: Pair, use: { roundedHalf, exactSum, sumToOdd } },
  (k, a, b, c) => {
    const aHigh = k.roundedHalf(a);
    const bHigh = k.roundedHalf(b);
    const aLow = a - aHigh;
    const bLow = b - bHigh;
    const productLow = aHigh * bHigh - a * b + aHigh * bLow + aLow * bHigh + aLow * bLow;
    const { high, low } = k.exactSum(c, a * b);
    return k.exactSum(high, k.sumToOdd(low, productLow));
  },
);

/** For finite operands, none of them zero. They are scaled to where the product is near one. */
const fuseScaled = routine(
  { args: THREE_REALS, returns: real, use: { partsOf, powerOfTwo, clamp, scale, fuseInRange } },
  (k, a, b, c) => {
    const [x, y, z] = [k.partsOf(Math.abs(a)), k.partsOf(Math.abs(b)), k.partsOf(Math.abs(c))];
    const exponent = x.exponent + y.exponent;
    const lead = z.exponent - exponent;
    // Further apart than this, only the sign of the smaller term matters.
    const reach = 3 * k.precision;
    if (lead > reach) return c;
    const addend = k.copysign(z.significand, c) * k.powerOfTwo(Math.max(lead, -reach));
    const { high, low } = k.fuseInRange(k.copysign(x.significand, a), k.copysign(y.significand, b), addend);
    // A subnormal result is rounded a second time. That goes wrong only at a tie that the first rounding made.
    const shift = k.clamp(exponent, 2000);
    const dropped = high - k.scale(k.scale(high, shift), -shift);
    const halfStep = k.scale(1, k.clamp(-1075 - shift, 2000));
    const wrongWay = Math.abs(dropped) === halfStep && dropped * Math.sign(low) > 0;
    return k.scale(wrongWay ? high + dropped : high, shift);
  },
);

export const fma = byFormat(
  routine({ args: THREE_REALS, returns: real, use: { wideSumToOdd } }, (k, a, b, c) => {
    const product = k.f64(a) * k.f64(b);
    const sum = product + c;
    const rounded = k.f32(sum);
    // Rounding twice goes wrong only where the first makes a tie, whose 28 lowest bits are zero.
    const mayTie = k.i32(k.bitcast(k.i64, sum)) << 4 === 0 && k.f64(rounded) !== sum;
    return mayTie ? k.f32(k.wideSumToOdd(product, c)) : rounded;
  }),
  routine({ args: THREE_REALS, returns: real, use: { fuseInRange, fuseScaled } }, (k, a, b, c) => {
    const product = a * b;
    const size = Math.abs(product);
    if (size > 2 ** -900 && size + Math.abs(a) + Math.abs(b) + Math.abs(c) < 2 ** 990) {
      return k.fuseInRange(a, b, c).high;
    }
    if (a === 0 || b === 0 || !Number.isFinite(a) || !Number.isFinite(b)) return product + c;
    if (c === 0) return product;
    return Number.isFinite(c) ? k.fuseScaled(a, b, c) : c;
  }),
);
