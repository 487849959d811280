/** How far a queue's work is known to have got, and what must be kept until it gets further. */
import type { Releasable } from '../lifetime.js';

export class Progress {
  /** The number of commands so far. */
  submitted = 0;
  #reached = 0;
  readonly #held: { position: number; item: Releasable }[] = [];

  hasReached(position: number): boolean {
    return this.#reached >= position;
  }

  /** Keeps an item until the latest command has finished. */
  hold(item: Releasable): void {
    this.#held.push({ position: this.submitted, item });
  }

  /** Notes that the first `position` commands have finished. */
  reach(position: number): void {
    if (position <= this.#reached) return;
    this.#reached = position;
    while (this.#held.length > 0 && this.#held[0].position <= position) this.#held.shift()!.item.release();
  }
}
