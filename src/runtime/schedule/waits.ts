/** Ways to wait for a fence: with the event loop running, or by blocking. A wait never changes the work. */

import { OffloadError } from '../../core/error.js';
import { aborted } from '../checks.js';
import type { Fence } from './command.js';
import type { Fault } from './faults.js';
import { clock, errorOf, listeners } from './faults.js';
import { msSinceTick, pollUntilWoken, releaseProcess, retainProcess, round, turnIfDue } from './poller.js';
import type { Stream } from './stream.js';

/** A short command ends sooner than the event loop could turn. */
const SPIN_MS = 0.04;
/** On a virtual machine, reading the clock costs a good part of a poll. */
const POLLS_PER_CLOCK = 4;
const WAIT_SLICE_MS = 20;
/** A caller that polls for this long without a turn of the event loop will never hear that a build is done. */
const MOST_POLLING_MS = 250;

/**
 * The `finish` of a queue or of an event reports faults. One that spans several streams gathers them in a list. Any other
 * wait fails only if the device is lost.
 */
export type Reporter = 'queue' | 'event' | Fault[] | undefined;

function spin(stream: Stream, position: number, deadline: number): boolean {
  if (stream.completed >= position) return true;
  stream.refresh();
  // Each of many concurrent callers would spin in turn, and hold up the event loop.
  if (stream.completed >= position || stream.waiters.length > 0) return stream.completed >= position;
  if (position < stream.submitted) stream.eventAt(position);
  for (let polls = 1; stream.completed < position; polls++) {
    if (polls % POLLS_PER_CLOCK === 0 && performance.now() > deadline) return false;
    if (round.stepsEndAt > 0 && performance.now() > deadline) return false;
    stream.refresh();
  }
  return true;
}

function failureOf(stream: Stream, position: number, reporter: Reporter, calledAt: number): Error | undefined {
  if (!reporter || !stream.faults) return stream.loss?.hear();
  const faults = stream.faults.take(position, calledAt, reporter !== 'event');
  if (typeof reporter === 'string') return errorOf(faults);
  reporter.push(...faults);
  return undefined;
}

/** A wait that has gone on past its spin. */
export class Waiter {
  readonly position: number;
  readonly promise: Promise<void>;
  readonly #stream: Stream;
  readonly #reporter: Reporter;
  readonly #calledAt: number;
  #settle: ((error: Error | undefined) => void) | undefined;

  constructor({ stream, position }: Fence, reporter: Reporter, calledAt: number, signal?: AbortSignal) {
    const { waiters } = stream;
    const abort = () => this.end(aborted(signal!));
    this.position = position;
    this.#stream = stream;
    this.#reporter = reporter;
    this.#calledAt = calledAt;
    this.promise = new Promise((resolve, reject) => {
      this.#settle = (error) => {
        this.#settle = undefined;
        waiters.splice(waiters.indexOf(this), 1);
        listeners.delete(this);
        releaseProcess();
        signal?.removeEventListener('abort', abort);
        if (error) reject(error);
        else resolve();
      };
    });
    waiters.splice(waiters.findLastIndex((other) => other.position <= position) + 1, 0, this);
    listeners.add(this);
    retainProcess();
    signal?.addEventListener('abort', abort);
    // With an event here, work that comes later does not lengthen the wait.
    stream.eventAt(position);
    pollUntilWoken(stream);
  }

  expects(fault: Fault): boolean {
    const isCovered = fault.stream === this.#stream && fault.position <= this.position;
    return this.#reporter !== undefined && isCovered && fault.heardAt >= this.#calledAt;
  }

  /** Without an error, the fence has been reached. */
  end(error?: Error): void {
    this.#settle?.(error ?? failureOf(this.#stream, this.position, this.#reporter, this.#calledAt));
  }
}

