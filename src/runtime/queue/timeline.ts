/**
 * The progress of one driver queue. Each command takes the next ticket, and `completed` is the last ticket known to be
 * done. That is learnt when the queue falls idle, or from a marker: an event that is recorded only where somebody needs
 * to wait, so a plain launch costs no event.
 *
 * To enqueue: `makeRoom`, then give `feed` the driver's calls, then `commit`.
 * Until the commit, a poll does not count the command.
 */
import type { Command, DriverEvent, DriverQueue } from '../../plugins/contract.js';
import { aborted } from '../checks.js';
import type { ContextState, ErrorHandler } from '../context-state.js';
import { destroyQuietly, Resource } from '../lifetime.js';
import { type Claim, EVERY_FAULT, type Fault, isFatal } from './faults.js';
import { Feed } from './feed.js';
import { Milestones } from './milestones.js';
import { keepOneOrder } from './one-order.js';
import { passUploads } from './ordering.js';
import { Marker, type Point } from './points.js';
import { Need, Watch } from './poller.js';
import type { WaitTerms } from './waiters.js';
import { Waits } from './waits.js';

/** The most commands that a queue holds. One more blocks. */
export const QUEUE_DEPTH = 1024;
/** A queue that never falls idle still shows progress this often. */
const MARKER_EVERY = QUEUE_DEPTH / 4;
const WAIT_SLICE_MS = 20;
/** A queue whose driver fails this many polls in a row counts as lost. */
const MAX_FAILED_POLLS = 3;
const NO_TERMS: WaitTerms = {};
const CLAIM_ALL: WaitTerms = { claims: EVERY_FAULT };

export interface TimelineOwner {
  readonly onError?: ErrorHandler | undefined;
  /** Whether the device runs the commands of all its queues in one order. */
  readonly keepsOneOrder?: boolean | undefined;
  /** The driver has done the commands up to this ticket. Gives the last of them that anybody else may hear is done. */
  retire?(ticket: number): number;
  /** The results of these commands are not to be used. */
  abandon?(first: number, last: number): void;
  /** The driver's queue is gone. */
  destroyed(): void;
}

export class Timeline extends Resource {
  readonly context: ContextState;
  readonly native: DriverQueue;
  readonly name: string;
  readonly feed: Feed;
  submitted = 0;
  completed = 0;
  /** The error that ended the device. Every later command and wait fails with it. */
  lostWith: Error | undefined;
  /** Native code may put work on the driver's queue too. */
  isShared = false;
  /** Other work has been made to wait for it. */
  isFollowed = false;
  /** The context's `uploadCount` when it last followed uploads. */
  uploadsFollowed = 0;
  readonly #owner: TimelineOwner;
  readonly #milestones = new Milestones();
  readonly #watch = new Watch(() => this.#tend());
  readonly #waits: Waits;
  #needsFlush = false;
  #isNativeGone = false;
  #isPolling = false;
  #failedPolls = 0;

  constructor(context: ContextState, native: DriverQueue, name: string, owner: TimelineOwner) {
    super();
    this.context = context;
    this.native = native;
    this.name = name;
    this.feed = new Feed(this);
    this.#owner = owner;
    this.#waits = new Waits(this, owner.onError);
    context.timelines.add(this);
  }

  get keepsOneOrder(): boolean {
    return this.#owner.keepsOneOrder === true;
  }

  get pending(): number {
    return this.submitted - this.completed;
  }

  end(): Point {
    return { timeline: this, ticket: this.submitted };
  }

