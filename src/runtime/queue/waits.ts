/** The waits on one timeline, and which of them hears of each fault. */
import { aborted } from '../checks.js';
import type { ErrorHandler } from '../context-state.js';
import { type Claim, chooseError, EVERY_FAULT, type Fault, isFatal, UnclaimedFaults } from './faults.js';
import type { Marker } from './points.js';
import { hurry, turnIfDue } from './poller.js';
import type { Timeline } from './timeline.js';
import { Waiters, type WaitTerms } from './waiters.js';

/** A short command ends sooner than the event loop could turn. */
const SPIN_MS = 0.04;
/** On a virtual machine, reading the clock costs a good part of a poll. */
const POLLS_PER_CLOCK = 4;

export class Waits {
  readonly #timeline: Timeline;
  readonly #waiters = new Waiters();
  readonly #unclaimed: UnclaimedFaults;
  /** Commands whose faults nobody wants any more. */
  #cancelled: { first: number; last: number }[] = [];

  constructor(timeline: Timeline, onError: ErrorHandler | undefined) {
    this.#timeline = timeline;
    this.#unclaimed = new UnclaimedFaults(timeline.context, onError);
  }

  get needPolling(): boolean {
    return this.#waiters.needPolling;
  }

  get hasUnclaimedFaults(): boolean {
    return !this.#unclaimed.isEmpty;
  }

  wait(ticket: number, terms: WaitTerms): Promise<void> {
    const { claims, signal, spinMs = SPIN_MS } = terms;
    if (signal?.aborted) {
      terms.onAbort?.(signal);
      return Promise.reject(aborted(signal));
    }
    try {
      // The clock is read while the device still works, and not between its end and the caller's hearing of it.
      const now = performance.now();
      if (!this.#spin(ticket, now + spinMs)) return this.#waitLong(this.#timeline.mark(ticket), ticket, terms);
      this.#throwFailure(ticket, claims);
      return turnIfDue(now);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  waitSync(ticket: number, claims: Claim | undefined): void {
    this.#spin(ticket, performance.now() + SPIN_MS);
    while (this.#timeline.completed < ticket) this.#timeline.waitBriefly(ticket);
    this.#throwFailure(ticket, claims);
  }

  report(fault: Fault): void {
    if (this.#cancelled.some(({ first, last }) => first <= fault.ticket && fault.ticket <= last)) return;
    if (!this.#waiters.offer(fault)) this.#unclaimed.add(fault);
  }

  /** Drops the faults of these commands. Whoever waits for them gets the error instead, if there is one. */
  cancel(first: number, last: number, error: Error | undefined): void {
    this.#cancelled.push({ first, last });
    if (error) for (let ticket = first; ticket <= last; ticket++) this.#waiters.tell({ ticket, error });
  }

  /** Ends the waits for commands that are done. */
  settle(ticket: number): void {
    if (this.#cancelled.length > 0) this.#cancelled = this.#cancelled.filter(({ last }) => last > ticket);
    this.#waiters.settle(ticket);
  }

  /** Ends every wait with a failure of the whole queue. If nobody waits, it is kept as a fault where it `isNews`. */
  fail(error: Error, isNews: boolean): void {
    const isLoss = isFatal(error);
    if (this.#waiters.isEmpty && isNews) this.#unclaimed.add({ ticket: 0, error, isLoss });
    else if (isLoss) this.#timeline.tellOfLoss();
    this.#waiters.settle(this.#timeline.submitted, error);
  }

  #throwFailure(ticket: number, claims: Claim | undefined): void {
    const loss = this.#timeline.tellOfLoss();
    const faults = this.#claim(ticket, loss ? EVERY_FAULT : claims);
    this.#waiters.markTold(faults);
    const error = chooseError(faults, loss);
    if (error) throw error;
  }

  #claim(ticket: number, claims: Claim | undefined): Fault[] {
    const faults = this.#unclaimed.take(ticket, claims);
    return this.#waiters.isEmpty ? faults : [...faults, ...this.#waiters.untold(ticket, claims)];
  }

  #spin(ticket: number, deadline: number): boolean {
    const timeline = this.#timeline;
    if (timeline.hasReached(ticket)) return true;
    // Each of many concurrent callers would spin in turn, and hold up the event loop.
    if (!this.#waiters.isEmpty) return false;
    if (ticket < timeline.submitted) timeline.mark(ticket);
    for (let polls = 1; !timeline.hasReached(ticket); polls++) {
      if (polls % POLLS_PER_CLOCK === 0 && performance.now() > deadline) return false;
    }
    return true;
  }

  #waitLong({ event }: Marker, ticket: number, terms: WaitTerms): Promise<void> {
    return new Promise((resolve, reject) => {
      const faults = this.#claim(ticket, terms.claims);
      let keepAlive: NodeJS.Timeout | undefined;
      const waiter = this.#waiters.add(ticket, terms, faults, (error) => {
        clearInterval(keepAlive);
        if (error) reject(error);
        else resolve();
      });
      if (!event?.whenDone) {
        hurry();
        return;
      }
      waiter.isNotified = true;
      keepAlive = setInterval(() => {}, 2 ** 30);
      const wake = () => {
        waiter.isNotified = false;
        if (!this.#timeline.hasReached(ticket)) hurry();
      };
      event.whenDone().then(wake, wake);
    });
  }
}
