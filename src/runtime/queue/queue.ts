import type { ElementType, HostArrayOf, TypedArray, ValueOf } from '../../core/types.js';
import type { MemoryAdvice } from '../../plugins/contract.js';
import { checkChoice, disposed, signalOf, type WaitOptions } from '../checks.js';
import type { Context, Home } from '../context.js';
import type { Device } from '../device.js';
import { type Graph, stateOfGraph } from '../graph/graph.js';
import type { AnyKernel, LaunchArguments } from '../launch/arguments.js';
import type { Range } from '../launch/range.js';
import { Handle } from '../lifetime.js';
import { type DeviceArray, followWaitingRuns } from '../memory/array.js';
import { placeOf } from '../memory/block.js';
import type { PictureRegion } from '../picture/picture.js';
import { enqueueCopy } from './copies.js';
import { markerOf, QueueEvent } from './event.js';
import { localSlice } from './operands.js';
import { follow } from './ordering.js';
import { turnIfDue } from './poller.js';
import type { QueueState } from './queue-state.js';
import { QUEUE_DEPTH } from './timeline.js';

const ADVICE: readonly MemoryAdvice[] = ['readMostly', 'preferDevice', 'preferHost', 'cached', 'uncached', 'none'];
/** `ready` resolves below this, which leaves a producer room for a batch of commands. */
const READY_DEPTH = QUEUE_DEPTH / 2;

/** One element, or elements or bytes to repeat. */
export type FillPattern<T extends ElementType> = ValueOf<T> | readonly ValueOf<T>[] | HostArrayOf<T> | Uint8Array;

export let stateOfQueue: (queue: Queue, operation: string) => QueueState;
export let isQueueOpen: (queue: Queue) => boolean;

/** Commands for one device. Each method checks its arguments, enqueues, and returns without waiting. */
export class Queue {
  readonly inOrder: boolean;
  readonly profiling: boolean;
  readonly #state: QueueState;
  readonly #handle: Handle;
  readonly #home: Home;

  static {
    stateOfQueue = (queue, operation) => queue.#open(operation);
    isQueueOpen = (queue) => !queue.#handle.closed;
  }

  constructor(state: QueueState, home: Home) {
    this.inOrder = state.inOrder;
    this.profiling = state.profiling;
    this.#state = state;
    this.#handle = new Handle(this, state, state.memory.context);
    this.#home = home;
  }

  get device(): Device {
    return this.#home.device;
  }

  get context(): Context {
    return this.#home.context;
  }

  /** The commands that are not known to be done. At 1,024, the next one blocks. */
  get pending(): number {
    this.#state.timeline.poll();
    return this.#state.timeline.pending;
  }

  /**
   * Runs a kernel over a range. `args` may be reused at once. A plain typed array among them is read now and, unless it
   * is an `input`, written back by the time `finish` resolves.
   */
  launch<K extends AnyKernel>(kernel: K, range: Range, args: LaunchArguments<K>): void {
    followWaitingRuns(args);
    this.#open('launch').launch('launch', kernel, range, args);
  }

  /**
   * Copies between arrays of the same size that do not overlap. They may be of any devices, and one a typed array. Either
   * may instead be a picture, or a region of one.
   */
  copy(to: DeviceArray | TypedArray | PictureRegion, from: DeviceArray | TypedArray | PictureRegion): void {
    followWaitingRuns([to, from]);
    enqueueCopy(this.#open('copy'), to, from);
  }

  /** Sets every element to a value, or repeats a pattern whose size divides the array's. */
  fill<T extends ElementType>(array: DeviceArray<T>, valueOrPattern: FillPattern<NoInfer<T>>): void {
    followWaitingRuns([array]);
    this.#open('fill').fill(array, valueOrPattern);
  }

  /** Runs a graph's commands, in order. */
  replay(graph: Graph): void {
    const state = this.#open('replay');
    stateOfGraph('replay', graph).replayOn(state);
  }

  /** An event that is done once all earlier commands are. */
  record(): QueueEvent {
    const { timeline, mirrors, profiling } = this.#open('record');
    timeline.makeRoom();
    mirrors.seal();
    return new QueueEvent(timeline.record().retain(), this.context, profiling);
  }

  /** Holds later commands back until an event is done. The event may be of any queue, on any device. */
  wait(event: QueueEvent): void {
    const { timeline } = this.#open('wait');
    const marker = markerOf('wait', event);
    timeline.makeRoom();
    follow(timeline, marker);
    timeline.commit();
  }

  /** Holds later commands back until earlier ones are done, as an in-order queue always does. */
  barrier(): void {
    this.#open('barrier').command((native) => native.barrier());
  }

  /** Makes sure that the commands so far start without delay. */
  flush(): void {
    const { timeline } = this.#open('flush');
    if (timeline.isShared) timeline.drainFeed();
    timeline.hurry();
  }

  /** A hint to move shared memory to this device before kernels need it. */
  prefetch(array: DeviceArray): void {
    const state = this.#open('prefetch');
    const slice = localSlice('prefetch', 'the array', array, state.memory);
    const { block, bytes } = slice;
    if (block.kind === 'shared' && bytes > 0) state.command((native) => native.prefetch?.(placeOf(slice), bytes));
  }

  /** A hint about how shared memory will be used. */
  advise(array: DeviceArray, advice: MemoryAdvice): void {
    const state = this.#open('advise');
    const slice = localSlice('advise', 'the array', array, state.memory);
    const { block, bytes } = slice;
    checkChoice('advise: the advice', advice, ADVICE);
    if (block.kind === 'shared' && bytes > 0) state.command((native) => native.advise?.(placeOf(slice), bytes, advice));
  }

  /** Resolves once there is room for 512 more commands, so that a producer need never block. */
  async ready(options?: WaitOptions): Promise<void> {
    const { timeline } = this.#open('ready');
    const signal = signalOf('ready', options);
    await turnIfDue();
    while (timeline.pending >= READY_DEPTH) await timeline.wait(timeline.submitted - READY_DEPTH + 1, { signal });
  }

  /** Waits for every command so far, with the event loop running. It rejects with the first fault. */
  finish(options?: WaitOptions): Promise<void> {
    try {
      return this.#open('finish').finish(signalOf('finish', options));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** As `finish`, but blocks. */
  finishSync(): void {
    this.#open('finishSync').finishSync();
  }

  /** Commands in flight still finish, and their faults are still reported. */
  dispose(): void {
    this.#handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #open(operation: string): QueueState {
    if (this.#handle.closed) throw disposed(operation, 'the queue');
    return this.#state;
  }
}
