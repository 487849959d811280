/** The two ways of giving commands to one of a device's engines. */
import * as c from '../api/generated/bindings.js';
import { copyOffloadHint } from '../api/intel.js';
import { ze } from '../api/library.js';
import { optionally } from '../api/result.js';
import { chain, type Handle, pack, wordArray } from '../api/struct.js';
import type { LevelZeroContext } from '../context.js';
import type { LevelZeroDevice } from '../device.js';
import type { QueueGroup } from '../device-properties.js';
import { create, type Resource, waitInSlices } from '../lifetime.js';

export interface Engine {
  /** Whether each command waits for the one before without a barrier. */
  readonly inOrder: boolean;
  /** The immediate list or the command queue. */
  readonly handle: Handle;
  /** The list to which the next command must be appended. */
  list(): Handle;
  /** Runs a closed regular list as if it were the next command. */
  execute(closedList: BigUint64Array): void;
  flush(): void;
  /** Waits until the driver has done with the engine's lists, which may be a moment after their last event. */
  synchronise(timeoutMs: number): boolean;
  destroy(): void;
}

/** Which engine to use. */
export interface EnginePlace {
  context: Handle;
  device: Handle;
  ordinal: number;
  index: number;
}

/** The device's compute engine, or its copy engine if that one's group is given. */
export function placeOf(context: LevelZeroContext, device: LevelZeroDevice, copyGroup?: QueueGroup): EnginePlace {
  const { ordinal } = copyGroup ?? device.properties.groups.compute!;
  return { context: context.handle, device: device.handle, ordinal, index: copyGroup ? 0 : (device.slice ?? 0) };
}

function describeQueue({ ordinal, index }: EnginePlace, flags: number): Buffer {
  const mode = c.ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
  return pack(c.ze_command_queue_desc_t, { ordinal, index, flags, mode, priority: c.ZE_COMMAND_QUEUE_PRIORITY_NORMAL });
}

export function createRegularList(place: EnginePlace, extensions: readonly Buffer[] = []): Resource {
  const description = chain([
    pack(c.ze_command_list_desc_t, { commandQueueGroupOrdinal: place.ordinal }),
    ...extensions,
  ]);
  return create('list', (out) => ze.zeCommandListCreate(place.context, place.device, description, out));
}

/** Makes later commands wait until earlier ones are done. */
export function appendBarrier(list: Handle, signal: Handle = 0): void {
  ze.zeCommandListAppendBarrier(list, signal, 0, null);
}

export function appendCopy(list: Handle, to: bigint, from: bigint, bytes: number): void {
  ze.zeCommandListAppendMemoryCopy(list, to, from, bytes, 0, 0, null);
}

/** Each command starts as it is appended. */
export class ImmediateEngine implements Engine {
  readonly inOrder: boolean;
  readonly #list: Resource;

  static create(place: EnginePlace, { inOrder = false, offloadCopies = false }): ImmediateEngine {
    const parts = [describeQueue(place, inOrder ? c.ZE_COMMAND_QUEUE_FLAG_IN_ORDER : 0)];
    if (offloadCopies) parts.push(pack(copyOffloadHint, { copyOffloadEnabled: 1 }));
    const list = create('list', (out) =>
      ze.zeCommandListCreateImmediate(place.context, place.device, chain(parts), out),
    );
    return new ImmediateEngine(list, inOrder);
  }

  constructor(list: Resource, inOrder: boolean) {
    this.#list = list;
    this.inOrder = inOrder;
  }

  get handle(): Handle {
    return this.#list.handle;
  }

  list(): Handle {
    return this.#list.handle;
  }

  execute(closedList: BigUint64Array): void {
    ze.zeCommandListImmediateAppendCommandListsExp(this.#list.handle, 1, closedList, 0, 0, null);
  }

  flush(): void {}

  /** Drivers before API 1.6 cannot wait for a list, and take its last event as its end. */
  synchronise(timeoutMs: number): boolean {
    const wait = (nanoseconds: number) => ze.zeCommandListHostSynchronize(this.#list.handle, nanoseconds);
    return optionally(() => waitInSlices(timeoutMs, wait)) ?? true;
  }

  destroy(): void {
    this.#list.release();
  }
}

/** Work starts at the latest when this many commands have gathered. */
const COMMANDS_PER_BATCH = 64;

interface Batch {
  list: Resource;
  /** Signalled when the list may be reset. */
  fence: Resource;
}

/** Commands gather in regular lists, which a command queue runs. */
export class BatchingEngine implements Engine {
  readonly inOrder = false;
  readonly #place: EnginePlace;
  readonly #queue: Resource;
  readonly #batches: Batch[] = [];
  /** Oldest first. */
  readonly #submitted: Batch[] = [];
  #open: Batch | undefined;
  #isClosed = false;
  #commands = 0;

  static create(place: EnginePlace): BatchingEngine {
    const description = describeQueue(place, 0);
    const queue = create('commandQueue', (out) =>
      ze.zeCommandQueueCreate(place.context, place.device, description, out),
    );
    return new BatchingEngine(place, queue);
  }

  constructor(place: EnginePlace, queue: Resource) {
    this.#place = place;
    this.#queue = queue;
  }

  get handle(): Handle {
    return this.#queue.handle;
  }

  list(): Handle {
    if (this.#isClosed || this.#commands >= COMMANDS_PER_BATCH) this.flush();
    this.#open ??= this.#reuseBatch() ?? this.#createBatch();
    this.#commands++;
    return this.#open.list.handle;
  }

  execute(closedList: BigUint64Array): void {
    this.flush();
    ze.zeCommandQueueExecuteCommandLists(this.#queue.handle, 1, closedList, 0);
  }

  flush(): void {
    const batch = this.#open;
    if (!batch) return;
    // A closed list takes no more commands, but stays here so that a failed submission is tried again, not lost.
    if (!this.#isClosed) ze.zeCommandListClose(batch.list.handle);
    this.#isClosed = true;
    ze.zeCommandQueueExecuteCommandLists(this.#queue.handle, 1, wordArray([batch.list.handle]), batch.fence.handle);
    this.#submitted.push(batch);
    this.#open = undefined;
    this.#isClosed = false;
    this.#commands = 0;
  }

  synchronise(timeoutMs: number): boolean {
    const wait = (nanoseconds: number) => ze.zeCommandQueueSynchronize(this.#queue.handle, nanoseconds);
    return optionally(() => waitInSlices(timeoutMs, wait)) ?? true;
  }

  destroy(): void {
    for (const { list, fence } of this.#batches) {
      list.release();
      fence.release();
    }
    this.#queue.release();
  }

  #reuseBatch(): Batch | undefined {
    const [oldest] = this.#submitted;
    if (!oldest || ze.zeFenceHostSynchronize(oldest.fence.handle, 0) !== c.ZE_RESULT_SUCCESS) return undefined;
    this.#submitted.shift();
    ze.zeFenceReset(oldest.fence.handle);
    ze.zeCommandListReset(oldest.list.handle);
    return oldest;
  }

  #createBatch(): Batch {
    const fence = create('fence', (out) => ze.zeFenceCreate(this.#queue.handle, pack(c.ze_fence_desc_t), out));
    try {
      const batch = { list: createRegularList(this.#place), fence };
      this.#batches.push(batch);
      return batch;
    } catch (error) {
      fence.release();
      throw error;
    }
  }
}
