import { aborted } from '../checks.js';
import { awaited, type Claim, type Fault } from './faults.js';

export interface WaitTerms {
  /** Without it, the wait fails only if the device does. */
  claims?: Claim;
  /** How long to poll before yielding to the event loop, where that differs from the usual. */
  spinMs?: number;
  signal?: AbortSignal;
  /** Called once the signal has ended the wait. */
  onAbort?(signal: AbortSignal): void;
}

export interface Waiter {
  readonly ticket: number;
  readonly claims: Claim | undefined;
  /** The earliest fault that it has claimed. */
  fault: Fault | undefined;
  /** The device will say when it is done, so it needs no polling. */
  isNotified: boolean;
  settle(error: Error | undefined): void;
}

/** The promises that wait on one queue. */
export class Waiters {
  readonly #waiters = new Set<Waiter>();

  get isEmpty(): boolean {
    return this.#waiters.size === 0;
  }

  get needPolling(): boolean {
    for (const waiter of this.#waiters) if (!waiter.isNotified) return true;
    return false;
  }

  add(ticket: number, terms: WaitTerms, fault: Fault | undefined, settled: (error?: Error) => void): Waiter {
    const { claims, signal, onAbort } = terms;
    const abort = () => {
      waiter.settle(aborted(signal!));
      onAbort?.(signal!);
    };
    const settle = (error: Error | undefined) => {
      this.#waiters.delete(waiter);
      awaited.count--;
      signal?.removeEventListener('abort', abort);
      settled(waiter.fault?.error ?? error);
    };
    const waiter: Waiter = { ticket, claims, fault, isNotified: false, settle };
    this.#waiters.add(waiter);
    awaited.count++;
    signal?.addEventListener('abort', abort);
    return waiter;
  }

  /** Gives a fault to each waiter that claims it, and says whether any did. */
  offer(fault: Fault): boolean {
    let isClaimed = false;
    for (const waiter of this.#waiters) {
      if (fault.ticket > waiter.ticket || !waiter.claims?.(fault)) continue;
      if (!waiter.fault || fault.ticket < waiter.fault.ticket) waiter.fault = fault;
      isClaimed = true;
    }
    return isClaimed;
  }

  /** Ends the waits for commands up to a ticket. */
  settle(ticket: number, error?: Error): void {
    if (this.isEmpty) return;
    for (const waiter of this.#waiters) if (waiter.ticket <= ticket) waiter.settle(error);
  }
}
