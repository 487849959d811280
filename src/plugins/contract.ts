/**
 * What a back end gives the runtime. It follows Level Zero's object model: driver, device, context, queue, event, module
 * and kernel, with three kinds of memory.
 *
 * The runtime does all that is the same for every device. It checks arguments, chooses geometry, pools and zeroes memory,
 * stages the user's typed arrays, and keeps each object alive until its last use has finished. So a plugin may trust
 * its arguments, and destroys an object at once when told to: exactly once, and after the objects made from it.
 *
 * No method waits without a bound, and each throws only `OffloadError`.
 */
import type { KernelParameter } from '../core/parameters.js';
import type { PictureFormat, SamplerSettings } from '../core/pictures.js';
import type { Image } from '../image/image.js';

export type Backend = 'level_zero' | 'cuda' | 'host';
/** Where an array lives: on the device, where it was last used, or in pinned CPU memory. */
export type MemoryKind = 'device' | 'shared' | 'host';
export type Triple = [x: number, y: number, z: number];

export interface Plugin {
  readonly backend: Backend;
  /** Called at most once in a thread. A missing driver is not an error. */
  discover(): Discovery;
}

export interface Discovery {
  drivers: Driver[];
  /** Why there are none, and what the user can do about it. */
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
  /** Root devices, in the driver's order. */
  readonly devices: readonly DriverDevice[];
  createContext(devices: readonly DriverDevice[]): DriverContext;
}

/** A device's limits and capabilities. */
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
  f64: boolean;
  atomics64: boolean;
  /** Where the driver has pictures of its own: the longest side of one of 1, 2 and 3 dimensions, or 0 for none. */
  maxPictureSides?: Triple;
  uuid?: string;
  pciId?: number;
  architecture?: string;
  clockMHz?: number;
  /** On the host: whether kernels run as WebAssembly, or as machine code from the system's C compiler. */
  code?: 'wasm' | 'native';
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
  /** The teams heuristic counts only half of each compute unit's threads. */
  halfThreads?: boolean;
  /** The CPU's touch moves a whole shared allocation to the host, and what running work then writes to it is lost. */
  sharedMovesWhole?: boolean;
  /** The memory for fault records and print buffers, on which kernels use atomics. The default is `host`. */
  reportMemory?: 'host' | 'shared';
}

export interface DriverDevice {
  readonly name: string;
  readonly info: Readonly<DeviceInfo>;
  readonly subDevices: readonly DriverDevice[];
  readonly tuning?: Readonly<Tuning>;
  /** Whether these bytes are native code for this device. The runtime asks about anything that is not SPIR-V. */
  claims(bytes: Uint8Array): boolean;
  /** Whether its queues can `copy` to and from the device memory of another device of their context. */
  hasPeer?(other: DriverDevice): boolean;
  /** Absent or undefined where the driver cannot tell. */
  freeMemoryBytes?(): number | undefined;
}

/** Memory straight from the driver, aligned to 256 bytes at least. It may hold anything. */
export interface Allocation {
  readonly address: bigint;
  readonly bytes: number;
  /** Set where the memory is known to hold only zeros. */
  readonly zeroed?: boolean;
  /**
   * The memory as JavaScript sees it; absent where the CPU cannot reach it. Each call gives an array over a new buffer
   * object, so that the runtime can tell when that buffer has been collected. `isView` says that the user will have it.
   */
  map?(isView?: boolean): Uint8Array;
  free(): void;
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
  /** Validated SPIR-V, or native code that the device claimed. Several are to be linked. */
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
  /** Its texels may hold anything. */
  create(device: DriverDevice, shape: PictureShape): DriverPicture;
  /** What a kernel takes as its argument. It lasts as long as the context. */
  sampler(device: DriverDevice, settings: SamplerSettings): number;
}

export interface DriverContext {
  /** Where this is absent, the runtime lays pictures out in device memory, as the SPIR-V translator expects them. */
  readonly pictures?: DriverPictures;
  allocate(device: DriverDevice, kind: MemoryKind, bytes: number): Allocation;
  createQueue(device: DriverDevice, options: QueueOptions): DriverQueue;
  build(device: DriverDevice, source: ModuleSource): DriverModule;
  /** Leaves the event loop running. */
  buildAsync(device: DriverDevice, source: ModuleSource): Promise<DriverModule>;
  /** Whether this context's queues can `copy` to and from any device's memory in a context of the same back end. */
  reaches?(other: DriverContext): boolean;
  /**
   * Prepares one or more commands to be replayed, each after the one before. The commands never change, so they may be
   * kept. Where this is absent or gives undefined, the runtime submits them one by one. There are `events` only for
   * `replayWithEvents`, and they show how many each launch will have.
   */
  createGraph?(
    device: DriverDevice,
    commands: readonly Command[],
    events: readonly LaunchEvents[],
  ): DriverGraph | undefined;
  destroy(): void;
}

export interface DriverModule {
  readonly kernelNames: readonly string[];
  /** The SPIR-V within native code, where there is any: a saved TypeScript kernel's signature is read from it. */
  readonly signatureSource?: Uint8Array;
  /** Called at most once for a name. The kernel is destroyed with its module. */
  kernel(name: string): DriverKernel;
  /** The variable lies in device memory, and lives as long as the module. */
  global(name: string): { address: bigint; bytes: number } | undefined;
  /** Bytes that this device claims, and that build to the same module. */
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
}

export interface DriverKernel {
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly properties: Readonly<KernelProperties>;
  /** Set where the kernel's printf writes to a `PrintBuffer`, which the runtime then supplies and prints. */
  readonly printFormats?: readonly string[];
}

