/**
 * Frees that must wait for a kernel with indirect access.
 *
 * The driver makes every live allocation resident for such a kernel, even one that the application has given up. So
 * none may go back to the driver until the context has no such kernel pending.
 */
import type { Activity, Releasable } from './lifetime.js';

/** A queue, as far as it matters here. */
export interface MemoryUser extends Activity {
  readonly hasIndirectWork: boolean;
  /** Keeps an item until its latest command has finished. */
  hold(item: Releasable): void;
}

/** The longest that an allocation waits for earlier frees. */
const PATIENCE_MS = 2000;

export class DeferredFrees {
  readonly users = new Set<MemoryUser>();
  /** How much is waiting. */
  bytes = 0;
  readonly #waiting: Releasable[] = [];
  #isScheduled = false;

  add(memory: Releasable, bytes: number): void {
    this.#waiting.push(memory);
    this.bytes += bytes;
    this.#sweep();
  }

  /** Blocks until the frees can be made, since an unbroken run of launches would put them off for ever. */
  hurry(): void {
    for (const user of this.users) if (user.hasIndirectWork) user.drain(PATIENCE_MS);
    this.#sweep();
  }

  #sweep(): void {
    const busy = [...this.users].find((user) => user.hasIndirectWork);
    if (!busy) {
      this.bytes = 0;
      for (const memory of this.#waiting.splice(0)) memory.release();
    } else if (!this.#isScheduled) {
      this.#isScheduled = true;
      busy.hold({ release: () => this.#resume() });
    }
  }

  #resume(): void {
    this.#isScheduled = false;
    if (this.#waiting.length > 0) this.#sweep();
  }
}
