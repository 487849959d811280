/**
 * A line of commands that are sent in order and retire in order. Each of the user's queues has one, and so have the
 * runtime's own copies. A command that cannot be sent yet is held, with all behind it, and is tried again at each poll.
 *
 * Positions count commands: `completed` ≤ `done` ≤ `sent` ≤ `submitted`. The driver's progress is learnt when its queue
 * falls idle, or from an event. Events are mostly recorded where somebody waits, so few launches cost one.
 */

import type { Fault as DriverFault, DriverQueue } from '../../plugins/contract.js';
import { hasCode } from '../checks.js';
import { destroyQuietly, Resource } from '../lifetime.js';
import type { Command, Fence } from './command.js';
import { Agenda, StreamEvent } from './events.js';
import type { ErrorHandler } from './faults.js';
import { clock, Fault, FaultLog, isFatal } from './faults.js';
import type { StreamGroup } from './group.js';
import { awaitBuild, retire, runSteps } from './lifecycle.js';
import { beginRound, round, watch } from './poller.js';
import type { Waiter } from './waits.js';
import { endWaits } from './waits.js';

/** The most commands of batches that a driver is given at a time. Each may bring an event, and CUDA blocks at about 1,024. */
const BATCH_DEPTH = 384;
/** A stream that never falls idle still shows progress this often. */
const EVENT_EVERY = 256;
/** A stream whose driver fails this many polls in a row counts as lost. */
const MAX_FAILED_POLLS = 3;

export interface StreamOptions {
  /** A user's queue; the runtime's copies for a device; the CPU's work on memory; or an event of native code. */
  role: 'queue' | 'transfers' | 'tasks' | 'event';
  name: string;
  native?: DriverQueue;
  inOrder?: boolean;
  canBlock?: boolean;
  onError?: ErrorHandler;
  /** The driver's queue is gone. */
  onDestroy(): void;
}

export class Stream extends Resource {
  readonly group: StreamGroup;
  readonly role: StreamOptions['role'];
  readonly name: string;
  readonly inOrder: boolean;
  readonly canBlock: boolean;
  /** The public object keeps the function, which may refer to that object. */
  readonly onError: WeakRef<ErrorHandler> | undefined;
  /** Absent where a fault can be heard only through its batch or its data. */
  readonly faults: FaultLog | undefined;
  readonly waiters: Waiter[] = [];
  /** A stream of tasks has none, unless one of them is detached. */
  native: DriverQueue | undefined;
  submitted = 0;
  completed = 0;
  /** The pending commands that are marked `isCall`. */
  calls = 0;
  /** The position of the last command that was sent behind a barrier. */
  lastBarrier = 0;
  /** What ended the device. Every pending command, and every later one, fails with it. */
  loss: Fault | undefined = undefined;
  /** Native code may put work on the driver's queue too. */
  isShared = false;
  /** The position of the last command that may reach any memory through a stored pointer. */
  lastUnbounded = 0;
  /** The position of the user's last wait for an event or a semaphore, which may stand for native code's use of exposed memory. */
  lastWait = 0;
  /** Another stream has been made to wait for it. */
  isFollowed = false;
  /** The poller has it. */
  isWatched = false;
  readonly #agenda = new Agenda();
  readonly #onDestroy: () => void;
  #first: Command | undefined = undefined;
  #last: Command | undefined = undefined;
  #firstHeld: Command | undefined = undefined;
  #sent = 0;
  #done = 0;
  #lastEvent = 0;
  /** The last command that was sent and keeps the process alive. */
  #keptAliveTo = 0;
  #keptAliveSequence = 0;
  /** What had been completed when the stream was lost. */
  #soundUpTo = Infinity;
  #needsFlush = false;
  /** It is sending or retiring, so a poll from within that must do nothing. */
  #isActive = false;
  #polledIn = 0;
  #failedPolls = 0;

  constructor(group: StreamGroup, options: StreamOptions) {
    super();
    this.group = group;
    this.role = options.role;
    this.name = options.name;
    this.native = options.native;
    this.inOrder = options.inOrder ?? true;
    this.canBlock = options.canBlock ?? false;
    this.onError = options.onError && new WeakRef(options.onError);
    this.faults = this.role === 'queue' || this.role === 'transfers' ? new FaultLog(this) : undefined;
    this.#onDestroy = options.onDestroy;
    if (this.faults) group.streams.add(this);
  }

