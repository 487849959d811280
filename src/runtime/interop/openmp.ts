/** The interop object of OpenMP's `interop` construct: a device's handles, and for `targetsync` a queue to share. */
import type { Backend, OpenMpIdentity } from '../../plugins/contract.js';
import type { InteropPlugin } from '../../plugins/interop.js';
import type { Context } from '../api/context.js';
import type { Device, InContext } from '../api/device.js';
import { isQueueOpen, Queue } from '../api/queue.js';
import { checkChoice, checkOptions, disposed, invalid, show } from '../checks.js';
import { stateOfDevice } from '../device-state.js';
import { plugins } from '../plugins.js';
import { QueueState } from '../queue/queue-state.js';
import { checkBackend, type Site, siteOf } from './adopt.js';
import { lendQueue } from './lend.js';

export type InteropType = 'target' | 'targetsync';

/** In the order of OpenMP's property ids, from -1 down. */
export interface InteropProperties {
  runtimeId: number;
  runtimeName: string;
  vendor: number;
  vendorName: string;
  deviceNumber: number;
  /** Undefined where drivers have no handle. */
  platform: bigint | undefined;
  device: bigint;
  context: bigint;
  /** The immediate list or stream. Undefined for a `target` object. */
  targetsync: bigint | undefined;
}

export function openMpIdentityOf(backend: Backend): OpenMpIdentity | undefined {
  return plugins.find((plugin) => plugin.backend === backend)?.openMp;
}

function createSyncQueue(plugin: InteropPlugin, { home, context, device, place }: Site): Queue {
  const settings = { inOrder: true, profiling: false, onError: undefined };
  return new Queue(new QueueState(context.memoryOf(device), plugin.createSyncQueue(place), settings), home);
}

/** What a native library needs in order to work on a device beside Offlane. */
export class Interop {
  readonly type: InteropType;
  /** Offlane's side of `targetsync`: commands here and native ones run in the order in which they were given. */
  readonly queue: Queue | undefined;
  readonly #context: Context;
  readonly #properties: Readonly<InteropProperties>;
  readonly #callbacks: (() => void)[] = [];
  #isDisposed = false;

  constructor(plugin: InteropPlugin, site: Site, type: InteropType) {
    const { runtimeId, runtimeName, vendor, vendorName } = openMpIdentityOf(plugin.backend)!;
    this.type = type;
    this.queue = type === 'targetsync' ? createSyncQueue(plugin, site) : undefined;
    this.#context = site.home.context;
    this.#properties = Object.freeze({
      runtimeId,
      runtimeName,
      vendor,
      vendorName,
      deviceNumber: site.device.path[0],
      platform: plugin.platformHandle(site.place.device),
      device: plugin.deviceHandle(site.place.device),
      context: plugin.contextHandle(site.place),
      targetsync: this.queue && lendQueue(plugin, this.queue).handle,
    });
  }

  get context(): Context {
    return this.#context;
  }

  get properties(): Readonly<InteropProperties> {
    this.#open('properties');
    return this.#properties;
  }

  /** A property by its OpenMP id, from -1 (`omp_ipr_fr_id`) to -9 (`omp_ipr_targetsync`). */
  property(id: number): number | string | bigint {
    this.#open('property');
    const entries = Object.entries(this.#properties);
    const entry = Number.isInteger(id) ? entries[-id - 1] : undefined;
    if (!entry) throw invalid(`property: the id is ${show(id)}, not a whole number from -1 to -${entries.length}`);
    const [name, value] = entry;
    if (value === undefined) throw invalid(`property: this ${this.type} object has no ${name} (${id})`);
    return value;
  }

  /** Calls back once, after the next synchronous barrier. */
  onCompletion(callback: () => void): void {
    this.#open('onCompletion');
    if (typeof callback !== 'function') throw invalid(`onCompletion: ${show(callback)} is not a function`);
    this.#callbacks.push(callback);
  }

  /** Hands all of Offlane's commands so far to the driver, so that native ones come after them. */
  flush(): void {
    this.#open('flush')?.flush();
  }

  /** Blocks until all work on the queue is done, native code's too. */
  syncBarrier(): void {
    this.#open('syncBarrier')?.finishSync();
    this.#callBack();
  }

  /** Holds later work on the queue back until earlier work is done, and returns at once. */
  asyncBarrier(): void {
    this.#open('asyncBarrier')?.barrier();
  }

  /** Waits for the queue's work, then destroys the queue. */
  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    try {
      if (this.queue && isQueueOpen(this.queue)) this.queue.finishSync();
      this.#callBack();
    } finally {
      this.queue?.dispose();
    }
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #open(operation: string): Queue | undefined {
    if (this.#isDisposed) throw disposed(operation, 'the interop object');
    return this.queue;
  }

  #callBack(): void {
    while (this.#callbacks.length > 0) this.#callbacks.shift()!();
  }
}

export function openInterop(plugin: InteropPlugin, device: Device, type: InteropType, options: InContext): Interop {
  stateOfDevice(device, 'createInterop');
  checkBackend(plugin, 'createInterop', device);
  checkChoice('createInterop: the type', type, ['target', 'targetsync']);
  checkOptions('createInterop', options, ['context']);
  return new Interop(plugin, siteOf(plugin, 'createInterop', options.context ?? device.context, device), type);
}
