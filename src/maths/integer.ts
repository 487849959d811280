/** The upper halves of integer products. */
import { i32, i64, u32, u64 } from '../core/types.js';
import { routine } from './routine.js';

export const signedHigh32 = routine({ args: [i32, i32], returns: i32 }, (_, a, b) => {
  return Number((BigInt(a) * BigInt(b)) >> 32n);
});

export const unsignedHigh32 = routine({ args: [u32, u32], returns: u32 }, (k, a, b) => {
  return Number(k.u64(BigInt(a) * BigInt(b)) >> 32n);
});

export const unsignedHigh64 = routine({ args: [u64, u64], returns: u64 }, (_, a, b) => {
  const lowBits = 0xffffffffn;
  const first = (a >> 32n) * (b & lowBits) + (((a & lowBits) * (b & lowBits)) >> 32n);
  const second = (a & lowBits) * (b >> 32n) + (first & lowBits);
  return (a >> 32n) * (b >> 32n) + (first >> 32n) + (second >> 32n);
});

/** Read as unsigned, a negative factor is 2 ** 64 too great, which adds the other factor to the upper half. */
export const signedHigh64 = routine({ args: [i64, i64], returns: i64, use: { unsignedHigh64 } }, (k, a, b) => {
  return k.i64(k.unsignedHigh64(k.u64(a), k.u64(b))) - ((a >> 63n) & b) - ((b >> 63n) & a);
});
