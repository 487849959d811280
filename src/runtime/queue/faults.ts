import type { OffloadError } from '../../core/error.js';
import type { ErrorHandler } from '../context-state.js';
import type { Block } from '../memory/block.js';

/** How long a fault is kept for a `finish` that has not been called yet, where there is no `onError`. */
const GRACE_MS = 100;
/** The grace is renewed, this often at most, while the program is still waiting for something else of ours. */
const MAX_RENEWALS = 50;

export interface Fault {
  /** The command that failed. */
  ticket: number;
  error: Error;
  /** The memory that it was given, where that is known. */
  blocks?: readonly (Block | undefined)[];
}

/** Says whether a fault is a waiter's to hear of. */
export type Claim = (fault: Fault) => boolean;

export const EVERY_FAULT: Claim = () => true;

/** The number of waits and builds that have not ended, on any device. */
export const awaited = { count: 0 };

/** The faults of one queue that nobody was waiting for. Each is claimed in time, or reported; none is lost. */
export class UnclaimedFaults {
  readonly #onError: ErrorHandler | undefined;
  #faults: Fault[] = [];
  #timer: NodeJS.Timeout | undefined;
  #renewals = 0;

  constructor(onError: ErrorHandler | undefined) {
    this.#onError = onError;
  }

  get isEmpty(): boolean {
    return this.#faults.length === 0;
  }

  add(fault: Fault): void {
    this.#faults.push(fault);
    this.#timer ??= setTimeout(() => this.#deliver(), this.#onError ? 0 : GRACE_MS);
  }

  /** Takes every fault up to a ticket that the claim covers, and gives the first. */
  take(ticket: number, claims: Claim | undefined): Fault | undefined {
    if (this.isEmpty || !claims) return undefined;
    const taken = new Set(this.#faults.filter((fault) => fault.ticket <= ticket && claims(fault)));
    this.#faults = this.#faults.filter((fault) => !taken.has(fault));
    if (this.isEmpty) this.#stopTimer();
    return [...taken].sort((a, b) => a.ticket - b.ticket)[0];
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#renewals = 0;
  }

  #deliver(): void {
    const onError = this.#onError;
    if (!onError && awaited.count > 0 && this.#renewals++ < MAX_RENEWALS) {
      this.#timer!.refresh();
      return;
    }
    this.#stopTimer();
    for (const { error } of this.#faults.splice(0)) {
      if (onError) queueMicrotask(() => onError(error as OffloadError));
      else void Promise.reject(error);
    }
  }
}
