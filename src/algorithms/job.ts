import { countOf, isSameShape, showShape } from '../core/axes.js';
import { OffloadError } from '../core/error.js';
import { floorToPowerOfTwo } from '../core/numbers.js';
import type { ElementType, TypedArray } from '../core/types.js';
import type { Kernel } from '../language/kernel.js';
import type { MemoryKind } from '../plugins/contract.js';
import { DeviceArray } from '../runtime/api/array.js';
import { type Context, type Home, stateOfContext } from '../runtime/api/context.js';
import type { Device } from '../runtime/api/device.js';
import type { GraphRecorder } from '../runtime/api/graph.js';
import { batchPassing, type Queue } from '../runtime/api/queue.js';
import { isArrowVector, typeOfArrow } from '../runtime/arrow.js';
import { holds, isClamped, isTypedArray, lengthAs, typeOfTypedArray } from '../runtime/bytes.js';
import { checkOptions, disposed, invalid, promising, show, signalOf, type WaitOptions } from '../runtime/checks.js';
import { stateOfDevice } from '../runtime/device-state.js';
import type { Range } from '../runtime/launch/range.js';
import { sliceOf } from '../runtime/memory/slice.js';
import { defaultQueueOf, homeOf, isRecorder, privateQueue } from './home.js';
import { download, mapArrays } from './results.js';
import type { AlgorithmOptions, Destination } from './typing.js';

const GPU_GROUP_SIZE = 256;
const COMMON_OPTIONS = ['queue', 'signal', 'device', 'nulls'];

/** A length or a shape. */
type Size = number | readonly number[];

export type JobOptions = AlgorithmOptions<Destination> & { into?: unknown };

/**
 * Enqueues an algorithm's commands, and gives its result: a value, an array from `result`, `resultIn` or `inPlace`, or a
 * list or an object of such arrays. If the result needs something from the device, it gives a function instead, which is
 * called for the result once the commands are over.
 */
type Work = (job: Job) => unknown;

/**
 * One call of an algorithm: where it runs, how its arrays get there and back, and its scratch memory. All commands that
 * use the caller's arrays go into one batch, before anything is awaited, so the algorithm takes its place when it is called.
 *
 * The device idles until the first launch, and this code seldom runs often enough for the engine to optimise it. So
 * the way there keeps to indexed loops and makes few objects.
 */
export class Job implements Home {
  readonly operation: string;
  readonly context: Context;
  readonly device: Device;
  /** The commands go into a graph, so nothing can be read back. */
  readonly isRecorded: boolean;
  /** A CPU does best with groups of one work-item, each of which takes a long stretch of the array in order. */
  readonly isSerial: boolean;
  /** For work-items that share a stretch of the array. A power of two. */
  readonly groupSize: number;
  #queue: Destination;
  /** The caller has not chosen the queue, so the job may pass other work there. */
  #mayPass: boolean;
  readonly #operands: readonly unknown[];
  /** The operands, and the option `into`. */
  readonly #arrays: readonly unknown[];
  /** The first operand that is on the device. Without one, the results are typed arrays. */
  readonly #first: DeviceArray | undefined;
  readonly #nulls: JobOptions['nulls'];
  readonly #wait: WaitOptions;
  readonly #owned = new Set<DeviceArray>();
  /** The caller's arrays that take results, by the contiguous device array that stands in for each. */
  #targets: Map<DeviceArray, DeviceArray | TypedArray> | undefined;
  #cleanUp: (() => void) | undefined;

  /**
   * Calls an algorithm. `operands` decide where, and `known` are its own options. It gives a promise of the result, or
   * when recording the result itself. Every array of the job is freed but those in the result.
   */
  static run(
    operation: string,
    operands: readonly unknown[],
    options: JobOptions,
    known: readonly string[],
    work: Work,
  ): unknown {
    const create = () => {
      checkOptions(operation, options, [...known, ...COMMON_OPTIONS]);
      return new Job(operation, operands, options);
    };
    return isRecorder(options?.queue) ? create().#record(work) : promising(() => create().#perform(work));
  }

