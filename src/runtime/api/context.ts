/// <reference lib="esnext.disposable" preserve="true" />

import type { ChannelType } from '../../core/pictures.js';
import type { ElementType, ScalarType, TypedArray } from '../../core/types.js';
import { compileSource } from '../../llvm/clang/compile.js';
import type { KernelProperties } from '../../plugins/contract.js';
import type { TypeOf } from '../bytes.js';
import { checkChoice, checkOptional, checkOptions, disposed, invalid } from '../checks.js';
import { type DeviceState, stateOfDevice } from '../device-state.js';
import { loadProgram } from '../launch/load.js';
import { type CompileOptions, checkSource, type ProgramBytes, type ProgramOptions } from '../launch/open.js';
import { KernelTable } from '../launch/resolve.js';
import { Handle, Resource } from '../lifetime.js';
import { ContextState } from '../memory/context-state.js';
import { withReclaim } from '../memory/reclaim.js';
import { QueueState } from '../queue/queue-state.js';
import type { ErrorHandler } from '../schedule/faults.js';
import { noteNativeWork } from '../schedule/submit.js';
import { ALLOC_OPTIONS, type AllocOptions, type AllocSource, allocateArray } from './alloc.js';
import type { AnyKernel } from './arguments.js';
import type { ClampedArray, DeviceArray } from './array.js';
import type { Device } from './device.js';
import { type Graph, type GraphRecorder, recordGraph } from './graph.js';
import { createPicture, type Picture, type PictureOptions } from './picture.js';
import { Program } from './program.js';
import { Queue } from './queue.js';
import { type WrapOptions, wrapArray } from './wrap.js';

/** The options of `createContext`. */
export interface ContextOptions {
  /** Takes the faults that nobody awaits, from queues that have no `onError` of their own. */
  onError?: ErrorHandler;
}

/** The options of `createQueue`. */
export interface QueueOptions {
  /** With `false`, commands that share no memory may overlap. */
  inOrder?: boolean;
  /** Its events hold device times, for `msSince`. */
  profiling?: boolean;
  /** How Level Zero submits commands. Other back ends ignore it. */
  mode?: 'sync' | 'async' | 'ordered';
  /** Takes the faults that nobody awaits. */
  onError?: ErrorHandler;
}

/** Names one of a context's devices. The default is its first. */
export interface OnDevice {
  device?: Device;
}

/** Closes what was made in a context when that is disposed of or collected, such as the modules of lasting kernels. */
class Scope extends Resource {
  readonly #state: ContextState;

  constructor(state: ContextState) {
    super();
    this.#state = state;
  }

  protected destroy(): void {
    this.#state.closed = true;
    Handle.closeScope(this.#state);
    this.#state.release();
  }
}

export let stateOfContext: (context: Context) => ContextState;

/** The scope of arrays, programs, queues and graphs, for one or more devices of a platform. */
export class Context {
  readonly devices: readonly Device[];
  readonly #state: ContextState;
  readonly #handle: Handle;
  /** This keeps it alive. The state refers to it only weakly, since it may refer to this object. */
  readonly #onError: ErrorHandler | undefined;

  static {
    stateOfContext = (context) => context.#state;
  }

  constructor(state: ContextState, devices: readonly Device[]) {
    this.devices = Object.freeze([...devices]);
    this.#state = state;
    this.#onError = state.onError?.deref();
    this.#handle = new Handle(this, new Scope(state));
  }

