/** `offlane/cuda`: this back end's objects, for native code to share. Handles are the driver API's, as bigints. */
import type { ElementType } from './core/types.js';
import { cudaInterop } from './plugins/cuda/interop.js';
import type { DeviceArray } from './runtime/api/array.js';
import type { Context } from './runtime/api/context.js';
import type { Device, InContext } from './runtime/api/device.js';
import type { QueueEvent } from './runtime/api/event.js';
import type { Graph } from './runtime/api/graph.js';
import type { Program, ProgramKernel } from './runtime/api/program.js';
import type { Queue } from './runtime/api/queue.js';
import {
  adoptBuffer,
  adoptContext,
  adoptDevice,
  adoptQueue,
  type MakeBufferOptions,
  type MakeContextOptions,
  type MakeQueueOptions,
} from './runtime/interop/adopt.js';
import { adoptEvent, type MakeEventOptions } from './runtime/interop/adopt-event.js';
import {
  type AdoptedKernel,
  adoptKernel,
  adoptProgram,
  type MakeKernelOptions,
  type MakeProgramOptions,
} from './runtime/interop/adopt-program.js';
import { lend } from './runtime/interop/lend.js';
import { type Interop, type InteropType, openInterop } from './runtime/interop/openmp.js';

export type { Ownership } from './plugins/ownership.js';
export type { DeclaredParameter } from './runtime/interop/adopt-program.js';
export type { AdoptedKernel, Interop };

/**
 * Lends an object's handle, or an array's address. It is valid for as long as the object is, a graph's until an update.
 * Once a queue's stream is lent, the queue's waits cover native work there too.
 */
export function getNative(
  object: Device | Context | Queue | QueueEvent | Program | ProgramKernel | DeviceArray | Graph,
): bigint {
  const native = lend(cudaInterop, object);
  if (typeof native === 'bigint') return native;
  // There is one kind of queue, and one module in a program.
  return Array.isArray(native) ? native[0] : native.handle;
}

/** The device of a `CUdevice`: the same object that `devices()` gives. */
export function makeDevice(handle: bigint): Device {
  return adoptDevice(cudaInterop, handle);
}

/** A context over a `CUcontext`, which has one device. To transfer a primary context is to give up one retain of it. */
export function makeContext(options: MakeContextOptions): Context {
  return adoptContext(cudaInterop, options);
}

/** A queue over a `CUstream`. A default stream can be kept. */
export function makeQueue(options: Omit<MakeQueueOptions, 'inOrder'> & { inOrder?: boolean; kind?: 'stream' }): Queue {
  return adoptQueue(cudaInterop, options as MakeQueueOptions);
}

/** An event over a `CUevent` that has been recorded. */
export function makeEvent(options: MakeEventOptions): QueueEvent {
  return adoptEvent(cudaInterop, options);
}

/** A program over a `CUmodule`. */
export function makeProgram(options: MakeProgramOptions): Program {
  return adoptProgram(cudaInterop, options);
}

/** A kernel over a `CUfunction`, which lasts as long as its module under either ownership. */
export function makeKernel(options: MakeKernelOptions): AdoptedKernel {
  return adoptKernel(cudaInterop, options);
}

/** An array over device, managed or pinned memory. Nothing is copied. */
export function makeBuffer<T extends ElementType>(options: MakeBufferOptions<T>): DeviceArray<T> {
  return adoptBuffer(cudaInterop, options);
}

/** An OpenMP-style interop object. One of type `targetsync` has a stream of its own. */
export function createInterop(device: Device, type: InteropType, options: InContext = {}): Interop {
  return openInterop(cudaInterop, device, type, options);
}
