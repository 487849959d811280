import { Frame, SCRATCH_ALIGNMENT } from '../../codegen/lanes/frame.js';
import type { ScratchNeeds } from '../../codegen/vector/vectorise.js';
import { RangeChanges } from '../../compiler/changes.js';
import { alignUp } from '../../core/numbers.js';
import type { Launch } from '../contract.js';
import { Word } from './protocol.js';
import { rowCountFor, rowLengthFor } from './regroup.js';

/** The index in a command of the word that is at this offset in the frame. */
export function frameWord(offset: number): number {
  return Word.launch + (offset - Frame.launch) / 4;
}

export function writeWide(words: Int32Array, at: number, value: number): void {
  words[at] = value;
  words[at + 1] = value / 2 ** 32;
}

/** How the threads go through one range with one variant. Launches mostly repeat a range, so a variant keeps its last plan. */
export class LaunchPlan {
  /** A command from `Word.scratchBytes` up to its arguments. The words that differ from launch to launch are zero. */
  readonly words: Int32Array;
  readonly groups: number;
  /** A bound on the instructions that it runs. */
  readonly steps: number;
  /** For each thread. */
  readonly scratchBytes: number;
  readonly #range = new RangeChanges();
  readonly #dimensions: number;
  readonly #localBytes: number;

  constructor(needs: ScratchNeeds, launch: Launch, localBytes: number, threads: number) {
    const { groupCount, groupSize, globalOffset } = launch;
    const rangeWidth = groupSize[0] * groupCount[0];
    const sizes = [rowLengthFor(needs, launch, threads), rowCountFor(needs, launch, threads), groupSize[2]];
    const counts = [Math.ceil(rangeWidth / sizes[0]), (groupSize[1] * groupCount[1]) / sizes[1], groupCount[2]];
    const items = sizes[0] * sizes[1] * sizes[2];
    const rowLength = needs.layout === 'rows' ? sizes[0] : items;
    const vectors = Math.ceil(rowLength / needs.width) * (items / rowLength);
    const hasBarriers = needs.regionCount > 1;
    const localOffset = hasBarriers ? alignUp(needs.regionCount, SCRATCH_ALIGNMENT) : 0;
    const contextOffset = localOffset + alignUp(localBytes, SCRATCH_ALIGNMENT);
    const privateOffset = contextOffset + (hasBarriers ? alignUp(vectors * needs.contextBytes, SCRATCH_ALIGNMENT) : 0);
    this.scratchBytes =
      privateOffset + alignUp((hasBarriers ? items : needs.width) * needs.privateBytes, SCRATCH_ALIGNMENT);
    this.groups = counts[0] * counts[1] * counts[2];
    this.steps = this.groups * vectors * needs.width * needs.steps;
    this.#range.update(launch);
    this.#dimensions = launch.dimensions;
    this.#localBytes = localBytes;

    const words = new Int32Array(frameWord(Frame.args));
    words[Word.scratchBytes] = this.scratchBytes;
    words[Word.localOffset] = localOffset;
    words[Word.contextOffset] = contextOffset;
    words[Word.privateOffset] = privateOffset;
    words[Word.contextBytes] = needs.contextBytes;
    for (let axis = 0; axis < 3; axis++) {
      writeWide(words, frameWord(Frame.groupCount) + 2 * axis, counts[axis]);
      writeWide(words, frameWord(Frame.globalOffset) + 2 * axis, globalOffset[axis]);
      words[frameWord(Frame.groupSize) + axis] = sizes[axis];
    }
    writeWide(words, frameWord(Frame.rangeWidth), rangeWidth);
    words[frameWord(Frame.dimensions)] = launch.dimensions;
    this.words = words.slice(Word.scratchBytes);
  }

  /** A plan that says no is of no more use. */
  isFor(launch: Launch, localBytes: number): boolean {
    return !this.#range.update(launch) && launch.dimensions === this.#dimensions && localBytes === this.#localBytes;
  }
}
