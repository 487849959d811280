/**
 * Frees that must wait for a device's work. The plugin says when they are safe: either it numbers its commands and
 * reports each number that has completed, or it calls `freeAll` when no work is in the way.
 */
export class DeferredFrees {
  /** The last command that is known to be done. */
  completed = 0;
  /** The memory that is waiting, as far as callers have told its size. */
  bytes = 0;
  readonly #waiting: { free: () => void; after: number; bytes: number }[] = [];

  get isEmpty(): boolean {
    return this.#waiting.length === 0;
  }

  /** `after` is the last command that may use the object, and never falls. With Infinity, only `freeAll` frees it. */
  add(free: () => void, after = Infinity, bytes = 0): void {
    this.#waiting.push({ free, after, bytes });
    this.bytes += bytes;
  }

  /** Notes that this command and all before it are done, and frees what waited for them. */
  complete(command: number): void {
    if (command > this.completed) this.completed = command;
    while (this.#waiting.length > 0 && this.#waiting[0].after <= this.completed) this.#freeOldest();
  }

  freeAll(): void {
    while (this.#waiting.length > 0) this.#freeOldest();
  }

  #freeOldest(): void {
    const { free, bytes } = this.#waiting.shift()!;
    this.bytes -= bytes;
    free();
  }
}
