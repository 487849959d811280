import { invalid, isCount, show } from '../checks.js';

/** An amount of local memory, for a local pointer of an image's kernel. */
export class LocalMemory {
  readonly #bytes: number;

  constructor(bytes: number) {
    this.#bytes = bytes;
  }

  get bytes(): number {
    return this.#bytes;
  }
}

/** The argument for a local pointer: each group gets this many bytes. */
export function localMemory(bytes: number): LocalMemory {
  if (!isCount(bytes) || bytes === 0)
    throw invalid(`localMemory: the size is ${show(bytes)}, not a whole number from 1`);
  return new LocalMemory(bytes);
}
