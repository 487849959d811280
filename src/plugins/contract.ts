/**
 * What a back end gives the runtime: drivers, devices, contexts, buffers, queues, events, modules and kernels.
 *
 * The runtime does all that is the same for every device. It checks arguments, chooses group sizes, pools and zeroes
 * memory, stages the user's typed arrays, orders commands, and keeps each object alive until its last use has finished.
 * So a plugin may trust its arguments. Each object is destroyed exactly once, after the objects that were made from it.
 *
 * No method waits without a time limit, and each throws only `OffloadError`.
 */
import type { KernelParameter } from '../core/parameters.js';
import type { PictureFormat, SamplerSettings } from '../core/pictures.js';
import type { Image } from '../image/image.js';

export type Backend = 'level_zero' | 'cuda' | 'host';
/** Where an array lives: on the device, where it was last used, or in pinned CPU memory. */
export type MemoryKind = 'device' | 'shared' | 'host';
export type Triple = [x: number, y: number, z: number];

/** The numbers and names by which OpenMP knows a foreign runtime. */
export interface OpenMpIdentity {
  runtimeId: number;
  runtimeName: string;
  vendor: number;
  vendorName: string;
}

export interface Plugin {
  readonly backend: Backend;
  /** The type of all its devices. A selector that wants the other type need not load this plugin's driver. */
  readonly deviceType: 'cpu' | 'gpu';
  /** Present where OpenMP has a name for its driver. */
  readonly openMp?: OpenMpIdentity;
  /** Called at most once in a thread. A missing driver is not an error. */
  discover(): Discovery;
}

export interface Discovery {
  drivers: Driver[];
  /** Why there are no drivers, and what the user can do about it. */
  absence?: { reason: string; remedy: string };
}

export interface Driver {
  readonly name: string;
  /** `major.minor.build`, which more text may follow. */
  readonly driverVersion: string;
  readonly apiVersion: string;
  /** Each extension's version, by name. */
  readonly extensions: ReadonlyMap<string, string>;
  readonly features: Readonly<Record<string, boolean>>;
  /** The root devices, in the driver's order. */
  readonly devices: readonly DriverDevice[];
  createContext(devices: readonly DriverDevice[]): DriverContext;
}

/** A device's limits and features. */
export interface DeviceInfo {
  type: 'gpu' | 'cpu';
  vendor: string;
  discrete: boolean;
  /** Subslices, multiprocessors or threads of the CPU: each runs whole groups. */
  computeUnits: number;
  /** Hardware threads (subgroups) that one compute unit holds at once. */
  threadsPerComputeUnit: number;
  memoryBytes: number;
  /** The runtime refuses anything larger. */
  maxAllocationBytes: number;
  localMemoryBytes: number;
  maxGroupSize: number;
  maxGroupSizes: Triple;
  subgroupSizes: number[];
  f16: boolean;
  /** Whether doubles are computed by the hardware. Otherwise they are computed in software. */
  f64: boolean;
  atomics64: boolean;
  /** Where the driver has pictures of its own: the longest side of one of 1, 2 and 3 dimensions, or 0 for none. */
  maxPictureSides?: Triple;
  uuid?: string;
  pciId?: number;
  architecture?: string;
  clockMHz?: number;
  /** On the host: whether it can make machine code with the system's C compiler. Each kernel's properties say what it got. */
  code?: 'wasm' | 'native';
}

/** The parts of this contract that not every kind of driver can meet. */
export interface Capabilities {
  /** Every buffer has an `address`, and pointers are passed in `Launch.args`. Otherwise `Launch.buffers` is used. */
  addresses: boolean;
  /**
   * Kernels can reach buffers that the CPU has mapped. Without this, the runtime asks for no `shared` memory, and uses
   * a `host` buffer only as one end of a copy. Its contents are then valid once that copy is done.
   */
  mapping: boolean;
  /** The thread can block until work is done, so every event has `waitSync`. */
  blocking: boolean;
}

export interface PoolOptions {
  /** Requests up to this size share slabs. With 0, every request goes to the driver, and nothing is kept. */
  maxChunkBytes: number;
  /** The least number of chunks in a slab. */
  capacity: number;
  /** The most that is kept in slabs of which no chunk is in use. */
  poolBytes: number;
}

