import { OffloadError } from '../../core/error.js';
import type { ElementType, HostArrayOf, TypedArray, ValueOf } from '../../core/types.js';
import type { DriverQueue, MemoryAdvice } from '../../plugins/contract.js';
import {
  aborted,
  checkChoice,
  checkSynchronous,
  disposed,
  invalid,
  promising,
  show,
  signalOf,
  type WaitOptions,
} from '../checks.js';
import type { Range } from '../launch/range.js';
import { withStandIn } from '../launch/stand-ins.js';
import { Handle } from '../lifetime.js';
import { localSlice } from '../memory/operands.js';
import type { Slice } from '../memory/slice.js';
import { isMirrored } from '../memory/wrapped.js';
import { sealWriteBacks } from '../memory/write-backs.js';
import { enqueueCopy } from '../queue/copies.js';
import type { QueueState } from '../queue/queue-state.js';
import { submitTransfer, takeFill } from '../queue/transfer-steps.js';
import type { ErrorHandler } from '../schedule/faults.js';
import { turnIfDue } from '../schedule/poller.js';
import { cancel, QUEUE_DEPTH } from '../schedule/submit.js';
import { pollForUser, wait } from '../schedule/waits.js';
import type { AnyKernel, LaunchArguments } from './arguments.js';
import type { DeviceArray } from './array.js';
import type { Context, Home } from './context.js';
import type { Device } from './device.js';
import { eventOf, QueueEvent } from './event.js';
import { currentStateOf, type Graph } from './graph.js';
import type { PictureRegion } from './picture.js';

const ADVICE: readonly MemoryAdvice[] = ['readMostly', 'preferDevice', 'preferHost', 'cached', 'uncached', 'none'];
/** `ready` resolves below this, which leaves a producer room for a batch of commands. */
const READY_DEPTH = QUEUE_DEPTH / 2;
/** A GPU goes through a large array in this time, and a turn of the event loop would add much to it. */
const GPU_BATCH_SPIN_MS = 0.25;

/** One element, or elements or bytes to repeat. */
export type FillPattern<T extends ElementType> = ValueOf<T> | readonly ValueOf<T>[] | HostArrayOf<T> | Uint8Array;

export let stateOfQueue: (queue: Queue, operation: string) => QueueState;
export let isQueueOpen: (queue: Queue) => boolean;
/** As `queue.batch`, but like a `run` it may pass others. `operands` are the caller's arrays that it uses. */
export let batchPassing: (
  queue: Queue,
  operands: readonly unknown[],
  enqueue: () => void,
  signal?: AbortSignal,
) => Promise<void>;

/** Commands for one device. Each method checks its arguments, enqueues, and returns without waiting. */
export class Queue {
  readonly inOrder: boolean;
  readonly profiling: boolean;
  readonly #state: QueueState;
  readonly #handle: Handle;
  readonly #home: Home;
  /** This keeps it alive. The state refers to it only weakly, since it may refer to this object. */
  readonly #onError: ErrorHandler | undefined;

