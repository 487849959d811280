import { inspect } from 'node:util';
import { OffloadError } from '../../core/error.js';
import type { ChannelType } from '../../core/pictures.js';
import type { ElementType, ScalarType, TypedArray } from '../../core/types.js';
import type { Backend, DeviceInfo, KernelProperties } from '../../plugins/contract.js';
import type { TypeOf } from '../bytes.js';
import { checkOptions, invalid, promising, show, signalOf, type WaitOptions } from '../checks.js';
import { type DeviceState, registerDevice } from '../device-state.js';
import { type CompileOptions, openProgram, type ProgramBytes, type ProgramOptions } from '../launch/open.js';
import type { Range } from '../launch/range.js';
import { ALLOC_OPTIONS, type AllocOptions, type AllocSource } from './alloc.js';
import type { AnyKernel, LaunchArguments } from './arguments.js';
import type { ClampedArray, DeviceArray } from './array.js';
import { Context, type ContextOptions, openContext, type QueueOptions, stateOfContext } from './context.js';
import type { Graph, GraphRecorder } from './graph.js';
import type { Picture, PictureOptions } from './picture.js';
import type { Platform } from './platform.js';
import type { Program } from './program.js';
import { isQueueOpen, type Queue, stateOfQueue } from './queue.js';
import type { WrapOptions } from './wrap.js';

/** Names the context to use in place of the device's default one. */
export interface InContext {
  context?: Context;
}

/** A GPU, a part of one, or the CPU. */
export class Device {
  /** A selector for this device, such as `level_zero:0.1`. */
  readonly id: string;
  readonly backend: Backend;
  readonly name: string;
  readonly info: Readonly<DeviceInfo>;
  /** Its tiles, or a tile's compute slices. */
  readonly subDevices: readonly Device[];
  readonly #platform: Platform;
  readonly #state: DeviceState;
  #context: Context | undefined;
  #queue: Queue | undefined;

  constructor(state: DeviceState, platform: Platform, subDevices: Device[]) {
    this.id = state.id;
    this.backend = state.backend;
    this.name = state.native.name;
    this.info = Object.freeze(structuredClone(state.native.info));
    this.subDevices = Object.freeze(subDevices);
    this.#platform = platform;
    this.#state = state;
    registerDevice(this, state);
  }

  get platform(): Platform {
    return this.#platform;
  }

  /** The default context. Once it is disposed of, a new one takes its place. */
  get context(): Context {
    if (!this.#context || stateOfContext(this.#context).closed) {
      this.#context = createContext([this]);
      stateOfContext(this.#context).isDefault = true;
    }
    return this.#context;
  }

  /** The default queue, which is in order. Once it is disposed of, a new one takes its place. */
  get queue(): Queue {
    if (!this.#queue || !isQueueOpen(this.#queue)) {
      this.#queue = this.context.createQueue();
      stateOfQueue(this.#queue, 'queue').isDefault = true;
    }
    return this.#queue;
  }

  /** The device's free memory, where its driver can tell. */
  freeMemoryBytes(): number | undefined {
    return this.#state.native.freeMemoryBytes?.();
  }

  /** A copy of the data, which clamps and rounds the numbers that are stored in it, as the data does. */
  alloc(type: ScalarType<'u8'>, data: Uint8ClampedArray, options?: AllocOptions & InContext): ClampedArray;
  /** An array of zeros, or a copy of the data. It is ready for all later work, on any queue. */
  alloc<T extends ElementType>(
    type: T,
    lengthOrData: AllocSource<T>,
    options?: AllocOptions & InContext,
  ): DeviceArray<T>;
  alloc<T extends ElementType>(
    type: T,
    lengthOrData: AllocSource<T>,
    options: AllocOptions & InContext = {},
  ): DeviceArray<T> {
    const [context, rest] = this.#split('alloc', options, ALLOC_OPTIONS);
    return context.alloc(type, lengthOrData, rest);
  }

  /**
   * An array over a typed array of a SharedArrayBuffer. Where it is `inPlace`, kernels work on that very memory. Elsewhere
   * each call reads it, and writes the changed elements back before its wait resolves.
   */
  wrap<Data extends TypedArray>(data: Data, options: WrapOptions & InContext = {}): DeviceArray<TypeOf<Data>> {
    const [context, rest] = this.#split('wrap', options, ['shape']);
    return context.wrap(data, rest);
  }

  /** A picture of zeros, or a copy of the data. It is ready for all later work, on any queue. */
  createPicture<T extends ChannelType>(options: PictureOptions<T> & InContext): Picture<T> {
    const [context, rest] = this.#split('createPicture', options, ['format', 'size', 'data']);
    return context.createPicture(rest);
  }

  createQueue(options: QueueOptions & InContext = {}): Queue {
    const [context, rest] = this.#split('createQueue', options, ['inOrder', 'profiling', 'mode', 'onError']);
    return context.createQueue(rest);
  }

  /** Builds SPIR-V, a container that holds it, or this device's native code. A list of images is linked. */
  async loadProgram(bytes: ProgramBytes, options: ProgramOptions & InContext = {}): Promise<Program> {
    const [context, rest] = this.#split('loadProgram', options, ['specConstants', 'buildOptions']);
    return context.loadProgram(bytes, rest);
  }

  /** Compiles OpenCL C or CUDA C with the system's clang, and builds it. */
  async compileProgram(source: string, options: CompileOptions & InContext = {}): Promise<Program> {
    const [context, rest] = this.#split('compileProgram', options, ['language', 'options']);
    return context.compileProgram(source, rest);
  }

  /** Whether these bytes are a valid image that needs nothing which the device lacks. Nothing is built. */
  canLoad(bytes: ProgramBytes): boolean {
    try {
      openProgram(this.#state, bytes, {});
      return true;
    } catch (error) {
      if (error instanceof OffloadError && ['INVALID_IMAGE', 'UNSUPPORTED'].includes(error.code)) return false;
      throw error;
    }
  }

  /** Records launches, copies and fills, which `queue.replay` then runs in order, at little cost. */
  createGraph(record: (recorder: GraphRecorder) => void, options: InContext = {}): Graph {
    const [context, rest] = this.#split('createGraph', options, []);
    return context.createGraph(record, rest);
  }

  /** Builds a kernel ahead of its first launch, which would otherwise wait for that, and gives its properties there. */
  async prepare(kernel: AnyKernel, options: InContext = {}): Promise<Readonly<KernelProperties>> {
    const [context, rest] = this.#split('prepare', options, []);
    return context.prepare(kernel, rest);
  }

  /**
   * Launches a kernel on the default queue, and waits. It may pass earlier `run`s with which it shares no memory, and
   * rejects only for this launch and the arrays that it uses.
   */
  run<K extends AnyKernel>(kernel: K, range: Range, args: LaunchArguments<K>, options?: WaitOptions): Promise<void> {
    return promising(() => stateOfQueue(this.queue, 'run').run(kernel, range, args, signalOf('run', options)));
  }

  /** @internal */
  [inspect.custom](): string {
    return `Device(${this.id}, ${this.name})`;
  }

  #split<Options extends InContext>(operation: string, options: Options, known: string[]) {
    checkOptions(operation, options, [...known, 'context']);
    const { context = this.context, ...rest } = options;
    if (!(context instanceof Context)) throw invalid(`${operation}: context is ${show(context)}, not a context`);
    return [context, { ...rest, device: this }] as const;
  }
}

/** A context for devices of one platform. Its arrays and programs serve only its own queues. */
export function createContext(devices: Device | readonly Device[], options: ContextOptions = {}): Context {
  return openContext(Array.isArray(devices) ? devices : [devices], options);
}