/** The runtime reuses this object and its arrays for every launch: a plugin copies what it needs before it returns. */
export interface Launch {
  /** Names the launch in a `Fault`. */
  id: number;
  dimensions: number;
  /** Never zero. The plugin splits a grid that is past its device's limits. */
  groupCount: Triple;
  groupSize: Triple;
  /** The user chose the group size. */
  groupSizeGiven: boolean;
  globalOffset: Triple;
  /** Every global id, global size and array length is below 2^31, so code built on that promise may run. */
  small: boolean;
  /** The argument block, as `layOutParameters` lays it out. It starts at an 8-byte boundary and may be longer. */
  args: Uint8Array;
  /** By parameter, for a pointer: the bytes of the array behind it; 0 for null, and Infinity if unknown. */
  extents: Float64Array;
  printBuffer: bigint;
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

/** Copies a box of texels. One side may be an address, where they lie packed. */
export interface TexelCopy {
  readonly kind: 'copyTexels';
  readonly to: TexelPlace | bigint;
  readonly from: TexelPlace | bigint;
  readonly size: Triple;
  readonly bytes: number;
}

/** A call to a `DriverQueue`, as data. */
export type Command =
  | LaunchCommand
  | TexelCopy
  | { readonly kind: 'copy'; readonly to: bigint; readonly from: bigint; readonly bytes: number }
  | { readonly kind: 'fill'; readonly to: bigint; readonly pattern: Uint8Array; readonly bytes: number };

/** The events of one launch of a graph, in one replay. */
export interface LaunchEvents {
  /** The launch's place among the graph's commands. */
  readonly index: number;
  /** Events of the same context. One that is done may be undefined. */
  readonly waits: readonly (DriverEvent | undefined)[];
  readonly signals: boolean;
}

export interface DriverGraph {
  /**
   * Replaces the launch at `index` for later replays, and leaves those already enqueued as they are. Where it cannot, it
   * gives false: the runtime then makes a new graph, and never replays this one again.
   */
  update(index: number, command: LaunchCommand): boolean;
  destroy(): void;
}

/** A launch that the device could not finish. */
export interface Fault {
  launchId: number;
  error: Error;
}

/** Code that is being built in the background. A rejection is the fault of the launch that waited for it. */
export type PendingBuild = Promise<void>;

/** Addresses are those of the context's own allocations, of any kind. Sizes are never zero. */
export interface DriverQueue {
  /** Set where a `launch` that throws has started nothing. After `OUT_OF_MEMORY`, the runtime then makes room and retries. */
  readonly failedLaunchStartsNothing?: boolean;
  /** Set where the commands of all queues run in the order of their submission. A build then holds them all back. */
  readonly keepsOneOrder?: boolean;
  /**
   * Allocates nothing on the JavaScript heap, unless it needs more code. Where it `mayDefer`, it may then start nothing
   * and give that build, the same promise each time. The runtime holds the queue's later commands back, and calls again
   * once the build is over, or sooner without `mayDefer` if its caller cannot wait for the event loop.
   */
  launch(kernel: DriverKernel, launch: Launch, mayDefer?: boolean): PendingBuild | undefined;
  copy(to: bigint, from: bigint, bytes: number): void;
  /** The pattern has any length that divides `bytes`, and may be changed once this returns. */
  fill(to: bigint, pattern: Uint8Array, bytes: number): void;
  /** Present where the context has `pictures`. */
  copyTexels?(copy: TexelCopy): void;
  /** Runs a graph of this context and device. `id` stands for each of its launches in a `Fault` and in `cancel`. */
  replay?(graph: DriverGraph, id: number): void;
  /**
   * Runs a graph that was made with events, and gives a new event for each launch that signals, which is done once that
   * launch and all earlier work are. Where it gives undefined it has run nothing, and the runtime replays in parts.
   */
  replayWithEvents?(graph: DriverGraph, events: readonly LaunchEvents[]): DriverEvent[] | undefined;
  /** Runs `submitAll`, which gives this queue a graph's commands one by one, and wakes the device once. Calls may nest. */
  batch?(submitAll: () => void): void;
  /** Hints about shared memory. */
  prefetch?(address: bigint, bytes: number): void;
  advise?(address: bigint, bytes: number, advice: MemoryAdvice): void;
  /**
   * An event that is done once all earlier work is, on an out-of-order queue too. It holds a time if the queue is a
   * profiling one, or if `timed` is set, as the profiler does on any queue.
   */
  record(timed?: boolean): DriverEvent;
  /** Holds later work back until an event of the same context is done. */
  wait(event: DriverEvent): void;
  /** Holds later work back until earlier work is done. */
  barrier(): void;
  /** Makes sure that enqueued work will start. The runtime calls it before it polls or waits. */
  flush(): void;
  /** Whether all work is done and its writes can be seen. Throws if the device is lost. */
  isIdle(): boolean;
  /** The faults since the last call, on a device that survives them. */
  takeFaults?(): readonly Fault[];
  /** Stops this queue's launches with ids in `[first, last]`, running or not, on a device that can. */
  cancel?(first: number, last: number): void;
  destroy(): void;
}

export interface DriverEvent {
  /** Throws if the device is lost. */
  isDone(): boolean;
  /** Blocks for about `timeoutMs` at most, and says whether the event is done. */
  waitSync(timeoutMs: number): boolean;
  /** Where a device has this, the runtime awaits it in place of polling. It keeps the process alive until it settles. */
  whenDone?(): Promise<void>;
  /** Device time between two events that hold a time, both done. */
  msSince(earlier: DriverEvent): number;
  /** Called once the event is done, and so is all work that waits for it. */
  destroy(): void;
}
