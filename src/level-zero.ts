/** `offlane/level-zero`: this back end's options, and its objects for native code to share. Handles are bigints. */
import type { ChannelType } from './core/pictures.js';
import type { ElementType } from './core/types.js';
import { levelZeroInterop, type QueueKind } from './plugins/level-zero/interop.js';
import { adoptImage } from './plugins/level-zero/pictures.js';
import { importNativeSemaphore } from './plugins/level-zero/semaphore.js';
import type { DeviceArray } from './runtime/api/array.js';
import type { Context } from './runtime/api/context.js';
import type { Device, InContext } from './runtime/api/device.js';
import type { QueueEvent } from './runtime/api/event.js';
import type { Graph } from './runtime/api/graph.js';
import type { Picture } from './runtime/api/picture.js';
import type { Platform } from './runtime/api/platform.js';
import type { Program, ProgramKernel } from './runtime/api/program.js';
import type { Queue } from './runtime/api/queue.js';
import {
  adoptBuffer,
  adoptContext,
  adoptDevice,
  adoptPlatform,
  adoptQueue,
  type MakeBufferOptions,
  type MakeContextOptions,
  type MakeQueueOptions,
} from './runtime/interop/adopt.js';
import { adoptEvent, type MakeEventOptions } from './runtime/interop/adopt-event.js';
import { adoptPicture, type MakeImageOptions } from './runtime/interop/adopt-picture.js';
import {
  type AdoptedKernel,
  adoptKernel,
  adoptProgram,
  type MakeKernelOptions,
  type MakeProgramOptions,
} from './runtime/interop/adopt-program.js';
import { lend, type TaggedQueue } from './runtime/interop/lend.js';
import { type Interop, type InteropType, openInterop } from './runtime/interop/openmp.js';
import { type ExternalSemaphore, openSemaphore, type SemaphoreOptions } from './runtime/interop/semaphore.js';

export { configure, type LevelZeroOptions } from './plugins/level-zero/options.js';
export type { Ownership } from './plugins/ownership.js';
export type { DeclaredParameter } from './runtime/interop/adopt-program.js';
export type { AdoptedKernel, ExternalSemaphore, Interop, QueueKind };

/** Lends a queue's command queue or immediate list. From then on the queue's waits cover native work there too. */
export function getNative(queue: Queue): TaggedQueue<QueueKind>;
/** Lends a program's modules. There are several only if the driver linked them dynamically. */
export function getNative(program: Program): bigint[];
/** Lends an object's handle, or an array's address. It is valid for as long as the object is, a graph's until an update. */
export function getNative(
  object: Platform | Device | Context | QueueEvent | ProgramKernel | DeviceArray | Picture | Graph | ExternalSemaphore,
): bigint;
export function getNative(object: unknown): unknown {
  return lend(levelZeroInterop, object);
}

/** The platform of a `ze_driver_handle_t`. */
export function makePlatform(handle: bigint): Platform {
  return adoptPlatform(levelZeroInterop, handle);
}

/** The device or sub-device of a `ze_device_handle_t`: the same object that `devices()` gives. */
export function makeDevice(handle: bigint): Device {
  return adoptDevice(levelZeroInterop, handle);
}

/** A context over a `ze_context_handle_t`. */
export function makeContext(options: MakeContextOptions): Context {
  return adoptContext(levelZeroInterop, options);
}

/** A queue over a `ze_command_queue_handle_t` or an immediate `ze_command_list_handle_t`, as `kind` says. */
export function makeQueue(options: MakeQueueOptions & { kind: QueueKind }): Queue {
  return adoptQueue(levelZeroInterop, options);
}

/** An event over a `ze_event_handle_t` of a host-visible pool. */
export function makeEvent(options: MakeEventOptions): QueueEvent {
  return adoptEvent(levelZeroInterop, options);
}

/** A program over a `ze_module_handle_t` that is built and linked. */
export function makeProgram(options: MakeProgramOptions): Program {
  return adoptProgram(levelZeroInterop, options);
}

/** A kernel over a `ze_kernel_handle_t`. */
export function makeKernel(options: MakeKernelOptions): AdoptedKernel {
  return adoptKernel(levelZeroInterop, options);
}

/** An array over device, shared or host memory of the context. Nothing is copied. */
export function makeBuffer<T extends ElementType>(options: MakeBufferOptions<T>): DeviceArray<T> {
  return adoptBuffer(levelZeroInterop, options);
}

/** A picture over a `ze_image_handle_t`. Nothing is copied. */
export function makeImage<T extends ChannelType>(options: MakeImageOptions<T>): Picture<T> {
  return adoptPicture(levelZeroInterop, adoptImage, options);
}

/** An OpenMP-style interop object. One of type `targetsync` has an in-order immediate list of its own. */
export function createInterop(device: Device, type: InteropType, options: InContext = {}): Interop {
  return openInterop(levelZeroInterop, device, type, options);
}

/** Imports a semaphore from its file descriptor. It is `UNSUPPORTED` without `platform.features.externalSemaphores`. */
export function importSemaphore(options: SemaphoreOptions): ExternalSemaphore {
  return openSemaphore(levelZeroInterop, importNativeSemaphore, options);
}
