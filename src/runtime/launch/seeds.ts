/** The seeds of `Math.random`. */
import { invalid, show } from '../checks.js';

/** A range's `seed`, as the 64 bits that a kernel gets. */
export function readSeed(seed: unknown): bigint | undefined {
  if (seed === undefined) return undefined;
  const wide = Number.isSafeInteger(seed) ? BigInt(seed as number) : seed;
  if (typeof wide === 'bigint' && wide >= -(2n ** 63n) && wide < 2n ** 64n) return BigInt.asUintN(64, wide);
  throw invalid(`the range's seed is ${show(seed)}, not a whole number or a bigint of 64 bits`);
}

/** A kernel scrambles its seed, so a count from a random start serves, and no two launches of a thread get the same. */
const next = Uint32Array.from([0, 1], () => Math.random() * 2 ** 32);

export function writeFreshSeed(view: DataView, offset: number): void {
  next[0]++;
  if (next[0] === 0) next[1]++;
  view.setUint32(offset, next[0], true);
  view.setUint32(offset + 4, next[1], true);
}
