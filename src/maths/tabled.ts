/** The routines of a target that `hasTables`. Its precise logarithm and exponential take half the steps of the others. */
import { fused, Pair } from './pairs.js';
import { binade, clamp, expLimit, scale, significandOf } from './representation.js';
import { binary, byFormat, type Generic, polynomial, primitive, real, routine, table, unary } from './routine.js';

/** Moves as many bits as index a table from the start of the fraction to the lowest places. */
const leadingBits = byFormat(
  unary({}, (k, x) => k.bitcast(k.f32, k.bitcast(k.i32, x) >>> 18)),
  unary({}, (k, x) => k.bitcast(k.f64, k.bitcast(k.u64, x) >> 48n)),
);

const LOG_PARTS = {
  ...{ binade, significandOf, leadingBits, fused, tail: polynomial('tabledLogTail') },
  ...{ reciprocal: table('reciprocals'), logHigh: table('logHighs'), logLow: table('logLows') },
};

/**
 * A short reciprocal takes the significand to `1 + r` exactly, and the tables hold its logarithm. `whole` is exact too,
 * and `r - r * r / 2` is carried as a pair.
 */
export const logAsPairByTable = routine({ args: [real], returns: Pair, use: LOG_PARTS }, (k, x) => {
  const significand = k.significandOf(x);
  const exponent = k.binade(x) - k.binade(significand);
  const index = k.leadingBits(significand);
  const r = k.fused(significand, k.reciprocal(index), -1);
  const whole = k.mad(exponent, k.ln2High, k.logHigh(index));
  const head = k.fused(-0.5 * r, r, r);
  const errors = k.fused(-0.5 * r, r, r - head) + k.mad(exponent, k.ln2Low, k.logLow(index));
  const rest = k.mad(r * r * r, k.tail(r), errors);
  const high = whole + (head + rest);
  return { high, low: whole - high + head + rest };
});

/** Adding this rounds to a step of the tables, and leaves the index in the low bits. */
const stepShifter: Generic<number> = ({ constants, tables }) => constants.shifter / tables.powers.length;

const EXP_PARTS = {
  ...{ clamp, expLimit, stepShifter, fused, scale, tail: polynomial('tabledExpTail') },
  ...{ power: table('powers'), powerError: table('powerErrors') },
};

/** The tables hold two to the power of each fraction that n can have, and what rounding took from that. */
export const expOfPairByTable = binary(EXP_PARTS, (k, high, low) => {
  const bounded = k.clamp(high, k.expLimit);
  const index = k.mad(bounded, k.log2OfE, k.stepShifter);
  const n = index - k.stepShifter;
  const r = k.fused(n, -k.ln2, bounded) + k.mad(n, -k.ln2Error, bounded === high ? low : 0);
  const power = k.power(index);
  return k.scale(k.mad(power, k.mad(r * r, k.tail(r), r + k.powerError(index)), power), n);
});

/**
 * Of a normal f64, where the instruction for a root is slow. Each step doubles the estimate's 14 bits, and the last one
 * works on an exact remainder, so that a root which fits is exact.
 */
export const rootByEstimate = unary({ estimate: primitive('estimate', 1), fused }, (k, x) => {
  const inverse = k.estimate(x);
  const [rough, half] = [x * inverse, 0.5 * inverse];
  const miss = k.mad(-rough, half, 0.5);
  const close = k.mad(rough, miss, rough);
  return k.mad(k.fused(-close, close, x), k.mad(half, miss, half), close);
});
