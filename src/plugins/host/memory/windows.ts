import type { Span } from './spans.js';

const MOST_WINDOWS = 65535;

/**
 * The stretches of far memory that native code may touch. Threads read the table while it changes. Its first word is the
 * last slot that was ever used. Each slot, from 1 on, is a start and an end, and an end of 0 marks an empty one.
 */
export class Windows {
  readonly table = new BigUint64Array(new SharedArrayBuffer(16 * (MOST_WINDOWS + 1)));
  readonly #freeSlots: number[] = [];
  #lastSlot = 0;

  /** Gives the slot, unless all are taken. */
  open({ start, bytes }: Span): number | undefined {
    if (this.#freeSlots.length === 0 && this.#lastSlot === MOST_WINDOWS) return undefined;
    const slot = this.#freeSlots.pop() ?? ++this.#lastSlot;
    this.table[2 * slot] = BigInt(start);
    this.setEnd(slot, start + bytes);
    Atomics.store(this.table, 0, BigInt(this.#lastSlot));
    return slot;
  }

  setEnd(slot: number, end: number): void {
    Atomics.store(this.table, 2 * slot + 1, BigInt(end));
  }

  /** A launch that is under way may go on using the window. Call the result once those have ended. */
  close(slot: number): () => void {
    this.setEnd(slot, 0);
    return () => void this.#freeSlots.push(slot);
  }
}

export function isInWindow(table: BigUint64Array, { start, bytes }: Span): boolean {
  for (let slot = Number(Atomics.load(table, 0)); slot > 0; slot--) {
    if (start + bytes <= Atomics.load(table, 2 * slot + 1) && start >= table[2 * slot]) return true;
  }
  return false;
}
