/** Who hears of a fault: the batch that it belongs to or that meets its data, a `finish`, or else `onError`. */

import { OffloadError } from '../../core/error.js';
import { hasCode } from '../checks.js';
import { intersect } from './byte-sets.js';
import type { Fence } from './command.js';
import type { Access, Accesses } from './storage.js';
import { isWritten } from './storage.js';
import type { Stream } from './stream.js';

export type ErrorHandler = (error: OffloadError) => void;

/** How long a fault is kept for a `finish` that has not been called yet, where there is no `onError`. */
const GRACE_MS = 100;
/** The grace is renewed, this often at most, while the program is still waiting for something else of ours. */
const MAX_RENEWALS = 50;
const EARLIEST_KEPT = 64;
const LATEST_KEPT = 2048;

/** Orders submissions, and the moments at which the user hears of faults, across all streams. */
export const clock = { now: 0 };

export class Fault {
  readonly error: Error;
  readonly stream: Stream;
  readonly position: number;
  readonly sequence: number;
  /** What the command that failed could write. */
  readonly writes: readonly Access[];
  heardAt = Infinity;
  /** A `queue.finish` has reported it, so no other will. */
  isFinished = false;
  /** It is kept for a `finish`, but is no news for `onError`. */
  isQuiet = false;

  constructor(error: Error, origin: Fence & { sequence: number }, accesses: Accesses = []) {
    // Until it is read, a stack retains the objects of its frames. Those may own the memory that this fault spoils.
    void [error.stack, (error.cause as Error | undefined)?.stack];
    this.error = error;
    this.stream = origin.stream;
    this.position = origin.position;
    this.sequence = origin.sequence;
    this.writes = accesses.filter(isWritten);
  }

  get isLoss(): boolean {
    return this.stream.loss === this;
  }

  touches(accesses: Accesses): boolean {
    return accesses.some((own) => this.writes.some((write) => write.storage === own?.storage && intersect(write, own)));
  }

  /** The user is being told of it. */
  hear(): Error {
    this.heardAt = Math.min(this.heardAt, clock.now++);
    if (this.isLoss) this.stream.group.isLossKnown = true;
    return this.error;
  }
}

export function earliestOf(faults: Iterable<Fault>): Fault | undefined {
  return [...faults].sort((a, b) => a.sequence - b.sequence)[0];
}

/** Whether commands may not have been carried out. Such a fault goes before a bad index, which says that all else stands. */
export function isLostWork({ error }: Fault): boolean {
  return hasCode(error, 'DRIVER_ERROR', 'OUT_OF_MEMORY', 'BUILD_FAILED', 'DEVICE_LOST');
}

/** Whether an error that a driver has thrown means that its device runs nothing more. */
export function isFatal(error: unknown): boolean {
  return hasCode(error, 'DEVICE_LOST', 'KERNEL_FAULT');
}

/** The waits, batches and builds that have not ended. Each says whether it is going to report a fault. */
export const listeners = new Set<{ expects(fault: Fault): boolean }>();

function isExpected(fault: Fault): boolean {
  for (const listener of listeners) if (listener.expects(fault)) return true;
  return false;
}

/** The logs that have news for the user. */
const dueLogs = new Set<FaultLog>();

/** Marks as heard the faults of any queue that a rejection has told of, and gives those that were news. */
export function hearAll(isTold: (fault: Fault) => boolean): Fault[] {
  return [...dueLogs].flatMap((log) => log.hearAll(isTold));
}

/** An error may be reported more than once. No report may change the list that an earlier one gave it. */
export function withLater(first: Error, errors: readonly Error[]): Error {
  const [error, later] = [first as OffloadError, [...new Set(errors)].filter((other) => other !== first)];
  const isTaken = error.later !== undefined && error.later.length + later.length > 0;
  return Object.assign(isTaken ? new OffloadError(error.code, error.message, { cause: error }) : error, { later });
}

