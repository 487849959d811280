/**
 * Gives one timeline's commands to its driver. A driver cannot wait for another context, for the CPU, or for code that is
 * still being built. While a queue has to, its later commands are held back here, and handed over in order as it is polled.
 */
import type { Command, DriverKernel, DriverQueue, Launch } from '../../plugins/contract.js';
import { activeRecording } from '../profiler/recording.js';
import { copyLaunch, sendLaunch } from './commands.js';
import { isFatal } from './faults.js';
import type { Marker, Point, Steps } from './points.js';
import { Submission } from './submission.js';
import type { Timeline } from './timeline.js';

export type Action = (native: DriverQueue) => void;

type Held = { ticket: number } & (
  | { kind: 'action'; action: Action }
  | { kind: 'command'; submission: Submission }
  | { kind: 'marker'; marker: Marker }
  | { kind: 'gate'; steps: Steps }
  | { kind: 'untilRecorded'; marker: Marker }
);

export class Feed {
  /** What the first of the held commands waits for. */
  blockedOn: Point | undefined;
  readonly #timeline: Timeline;
  readonly #native: DriverQueue;
  #held: Held[] = [];
  /** Launches up to this ticket build what they lack on the spot. */
  #urgentUpTo = 0;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
    this.#native = timeline.native;
  }

  get isHolding(): boolean {
    return this.#held.length > 0;
  }

  /** Whether a command may go straight to the driver, and not through `submit`. */
  get isDirect(): boolean {
    return !this.isHolding && activeRecording === undefined;
  }

  enqueue(action: Action): void {
    if (this.isHolding) this.#held.push({ ticket: this.#nextTicket, kind: 'action', action });
    else action(this.#native);
  }

  /** The command must not change afterwards. */
  submit(command: Command): void {
    const ticket = this.#nextTicket;
    const submission = new Submission(this.#timeline, ticket, command);
    if (this.isHolding || !submission.trySend(this.#mayDefer(ticket))) {
      this.#held.push({ ticket, kind: 'command', submission });
    }
  }

  /** As `submit`, for a launch that will be reused. It allocates nothing unless the launch has to be kept. */
  launch(kernel: DriverKernel, launch: Launch): void {
    const isSent = this.isDirect && !sendLaunch(this.#native, kernel, launch, this.#mayDefer(launch.id));
    if (!isSent) this.submit({ kind: 'launch', kernel, launch: copyLaunch(launch) });
  }

  /** Holds later commands back until the steps have run. They start without waiting for earlier commands. */
  hold(steps: Steps): void {
    this.#held.push({ ticket: this.#nextTicket, kind: 'gate', steps });
  }

  /** Holds later commands back until a marker that is itself held back has its event. */
  holdUntilRecorded(marker: Marker): void {
    this.#held.push({ ticket: this.#nextTicket, kind: 'untilRecorded', marker });
  }

  /** Gives a marker its event, once the commands before it have gone to the driver. */
  recordLater(marker: Marker): void {
    this.#held.push({ ticket: marker.ticket, kind: 'marker', marker });
  }

  /** The commands so far, and those of other queues that they wait for, are to wait for no build in the background. */
  hurry(): void {
    this.#urgentUpTo = this.#timeline.submitted;
  }

  dropLaunches(first: number, last: number): void {
    const isLaunch = (held: Held) => held.kind === 'command' && held.submission.command.kind === 'launch';
    this.#held = this.#held.filter((held) => !isLaunch(held) || held.ticket < first || held.ticket > last);
  }

  /** Drops everything, and lets the gates release what they hold. */
  abandon(): void {
    this.blockedOn = undefined;
    for (const held of this.#held.splice(0)) if (held.kind === 'gate') held.steps.return();
  }

  /** Goes as far as it can without waiting. It throws what fails the whole queue. */
  advance(): void {
    while (this.isHolding) {
      const [held] = this.#held;
      try {
        if (!this.#pass(held)) return;
      } catch (error) {
        const isOwnLoss = (held.kind === 'action' || held.kind === 'command') && isFatal(error);
        // A marker cannot be skipped, since a gate may be waiting for it.
        if (isOwnLoss || held.kind === 'marker') throw error;
        this.#report(held.ticket, error as Error);
      }
      this.#held.shift();
    }
  }

  get #nextTicket(): number {
    return this.#timeline.submitted + 1;
  }

  /** Native code's commands on a shared queue would overtake a launch that waited for its build. */
  #mayDefer(ticket: number): boolean {
    return ticket > this.#urgentUpTo && !this.#timeline.isShared;
  }

  #pass(held: Held): boolean {
    switch (held.kind) {
      case 'action':
        held.action(this.#native);
        return true;
      case 'command':
        return held.submission.trySend(this.#mayDefer(held.ticket));
      case 'marker':
        held.marker.event = this.#native.record();
        return true;
      case 'gate':
        return this.#step(held.ticket, held.steps);
      case 'untilRecorded':
        return this.#isRecorded(held.ticket, held.marker);
    }
  }

  /** Takes one step of a gate at most, so that a long copy leaves the event loop running. */
  #step(ticket: number, steps: Steps): boolean {
    const point = this.blockedOn;
    if (point && !this.#hasReached(ticket, point)) return false;
    this.blockedOn = undefined;
    const failure = point?.timeline.lostWith;
    const { done, value } = failure ? steps.throw(failure) : steps.next();
    if (value) this.blockedOn = value;
    return done === true;
  }

  #isRecorded(ticket: number, marker: Marker): boolean {
    this.blockedOn = marker;
    if (!this.#hasReached(ticket, marker) && !marker.event) return false;
    this.blockedOn = undefined;
    if (marker.timeline.lostWith) throw marker.timeline.lostWith;
    // The other queue's build may have used up the time for which the process would have waited for this one.
    this.#timeline.linger();
    return true;
  }

  #hasReached(heldTicket: number, { timeline, ticket }: Point): boolean {
    if (!this.#mayDefer(heldTicket)) timeline.feed.hurry();
    return timeline.hasReached(ticket);
  }

  /** A gate that has waited for a lost queue of this context fails with that loss, of which it is told only once. */
  #report(ticket: number, error: Error): void {
    const { timelines } = this.#timeline.context;
    const isLoss = isFatal(error) && [...timelines].some(({ lostWith }) => lostWith === error);
    this.#timeline.report({ ticket, error, isLoss });
  }
}