/** Where a device wants the runtime to depart from its defaults. */
export interface Tuning {
  pools?: Partial<Record<MemoryKind, PoolOptions>>;
  /** The size of the pieces in which typed arrays are staged. With 0, a transfer is staged whole. */
  stagingBytes?: number;
  /** Only half of each compute unit's threads are counted when the runtime chooses a number of teams. */
  halfThreads?: boolean;
  /** When the CPU touches a shared buffer, all of it moves to the host, and a running kernel's writes to it are lost. */
  sharedMovesWhole?: boolean;
  /** The memory for fault records and print buffers, on which kernels use atomics. The default is `host`. */
  reportMemory?: 'host' | 'shared';
  /** The hardware has doubles, but at an eighth of the speed of f32 or less. */
  slowF64?: boolean;
}

export interface DriverDevice {
  readonly name: string;
  readonly info: Readonly<DeviceInfo>;
  readonly capabilities: Readonly<Capabilities>;
  readonly subDevices: readonly DriverDevice[];
  readonly tuning?: Readonly<Tuning>;
  /** Whether these bytes are native code for this device. The runtime asks about anything that is not SPIR-V. */
  claims(bytes: Uint8Array): boolean;
  /** Whether its queues can `copy` to and from the device memory of another device of their context. */
  hasPeer?(other: DriverDevice): boolean;
  /** It is absent, or gives undefined, where the driver cannot tell. */
  freeMemoryBytes?(): number | undefined;
}

/** Memory straight from the driver, aligned to 256 bytes at least. Unless it is `zeroed`, it may hold anything. */
export interface DriverBuffer {
  readonly bytes: number;
  readonly zeroed?: boolean;
  /** Present on a device that has the `addresses` capability. */
  readonly address?: bigint;
  /**
   * Gives a part of the memory as JavaScript sees it. It is absent where the CPU cannot reach the memory, and a `host`
   * buffer always has it. `isView` says that the array is for the user. It must then be over a new `ArrayBuffer` object,
   * so that the runtime can tell when that has been collected, and the object should hold no other bytes.
   */
  map?(offset: number, bytes: number, isView?: boolean): Uint8Array;
  free(): void;
}

/** A place in a buffer. The offset is in bytes. */
export interface BufferOffset {
  readonly buffer: DriverBuffer;
  readonly offset: number;
}

export interface QueueOptions {
  inOrder: boolean;
  profiling: boolean;
  /** How commands are submitted, on a driver that has a choice. */
  mode?: 'sync' | 'async' | 'ordered';
}

/** A hint for `queue.advise`, on how shared memory will be used. */
export type MemoryAdvice = 'readMostly' | 'preferDevice' | 'preferHost' | 'cached' | 'uncached' | 'none';

export interface ModuleSource {
  /** Validated SPIR-V, or native code that the device claimed. If there are several, the plugin links them. */
  images: readonly Image[];
  /** The bytes of each constant, by its id, already of the size that the image declares. */
  specConstants: ReadonlyMap<number, Uint8Array>;
  buildOptions: string;
}

export interface PictureShape {
  readonly format: PictureFormat;
  readonly dimensions: number;
  /** An axis that the picture lacks has size 1. */
  readonly size: Triple;
}

export interface DriverPicture {
  /** What a kernel takes as its argument. */
  readonly handle: number;
  destroy(): void;
}

export interface DriverPictures {
  /** The new picture's texels may hold anything. */
  create(device: DriverDevice, shape: PictureShape): DriverPicture;
  /** Gives the handle that a kernel takes as its argument. It lasts as long as the context. */
  sampler(device: DriverDevice, settings: SamplerSettings): number;
}

