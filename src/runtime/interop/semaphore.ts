/** Semaphores that another API or process made, such as Vulkan's, which order a queue against work outside it. */

import { OffloadError } from '../../core/error.js';
import type { DriverDevice } from '../../plugins/contract.js';
import type { DriverSemaphore, InteropPlugin } from '../../plugins/interop.js';
import type { Context, Home } from '../api/context.js';
import type { Device, InContext } from '../api/device.js';
import { Queue, stateOfQueue } from '../api/queue.js';
import { checkChoice, checkOptions, disposed, invalid, isCount, show } from '../checks.js';
import { stateOfDevice } from '../device-state.js';
import { Handle, Resource } from '../lifetime.js';
import type { ContextState } from '../memory/context-state.js';
import { flush, noteNativeWork } from '../schedule/submit.js';
import { siteOf } from './adopt.js';

/** A `binary` semaphore lets one wait through for a signal. A `timeline` holds a value that only rises. */
export type SemaphoreKind = 'binary' | 'timeline';

export interface SemaphoreOptions extends InContext {
  device: Device;
  /** The semaphore's file descriptor. Offlane never closes it. */
  fd: number;
  /** The default is `binary`. */
  kind?: SemaphoreKind;
}

class Imported extends Resource {
  readonly context: ContextState;
  readonly native: DriverSemaphore;

  constructor(context: ContextState, native: DriverSemaphore) {
    super();
    this.context = context.retain();
    this.native = native;
  }

  protected destroy(): void {
    this.context.destroyAfterWork(() => this.native.destroy());
  }
}

export let handleOfSemaphore: (operation: string, semaphore: ExternalSemaphore) => bigint;

/** An imported semaphore, for the queues of one device and context. */
export class ExternalSemaphore {
  readonly kind: SemaphoreKind;
  readonly #imported: Imported;
  readonly #handle: Handle;
  readonly #home: Home;

  static {
    handleOfSemaphore = (operation, semaphore) => {
      if (semaphore.#handle.closed) throw disposed(operation, 'the semaphore');
      return semaphore.#imported.native.handle;
    };
  }

  constructor(imported: Imported, kind: SemaphoreKind, home: Home) {
    this.kind = kind;
    this.#imported = imported;
    this.#handle = new Handle(this, imported, imported.context);
    this.#home = home;
  }

  get device(): Device {
    return this.#home.device;
  }

  get context(): Context {
    return this.#home.context;
  }

  /** Holds the queue's later commands back until the semaphore is signalled, or a timeline has reached `value`. */
  wait(queue: Queue, value?: number | bigint): void {
    this.#enqueue('wait', queue, value);
  }

  /** Signals the semaphore, or raises a timeline to `value`, once the queue's earlier commands are done. */
  signal(queue: Queue, value?: number | bigint): void {
    this.#enqueue('signal', queue, value);
  }

  /** Releases the semaphore once the waits and signals in flight are over. */
  dispose(): void {
    if (!this.#handle.closed) noteNativeWork(this.#imported.context.sharedStreams);
    this.#handle.close();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #enqueue(operation: 'wait' | 'signal', queue: Queue, given: unknown): void {
    if (this.#handle.closed) throw disposed(operation, 'the semaphore');
    if (!(queue instanceof Queue)) throw invalid(`${operation}: ${show(queue)} is not a queue`);
    const state = stateOfQueue(queue, operation);
    if (queue.context !== this.context || queue.device !== this.device) {
      const home = queue.device === this.device ? 'another context' : this.device.id;
      throw invalid(
        `${operation}: the semaphore was imported for ${home}; import it for this queue's device and context`,
      );
    }
    const value = this.#valueOf(operation, given);
    // Whoever hears the signal expects the data of earlier allocations too.
    const after = state.memory.context.pendingTransfers();
    state.submit({ after, send: (native) => void this.#imported.native[operation](native, value) });
    // The other side may be waiting, and cannot flush the queue itself.
    flush(state.stream);
  }

  #valueOf(operation: string, value: unknown): bigint {
    if (this.kind === 'binary') {
      if (value !== undefined) throw invalid(`${operation}: a binary semaphore takes no value; import a 'timeline'`);
      return 0n;
    }
    if (isCount(value) || (typeof value === 'bigint' && BigInt.asUintN(64, value) === value)) return BigInt(value);
    throw invalid(`${operation}: a timeline's value is ${show(value)}, not a whole number from 0 to 2^64 - 1`);
  }
}

export function openSemaphore(
  plugin: InteropPlugin,
  importNative: (device: DriverDevice, fd: number, isTimeline: boolean) => DriverSemaphore,
  options: SemaphoreOptions,
): ExternalSemaphore {
  checkOptions('importSemaphore', options, ['device', 'context', 'fd', 'kind']);
  const { device, fd, kind = 'binary' } = options;
  if (!stateOfDevice(device, 'importSemaphore').driver.features.externalSemaphores) {
    const remedy = 'they need a Level Zero driver whose platform has features.externalSemaphores';
    throw new OffloadError('UNSUPPORTED', `importSemaphore: ${device.id} has no external semaphores; ${remedy}`);
  }
  if (!isCount(fd) || fd >= 2 ** 31) throw invalid(`importSemaphore: fd is ${show(fd)}, not a file descriptor`);
  checkChoice('importSemaphore: kind', kind, ['binary', 'timeline']);
  const { home, context, place } = siteOf(plugin, 'importSemaphore', options.context ?? device.context, device);
  return new ExternalSemaphore(new Imported(context, importNative(place.device, fd, kind === 'timeline')), kind, home);
}
