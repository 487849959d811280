/**
 * Moves exchanges on by polling, on the main thread. No call waits inside the library, so the event loop keeps turning and
 * the process can always exit.
 */
import type { DriverEvent } from '../plugins/contract.js';
import type { Request } from './library.js';

/** A rank's part in one call. It yields each thing that it must wait for. */
export type Exchange = Generator<Request, void, void>;

/** An answer mostly comes this soon. After that, polling would only take the core from a kernel. */
const SPIN_MS = 0.1;
/** A pause is this share of the time that has passed since the last progress. */
const PAUSE_SHARE = 1 / 8;
const LONGEST_PAUSE_MS = 1;
/** The event loop turns at least this often. */
const TURN_MS = 1;

const neverSignalled = new Int32Array(new SharedArrayBuffer(4));

/** A moment in an exchange, which the scheduler waits for as it does for a device's event. */
export class Signal implements DriverEvent {
  isSet = false;
  readonly #progress: Progress;
  #resolve!: () => void;
  readonly #promise = new Promise<void>((resolve) => {
    this.#resolve = resolve;
  });

  constructor(progress: Progress) {
    this.#progress = progress;
  }

  set(): void {
    this.isSet = true;
    this.#resolve();
  }

  isDone(): boolean {
    if (!this.isSet) this.#progress.poll();
    return this.isSet;
  }

  waitSync(timeoutMs: number): boolean {
    const deadline = performance.now() + timeoutMs;
    this.#progress.block(() => this.isSet || performance.now() > deadline);
    return this.isSet;
  }

  whenDone(): Promise<void> {
    return this.#promise;
  }

  msSince(): number {
    return 0;
  }

  destroy(): void {}
}

interface Running {
  exchange: Exchange;
  awaited: Request;
  end(error?: Error): void;
}

export class Progress {
  /** While the event loop is blocked, these move on the work that exchanges are still to come from. */
  readonly whileBlocked = new Set<() => void>();
  /** Counts the exchanges whose data is on its way. The library copies only while it is polled, so there are no pauses then. */
  moving = 0;
  readonly #running = new Set<Running>();
  readonly #onPoll: () => void;
  #lastProgress = 0;
  #isPolling = false;
  #isScheduled = false;

  constructor(onPoll: () => void) {
    this.#onPoll = onPoll;
  }

  get isIdle(): boolean {
    return this.#running.size === 0;
  }

  /** The process stays alive until the exchange has ended. */
  start(exchange: Exchange, end: Running['end']): void {
    this.#running.add({ exchange, awaited: () => true, end });
    this.poll();
    if (!this.#isScheduled && !this.isIdle) this.#schedule();
  }

  poll(): void {
    if (this.#isPolling) return;
    this.#isPolling = true;
    try {
      const deadline = performance.now() + TURN_MS;
      this.#onPoll();
      for (const running of this.#running) this.#advance(running, deadline);
    } finally {
      this.#isPolling = false;
    }
  }

  block(isOver: () => boolean): void {
    for (this.poll(); !isOver(); this.poll()) {
      for (const help of this.whileBlocked) help();
      this.#pause();
    }
  }

  #advance(running: Running, deadline: number): void {
    try {
      while (running.awaited()) {
        const { done, value } = running.exchange.next();
        this.#lastProgress = performance.now();
        if (done) this.#end(running);
        else running.awaited = value;
        if (done || this.#lastProgress > deadline) return;
      }
    } catch (error) {
      running.exchange.return();
      this.#end(running, error as Error);
    }
  }

  #end(running: Running, error?: Error): void {
    this.#running.delete(running);
    running.end(error);
  }

  get #pauseMs(): number {
    const quiet = performance.now() - this.#lastProgress;
    return this.moving > 0 || quiet < SPIN_MS ? 0 : Math.min(quiet * PAUSE_SHARE, LONGEST_PAUSE_MS);
  }

  #pause(): void {
    const pause = this.#pauseMs;
    if (pause > 0) Atomics.wait(neverSignalled, 0, 0, pause);
  }

  /** Timers are too coarse for a pause of less than a millisecond, so the thread sleeps through that. */
  #schedule(): void {
    const isShort = this.#pauseMs < LONGEST_PAUSE_MS;
    const tick = () => {
      if (isShort && !this.isIdle) this.#pause();
      this.poll();
      this.#isScheduled = false;
      if (!this.isIdle) this.#schedule();
    };
    this.#isScheduled = true;
    if (isShort) setImmediate(tick);
    else setTimeout(tick, LONGEST_PAUSE_MS);
  }
}