  /** As `device.alloc`, in this context. */
  alloc(type: ScalarType<'u8'>, data: Uint8ClampedArray, options?: AllocOptions & OnDevice): ClampedArray;
  alloc<T extends ElementType>(
    type: T,
    lengthOrData: AllocSource<T>,
    options?: AllocOptions & OnDevice,
  ): DeviceArray<T>;
  alloc<T extends ElementType>(
    type: T,
    lengthOrData: AllocSource<T>,
    options: AllocOptions & OnDevice = {},
  ): DeviceArray<T> {
    const [device, deviceState] = this.#target('alloc', options, ALLOC_OPTIONS);
    return allocateArray({ context: this, device }, this.#state.memoryOf(deviceState), type, lengthOrData, options);
  }

  /** As `device.wrap`, in this context. */
  wrap<Data extends TypedArray>(data: Data, options?: WrapOptions & OnDevice): DeviceArray<TypeOf<Data>>;
  wrap(data: TypedArray, options: WrapOptions & OnDevice = {}): DeviceArray {
    const [device, deviceState] = this.#target('wrap', options, ['shape']);
    return wrapArray({ context: this, device }, this.#state.memoryOf(deviceState), data, options);
  }

  /** As `device.createPicture`, in this context. */
  createPicture<T extends ChannelType>(options: PictureOptions<T> & OnDevice): Picture<T> {
    const [device, deviceState] = this.#target('createPicture', options, ['format', 'size', 'data']);
    return createPicture({ context: this, device }, this.#state.memoryOf(deviceState), options);
  }

  /** As `device.createQueue`, in this context. */
  createQueue(options: QueueOptions & OnDevice = {}): Queue {
    const [device, deviceState] = this.#target('createQueue', options, ['inOrder', 'profiling', 'mode', 'onError']);
    const { inOrder = true, profiling = false, mode, onError } = options;
    checkOptional('createQueue: inOrder', inOrder, 'boolean');
    checkOptional('createQueue: profiling', profiling, 'boolean');
    checkOptional('createQueue: onError', onError, 'function');
    if (mode !== undefined) checkChoice('createQueue: mode', mode, ['sync', 'async', 'ordered']);
    const create = () => this.#state.native.createQueue(deviceState.native, { inOrder, profiling, mode });
    const native = withReclaim(create, true);
    const state = new QueueState(this.#state.memoryOf(deviceState), native, { inOrder, profiling, onError });
    return new Queue(state, { context: this, device });
  }

  /** As `device.loadProgram`, in this context. */
  async loadProgram(bytes: ProgramBytes, options: ProgramOptions & OnDevice = {}): Promise<Program> {
    const [device, deviceState] = this.#target('loadProgram', options, ['specConstants', 'buildOptions']);
    const { module, reflected } = await loadProgram(this.#state.memoryOf(deviceState), bytes, options);
    if (!this.#state.closed) return new Program(module, reflected, { context: this, device });
    module.release();
    throw disposed('loadProgram', 'the context');
  }

  /** As `device.compileProgram`, in this context. */
  async compileProgram(source: string, options: CompileOptions & OnDevice = {}): Promise<Program> {
    const [device] = this.#target('compileProgram', options, ['language', 'options']);
    const { spirv, buildOptions } = await compileSource({
      ...checkSource(source, options),
      lacksDoubles: !device.info.f64,
    });
    if (this.#state.closed) throw disposed('compileProgram', 'the context');
    return this.loadProgram(spirv, { buildOptions, device });
  }

  /** As `device.createGraph`, in this context. */
  createGraph(record: (recorder: GraphRecorder) => void, options: OnDevice = {}): Graph {
    const [device, deviceState] = this.#target('createGraph', options, []);
    return recordGraph({ context: this, device }, this.#state.memoryOf(deviceState), record);
  }

  /** As `device.prepare`, in this context. */
  async prepare(kernel: AnyKernel, options: OnDevice = {}): Promise<Readonly<KernelProperties>> {
    const [, deviceState] = this.#target('prepare', options, []);
    const loaded = KernelTable.of(this.#state.memoryOf(deviceState)).find('prepare', kernel);
    await loaded.build(true);
    if (!this.#state.closed) await loaded.native?.finishBuild?.();
    if (this.#state.closed) throw disposed('prepare', 'the context');
    return structuredClone(loaded.limits.kernel);
  }

  /** Gives the memory that the context's pools keep for reuse back to the driver, or on the host to the system. */
  trim(): void {
    if (!this.#state.closed) this.#state.trim();
  }

  /** Disposes of the context and of all that was made in it. Work in flight still finishes. */
  dispose(): void {
    const loans = [...this.#state.loans].reverse();
    noteNativeWork(this.#state.sharedStreams);
    this.#handle.close();
    for (const loan of loans) loan.end();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #target(operation: string, options: OnDevice, known: string[]): [Device, DeviceState] {
    if (this.#state.closed) throw disposed(operation, 'the context');
    checkOptions(operation, options, [...known, 'device']);
    const { device = this.devices[0] } = options;
    const state = stateOfDevice(device, operation);
    if (!this.devices.includes(device)) {
      throw invalid(
        `${operation}: ${device.id} is not in this context of ${this.devices.map(({ id }) => id).join(', ')}`,
      );
    }
    return [device, state];
  }
}

/** Where a public object was made. Holding the context keeps it from being collected first. */
export interface Home {
  readonly context: Context;
  readonly device: Device;
}

/** The distinct devices among those given, which must be of one platform. */
export function checkDevices(operation: string, given: readonly Device[]): Device[] {
  const devices = [...new Set(given)];
  const states = devices.map((device) => stateOfDevice(device, operation));
  if (states.length === 0) throw invalid(`${operation}: give at least one device`);
  const [{ driver, id }] = states;
  const stranger = states.find((state) => state.driver !== driver);
  if (stranger) {
    const remedy = 'use a context for each, and queue.copy between them';
    throw invalid(`${operation}: ${id} and ${stranger.id} are of different platforms; ${remedy}`);
  }
  return devices;
}

export function openContext(given: readonly Device[], options: ContextOptions): Context {
  checkOptions('createContext', options, ['onError']);
  checkOptional('createContext: onError', options.onError, 'function');
  const devices = checkDevices('createContext', given);
  const states = devices.map((device) => stateOfDevice(device));
  const native = states[0].driver.createContext(states.map((state) => state.native));
  return new Context(new ContextState(native, options.onError), devices);
}