export interface DriverContext {
  /** Where this is absent, the runtime lays pictures out in device memory, as the SPIR-V translator expects them. */
  readonly pictures?: DriverPictures;
  allocate(device: DriverDevice, kind: MemoryKind, bytes: number): DriverBuffer;
  /** Lets kernels reach all of a user's buffer where it lies, as `host` memory of any alignment. Undefined if they cannot. */
  wrap?(device: DriverDevice, shared: SharedArrayBuffer): DriverBuffer | undefined;
  /** Gives the memory that has been freed back to the system, where freeing alone does not. */
  trim?(): void;
  createQueue(device: DriverDevice, options: QueueOptions): DriverQueue;
  build(device: DriverDevice, source: ModuleSource): DriverModule;
  /** Builds without blocking the event loop. */
  buildAsync(device: DriverDevice, source: ModuleSource): Promise<DriverModule>;
  /** Whether this context's queues can `copy` to and from all the memory of another context of the same back end. */
  reaches?(other: DriverContext): boolean;
  /**
   * Prepares one or more commands to be replayed, each after the one before. The commands never change, so the plugin
   * may keep them. Where this is absent or gives undefined, the runtime submits the commands one by one.
   */
  createGraph?(device: DriverDevice, commands: readonly Command[]): DriverGraph | undefined;
  destroy(): void;
}

export interface DriverModule {
  readonly kernelNames: readonly string[];
  /** The SPIR-V within native code, where there is any. Signatures, notes and fields are read from it. */
  readonly signatureSources?: readonly Uint8Array[];
  /** Called at most once for a name. The kernel is destroyed with its module. */
  kernel(name: string): DriverKernel;
  /** Finds a program variable in device memory. Its buffer belongs to the module, so the runtime never frees it. */
  global(name: string): (BufferOffset & { bytes: number }) | undefined;
  /** Gives bytes that this device claims, and that build to the same module. */
  nativeBinary(): Uint8Array;
  destroy(): void;
}

/** What a device's compiler made of a kernel. */
export interface KernelProperties {
  /** Work-items in one hardware thread or vector. */
  simdWidth: number;
  /** Group sizes should be a multiple of this. */
  width: number;
  maxGroupSize: number;
  /** The size that suits a large grid, where the user gives none. */
  preferredGroupSize: number;
  requiredGroupSize?: Triple;
  /** Local memory that the kernel declares itself. */
  localMemoryBytes: number;
  /** On the host: whether this kernel runs as WebAssembly, or as machine code from the system's C compiler. */
  code?: 'wasm' | 'native';
}

export interface DriverKernel {
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly properties: Readonly<KernelProperties>;
  /** Set where the kernel's printf writes to a `PrintBuffer`, which the runtime then supplies and prints. */
  readonly printFormats?: readonly string[];
  /** As in `KernelDescription`, for the variant that most launches run. */
  readonly hasHeavyDoubles?: boolean;
  /** Builds code that suits every launch. From then on no launch waits for a compiler, though better code may follow. */
  finishBuild?(): PendingBuild;
}

/** The runtime reuses this object and its arrays for every launch, so a plugin copies what it needs before it returns. */
export interface Launch {
  /** Names the launch in a `Fault` and in `cancel`. */
  id: number;
  dimensions: number;
  /** No count is zero. The plugin splits or refuses a grid that is past its device's limits. */
  groupCount: Triple;
  groupSize: Triple;
  /** Whether the user chose the group size. */
  groupSizeGiven: boolean;
  globalOffset: Triple;
  /** Whether every global id, global size and array length is below 2^31, so that code which assumes it may run. */
  small: boolean;
  /** Whether a TypeScript kernel is told to clamp what it stores in any of its arguments. */
  clamps: boolean;
  /** Which axis of each of a TypeScript kernel's arrays has a stride of 1, as `UNIT_AXES_BITS` describes. */
  unitAxes: number;
  /** The argument block, as `layOutParameters` lays it out. It starts at an 8-byte boundary and may be longer. */
  args: Uint8Array;
  /** By parameter, where each pointer points. Only a plugin without the `addresses` capability may read this. */
  buffers: (BufferOffset | undefined)[];
  /** By parameter, the size in bytes of the array behind each pointer. It is 0 for null, and Infinity if unknown. */
  extents: Float64Array;
  /** Set for a kernel that has `printFormats`. */
  printBuffer: BufferOffset | undefined;
}

export interface LaunchCommand {
  readonly kind: 'launch';
  readonly kernel: DriverKernel;
  readonly launch: Readonly<Launch>;
}

export interface TexelPlace {
  readonly picture: DriverPicture;
  readonly origin: Triple;
}

