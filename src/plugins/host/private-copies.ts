/** Chooses the arrays of which each thread accumulates into a copy of its own, and lays those copies out. */
import { SCRATCH_ALIGNMENT } from '../../codegen/lanes/frame.js';
import type { Accumulator, KernelDescription } from '../../compiler/lowered.js';
import { OverlapCheck } from '../../compiler/overlap.js';
import { alignUp } from '../../core/numbers.js';
import { layOutParameters } from '../../core/parameters.js';
import type { Launch } from '../contract.js';
import { COMBINERS, FieldWord, STORAGE_TYPES } from './protocol.js';

/** For all the threads' copies of one array. */
const MOST_BYTES = 32 * 2 ** 20;
/** Copies with so few elements in all cost less than starting a launch does. */
const FEW_ELEMENTS = 1024;
/** An atomic update takes about as long as clearing and merging this many elements. */
const ELEMENTS_PER_UPDATE = 4;
/** How many updates a work-item is taken to make, if the kernel has a loop. */
const UPDATES_IN_LOOP = 64;

interface Candidate extends Accumulator {
  /** Where its address is in the arguments. */
  word: number;
  overlap: OverlapCheck;
}

export class PrivateCopies {
  /** A bit for each accumulator that has copies in the latest launch. */
  chosen = 0;
  /** What those take of each thread's scratch memory, and the number of their fields. */
  bytes = 0;
  fieldCount = 0;
  readonly #candidates: Candidate[];

  constructor({ parameters, accumulators = [] }: KernelDescription) {
    const { offsets } = layOutParameters(parameters);
    this.#candidates = accumulators.map((accumulator) => {
      const { parameter } = accumulator;
      const others = [...parameters.keys()].filter((index) => index !== parameter);
      return {
        ...accumulator,
        word: offsets[parameter] / 4,
        overlap: new OverlapCheck(parameters, [parameter], others),
      };
    });
  }

  /** The bits of the accumulators that are not exclusive. */
  get contended(): number {
    return this.#candidates.reduce((mask, { isExclusive }, at) => mask | (isExclusive ? 0 : 1 << at), 0);
  }

  choose(launch: Launch, words: Uint32Array, exclusive: boolean, threads: number, hasLoop: boolean): number {
    const candidates = this.#candidates;
    if (candidates.length === 0) return 0;
    const { groupCount, groupSize, extents } = launch;
    let updates = hasLoop ? UPDATES_IN_LOOP : 1;
    for (let axis = 0; axis < 3; axis++) updates *= groupCount[axis] * groupSize[axis];
    // The threads share the updates, but one of them merges all the copies.
    const mostElements = Math.max(FEW_ELEMENTS, (updates / threads) * ELEMENTS_PER_UPDATE) / threads;
    this.chooseNone();
    for (let at = 0; at < candidates.length; at++) {
      const { parameter, word, isExclusive, elementBytes, scale, fields, overlap } = candidates[at];
      const bytes = extents[parameter];
      const isSmall = (bytes / elementBytes) * fields.length <= mostElements && bytes * scale * threads <= MOST_BYTES;
      // Merging is not atomic, and a far array may be a buffer that the user's other threads update too.
      if (words[word + 1] !== 0) continue;
      if ((exclusive && isExclusive) || !isSmall || !overlap.isDisjoint(words, extents)) continue;
      this.chosen |= 1 << at;
      this.bytes += alignUp(bytes * scale, SCRATCH_ALIGNMENT);
      this.fieldCount += fields.length;
    }
    // A table of the copies' addresses comes first.
    if (this.chosen) this.bytes += SCRATCH_ALIGNMENT;
    return this.chosen;
  }

  chooseNone(): void {
    this.chosen = 0;
    this.bytes = 0;
    this.fieldCount = 0;
  }

  /** Describes each field of the chosen copies in a command, from `start` on. */
  write({ extents }: Launch, args: Uint32Array, words: Int32Array, start: number): void {
    let [next, place] = [start, SCRATCH_ALIGNMENT];
    for (let at = 0; this.chosen >> at; at++) {
      if (!(this.chosen & (1 << at))) continue;
      const { parameter, word, elementBytes, scale, fields } = this.#candidates[at];
      for (const { offset, op, type, partial } of fields) {
        words[next + FieldWord.slot] = at;
        words[next + FieldWord.array] = args[word];
        words[next + FieldWord.copy] = place;
        words[next + FieldWord.length] = extents[parameter] / elementBytes;
        words[next + FieldWord.elementBytes] = elementBytes;
        words[next + FieldWord.offset] = offset;
        words[next + FieldWord.scale] = scale;
        words[next + FieldWord.op] = COMBINERS.indexOf(op);
        words[next + FieldWord.type] = STORAGE_TYPES.indexOf(type);
        words[next + FieldWord.partial] = STORAGE_TYPES.indexOf(partial);
        next += FieldWord.end;
      }
      place += alignUp(extents[parameter] * scale, SCRATCH_ALIGNMENT);
    }
  }
}
