/** The unit of work. Every call that touches memory becomes one or more commands, and each is given to `submit`. */

import type { DriverQueue, PendingBuild } from '../../plugins/contract.js';
import type { Batch } from './batch.js';
import type { StreamEvent } from './events.js';
import { Fault } from './faults.js';
import type { Recording } from './recording.js';
import type { Accesses } from './storage.js';
import type { Stream } from './stream.js';

/** A place in a stream's work. It is reached once the command at that position has retired. */
export interface Fence {
  readonly stream: Stream;
  readonly position: number;
}

/** Work of the CPU. It yields each command that it must wait for, or nothing where the event loop may turn. */
export type Steps = Generator<Command | undefined, void, void>;

/** One of the commands within a native graph. Faults pass through them one after another. */
export interface Stage {
  readonly accesses: Accesses;
  fault?: Fault;
}

/** What the maker of a command says about it. With neither `send` nor `steps`, the command only takes a place. */
export interface Work {
  accesses?: Accesses;
  /** Dependencies beside those that follow from `accesses`. */
  after?: readonly Fence[];
  /** Gives the driver its calls. If it gives back a build, it has started nothing, and is called again after that. */
  send?(native: DriverQueue, command: Command): PendingBuild | undefined;
  /** In place of `send`. They run once the dependencies have retired. */
  steps?: Steps;
  /** The steps hand data to the user, so they are skipped if that data is spoiled. */
  delivers?: boolean;
  /** Moves the part of the steps that touches device memory into `send`, so that later commands need no event loop. */
  detach?(command: Command): void;
  /** A command of another stream that this one stands for. It holds back no later command, but retires after that one. */
  joins?: Command;
  /** It is the first command of a user's call, and so counts towards the depth of its queue. */
  isCall?: boolean;
  isLaunch?: boolean;
  /** Where it is known, the only module whose code it runs. */
  readonly module?: object | undefined;
  /** It waits for the command before it even on a queue that is out of order. */
  followsPrevious?: boolean;
  /** It may print, fault or write back, so the process must not exit before it has retired. */
  keepsAlive?: boolean;
  /** Whether it may follow pointers to exposed memory that `accesses` does not list. */
  reach?: Reach;
  /** It could not be sent at once, so it must copy whatever its maker is about to reuse. */
  onHold?(): void;
  onStop?(): void;
  /** The driver has done it, or never will. This reads what it left, and may call `fail`. */
  conclude?(command: Command): void;
  /** Its faults have been passed on, and the scheduler is finished with it. */
  onRetire?(command: Command): void;
}

/**
 * An image that follows no stored pointer may still be given `addresses`, and nothing is known of native code. Both follow
 * the CPU's work on exposed memory, but are not ordered against kernels.
 */
export type Reach = 'arguments' | 'addresses' | 'indirect' | 'unknown';

export const NONE: readonly never[] = [];

/** A command is held, then sent, and at last retired. After that its maker may submit it again. */
export class Command implements Fence {
  // These are as in `Work`. Every command has every field, so that the scheduler sees one shape.
  accesses: Accesses;
  after: readonly Fence[];
  steps: Steps | undefined;
  /** The CPU does all of it, so no driver can wait for it. */
  isTask: boolean;
  isCall: boolean;
  followsPrevious: boolean;
  keepsAlive: boolean;
  reach: Reach;
  readonly joins: Command | undefined;
  readonly work: Work;

  stream!: Stream;
  position = 0;
  /** Its place among the commands of all streams. */
  sequence = 0;
  next: Command | undefined = undefined;
  batch: Batch | undefined = undefined;
  recording: Recording | undefined = undefined;
  /** It retains each. */
  dependencies: readonly StreamEvent[] = NONE;
  /** Where this is set, faults follow it in place of `accesses`. */
  stages: readonly Stage[] | undefined = undefined;
  /** Its own failure. */
  fault: Fault | undefined = undefined;
  /** The build that it waits for. */
  build: PendingBuild | undefined = undefined;
  /** Otherwise code that is missing is built on this thread, and a batch's command does not wait for room. */
  mayDefer = true;
  /** The driver may have a part of it, such as its waits, even if it is then dropped. */
  wasTried = false;
  isSent = false;
  /** `conclude` has been called, or has nothing to do. */
  isConcluded = false;
  /** Its caller has given it up, so nobody is told of its faults. */
  isStopped = false;
  hasBegunSteps = false;
  /** What its steps wait for. */
  awaited: Command | undefined = undefined;

  constructor(work: Work) {
    this.accesses = work.accesses ?? NONE;
    this.after = work.after ?? NONE;
    this.steps = work.steps;
    this.isTask = work.steps !== undefined;
    this.isCall = work.isCall ?? false;
    this.followsPrevious = work.followsPrevious ?? false;
    this.keepsAlive = work.keepsAlive ?? false;
    this.reach = work.reach ?? 'arguments';
    this.joins = work.joins;
    this.work = work;
  }

  /** Turns a task into work of the device. Any steps that are left run once the driver has done that. */
  moveToDevice(send: Work['send'], steps?: Steps): void {
    this.work.send = send;
    this.steps = steps;
    this.isTask = false;
  }

  /** Makes it wait for a position of another stream, or of its own if that is out of order. */
  dependOn(stream: Stream, position: number): void {
    if (stream === this.stream) {
      if (position > stream.completed && position < this.position && position >= stream.lastBarrier)
        this.followsPrevious = true;
    } else if (!stream.isPast(position)) {
      if (this.dependencies.some((event) => event.stream === stream && event.position >= position)) return;
      stream.isFollowed = true;
      this.dependencies = [...this.dependencies, stream.retainEvent(position)];
    }
  }

  /** Gives a new fault of this command, of which its batch and its queue are told. */
  report(error: Error, accesses = this.accesses): Fault {
    const fault = new Fault(error, this, accesses);
    this.batch?.note(fault);
    if (!this.isStopped) this.stream.faults?.add(fault);
    return fault;
  }

  /** Only its first failure counts. */
  fail(error: Error): void {
    this.fault ??= this.report(error);
  }

  /** It could not be started. The later launches of its batch might index with what it was to write, so they never run. */
  failToStart(error: Error): void {
    this.fail(error);
    for (let later = this.next; later && this.batch; later = later.next) {
      if (later.batch === this.batch && later.work.isLaunch) later.fault ??= this.fault;
    }
  }

  /** Makes its next attempt build on this thread. */
  buildNow(): void {
    this.mayDefer = false;
    this.build = undefined;
  }
}