  static {
    stateOfQueue = (queue, operation) => (operation === 'run' ? queue.#check(operation) : queue.#open(operation));
    batchPassing = (queue, operands, enqueue, signal) =>
      queue.#check('batch').runPassing(undefined, operands, enqueue, signal, queue.#batchSpinMs);
    isQueueOpen = (queue) => !queue.#handle.closed;
  }

  constructor(state: QueueState, home: Home) {
    this.inOrder = state.stream.inOrder;
    this.profiling = state.profiling;
    this.#state = state;
    this.#handle = new Handle(this, state, state.memory.context);
    this.#home = home;
    this.#onError = state.stream.onError?.deref();
  }

  get device(): Device {
    return this.#home.device;
  }

  get context(): Context {
    return this.#home.context;
  }

  /** The calls that are not known to be done. At 1,024, the next one that gives no promise blocks. */
  get pending(): number {
    const { streams } = this.#state;
    sealWriteBacks();
    streams.forEach(pollForUser);
    // What is left of the last call may be its write-back, or the later steps of a graph.
    return streams.reduce((sum, { calls, isBusy }) => sum + (calls || Number(isBusy)), 0);
  }

  /**
   * Runs a kernel over a range. `args` may be reused at once. A plain typed array among them is read now and, unless it
   * is an `input`, written back by the time `finish` resolves.
   */
  launch<K extends AnyKernel>(kernel: K, range: Range, args: LaunchArguments<K>): void {
    this.#open('launch').launch('launch', kernel, range, args);
  }

  /**
   * Copies between arrays of the same size that do not overlap. They may be of any devices, and one a typed array. Either
   * may instead be a picture, or a region of one.
   */
  copy(to: DeviceArray | TypedArray | PictureRegion, from: DeviceArray | TypedArray | PictureRegion): void {
    enqueueCopy(this.#open('copy'), to, from);
  }

  /** Sets every element to a value, or repeats a pattern whose size divides the array's. */
  fill<T extends ElementType>(array: DeviceArray<T>, valueOrPattern: FillPattern<NoInfer<T>>): void {
    const state = this.#open('fill');
    withStandIn('fill', state, array, 'replace', (to) =>
      takeFill(to, valueOrPattern, state.memory, (step, isFirst) => submitTransfer(state, step, isFirst)),
    );
  }

  /** Runs a graph's commands, in order. */
  replay(graph: Graph): void {
    const state = this.#open('replay');
    currentStateOf('replay', graph).replayOn(state);
  }

  /**
   * Calls a function that enqueues commands on this queue, and waits for those as `device.run` waits for its launch: it
   * rejects only for them and the arrays that they use, and a signal stops only them.
   */
  batch(enqueue: () => void, options?: WaitOptions): Promise<void> {
    return promising(() => {
      const state = this.#open('batch');
      if (typeof enqueue !== 'function') throw invalid(`batch: ${show(enqueue)} is not a function`);
      return state.runBatch(() => checkSynchronous('batch', enqueue()), signalOf('batch', options), this.#batchSpinMs);
    });
  }

  /** An event that is done once all earlier commands are. */
  record(): QueueEvent {
    return new QueueEvent(this.#open('record').record(true), this.context, this.profiling);
  }

  /** Holds later commands back until an event is done. The event may be of any queue, on any device. */
  wait(event: QueueEvent): void {
    this.#open('wait').submit({ after: [eventOf('wait', event)] });
  }

  /** Holds later commands back until earlier ones are done, as an in-order queue always does. */
  barrier(): void {
    this.#open('barrier').submit({ send: (native) => void native.barrier() });
  }

  /** Makes sure that the commands so far run, even if the event loop never turns. It may build, but waits for no kernel. */
  flush(): void {
    this.#check('flush').flush();
  }

  /**
   * Gives up the commands so far. Those that have not started never do, and the host stops those that have. What they
   * could have written is spoiled, and their write-backs are dropped.
   */
  cancel(): void {
    const { streams } = this.#check('cancel');
    sealWriteBacks();
    cancel(streams, new OffloadError('ABORTED', 'the work was stopped by queue.cancel()'));
  }

  /** A hint to move shared memory to this device before kernels need it. */
  prefetch(array: DeviceArray): void {
    this.#hint('prefetch', array, (native, slice) => native.prefetch?.(slice, slice.bytes));
  }

  /** A hint about how shared memory will be used. */
  advise(array: DeviceArray, advice: MemoryAdvice): void {
    checkChoice('advise: the advice', advice, ADVICE);
    this.#hint('advise', array, (native, slice) => native.advise?.(slice, slice.bytes, advice));
  }

  /** Resolves once there is room for 512 more commands, so that a producer need never block. */
  async ready(options?: WaitOptions): Promise<void> {
    const { streams } = this.#check('ready');
    const signal = signalOf('ready', options);
    if (signal?.aborted) throw aborted(signal);
    await turnIfDue();
    for (const stream of streams) {
      while (stream.calls >= READY_DEPTH) {
        await wait({ stream, position: stream.completed + stream.calls - READY_DEPTH + 1 }, undefined, signal);
      }
    }
  }

  /**
   * Waits for every command so far, and for reads and writes, with the event loop running. It rejects with the first fault
   * that nobody has heard of, whose `later` lists the others. A signal ends only the wait.
   */
  finish(options?: WaitOptions): Promise<void> {
    try {
      return this.#check('finish').finish(signalOf('finish', options));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** As `finish`, but blocks. */
  finishSync(): void {
    this.#check('finishSync').finishSync();
  }

  /** Commands in flight still finish, and their faults are still reported. */
  dispose(): void {
    this.#handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  get #batchSpinMs(): number | undefined {
    return this.device.info.type === 'gpu' ? GPU_BATCH_SPIN_MS : undefined;
  }

  #hint(operation: string, array: unknown, give: (native: DriverQueue, slice: Slice) => void): void {
    const state = this.#open(operation);
    if (isMirrored(array)) return;
    const slice = localSlice(operation, 'the array', array, state.memory);
    if (slice.block.kind !== 'shared' || slice.bytes === 0) return;
    // A hint is ordered against no other use, but the memory must outlast it.
    const { stream, position } = state.submit({ send: (native) => void give(native, slice) });
    const block = slice.block.retain();
    stream.after(position, () => block.release());
  }

  /** For a call that takes a place in the queue. */
  #open(operation: string): QueueState {
    const state = this.#check(operation);
    if (state.passing) return state.passing;
    state.followRuns();
    return state;
  }

  #check(operation: string): QueueState {
    if (this.#handle.closed) throw disposed(operation, 'the queue');
    return this.#state;
  }
}