/** Copies a box of texels. One end may be in a buffer, where the texels lie with no gaps between rows. */
export interface TexelCopy {
  readonly kind: 'copyTexels';
  readonly to: TexelPlace | BufferOffset;
  readonly from: TexelPlace | BufferOffset;
  readonly size: Triple;
  readonly bytes: number;
}

/** A call to a `DriverQueue`, as data. */
export type Command =
  | LaunchCommand
  | TexelCopy
  | { readonly kind: 'copy'; readonly to: BufferOffset; readonly from: BufferOffset; readonly bytes: number }
  | { readonly kind: 'fill'; readonly to: BufferOffset; readonly pattern: Uint8Array; readonly bytes: number };

export interface DriverGraph {
  /**
   * Replaces the launch at `index` for later replays, and leaves those already submitted as they are. Where it cannot, it
   * gives false. The runtime then makes a new graph, and never replays this one again.
   */
  update(index: number, command: LaunchCommand): boolean;
  destroy(): void;
}

/** A launch that the device could not finish. */
export interface Fault {
  launchId: number;
  error: Error;
}

/** Code that is being built in the background. If it rejects, that is the fault of the launch that waited for it. */
export type PendingBuild = Promise<void>;

/** A queue takes buffers of any kind from its own context, and from one that the context `reaches`. No size is zero. */
export interface DriverQueue {
  /**
   * Submits a launch. It allocates nothing on the JavaScript heap, unless the launch needs code that is not built yet.
   *
   * With `mayDefer` it may then submit nothing and give that build, the same promise each time. The runtime calls again
   * when the build is over. If its caller cannot wait for the event loop, it calls again sooner, without `mayDefer`.
   *
   * A launch that throws `OUT_OF_MEMORY` has started nothing, so the runtime may free memory and try it again. A plugin
   * that may have started part of a launch throws `DRIVER_ERROR` instead.
   */
  launch(kernel: DriverKernel, launch: Launch, mayDefer?: boolean): PendingBuild | undefined;
  copy(to: BufferOffset, from: BufferOffset, bytes: number): void;
  /** The pattern has any length that divides `bytes`. The caller may change it once this returns. */
  fill(to: BufferOffset, pattern: Uint8Array, bytes: number): void;
  /** Present where the context has `pictures`. */
  copyTexels?(copy: TexelCopy): void;
  /** Runs a graph of this context and device. `id` stands for each of its launches in a `Fault` and in `cancel`. */
  replay?(graph: DriverGraph, id: number): void;
  /** These two are hints about shared memory. */
  prefetch?(start: BufferOffset, bytes: number): void;
  advise?(start: BufferOffset, bytes: number, advice: MemoryAdvice): void;
  /**
   * Gives an event that is done once all earlier work is, on an out-of-order queue too. The event holds a time if the
   * queue is a profiling one, or if `timed` is set.
   */
  record(timed?: boolean): DriverEvent;
  /**
   * As `record`, but after the fact: the event leaves out the first launch whose id is at least this, and all that follows.
   * Without it, a wait for earlier work lasts until a later launch has ended too.
   */
  recordBefore?(launchId: number): DriverEvent | undefined;
  /** Makes later work wait for an event of the same context. */
  wait(event: DriverEvent): void;
  /** Makes later work wait for earlier work. */
  barrier(): void;
  /** Makes sure that submitted work will start. The runtime calls it before it polls or waits. */
  flush(): void;
  /** Whether all work is done and its writes can be seen. Throws if the device is lost. */
  isIdle(): boolean;
  /** Gives the faults since the last call, on a device that survives them. */
  takeFaults?(): readonly Fault[];
  /** Stops one of this queue's launches, running or not, on a device that can. Gives false if it had ended. */
  cancel?(launchId: number): boolean;
  destroy(): void;
}

export interface DriverEvent {
  /** Throws if the device is lost. */
  isDone(): boolean;
  /** Blocks for about `timeoutMs` at most, and says whether the event is done. It needs the `blocking` capability. */
  waitSync?(timeoutMs: number): boolean;
  /** Where a device has this, the runtime awaits it instead of polling. It does not keep the process alive. */
  whenDone?(): Promise<void>;
  /** The device's time between two events. Both are done, and both hold a time. */
  msSince(earlier: DriverEvent): number;
  /** Called once the event is done, and so is all work that waits for it. */
  destroy(): void;
}
