/** Fills with any pattern. A driver takes only a short one whose length is a power of two. */
import { ze } from '../api/library.js';
import type { Handle } from '../api/struct.js';
import type { LevelZeroContext } from '../context.js';
import type { LevelZeroDevice } from '../device.js';
import type { Releasable } from '../lifetime.js';
import { appendCopy } from './engine.js';

export const SEED_BYTES = 4096;

/** Intel's driver, as of 26.27, cuts the counts of some fills to 32 bits. */
const MAX_FILL_BYTES = 2 ** 31;

/** Where the commands of a fill go: a queue, or a graph's list. */
export interface FillTarget {
  readonly context: LevelZeroContext;
  readonly device: LevelZeroDevice;
  /** The compute list to which the next command must be appended. */
  nextList(): Handle;
  barrier(): void;
  /** Keeps an item for as long as the latest command may need it. */
  retain(item: Releasable): void;
}

/** The shortest unit, of a power of two bytes, that makes the pattern when repeated. */
function nativeUnit(pattern: Uint8Array, maxBytes: number): Uint8Array | undefined {
  for (let size = 1; size <= maxBytes && pattern.length % size === 0; size *= 2) {
    if (pattern.every((byte, index) => byte === pattern[index % size])) return pattern.subarray(0, size);
  }
  return undefined;
}

/** Uploads a whole number of patterns, and gives their size. Copies on the device then double them. */
function uploadFirstPatterns(target: FillTarget, to: bigint, pattern: Uint8Array, bytes: number): number {
  const repeats = Math.max(1, Math.floor(SEED_BYTES / pattern.length));
  const seed = Buffer.alloc(Math.min(bytes, repeats * pattern.length), pattern);
  for (let offset = 0; offset < seed.length; offset += SEED_BYTES) {
    const slot = target.context.fillSeeds.take();
    try {
      appendCopy(target.nextList(), to + BigInt(offset), slot.address, seed.copy(slot.bytes, 0, offset));
    } finally {
      target.retain(slot);
    }
  }
  return seed.length;
}

export function appendFill(target: FillTarget, to: bigint, pattern: Uint8Array, bytes: number): void {
  const unit = nativeUnit(pattern, target.device.properties.groups.compute!.maxFillPatternBytes);
  if (unit && to % BigInt(unit.length) === 0n) {
    for (let done = 0; done < bytes; done += MAX_FILL_BYTES) {
      const size = Math.min(bytes - done, MAX_FILL_BYTES);
      ze.zeCommandListAppendMemoryFill(target.nextList(), to + BigInt(done), unit, unit.length, size, 0, 0, null);
    }
    return;
  }
  for (let filled = uploadFirstPatterns(target, to, pattern, bytes); filled < bytes; filled *= 2) {
    target.barrier();
    appendCopy(target.nextList(), to + BigInt(filled), to, Math.min(filled, bytes - filled));
  }
}