/** A signal ends the wait, and leaves the work and its faults for the next. So can the waiter that `onWait` is given. */
export function wait(
  fence: Fence,
  reporter: Reporter,
  signal?: AbortSignal,
  spinMs = SPIN_MS,
  onWait?: (waiter: Waiter) => void,
): Promise<void> {
  if (signal?.aborted) return Promise.reject(aborted(signal));
  const { stream, position } = fence;
  const calledAt = clock.now;
  // The time is read while the device still works, and not between its end and the caller's hearing of it.
  const now = performance.now();
  if (spin(stream, position, now + spinMs)) {
    const error = failureOf(stream, position, reporter, calledAt);
    return error ? Promise.reject(error) : turnIfDue(now);
  }
  const waiter = new Waiter(fence, reporter, calledAt, signal);
  onWait?.(waiter);
  return waiter.promise;
}

/** Ends the waits whose fences have been reached. They stand in order of position, and then of call. */
export function endWaits({ waiters, completed }: Stream): void {
  while (waiters[0]?.position <= completed) waiters[0].end();
}

/** Blocks for a short while, or for a build, on whatever stands in the way of a stream's first command. */
export function waitBriefly(stream: Stream): void {
  const obstacle = stream.obstacle();
  if (obstacle && 'buildNow' in obstacle) obstacle.buildNow();
  else if (obstacle?.native) {
    if (!obstacle.native.waitSync) throw cannotBlock(obstacle.stream);
    try {
      obstacle.native.waitSync(WAIT_SLICE_MS);
    } catch (error) {
      obstacle.stream.failPoll(error as Error);
    }
  }
  stream.refresh();
}

function cannotBlock({ name }: Stream): OffloadError {
  return new OffloadError('UNSUPPORTED', `${name} cannot be waited for by blocking; await its finish() instead`);
}

/** Blocks until the fences are reached. Faults are left for those who wait, and a lost device runs nothing more. */
export function blockUntil(...fences: Fence[]): void {
  for (const { stream, position } of fences) {
    if (!spin(stream, position, performance.now() + SPIN_MS)) stream.eventAt(position);
    while (stream.completed < position) waitBriefly(stream);
  }
}

/** The `finish` of a queue whose work lies on several streams. */
export async function finishAll(ends: readonly Fence[], signal: AbortSignal | undefined): Promise<void> {
  const [faults, waiters]: [Fault[], Waiter[]] = [[], []];
  const abort = () => {
    for (const waiter of waiters) waiter.end(aborted(signal!));
  };
  if (signal?.aborted) throw aborted(signal);
  // Node warns of a leak if one signal has more than ten listeners, so all the waits share one.
  signal?.addEventListener('abort', abort);
  const outcomes = await Promise.allSettled(
    ends.map((end) => wait(end, faults, undefined, 0, (waiter) => waiters.push(waiter))),
  );
  signal?.removeEventListener('abort', abort);
  // Faults that have been taken would otherwise be lost, so they go before an abort.
  const error = errorOf(faults) ?? outcomes.find((outcome) => outcome.status === 'rejected')?.reason;
  if (error) throw error;
}

/** As `finishAll`, but blocks, and waits for `others` too. */
export function finishSync(ends: readonly Fence[], others: readonly Fence[]): void {
  const [faults, calledAt]: [Fault[], number] = [[], clock.now];
  if (!ends[0].stream.canBlock) throw cannotBlock(ends[0].stream);
  blockUntil(...ends, ...others);
  for (const { stream, position } of ends) failureOf(stream, position, faults, calledAt);
  if (faults.length > 0) throw errorOf(faults);
}

/** For a user who asks how a stream stands, perhaps in a loop that never lets the event loop turn. */
export function pollForUser(stream: Stream): void {
  const obstacle = stream.firstHeld && msSinceTick() > MOST_POLLING_MS ? stream.obstacle() : undefined;
  if (obstacle && 'buildNow' in obstacle) obstacle.buildNow();
  stream.refresh();
}