/** The error of a `finish`, with the other faults as its `later`. */
export function errorOf(taken: readonly Fault[]): Error | undefined {
  if (taken.length === 0) return undefined;
  const faults = taken.toSorted((a, b) => a.sequence - b.sequence);
  const errors = faults.map(({ error }) => error);
  const lostWork = hasCode(errors[0], 'OUT_OF_BOUNDS', 'OVERFLOW') ? faults.find(isLostWork) : undefined;
  return withLater((faults.find(({ isLoss }) => isLoss) ?? lostWork ?? faults[0]).error, errors);
}

const NO_FAULTS: readonly Fault[] = [];

/** The faults of one queue that a `finish` may yet report. */
export class FaultLog {
  readonly #stream: Stream;
  #faults: Fault[] = [];
  #timer: NodeJS.Timeout | undefined;
  /** Retained only while there is news, since the function may refer to its own queue. */
  #onError: ErrorHandler | undefined;
  #renewals = 0;
  #omitted = 0;

  constructor(stream: Stream) {
    this.#stream = stream;
  }

  add(fault: Fault): void {
    // A loop that neither waits nor yields would pile them up without end.
    if (this.#faults.push(fault) > EARLIEST_KEPT + LATEST_KEPT && !isExpected(this.#faults[EARLIEST_KEPT])) {
      if (this.#isNews(this.#faults.splice(EARLIEST_KEPT, 1)[0])) this.#omitted++;
    }
    if (this.#timer || fault.isQuiet) return;
    this.#onError = this.#stream.findOnError();
    this.#timer = setTimeout(() => this.#announce(), this.#onError ? 0 : GRACE_MS);
    dueLogs.add(this);
  }

  get hasFaults(): boolean {
    return this.#faults.length > 0;
  }

  /** Tells a `finish` that was called at a time on the clock of the faults up to a position. */
  take(position: number, calledAt: number, isOfQueue: boolean): readonly Fault[] {
    const { loss } = this.#stream;
    if (this.#faults.length === 0 && !loss) return NO_FAULTS;
    const isDue = (fault: Fault) => fault.heardAt >= calledAt && !(isOfQueue && fault.isFinished);
    const faults = this.#faults.filter((fault) => fault.position <= position && isDue(fault));
    for (const fault of faults) fault.isFinished ||= isOfQueue;
    if (loss) faults.push(loss);
    for (const fault of faults) fault.hear();
    this.#tidy();
    return faults;
  }

  hearAll(isTold: (fault: Fault) => boolean): Fault[] {
    const told = this.#faults.filter((fault) => fault.heardAt === Infinity && isTold(fault));
    for (const fault of told) fault.hear();
    this.#tidy();
    return told;
  }

  #isNews({ heardAt, isQuiet }: Fault): boolean {
    return heardAt === Infinity && !isQuiet;
  }

  /** A fault that has been heard is kept only for a `finish` that was called before that. */
  #tidy(): void {
    this.#faults = this.#faults.filter((fault) => fault.heardAt === Infinity || this.#stream.isFinishing(fault));
    if (this.#faults.some(this.#isNews)) return;
    clearTimeout(this.#timer);
    this.#timer = this.#onError = undefined;
    this.#renewals = this.#omitted = 0;
    dueLogs.delete(this);
  }

  #announce(): void {
    const onError = this.#onError;
    const news = this.#faults.filter((fault) => this.#isNews(fault) && !isExpected(fault));
    const isPutOff = !onError && news.length > 0 && listeners.size > 0 && this.#renewals++ < MAX_RENEWALS;
    this.#timer = setTimeout(() => this.#announce(), GRACE_MS);
    if (isPutOff) return;
    if (this.#omitted > 0) process.emitWarning(`${this.#omitted} more faults of an Offlane queue were not kept`);
    this.#omitted = 0;
    for (const fault of news) {
      const isKnown = fault.isLoss && this.#isLossKnown(fault);
      const error = fault.hear() as OffloadError;
      if (isKnown) continue;
      if (onError) queueMicrotask(() => onError(error));
      else void Promise.reject(error);
    }
    this.#tidy();
  }

  /** A context hears of its loss once. A second rejection would end a process that is recovering, as by `dispose`. */
  #isLossKnown({ error }: Fault): boolean {
    const { group, onError } = this.#stream;
    return !onError && (group.isLossKnown || (group.closed && !group.onError && hasCode(error, 'DEVICE_LOST')));
  }
}
