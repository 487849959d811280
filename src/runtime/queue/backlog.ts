import type { DriverQueue } from '../../plugins/contract.js';
import { type Fault, isFatal } from './faults.js';
import type { Point, Steps } from './points.js';

export type Action = (native: DriverQueue) => void;

/** A launch can be cancelled. A marker cannot be skipped, since a gate may be waiting for it. */
export type Role = 'launch' | 'marker' | 'other';

interface Entry {
  ticket: number;
  work: Action | Steps;
  role: Role;
}

/**
 * A driver cannot wait for another context, nor for the CPU. While a queue has to, its later commands are held back
 * here, and handed to the driver in order as each gate before them opens.
 */
export class Backlog {
  /** What the first gate waits for. */
  blockedOn: Point | undefined;
  #entries: Entry[] = [];

  add(ticket: number, work: Action | Steps, role: Role = 'other'): void {
    this.#entries.push({ ticket, work, role });
  }

  dropLaunches(first: number, last: number): void {
    this.#entries = this.#entries.filter(({ ticket, role }) => role !== 'launch' || ticket < first || ticket > last);
  }

  /** Lets the gates release what they hold. */
  abandon(): void {
    for (const { work } of this.#entries) if (typeof work !== 'function') work.return();
  }

  /** Goes as far as it can without waiting, and says whether nothing is left. It throws what fails the whole queue. */
  advance(native: DriverQueue, report: (fault: Fault) => void): boolean {
    while (this.#entries.length > 0) {
      const [{ ticket, work, role }] = this.#entries;
      try {
        if (typeof work === 'function') work(native);
        else if (!this.#pass(work)) return false;
      } catch (error) {
        if (role === 'marker' || (typeof work === 'function' && isFatal(error))) throw error;
        report({ ticket, error: error as Error });
      }
      this.#entries.shift();
    }
    return true;
  }

  /** Takes one step of a gate at most, so that a long copy leaves the event loop running. */
  #pass(gate: Steps): boolean {
    const point = this.blockedOn;
    if (point && !point.timeline.hasReached(point.ticket)) return false;
    this.blockedOn = undefined;
    const failure = point?.timeline.lostWith;
    const { done, value } = failure ? gate.throw(failure) : gate.next();
    if (value) this.blockedOn = value;
    return done === true;
  }
}
