/**
 * What a back end gives the runtime so that native code can share its objects. An adopted object behaves as the
 * contract says, but destroys its handle through `Foreign.release`.
 */
import type { KernelParameter } from '../core/parameters.js';
import type {
  Backend,
  DriverBuffer,
  DriverContext,
  DriverDevice,
  DriverEvent,
  DriverGraph,
  DriverKernel,
  DriverModule,
  DriverQueue,
  MemoryKind,
  QueueOptions,
} from './contract.js';
import type { Foreign } from './ownership.js';

/** Where an object is to live. */
export interface Place {
  context: DriverContext;
  device: DriverDevice;
}

/** The allocation in which an address lies. */
export interface MemoryFacts {
  kind: MemoryKind;
  base: bigint;
  bytes: number;
  /** Undefined where the memory is of no one device. */
  device: bigint | undefined;
}

/** A foreign module's kernels' parameters, by name, as the user declared them. */
export type Declarations = ReadonlyMap<string, readonly KernelParameter[]>;

export interface DriverSemaphore {
  readonly handle: bigint;
  /** Makes the queue's later work wait until the semaphore is signalled. */
  wait(queue: DriverQueue, value: bigint): void;
  /** Signals once the queue's earlier work is done. */
  signal(queue: DriverQueue, value: bigint): void;
  destroy(): void;
}

export interface InteropPlugin {
  readonly backend: Backend;
  /** The kinds of handle that may stand behind a queue. */
  readonly queueKinds: readonly string[];
  /** Handles of queues that the driver itself provides, whose ownership cannot be transferred. */
  readonly defaultQueues: readonly bigint[];

  /** The handle of the driver that runs a device, where drivers have one. */
  platformHandle(device: DriverDevice): bigint | undefined;
  deviceHandle(device: DriverDevice): bigint;
  contextHandle(place: Place): bigint;
  eventHandle(event: DriverEvent): bigint;
  /** Native code may run the graph, but not change it. */
  graphHandle(graph: DriverGraph): bigint;
  moduleHandles(module: DriverModule): bigint[];
  /** From now on native code may put work on the queue between any two commands. */
  lendQueue(queue: DriverQueue): { kind: string; handle: bigint };
  /** From now on native code may change what the driver holds for the kernel between any two launches. */
  lendKernel(kernel: DriverKernel): bigint;
  /** An in-order queue on which native code can put commands one by one. */
  createSyncQueue(place: Place): DriverQueue;

  adoptContext(devices: readonly DriverDevice[], foreign: Foreign): DriverContext;
  adoptQueue(place: Place, foreign: Foreign, kind: string, options: QueueOptions): DriverQueue;
  adoptEvent(place: Place, foreign: Foreign): DriverEvent;
  adoptModule(place: Place, foreign: Foreign, declarations: Declarations): DriverModule;
  /** The kernel must be released before its module is destroyed. */
  adoptKernel(
    module: DriverModule,
    foreign: Foreign,
    declared: readonly KernelParameter[] | undefined,
  ): { kernel: DriverKernel; release(): void };
  /** Undefined for an address that the context does not know. */
  findMemory(place: Place, address: bigint): MemoryFacts | undefined;
  adoptMemory(place: Place, foreign: Foreign, kind: MemoryKind, bytes: number): DriverBuffer;
}