  private constructor(operation: string, operands: readonly unknown[], options: JobOptions) {
    const { queue, signal, into } = options;
    this.operation = operation;
    this.#operands = operands;
    this.#arrays = into === undefined ? operands : operands.concat([into]);
    this.#first = operands.find(sliceOf) as DeviceArray | undefined;
    const home = homeOf(operation, this.#first ?? (sliceOf(into) && (into as DeviceArray)), options);
    this.context = home.context;
    this.device = home.device;
    this.#queue = queue ?? defaultQueueOf(home);
    this.#mayPass = queue === undefined;
    this.#nulls = options.nulls;
    this.#wait = { signal: signalOf(operation, { signal }) };
    this.isRecorded = isRecorder(queue);
    if (this.isRecorded && signal) throw this.invalid('a graph takes no signal; give it to the batch that replays it');
    const { type, maxGroupSize } = this.device.info;
    this.isSerial = type === 'cpu';
    this.groupSize = this.isSerial ? 1 : Math.min(GPU_GROUP_SIZE, floorToPowerOfTwo(maxGroupSize));
  }

  invalid(message: string): Error {
    return invalid(`${this.operation}: ${message}`);
  }

  /** An operand as an array on the device, which may be a strided view. A typed array holds `hint` if it can. */
  take(role: string, given: unknown, hint?: ElementType): DeviceArray {
    if (sliceOf(given)) return this.#checkHome(role, given as DeviceArray);
    const subject = `${this.operation}: ${role}`;
    const type = isArrowVector(given) ? typeOfArrow(subject, given) : this.#typeOfPlain(role, given, hint);
    if (this.isRecorded) throw this.#notOnDevice(role);
    return this.upload(role, type, given, isTypedArray(given) ? undefined : this.#nulls);
  }

  /** A copy on the device of something that the caller gave. What is wrong with it is reported as this call's mistake. */
  upload(role: string, type: ElementType, given: unknown, nulls?: JobOptions['nulls']): DeviceArray {
    try {
      return this.own(this.context.alloc(type, given as never, { device: this.device, nulls }));
    } catch (error) {
      if (error instanceof OffloadError) {
        const problem = error.message.replace(/^alloc: the (data|Arrow vector)/, `alloc: ${role}`);
        error.message = problem.replace(/^alloc:/, `${this.operation}:`);
      }
      throw error;
    }
  }

  /** The array itself, or a copy of a strided view. */
  contiguous<T extends ElementType>(array: DeviceArray<T>): DeviceArray<T> {
    return array.contiguous ? array : this.copyOf(array);
  }

  copyOf<T extends ElementType>(array: DeviceArray<T>): DeviceArray<T> {
    const copy = this.alloc(array.type, array.shape, 'device', array.clamped);
    this.copy(copy, array);
    return copy;
  }

  /** A contiguous array for an algorithm to change, and to give as its result. The changes reach the operand. */
  inPlace(role: string, given: unknown, hint?: ElementType): DeviceArray {
    const array = this.contiguous(this.take(role, given, hint));
    return isArrowVector(given) ? array : this.#standIn(array, given as DeviceArray);
  }

  /**
   * Scratch memory, which may hold anything. `context.alloc` would zero it, which costs as much as a short algorithm. A
   * graph does fill it, or one fault would leave it spoiled for every later replay.
   */
  alloc<T extends ElementType>(type: T, size: Size, kind: MemoryKind = 'device', clamps = false): DeviceArray<T> {
    const array = this.#allocate(type, size, kind, clamps);
    if (this.isRecorded) this.fill(array);
    return array;
  }

  /** A new array to give. It has the first array's kind, and clamps if that does, as a typed array's `map` would. */
  result<T extends ElementType>(type: T, size: Size): DeviceArray<T> {
    return this.#allocate(
      type,
      size,
      (!this.#first?.inPlace && this.#first?.kind) || 'device',
      this.#first?.clamped ?? isClamped(this.#operands[0]),
    );
  }

  /**
   * As `result`, but it stands for the option `into` if there is one, and then has that array's type: see `checkType`.
   * An `into` with one axis suits any shape of its length. It may overlap the operands.
   */
  resultIn(into: unknown, type: ElementType, shape: readonly number[]): DeviceArray {
    if (into === undefined) return this.result(type, shape);
    const onDevice = sliceOf(into) && this.#checkHome('into', into as DeviceArray);
    const held = onDevice?.type ?? this.#typeOfPlain('into', into, type);
    if (!onDevice && this.isRecorded) throw this.#notOnDevice('into');
    const given = onDevice?.shape ?? [lengthAs(`${this.operation}: into`, into as TypedArray, held)];
    if (given.length === 1 && given[0] !== countOf(shape)) {
      throw this.invalid(`into has length ${given[0]}, not ${countOf(shape)}`);
    }
    if (given.length !== 1 && !isSameShape(given, shape)) {
      throw this.invalid(`into has the shape ${showShape(given)}, not ${showShape(shape)}`);
    }
    const clamps = onDevice?.clamped ?? isClamped(into);
    const array = onDevice?.contiguous ? onDevice.reshape(shape) : this.alloc(held, shape, 'device', clamps);
    return this.#standIn(array, into as DeviceArray);
  }

  /** Scratch memory that holds some values from the start. */
  table<T extends ElementType>(type: T, values: readonly (number | bigint)[]): DeviceArray<T> {
    return this.own(this.context.alloc(type, values as never, { device: this.device }) as DeviceArray<T>);
  }

  own<T extends DeviceArray>(array: T): T {
    this.#owned.add(array);
    return array;
  }

  /** Calls a function when the job ends, however it does. */
  atEnd(cleanUp: () => void): void {
    this.#cleanUp = cleanUp;
  }

  launch(kernel: Kernel, range: Range, args: readonly unknown[]): void {
    this.#queue.launch(kernel, range, args as never);
  }

  launchGroups(kernel: Kernel, groups: number, groupSize: number, args: readonly unknown[]): void {
    this.launch(kernel, { global: groups * groupSize, local: groupSize }, args);
  }

  copy(to: DeviceArray | TypedArray, from: DeviceArray): void {
    (this.#queue as Queue).copy(to, from);
  }

  /** By default with zeros, whatever the type. */
  fill(array: DeviceArray, value: number | Uint8Array = new Uint8Array(1)): void {
    (this.#queue as GraphRecorder).fill(array, value as Uint8Array);
  }

  /** A typed array that has the elements once the commands are over. Not for a job that is recorded. */
  fetch<Held extends TypedArray>(array: DeviceArray): Held {
    const { arrayClass } = array.type;
    const elements = new arrayClass(array.byteLength / arrayClass.BYTES_PER_ELEMENT);
    this.copy(elements, array);
    return elements as Held;
  }

  refuseRecording(): void {
    if (this.isRecorded)
      throw this.invalid("it cannot be recorded in a graph, as its result's size depends on the data");
  }

  /**
   * More work, once the commands so far are over, on the job's own arrays only. By then the first
   * queue may have been finished, so its later work, `cancel` and `dispose` must not affect the job.
   */
  runLater(work: Work): Promise<unknown> {
    this.#queue = privateQueue(this.context, this.device);
    this.#mayPass = true;
    return this.#runBatch(work);
  }

  #record(work: Work): unknown {
    try {
      return this.#deliver(this.#enqueue(work));
    } finally {
      this.#end();
    }
  }

  async #perform(work: Work): Promise<unknown> {
    try {
      const result = await this.#runBatch(work);
      return typeof result !== 'object' || this.#first
        ? this.#deliver(result)
        : await download(result, this.#operands, this.#targets);
    } finally {
      this.#end();
    }
  }

  async #runBatch(work: Work): Promise<unknown> {
    let result: unknown;
    const queue = this.#queue as Queue;
    const enqueue = () => {
      result = this.#enqueue(work);
    };
    await (this.#mayPass
      ? batchPassing(queue, this.#arrays, enqueue, this.#wait.signal)
      : queue.batch(enqueue, this.#wait));
    return typeof result === 'function' ? result() : result;
  }

  #enqueue(work: Work): unknown {
    const result = work(this);
    for (const [array, target] of this.#targets ?? []) {
      if (!this.#owned.has(array)) continue;
      this.copy(target, isTypedArray(target) ? array : array.reshape(target.shape));
    }
    return result;
  }

  /** Hands the arrays of a result over to the caller. */
  #deliver(result: unknown): unknown {
    return mapArrays(result, (array) => this.#targets?.get(array) ?? (this.#owned.delete(array) && array));
  }

  #end(): void {
    for (const array of this.#owned) array.dispose();
    this.#cleanUp?.();
  }

  #allocate<T extends ElementType>(type: T, size: Size, kind: MemoryKind, clamps: boolean): DeviceArray<T> {
    const state = stateOfContext(this.context);
    if (state.closed) throw disposed(this.operation, 'the context');
    const bytes = (typeof size === 'number' ? size : countOf(size)) * type.size;
    const region = state.memoryOf(stateOfDevice(this.device)).allocate(this.operation, kind, bytes);
    return this.own(new DeviceArray({ context: this.context, device: this.device }, region, type, size, clamps));
  }

  #standIn(array: DeviceArray, target: DeviceArray | TypedArray): DeviceArray {
    this.#targets ??= new Map();
    this.#targets.set(array, target);
    return array;
  }

  #typeOfPlain(role: string, given: unknown, hint: ElementType | undefined): ElementType {
    if (isTypedArray(given)) return hint && holds(given, hint) ? hint : typeOfTypedArray(given);
    const remedy = Array.isArray(given) ? '; make one with device.alloc(type, data)' : '';
    const awaiting = given instanceof Promise ? '; await it first' : '';
    throw this.invalid(`${role} is ${show(given)}, not a DeviceArray or a typed array${remedy}${awaiting}`);
  }

  #notOnDevice(role: string): Error {
    return this.invalid(`${role} is not on the device, and a graph takes only arrays that are; use device.alloc`);
  }

  #checkHome(role: string, array: DeviceArray): DeviceArray {
    if (!sliceOf(array)!.isOpen) throw disposed(this.operation, role);
    if (array.context === this.context && array.device === this.device) return array;
    const home = array.device === this.device ? 'another context' : `${array.device.id}, not ${this.device.id}`;
    throw this.invalid(`${role} is in the memory of ${home}; allocate the arrays together`);
  }
}
