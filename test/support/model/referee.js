// Collects all that a game sees, and says what of it was wrong.
import { setImmediate as turn } from 'node:timers/promises';
import { OffloadError } from '../../../dist/index.js';

/** Past the end of every array. */
const FIRST_STRAY_INDEX = 100_000_000;

export function firstDifference(actual, expected) {
  if (actual.length !== expected.length) return `the length is ${actual.length}, not ${expected.length}`;
  const index = actual.findIndex((value, at) => value !== expected[at]);
  return index < 0 ? undefined : `element ${index} is ${actual[index]}, not ${expected[index]}`;
}

export class Referee {
  /** The bounds faults that the game has caused. Each has an index of its own, by which its error is known. */
  faults = [];
  /** The errors that a failing driver explains. */
  errors = [];
  comparisons = 0;
  /** A wait failed, so any work may have been lost, and the user knows it. */
  isExcused = false;
  #mismatches = [];
  #offences = [];
  #pending = [];
  #firstIndex;

  /** A game that was excused may end before its faults are reported, so those of all games have different indices. */
  constructor(previous) {
    this.#firstIndex = previous?.nextStrayIndex ?? FIRST_STRAY_INDEX;
  }

  get nextStrayIndex() {
    return this.#firstIndex + this.faults.length;
  }

  get unheard() {
    return this.faults.filter(({ isHeard }) => !isHeard);
  }

  /** Notes that a launch with `nextStrayIndex` has been enqueued. A read of `cells` may hear of it, and one of `spoilt` must. */
  expectFault(lane, cells, spoilt = cells) {
    this.faults.push({ lane, cells, spoilt, isHeard: false });
  }

  /** Notes a stray launch of a command that threw, and so may or may not have run it. */
  allowFault(lane, cells) {
    this.faults.push({ lane, cells, spoilt: [], isHeard: true });
  }

  /** An error from a call that enqueues. It excuses only the memory that the call was given. */
  refused(error) {
    // Only its text is kept, since an error holds on to the objects in its stack.
    (error instanceof OffloadError ? this.errors : this.#offences).push(error.stack);
  }

  /** An error from a wait, or one that nobody awaited. Gives the fault that it tells of. */
  hear(error) {
    const index = error.code === 'OUT_OF_BOUNDS' && error.message.match(/index (\d+) /)?.[1];
    if (index >= FIRST_STRAY_INDEX && index < this.#firstIndex) return undefined;
    const fault = index ? this.faults[index - this.#firstIndex] : undefined;
    if (fault) fault.isHeard = true;
    else if (error.code === 'OUT_OF_BOUNDS') this.mismatch(`no such launch was made: ${error.message}`);
    else this.refused(error);
    this.isExcused ||= !fault && error.code !== 'OUT_OF_BOUNDS';
    return fault;
  }

  mismatch(message) {
    this.#mismatches.push(new Error(message));
  }

  compare(subject, actual, expected) {
    this.comparisons++;
    const difference = firstDifference(actual, expected);
    if (difference) this.mismatch(`${subject}: ${difference}`);
  }

  /** A wait that covered these faults has ended well, which it may only if somebody else has heard of them. */
  async checkHeard(subject, faults) {
    if (faults.length === 0) return;
    await turn();
    if (faults.some(({ isHeard }) => !isHeard)) this.mismatch(`${subject} ended well after a fault`);
  }

  /** Lets a promise run beside the game. */
  later(promise) {
    this.#pending.push(promise.catch((error) => this.hear(error)));
  }

  async settle() {
    await Promise.all(this.#pending.splice(0));
  }

  /** With a sound driver, every error is wrong too. */
  verdict(isDriverSound) {
    return [...this.#offences, ...(isDriverSound ? this.errors : []), ...(this.isExcused ? [] : this.#mismatches)];
  }
}
