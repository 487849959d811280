import { OffloadError } from '../../core/error.js';
import type { ContextState, ErrorHandler } from '../context-state.js';
import type { Block } from '../memory/block.js';

/** How long a fault is kept for a `finish` that has not been called yet, where there is no `onError`. */
const GRACE_MS = 100;
/** The grace is renewed, this often at most, while the program is still waiting for something else of ours. */
const MAX_RENEWALS = 50;
const EARLIEST_KEPT = 64;
/** More than one poll of a full queue can find, so a wait that has just begun finds its own. */
const LATEST_KEPT = 2048;

export interface Fault {
  /** The command that failed. */
  ticket: number;
  error: Error;
  /** The memory that it was given, where that is known. */
  blocks?: readonly (Block | undefined)[];
  /** It ended the device, so every busy queue of the context has one like it. */
  isLoss?: boolean;
}

/** Whether an error that a driver has thrown means that its device runs nothing more. */
export function isFatal(error: unknown): boolean {
  return error instanceof OffloadError && (error.code === 'DEVICE_LOST' || error.code === 'KERNEL_FAULT');
}

/** Says whether a fault is a waiter's to hear of. */
export type Claim = (fault: Fault) => boolean;

export const EVERY_FAULT: Claim = () => true;

/** The codes of a failure after which commands may not have been carried out. */
const LOST_WORK: readonly string[] = ['DRIVER_ERROR', 'OUT_OF_MEMORY', 'BUILD_FAILED', 'DEVICE_LOST'];

const hasCode = (error: Error, ...codes: string[]): boolean =>
  error instanceof OffloadError && codes.includes(error.code);

/**
 * What a wait fails with: its earliest fault, or else the failure that ended it. A bad index gives way to lost work,
 * since it tells the caller that all other results stand.
 */
export function chooseError(faults: readonly Fault[], failure: Error | undefined): Error | undefined {
  if (faults.length === 0) return failure;
  const errors = faults.toSorted((a, b) => a.ticket - b.ticket).map(({ error }) => error);
  if (failure) errors.push(failure);
  const [first] = errors;
  return hasCode(first, 'OUT_OF_BOUNDS') ? (errors.find((error) => hasCode(error, ...LOST_WORK)) ?? first) : first;
}

/** The number of waits and builds that have not ended, on any device. */
export const awaited = { count: 0 };

/** Of a flood of faults: the earliest, the latest, and the first on each array that may yet be read. */
function worthKeeping(faults: readonly Fault[]): Fault[] {
  const spoiled = new Set<Block>();
  return faults
    .toSorted((a, b) => a.ticket - b.ticket)
    .filter(({ blocks = [] }, index) => {
      const known = spoiled.size;
      for (const block of blocks) if (block?.isHeld) spoiled.add(block);
      return spoiled.size > known || index < EARLIEST_KEPT || index >= faults.length - LATEST_KEPT;
    });
}

/** The faults of one queue that nobody was waiting for. Each is claimed in time, or reported, or in a flood counted. */
export class UnclaimedFaults {
  readonly #context: ContextState;
  readonly #onError: ErrorHandler | undefined;
  readonly #hasOwnHandler: boolean;
  #faults: Fault[] = [];
  #timer: NodeJS.Timeout | undefined;
  #renewals = 0;
  #thinAt = 2 * LATEST_KEPT;
  #omitted = 0;

  constructor(context: ContextState, onError: ErrorHandler | undefined) {
    this.#context = context;
    this.#onError = onError ?? context.onError;
    this.#hasOwnHandler = onError !== undefined;
  }

  get isEmpty(): boolean {
    return this.#faults.length === 0;
  }

  add(fault: Fault): void {
    if (this.#faults.push(fault) >= this.#thinAt) this.#thin();
    this.#timer ??= setTimeout(() => this.#deliver(), this.#onError ? 0 : GRACE_MS);
  }

  /** Takes every fault up to a ticket that the claim covers. */
  take(ticket: number, claims: Claim | undefined): Fault[] {
    if (this.isEmpty || !claims) return [];
    const taken = new Set(this.#faults.filter((fault) => fault.ticket <= ticket && claims(fault)));
    this.#faults = this.#faults.filter((fault) => !taken.has(fault));
    if (this.isEmpty) this.#reset();
    return [...taken];
  }

  /** A loop that neither waits nor yields would pile them up without end. */
  #thin(): void {
    const kept = worthKeeping(this.#faults);
    this.#omitted += this.#faults.length - kept.length;
    this.#faults = kept;
    this.#thinAt = kept.length + LATEST_KEPT;
  }

  #reset(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#renewals = 0;
    this.#thinAt = 2 * LATEST_KEPT;
    this.#omitted = 0;
  }

  #deliver(): void {
    const onError = this.#onError;
    if (!onError && awaited.count > 0 && this.#renewals++ < MAX_RENEWALS) {
      this.#timer!.refresh();
      return;
    }
    if (this.#omitted > 0) process.emitWarning(`${this.#omitted} more faults of an Offlane queue were not kept`);
    this.#reset();
    for (const fault of this.#faults.splice(0)) {
      const error = fault.error as OffloadError;
      if (fault.isLoss && !this.#hasOwnHandler && !this.#takeNewsOfLoss(error)) continue;
      if (onError) queueMicrotask(() => onError(error));
      else void Promise.reject(error);
    }
  }

  /** A context hears of its loss once. A second rejection would end a process that is recovering, as by `dispose`. */
  #takeNewsOfLoss({ code }: OffloadError): boolean {
    const context = this.#context;
    const isNews = !context.isLossKnown && !(context.closed && !context.onError && code === 'DEVICE_LOST');
    context.isLossKnown = true;
    return isNews;
  }
}
