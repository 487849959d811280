/**
 * The progress of one driver queue. Each command takes the next ticket, and `completed` is the last ticket known to be
 * done. That is learnt when the queue falls idle, or from a marker: an event that is recorded only where somebody needs
 * to wait, so a plain launch costs no event.
 *
 * To enqueue: `makeRoom`, then the driver's calls, then `commit`. Until the commit, a poll does not count the command.
 */
import type { Command, DriverEvent, DriverQueue } from '../../plugins/contract.js';
import { aborted } from '../checks.js';
import type { ContextState, ErrorHandler } from '../context-state.js';
import { destroyQuietly, Resource } from '../lifetime.js';
import { activeRecording } from '../profiler/recording.js';
import { type Action, Backlog, type Role } from './backlog.js';
import { send } from './commands.js';
import { type Claim, EVERY_FAULT, type Fault, isFatal } from './faults.js';
import { Milestones } from './milestones.js';
import { Marker, type Point, type Steps, waitingFor } from './points.js';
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
  submitted = 0;
  completed = 0;
  /** The error that ended the device. Every later command and wait fails with it. */
  lostWith: Error | undefined;
  /** Native code may put work on the driver's queue too. */
  isShared = false;
  /** Other work has been made to wait for it. */
  isFollowed = false;
  readonly #owner: TimelineOwner;
  readonly #milestones = new Milestones();
  readonly #watch = new Watch(() => this.#tend());
  readonly #waits: Waits;
  #backlog: Backlog | undefined;
  #uploadsFollowed = 0;
  #needsFlush = false;
  #isNativeGone = false;
  #isPolling = false;
  #failedPolls = 0;

  constructor(context: ContextState, native: DriverQueue, name: string, owner: TimelineOwner) {
    super();
    this.context = context;
    this.native = native;
    this.name = name;
    this.#owner = owner;
    this.#waits = new Waits(this, owner.onError);
    context.timelines.add(this);
  }

  get pending(): number {
    return this.submitted - this.completed;
  }

  /** Whether a launch may go straight to `native`, and not through `submit`. */
  get isDirect(): boolean {
    return this.#backlog === undefined && activeRecording === undefined;
  }

  end(): Point {
    return { timeline: this, ticket: this.submitted };
  }

  /** Blocks while the queue is full. */
  makeRoom(): void {
    if (this.lostWith) throw this.tellOfLoss();
    if (this.pending < MARKER_EVERY) return;
    if (this.submitted - this.#milestones.markedAt >= MARKER_EVERY) this.mark(this.submitted);
    if (this.pending >= QUEUE_DEPTH) this.waitSync(this.completed + 1);
  }

  enqueue(action: Action, role?: Role): void {
    if (this.#backlog) this.#backlog.add(this.submitted + 1, action, role);
    else action(this.native);
  }

  /** The command must not change afterwards. */
  submit(command: Command): void {
    const recording = activeRecording;
    const ticket = this.submitted + 1;
    const action: Action = (native) => (recording ? recording.time(this, ticket, command) : send(native, command));
    this.enqueue(action, command.kind === 'launch' ? 'launch' : 'other');
  }

  /** Holds later commands back until the steps have run. They start without waiting for earlier commands. */
  hold(gate: Steps): void {
    this.#backlog ??= new Backlog();
    this.#backlog.add(this.submitted + 1, gate);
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
      for (const part of parts) this.submit(part);
    } catch (error) {
      throw this.commitFailed(error);
    }
    this.commit();
  }

  /** The work so far may print, fault or write back, so the process should not exit from under it at once. */
  linger(): void {
    this.#watch.linger();
  }

  /** Holds later commands back until a point of any queue. */
  waitFor(point: Point): void {
    const { timeline: source, ticket } = point;
    if (source !== this && source.completed < ticket) source.poll();
    if (source.lostWith) throw source.tellOfLoss();
    if (source.completed >= ticket) return;
    source.isFollowed = true;
    const marker = source.mark(ticket);
    const { event } = marker;
    if (!event || source.context !== this.context) {
      this.hold(waitingFor([marker]));
      return;
    }
    marker.retain();
    this.after(this.submitted + 1, () => marker.release());
    this.enqueue((native) => native.wait(event));
  }

  /** Puts the next command after every allocation and write that the context has begun. */
  followUploads(): void {
    const { context } = this;
    if (this.#uploadsFollowed === context.uploadCount) return;
    const { uploadCount } = context;
    for (const { transfers } of context.memories.values()) if (transfers.lastUpload) this.waitFor(transfers.lastUpload);
    this.#uploadsFollowed = uploadCount;
  }

  /** From now on native code may put work on the driver's queue. That comes after every command so far. */
  share(): void {
    this.isShared = true;
    this.context.sharedTimelines.add(this);
    this.passUploads();
    this.drainBacklog();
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

  /** Follows uploads now, since native code's next command cannot. */
  passUploads(): void {
    if (this.lostWith || this.#uploadsFollowed === this.context.uploadCount) return;
    this.followUploads();
    this.commit();
  }

  /** Blocks until the driver has been given every command. */
  drainBacklog(): void {
    while (this.#backlog && this.pending > 0) this.waitBriefly(this.submitted);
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
    if (reached > this.completed || this.#milestones.hasCallbacks) this.#retire(reached);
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

  /** Blocks for a short while at most, on whatever stands between now and the ticket. */
  waitBriefly(ticket: number): void {
    if (this.completed >= ticket) return;
    const gate = this.#backlog?.blockedOn;
    try {
      this.mark(ticket);
      const { event } = this.#milestones.nextMarker!;
      event?.waitSync(WAIT_SLICE_MS);
      if (!event && gate?.timeline !== this) gate?.timeline.waitBriefly(gate.ticket);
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
    this.#backlog?.dropLaunches(from, last);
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
    if (this.#backlog || this.#milestones.hasCallbackAfter(this.submitted)) this.commit();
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
    const marker = new Marker(this, ticket, this.#backlog ? undefined : this.native.record());
    const recordLater: Action = (native) => {
      marker.event = native.record();
    };
    this.#backlog?.add(ticket, recordLater, 'marker');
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
    if (this.#backlog) {
      this.#needsFlush = true;
      if (this.#backlog.advance(this.native, (fault) => this.#reportHeld(fault))) this.#backlog = undefined;
    }
    this.flush();
    if (!this.#backlog && this.native.isIdle()) return this.submitted;
    return this.#milestones.lastDone() ?? this.completed;
  }

  /** A gate that has waited for a lost queue of this context fails with that loss, of which it is told only once. */
  #reportHeld(fault: Fault): void {
    const { error } = fault;
    const isLoss = isFatal(error) && [...this.context.timelines].some(({ lostWith }) => lostWith === error);
    this.report({ ...fault, isLoss });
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
      this.#backlog?.abandon();
      this.#backlog = undefined;
    }
    this.#waits.fail(error, isLoss || this.#failedPolls === 1);
  }
}
