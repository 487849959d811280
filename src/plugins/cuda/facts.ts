/** Reads from a launch the facts that a kernel can be tuned for. */

import { type LaunchFacts, type PtxKernel, WARP_SIZE, WIDEST_ACCESS, WIDEST_MERGE } from '../../codegen/ptx/launch.js';
import { ElementChanges, wordsOf } from '../../compiler/changes.js';
import { LOWERING_BITS } from '../../compiler/variants.js';
import { OffloadError } from '../../core/error.js';
import { layOutParameters } from '../../core/parameters.js';
import { MASKED_PARAMETERS } from '../../ir/analysis/origins.js';
import type { Launch } from '../contract.js';
import type { Call } from './call.js';

/** With less than both of these, a launch takes about as long to start as to run, so tuning would not repay its build. */
const FEWEST_ITEMS = 2 ** 16;
const FEWEST_BYTES = 2 ** 22;
/** Merging must leave each multiprocessor this many threads, to hide latency with. */
const FEWEST_MERGED_THREADS = 480;
/** Threads at the top and bottom may run their rows one by one, and with fewer rows those would be too many. */
const FEWEST_MERGED_ROWS = 16 * WIDEST_MERGE;
/** The values of `LaunchFacts.crowding`. */
const CROWDINGS = [512, 1024, 2048, 4096];

type Policy = 'auto' | 'always' | 'off';

function tuningPolicy(): Policy {
  const policy = process.env.OFFLANE_CUDA_TUNING || 'auto';
  if (policy === 'auto' || policy === 'always' || policy === 'off') return policy;
  throw new OffloadError('INVALID_ARGUMENT', `OFFLANE_CUDA_TUNING is "${policy}". Set it to auto, always or off.`);
}

/** A parameter that facts are read from. `word` is where it starts in the argument block. */
interface Watched {
  index: number;
  word: number;
  size: number;
}

/** Writes the numbers that tell one tuned variant from another. */
export function writeKey(key: number[], facts: LaunchFacts, lowering: number): number[] {
  key[0] = lowering | (((facts.disjoint ? 1 : 0) | (facts.roundWidth ? 2 : 0) | (facts.tall ? 4 : 0)) << LOWERING_BITS);
  key[1] = facts.roundMask;
  key[2] = facts.naturalMask;
  key[3] = facts.dimensions;
  key[4] = facts.mergeLimit;
  key[5] = facts.crowding ?? 0;
  for (let axis = 0; axis < 3; axis++) key[6 + axis] = facts.groupSize?.[axis] ?? 0;
  return key;
}

function crowdingOf(items: number): number | undefined {
  for (let each = 0; each < CROWDINGS.length; each++) if (items <= CROWDINGS[each]) return CROWDINGS[each];
  return undefined;
}

export class FactReader {
  readonly policy = tuningPolicy();
  private readonly kernel: PtxKernel;
  private readonly multiprocessors: number;
  private readonly words: ElementChanges;
  private readonly extents: ElementChanges;
  private readonly pointers: Watched[] = [];
  private readonly integers: Watched[] = [];
  private readonly facts: LaunchFacts;

  constructor(kernel: PtxKernel, multiprocessors: number) {
    this.kernel = kernel;
    this.multiprocessors = multiprocessors;
    const { parameters } = kernel.description;
    const { offsets } = layOutParameters(parameters);
    for (const [index, { kind, size }] of parameters.slice(0, MASKED_PARAMETERS).entries()) {
      if ((kernel.relevantMask & (1 << index)) === 0 || size < 4) continue;
      const isAddress = kind === 'pointer' || ((kernel.addressMask ?? 0) & (1 << index)) !== 0;
      (isAddress ? this.pointers : this.integers).push({ index, word: offsets[index] >> 2, size });
    }
    const watched = [...this.pointers, ...this.integers];
    this.words = new ElementChanges(watched.flatMap(({ word, size }) => wordsOf(4 * word, Math.min(size, 8))));
    this.extents = new ElementChanges(this.pointers.map(({ index }) => index));
    this.facts = {
      dimensions: 1,
      roundWidth: false,
      tall: false,
      roundMask: 0,
      naturalMask: 0,
      disjoint: false,
      mergeLimit: 1,
    };
    if (kernel.observesGroups) this.facts.groupSize = [1, 1, 1];
  }

  /** Says whether any argument that facts are read from differs from the last launch's. */
  takeArguments({ extents }: Readonly<Launch>, { words }: Call, hasNewArguments: boolean): boolean {
    const hasNewWords = hasNewArguments && this.words.update(words);
    return this.extents.update(extents) || hasNewWords;
  }

  /**
   * Gives undefined where tuning would not pay. It reuses the object, and leaves `disjoint` for the caller to set. `call`
   * holds the arguments, and `sizes` is the global size.
   */
  find(launch: Readonly<Launch>, call: Call, sizes: Float64Array): LaunchFacts | undefined {
    const { facts } = this;
    const { globalOffset, groupSize } = launch;
    const items = sizes[0] * sizes[1] * sizes[2];
    if (!this.isWorthTuning(launch, items) || globalOffset[0] + globalOffset[1] + globalOffset[2] > 0) return undefined;
    facts.dimensions = sizes[2] > 1 ? 3 : sizes[1] > 1 ? 2 : 1;
    if (facts.groupSize) for (let axis = 0; axis < 3; axis++) facts.groupSize[axis] = groupSize[axis];
    facts.roundWidth = sizes[0] % WIDEST_MERGE === 0;
    facts.tall = sizes[1] >= (this.policy === 'always' ? 2 : FEWEST_MERGED_ROWS);
    facts.mergeLimit = this.mergeLimit(launch, sizes[0], items);
    facts.crowding = crowdingOf(items / this.multiprocessors);
    this.readArguments(call);
    return facts;
  }

  private isWorthTuning({ extents }: Readonly<Launch>, items: number): boolean {
    if (this.policy !== 'auto') return this.policy === 'always';
    for (let each = 0; each < this.pointers.length; each++) {
      if (extents[this.pointers[each].index] >= FEWEST_BYTES) return true;
    }
    return items >= FEWEST_ITEMS;
  }

  private mergeLimit({ groupSize }: Readonly<Launch>, width: number, items: number): number {
    if (this.policy === 'always') return WIDEST_MERGE;
    const group = groupSize[0] * groupSize[1] * groupSize[2];
    for (let limit = WIDEST_MERGE; limit > 1; limit /= 2) {
      const fillsWarps = this.kernel.observesGroups ? group % (limit * WARP_SIZE) === 0 : width >= limit * WIDEST_MERGE;
      if (fillsWarps && items >= limit * FEWEST_MERGED_THREADS * this.multiprocessors) return limit;
    }
    return 1;
  }

  private readArguments({ words }: Call): void {
    let round = 0;
    let natural = 0;
    for (let each = 0; each < this.pointers.length; each++) {
      const { index, word } = this.pointers[each];
      if (words[word] % WIDEST_ACCESS === 0) round |= 1 << index;
    }
    for (let each = 0; each < this.integers.length; each++) {
      const { index, word, size } = this.integers[each];
      const low = words[word] | 0;
      if (low % WIDEST_MERGE === 0) round |= 1 << index;
      if (low >= 0 && (size === 4 || words[word + 1] === 0)) natural |= 1 << index;
    }
    this.facts.roundMask = round;
    this.facts.naturalMask = natural;
  }
}