  /** Comes before each command. It blocks while the queue is full. */
  makeRoom(): void {
    if (this.lostWith) throw this.tellOfLoss();
    if (this.pending >= MARKER_EVERY) {
      if (this.submitted - this.#milestones.markedAt >= MARKER_EVERY) this.mark(this.submitted);
      if (this.pending >= QUEUE_DEPTH) this.waitSync(this.completed + 1);
    }
    keepOneOrder(this);
  }

  commit(): number {
    this.#needsFlush = true;
    this.#watch.start();
    return ++this.submitted;
  }

  /** Ends a command at which the driver threw. A part of it may be under way, so it takes its ticket all the same. */
  commitFailed(error: unknown): unknown {
    this.commit();
    if (isFatal(error)) this.context.isLossKnown = true;
    return error;
  }

  /** Submits these as one command, and commits it. */
  run(parts: readonly Command[]): void {
    try {
      for (const part of parts) this.feed.submit(part);
    } catch (error) {
      throw this.commitFailed(error);
    }
    this.commit();
  }

  /** The work so far may print, fault or write back, so the process should not exit from under it at once. */
  linger(): void {
    this.#watch.linger();
  }

  /** From now on native code may put work on the driver's queue. That comes after every command so far. */
  share(): void {
    this.isShared = true;
    this.context.sharedTimelines.add(this);
    passUploads(this);
    this.drainFeed();
  }

  /** Gives a ticket to whatever native code has enqueued, so that a wait for `submitted` covers it. */
  noteNativeWork(): void {
    if (!this.isShared || this.lostWith) return;
    try {
      this.record();
    } catch (error) {
      this.#fail(error as Error);
    }
  }

  /** Blocks until the driver has been given every command. */
  drainFeed(): void {
    while (this.feed.isHolding && this.pending > 0) this.waitBriefly(this.submitted);
  }

  /** The first marker at or after a pending ticket, which is recorded if there is none. */
  mark(ticket: number): Marker {
    const marker = this.#milestones.markerFrom(ticket) ?? this.#record(this.submitted);
    this.flush();
    return marker;
  }

  /** A marker that is a command of its own. */
  record(): Marker {
    const marker = this.#record(this.submitted + 1);
    this.commit();
    return marker;
  }

  /** As `record`, for an event that the driver is to signal within the command that it has just been given. */
  recordWithin(event: DriverEvent): Marker {
    const marker = new Marker(this, this.submitted + 1, event);
    this.#milestones.addMarker(marker);
    this.commit();
    return marker;
  }

  flush(): void {
    if (!this.#needsFlush) return;
    this.native.flush();
    this.#needsFlush = false;
  }

  /** Starts the commands so far without a turn of the event loop, building on this thread what they wait for. */
  hurry(): void {
    this.feed.hurry();
    this.flush();
    this.poll();
  }

  /**
   * Calls back once a ticket is done, in order of ticket and then of call. The callback must not throw, nor wait for any
   * queue but that of transfers.
   */
  after(ticket: number, callback: () => void): void {
    if (ticket <= this.completed && !this.#isPolling) callback();
    else this.#milestones.addCallback(ticket, callback);
  }

  /** Learns of progress without waiting. It never throws: failures go to those who wait. */
  poll(): void {
    if (this.pending === 0 || this.#isPolling) return;
    this.#isPolling = true;
    let reached = this.completed;
    try {
      reached = this.#ask();
      this.#failedPolls = 0;
    } catch (error) {
      this.#fail(error as Error);
    }
    if (this.lostWith) reached = this.submitted;
    // Even with no progress. That keeps the code in the processor's caches, where the end of a long wait needs it.
    this.#retire(reached);
    this.#isPolling = false;
  }

  hasReached(ticket: number): boolean {
    if (this.completed < ticket) this.poll();
    return this.completed >= ticket;
  }

  /** Done, with no fault left to claim. */
  isSettled({ ticket }: Point): boolean {
    return this.completed >= ticket && !this.#waits.hasUnclaimedFaults;
  }

  wait(ticket: number, terms = NO_TERMS): Promise<void> {
    return this.#waits.wait(ticket, terms);
  }

  /** Waits for all commands up to a ticket, and hears of their faults. A signal stops them. */
  finish(ticket: number, signal: AbortSignal | undefined): Promise<void> {
    if (!signal) return this.wait(ticket, CLAIM_ALL);
    // Where the work cannot be stopped, it is left as it is for a later wait.
    const onAbort = this.native.cancel && (() => this.cancel(0, ticket, aborted(signal)));
    return this.wait(ticket, { claims: EVERY_FAULT, signal, onAbort });
  }

  waitSync(ticket: number, claims?: Claim): void {
    this.#waits.waitSync(ticket, claims);
  }

  /** Blocks for a short while or for a build, on whatever stands between now and the ticket. */
  waitBriefly(ticket: number): void {
    if (this.completed >= ticket) return;
    const gate = this.feed.blockedOn;
    try {
      this.mark(ticket);
      const { event } = this.#milestones.nextMarker!;
      if (event) event.waitSync!(WAIT_SLICE_MS);
      else if (!gate) this.feed.hurry();
      else if (gate.timeline !== this) gate.timeline.waitBriefly(gate.ticket);
    } catch (error) {
      this.#fail(error as Error);
    }
    this.poll();
  }

  report(fault: Fault): void {
    this.#owner.abandon?.(fault.ticket, fault.ticket);
    this.#waits.report(fault);
  }

  /** Gives up on commands. They stop where the device can stop them, and whoever else waits for them gets the error. */
  cancel(first: number, last: number, error: Error): void {
    this.poll();
    const from = Math.max(first, this.completed + 1);
    if (from > last) return;
    this.#owner.abandon?.(from, last);
    this.feed.dropLaunches(from, last);
    this.native.cancel?.(from, last);
    this.#waits.cancel(from, last, first === last ? undefined : error);
  }

  /** Asks the driver no more. Whoever still waits gets the error. */
  giveUp(error: Error): void {
    if (this.hasReached(this.submitted)) return;
    this.lostWith = error;
    this.#waits.fail(error, false);
    this.poll();
  }

  /** Gives `lostWith`, which the caller is about to pass on to the user. */
  tellOfLoss(): Error | undefined {
    if (this.lostWith) this.context.isLossKnown = true;
    return this.lostWith;
  }

  /** Drops the maker's hold once the work is over. */
  close(): void {
    this.noteNativeWork();
    this.context.sharedTimelines.delete(this);
    // A command that failed to enqueue may have left waits and callbacks behind, under a ticket that it never took.
    if (this.feed.isHolding || this.#milestones.hasCallbackAfter(this.submitted)) this.commit();
    this.after(this.submitted, () => {
      this.context.timelines.delete(this);
      this.release();
    });
  }

  /** Its events may outlast the driver's queue, once it is closed and its work is over. */
  destroyNative(): void {
    if (!this.#isNativeGone) destroyQuietly(() => this.native.destroy());
    this.#isNativeGone = true;
  }

  protected destroy(): void {
    this.destroyNative();
    this.#owner.destroyed();
  }

  #record(ticket: number): Marker {
    const marker = new Marker(this, ticket, this.feed.isHolding ? undefined : this.native.record());
    if (!marker.event) this.feed.recordLater(marker);
    this.#milestones.addMarker(marker);
    this.#needsFlush = true;
    return marker;
  }

  #tend(): Need {
    this.poll();
    if (this.pending === 0) return Need.nothing;
    try {
      if (!this.#milestones.nextMarker) this.mark(this.submitted);
    } catch (error) {
      this.#fail(error as Error);
    }
    return this.#waits.needPolling ? Need.poll : Need.sweep;
  }

  /** The last ticket that the driver says is done. */
  #ask(): number {
    if (this.lostWith) return this.submitted;
    if (this.feed.isHolding) {
      this.#needsFlush = true;
      this.feed.advance();
    }
    this.flush();
    if (!this.feed.isHolding && this.native.isIdle()) return this.submitted;
    return this.#milestones.lastDone() ?? this.completed;
  }

  #retire(reached: number): void {
    const faults = this.lostWith ? undefined : this.native.takeFaults?.();
    if (faults) for (const { launchId, error } of faults) this.report({ ticket: launchId, error });
    const ticket = this.#owner.retire?.(reached) ?? reached;
    this.completed = ticket;
    this.#milestones.pass(ticket);
    this.#waits.settle(ticket);
  }

  /** The driver could not say how the queue stands. Unless the device is lost, its work may still be running. */
  #fail(error: Error): void {
    if (this.lostWith) return;
    const isLoss = isFatal(error);
    if (isLoss || ++this.#failedPolls >= MAX_FAILED_POLLS) {
      this.lostWith = error;
      this.#owner.abandon?.(this.completed + 1, this.submitted);
      this.feed.abandon();
    }
    this.#waits.fail(error, isLoss || this.#failedPolls === 1);
  }
}
