/** Tells whether an array that a kernel writes overlaps another of a launch's arguments. */
import { layOutParameters } from '../core/parameters.js';
import { MASKED_PARAMETERS } from '../ir/analysis/origins.js';
import type { KernelDescription } from './lowered.js';

/** Where each array of the launch in hand starts and ends. All kernels share this scratch space. */
const starts = new Float64Array(MASKED_PARAMETERS);
const ends = new Float64Array(MASKED_PARAMETERS);

export class OverlapCheck {
  /** Those that the kernel may write through come first. */
  readonly #pointers: { index: number; word: number }[];
  readonly #writtenCount: number;

  /** Code assumes nothing of a parameter that has no bit in a mask, so those are left out. */
  constructor({ parameters, writtenMask }: KernelDescription, usedMask: number) {
    const { offsets } = layOutParameters(parameters);
    const pointersIn = (mask: number) =>
      parameters.slice(0, MASKED_PARAMETERS).flatMap(({ kind }, index) => {
        return kind === 'pointer' && usedMask & mask & (1 << index) ? { index, word: offsets[index] / 4 } : [];
      });
    this.#pointers = [...pointersIn(writtenMask), ...pointersIn(~writtenMask)];
    this.#writtenCount = pointersIn(writtenMask).length;
  }

  /** `words` is the argument block. `extents` has the size of each parameter's array, or Infinity if that is unknown. */
  isDisjoint(words: Uint32Array, extents: Float64Array): boolean {
    const pointers = this.#pointers;
    for (let each = 0; each < pointers.length; each++) {
      const { index, word } = pointers[each];
      // A number cannot hold all 64 bits of an address, so the high word counts from that of the first pointer.
      const start = (words[word + 1] - words[pointers[0].word + 1]) * 2 ** 32 + words[word];
      const end = start + extents[index];
      if (end === Infinity) return false;
      for (let written = Math.min(each, this.#writtenCount) - 1; written >= 0; written--) {
        if (start < ends[written] && starts[written] < end) return false;
      }
      starts[each] = start;
      ends[each] = end;
    }
    return true;
  }
}