  get isBusy(): boolean {
    return this.#first !== undefined;
  }

  get firstHeld(): Command | undefined {
    return this.#firstHeld;
  }

  end(): Fence {
    return { stream: this, position: this.submitted };
  }

  /** Whether the command at a position has retired, and not because the stream was lost. */
  isPast(position: number): boolean {
    return position <= this.completed && position <= this.#soundUpTo;
  }

  findOnError(): ErrorHandler | undefined {
    return (this.onError ?? this.group.onError)?.deref();
  }

  /** Whether a pending `finish` covers a fault. */
  isFinishing(fault: Fault): boolean {
    return this.waiters.some((waiter) => waiter.expects(fault));
  }

  *pendingCommands(): Generator<Command> {
    for (let command = this.#first; command; command = command.next) yield command;
  }

  /** Only `submit` calls this. It throws if the command could be sent at once and the driver refused it. */
  append(command: Command): void {
    if (this.#last) this.#last.next = command;
    else this.#first = command;
    this.#last = command;
    this.#firstHeld ??= command;
    if (command.isCall) this.calls++;
    let error: Error | undefined;
    if (this.#firstHeld === command && !this.#isActive) {
      this.#isActive = true;
      if (command.dependencies.length > 0) beginRound();
      error = this.#trySend(command);
      this.#isActive = false;
    }
    // This may start a timer, which an idle device should not wait for.
    if (!this.isWatched) watch(this);
    if (error) throw this.#refuse(command, error);
    if (this.#firstHeld) command.work.onHold?.();
  }

  /** An event at a position, or as soon after it as can still be had. The caller releases it. */
  retainEvent(position: number): StreamEvent {
    return position <= this.completed ? new StreamEvent(this, position) : this.eventAt(position).retain();
  }

  /** As `retainEvent`, for a pending position. The event lasts until that is reached. */
  eventAt(position: number): StreamEvent {
    const isOverrun = this.#done < position && position < this.#sent && !this.loss;
    const native = isOverrun && !this.#agenda.find(position, position) && this.native?.recordBefore?.(position + 1);
    if (native) this.#agenda.addEvent(new StreamEvent(this, position)).native = native;
    return this.#nextEvent(position);
  }

  #nextEvent(position: number): StreamEvent {
    const at = position <= this.#done ? position : Math.max(position, this.#sent);
    const known = this.#agenda.find(position, at);
    const event = known ?? this.#agenda.addEvent(new StreamEvent(this, at));
    if (!known && at === this.#sent) this.#record(event);
    this.flushDriver();
    return event;
  }

  /** Calls back once a position is reached, in order of position and then of call. The callback must not throw. */
  after(position: number, callback: () => void): void {
    if (position <= this.completed && !this.#isActive) callback();
    else this.#agenda.addCallback(position, callback);
  }

  /** Learns of progress without waiting. It never throws: failures become faults. */
  refresh(): void {
    beginRound();
    this.poll();
  }

  /** As `refresh`, but once at most in a round, however many streams depend on this one. */
  poll(): void {
    if (!this.#first || this.#isActive || this.#polledIn === round.number) return;
    this.#polledIn = round.number;
    this.#isActive = true;
    if (this.#done < this.#sent && !this.loss) this.#askDriver();
    this.#retire();
    for (let held = this.#firstHeld; held && !this.loss; held = this.#firstHeld) {
      const error = this.#trySend(held);
      if (error) this.#fail(held, error);
      else if (this.#firstHeld === held) break;
    }
    this.flushDriver();
    this.#agenda.pass(this.completed);
    this.#isActive = false;
    if (this.waiters.length > 0) endWaits(this);
  }

  hasReached(position: number): boolean {
    if (this.completed < position) this.poll();
    return this.completed >= position;
  }

  /** What keeps its first command from retiring: work of a driver, or a command's build. With neither, a poll gets on. */
  obstacle(): StreamEvent | Command | undefined {
    const command = this.#first;
    if (!command || this.loss) return undefined;
    if (command.build) return command;
    if (command.position > this.#done && command.position <= this.#sent) return this.#nextEvent(this.#done + 1);
    const fence = [...command.dependencies, command.awaited].find(
      (each) => each && each.stream.completed < each.position,
    );
    return fence?.stream.obstacle();
  }

  /** Whether the driver has been given a command and has not been seen to finish it. */
  isRunning(command: Command): boolean {
    return command.isSent && command.position > this.#done;
  }

  flushDriver(): void {
    if (!this.#needsFlush || this.loss) return;
    try {
      this.native!.flush();
      this.#needsFlush = false;
    } catch (error) {
      this.failPoll(error as Error);
    }
  }

  /** The driver could not say how its queue stands, so nothing that it has been given can be trusted. */
  failPoll(error: Error): void {
    if (isFatal(error) || ++this.#failedPolls >= MAX_FAILED_POLLS) this.lose(error);
    if (this.loss || this.#failedPolls > 1) return;
    const running = [...this.pendingCommands()].filter((command) => this.isRunning(command));
    const fault = new Fault(error, running[0] ?? { ...this.end(), sequence: clock.now });
    this.faults?.add(fault);
    for (const command of running) command.fault ??= fault;
  }

  /** Asks the driver no more. The pending commands retire at the next poll. */
  lose(error: Error): void {
    if (this.loss) return;
    this.loss = new Fault(error, { stream: this, position: 0, sequence: clock.now });
    this.#soundUpTo = this.completed;
    this.faults?.add(this.loss);
  }

  /** Releases the maker's reference once the work is over. */
  close(): void {
    this.group.sharedStreams.delete(this);
    this.after(this.submitted, () => {
      this.group.streams.delete(this);
      this.release();
    });
  }

  /** Its events may outlast the driver's queue, once it is closed and its work is over. */
  destroyNative(): void {
    const { native } = this;
    this.native = undefined;
    this.#needsFlush = false;
    if (native) destroyQuietly(() => native.destroy());
  }

  protected destroy(): void {
    this.destroyNative();
    this.#onDestroy();
  }

  /** Sends the first held command if nothing is in its way. Gives what the driver threw. */
  #trySend(command: Command): Error | undefined {
    if (command.fault || command.joins) return this.#pass(command);
    const { dependencies } = command;
    if (command.build || command.isTask || (dependencies.length > 0 && !this.#canWaitFor(dependencies)))
      return undefined;
    if (command.batch && !this.#admits(command)) return undefined;
    if (this.#keptAliveTo > this.#done && command.work.isLaunch) this.#separateFromKeptAlive(command);
    const native = this.native!;
    command.wasTried = this.#needsFlush = true;
    try {
      for (let index = 0; index < dependencies.length; index++) {
        const { stream, position, native: event } = dependencies[index];
        if (stream.loss && !stream.isPast(position)) return stream.loss.error;
        if (stream.#done < position) native.wait(event!);
      }
      if (command.followsPrevious && !this.inOrder) {
        native.barrier();
        this.lastBarrier = command.position;
      }
      const build = command.work.send?.(native, command);
      if (build) return awaitBuild(command, build);
    } catch (error) {
      return error as Error;
    }
    command.isSent = true;
    return this.#pass(command);
  }

  /** A batch's commands never block their caller, so they wait here for room, unless they are flushed. */
  #admits({ mayDefer }: Command): boolean {
    return this.#sent - this.#done < BATCH_DEPTH || !mayDefer || this.role !== 'queue';
  }

  /** The process must be able to exit once the work that keeps it alive is over, even if this launch never ends. */
  #separateFromKeptAlive({ keepsAlive, batch }: Command): void {
    const mayOutlast = !keepsAlive || batch?.beginsAfter(this.#keptAliveSequence);
    if (mayOutlast && this.#keptAliveTo > this.#lastEvent) this.eventAt(this.#sent);
  }

  /** A driver can wait only for an event of its own context. Anything else must be over first. */
  #canWaitFor(dependencies: readonly StreamEvent[]): boolean {
    for (let index = 0; index < dependencies.length; index++) {
      const event = dependencies[index];
      const { stream, position } = event;
      if (stream.hasReached(position) || stream.#done >= position) continue;
      if (stream.group !== this.group || !event.native) return false;
    }
    return true;
  }

  /** Moves on from a command that has been sent, or that has nothing to send. */
  #pass(command: Command): undefined {
    const { position } = command;
    if (!command.wasTried && this.#done === this.#sent) this.#done = position;
    this.#firstHeld = command.next;
    this.#sent = position;
    if (command.keepsAlive) {
      this.#keptAliveTo = position;
      this.#keptAliveSequence = command.sequence;
    }
    const event = position <= this.#agenda.lastPosition ? this.#agenda.find(position, position) : undefined;
    if (event) this.#record(event);
    else if (position - this.#lastEvent >= EVENT_EVERY && position - this.#done >= EVENT_EVERY) this.eventAt(position);
    return undefined;
  }

  /** Without the driver's event, progress is learnt when the queue falls idle. So a refusal here loses nothing. */
  #record(event: StreamEvent): void {
    this.#lastEvent = event.position;
    if (event.position <= this.#done || this.loss) return;
    try {
      event.native ??= this.native!.record();
      this.#needsFlush = true;
    } catch (error) {
      if (isFatal(error)) this.lose(error as Error);
    }
  }

  /** A part of a command that the driver refused may be under way, so it counts as sent. */
  #fail(command: Command, error: Error): void {
    const source = command.dependencies.find(({ stream }) => stream.loss?.error === error)?.stream;
    if (source ? source.group === this.group : isFatal(error)) this.lose(error);
    else command.failToStart(error);
    command.isSent = true;
    this.#pass(command);
  }

  /** The caller gets the error, so nobody else is told. A launch that was turned down whole spoils nothing. */
  #refuse(command: Command, error: Error): Error {
    command.isStopped = true;
    this.#fail(command, error);
    (this.loss ?? command.fault)!.hear();
    if (command.work.isLaunch && !this.loss && !hasCode(error, 'DRIVER_ERROR')) command.fault = undefined;
    if (this.loss) this.refresh();
    return error;
  }

  #askDriver(): void {
    this.flushDriver();
    if (this.#needsFlush) return;
    try {
      this.#done = this.native!.isIdle() ? this.#sent : this.#agenda.lastDone(this.#done);
      this.#failedPolls = 0;
      const faults = this.native!.takeFaults?.();
      if (faults?.length) this.#assign(faults);
    } catch (error) {
      this.failPoll(error as Error);
    }
  }

  #assign(faults: readonly DriverFault[]): void {
    for (const command of this.pendingCommands()) {
      for (const { launchId, error } of faults) if (launchId === command.position) command.fail(error);
    }
  }

  #retire(): void {
    for (let command = this.#first; command; command = this.#first) {
      const { position } = command;
      // The caller of a wait hears of its end only after this loop, so the common case is told apart with no call.
      const isPlain = command.isConcluded && command.dependencies.length === 0 && !command.steps && !this.loss;
      if (isPlain ? position > this.#done : !this.#isOver(command)) break;
      if (command === this.#firstHeld) this.#pass(command);
      this.#first = command.next;
      if (!this.#first) this.#last = undefined;
      this.completed = position;
      if (this.#done < position) this.#done = position;
      if (command.isCall) this.calls--;
      retire(command);
    }
  }

  #isOver(command: Command): boolean {
    // A task that was dropped has been passed like any other command, and the driver may have an event at its place.
    const runsHere = command.isTask && command === this.#firstHeld;
    if (!this.loss && command.position > this.#done && !runsHere) return false;
    const { dependencies } = command;
    for (let index = 0; index < dependencies.length && !this.loss; index++) {
      const { stream, position } = dependencies[index];
      if (!stream.hasReached(position)) return false;
      if (stream.isPast(position)) continue;
      if (stream.group === this.group) this.lose(stream.loss!.error);
      else command.fail(stream.loss!.error);
    }
    if (this.loss) command.fault ??= this.loss;
    if (!command.isConcluded) command.work.conclude?.(command);
    command.isConcluded = true;
    return !command.steps || runSteps(command, command.steps);
  }
}
