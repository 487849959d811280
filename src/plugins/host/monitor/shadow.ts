/** Shadow memory: for each place that a launch has touched, who touched it last, in each kind of access. */
import { ACCESS_KINDS } from '../../../core/observations.js';

/** The words of one remembered access. A `time` of 0 marks an empty one. */
export const Access = { time: 0, group: 1, item: 2, site: 3, value: 4, words: 5 } as const;

/** Two work-items that are not ordered with each other cannot both be whoever comes next, so two are enough. */
export const SLOTS = 2;

export const PAGE_BITS = 12;
const PAGE_BYTES = 1 << PAGE_BITS;

export class ShadowPage {
  /** Each remembered access stands for 2^shift bytes: a word, until the page has a narrower or a misaligned access. */
  shift = 2;
  /** For each kind of access and each slot. Most are never needed. */
  readonly planes: (Int32Array | undefined)[] = Array(ACCESS_KINDS.length * SLOTS).fill(undefined);

  plane(index: number): Int32Array {
    this.planes[index] ??= new Int32Array((PAGE_BYTES >> this.shift) * Access.words);
    return this.planes[index];
  }

  /** Where the access to an address starts in a plane. */
  indexOf(address: number): number {
    return ((address & (PAGE_BYTES - 1)) >> this.shift) * Access.words;
  }

  /** Makes the page fine enough for an access whose address and size have these low bits between them. */
  refineFor(bits: number): void {
    while (bits & ((1 << this.shift) - 1)) this.#halve();
  }

  #halve(): void {
    const halfBits = 4 << this.shift--;
    for (const [index, coarse] of this.planes.entries()) {
      if (!coarse) continue;
      const fine = new Int32Array(2 * coarse.length);
      for (let from = 0; from < coarse.length; from += Access.words) {
        for (const half of [0, 1]) {
          const to = 2 * from + half * Access.words;
          for (let word = 0; word < Access.words; word++) fine[to + word] = coarse[from + word];
          fine[to + Access.value] = (coarse[from + Access.value] >>> (half * halfBits)) & ((1 << halfBits) - 1);
        }
      }
      this.planes[index] = fine;
    }
  }
}
