import { layOutParameters } from '../../core/parameters.js';
import type { DriverKernel, Launch, PendingBuild, Triple } from '../contract.js';
import type { Handle } from './generated/api.js';
import { addressOf } from './library.js';

/** In blocks, on every device. */
export const GRID_LIMITS: Readonly<Triple> = [2 ** 31 - 1, 65535, 65535];

/** The arguments of one `cuLaunchKernel`. A kernel has one, which it fills in again for each launch. */
export class Call {
  function: Handle = 0;
  /** As `PtxKernel.mayStartEarly`. */
  mayStartEarly = false;
  readonly grid = new Int32Array(3);
  readonly block = new Int32Array(3);
  localBytes = 0;
  /** The launch's argument block, and room after it. */
  readonly words: Uint32Array;
  /** The address of each of the function's parameters, in `words`. */
  readonly parameters: BigUint64Array;
  readonly parametersAddress: number;
  private readonly argumentWords: number;
  private source: Uint8Array | undefined;
  private sourceWords: Uint32Array;

  /** A function with `extraBytes` takes the whole block as its one parameter. */
  constructor(kernel: Pick<DriverKernel, 'parameters'>, extraBytes?: number) {
    const { offsets, bytes } = layOutParameters(kernel.parameters);
    this.argumentWords = bytes / 4;
    this.words = new Uint32Array(new ArrayBuffer(bytes + (extraBytes ?? 8)));
    this.sourceWords = this.words;
    const starts = extraBytes === undefined ? offsets : [0];
    this.parameters = new BigUint64Array(new ArrayBuffer(8 * starts.length + 8));
    this.parameters.set(starts.map((start) => addressOf(this.words) + BigInt(start)));
    this.parametersAddress = Number(addressOf(this.parameters));
  }

  /** Says whether any argument differs from the one that it replaces. */
  copyArguments(args: Uint8Array): boolean {
    if (args !== this.source) {
      this.source = args;
      this.sourceWords = new Uint32Array(args.buffer, args.byteOffset, this.argumentWords);
    }
    const { words, sourceWords, argumentWords } = this;
    let differences = 0;
    for (let index = 0; index < argumentWords; index++) {
      const word = sourceWords[index];
      differences |= words[index] ^ word;
      words[index] = word;
    }
    return differences !== 0;
  }

  /** These two take a 64-bit field at a byte offset. Its value is below 2^53. */
  read(offset: number): number {
    return this.words[offset >> 2] + this.words[(offset >> 2) + 1] * 2 ** 32;
  }

  write(offset: number, value: number): void {
    this.words[offset >> 2] = value;
    this.words[(offset >> 2) + 1] = value / 2 ** 32;
  }
}

/** A launch takes one call, or several where its grid is past the device's limits. */
export interface CudaKernel extends DriverKernel {
  readonly call: Call;
  /**
   * Fills in the first call, or with `mayDefer` gives the build that it must wait for. With `mustTune` it builds tuned code
   * at once, where another launch would start with general code. Unless it needs more code, it allocates nothing.
   */
  begin(launch: Readonly<Launch>, mayDefer: boolean, mustTune: boolean): PendingBuild | undefined;
  /** Fills in the next call, if there is one. */
  advance(): boolean;
}
