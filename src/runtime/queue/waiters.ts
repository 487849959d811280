import { aborted } from '../checks.js';
import { awaited, type Claim, chooseError, type Fault } from './faults.js';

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
  /** Those that it has claimed. It will fail with one of them. */
  readonly faults: Fault[];
  /** The device will say when it is done, so it needs no polling. */
  isNotified: boolean;
  settle(error: Error | undefined): void;
}

/** The promises that wait on one queue. */
export class Waiters {
  readonly #waiters = new Set<Waiter>();
  /** Claimed by waiters that have not ended. Nobody has heard of these yet, so a new wait must find them too. */
  readonly #untold = new Set<Fault>();

  get isEmpty(): boolean {
    return this.#waiters.size === 0;
  }

  get needPolling(): boolean {
    for (const waiter of this.#waiters) if (!waiter.isNotified) return true;
    return false;
  }

  add(ticket: number, terms: WaitTerms, faults: Fault[], settled: (error?: Error) => void): Waiter {
    const { claims, signal, onAbort } = terms;
    const abort = () => {
      waiter.settle(aborted(signal!));
      onAbort?.(signal!);
    };
    const settle = (error: Error | undefined) => {
      this.#waiters.delete(waiter);
      awaited.count--;
      signal?.removeEventListener('abort', abort);
      this.markTold(faults);
      settled(chooseError(faults, error));
    };
    const waiter: Waiter = { ticket, claims, faults, isNotified: false, settle };
    this.#waiters.add(waiter);
    for (const fault of faults) this.#untold.add(fault);
    awaited.count++;
    signal?.addEventListener('abort', abort);
    return waiter;
  }

  /** Gives a fault to each waiter that claims it, and says whether any did. */
  offer(fault: Fault): boolean {
    const isClaimed = this.tell(fault);
    if (isClaimed) this.#untold.add(fault);
    return isClaimed;
  }

  /** As `offer`, but only to those that wait now. */
  tell(fault: Fault): boolean {
    let isClaimed = false;
    for (const waiter of this.#waiters) {
      if (fault.ticket > waiter.ticket || !waiter.claims?.(fault)) continue;
      waiter.faults.push(fault);
      isClaimed = true;
    }
    return isClaimed;
  }

  /** The faults up to a ticket that the claim covers, and that only waiters know of. */
  untold(ticket: number, claims: Claim | undefined): Fault[] {
    if (this.#untold.size === 0 || !claims) return [];
    return [...this.#untold].filter((fault) => fault.ticket <= ticket && claims(fault));
  }

  markTold(faults: readonly Fault[]): void {
    for (const fault of faults) this.#untold.delete(fault);
  }

  /** Ends the waits for commands up to a ticket. */
  settle(ticket: number, error?: Error): void {
    if (this.isEmpty) return;
    for (const waiter of this.#waiters) if (waiter.ticket <= ticket) waiter.settle(error);
  }
}
