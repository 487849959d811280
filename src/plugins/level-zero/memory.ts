/** Unified shared memory: host, shared and device allocations of one context. */
import type { OffloadError } from '../../core/error.js';
import { type AddressedBuffer, mapAddress } from '../common.js';
import type { MemoryKind } from '../contract.js';
import { DeferredFrees } from '../deferred-frees.js';
import type { MemoryFacts } from '../interop.js';
import { type Foreign, ownedHandles } from '../ownership.js';
import * as c from './api/generated/bindings.js';
import { callUnchecked, ze } from './api/library.js';
import { driverError } from './api/result.js';
import { chain, type Handle, type Layout, pack, query, queryAddress } from './api/struct.js';
import type { LevelZeroDevice } from './device.js';
import { type Activity, noteUsersView, own, type Releasable } from './lifetime.js';

const ALIGNMENT = 256;
const MAX_DEFERRED_BYTES = 256 * 2 ** 20;

/** The longest that an allocation waits for earlier frees. */
const MOST_WAIT_MS = 2000;

const INDIRECT_FLAGS: Record<MemoryKind, number> = {
  host: c.ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST,
  device: c.ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE,
  shared: c.ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED,
};

const KINDS: Record<number, MemoryKind | undefined> = {
  [c.ZE_MEMORY_TYPE_HOST]: 'host',
  [c.ZE_MEMORY_TYPE_DEVICE]: 'device',
  [c.ZE_MEMORY_TYPE_SHARED]: 'shared',
};

export const ALL_INDIRECT_ACCESS = INDIRECT_FLAGS.host | INDIRECT_FLAGS.device | INDIRECT_FLAGS.shared;

function view(address: bigint, offset: number, bytes: number, isForUser = false): Uint8Array {
  if (isForUser) noteUsersView();
  return mapAddress(address + BigInt(offset), bytes);
}

/** Host memory is for all of a driver's devices, so the least of their limits holds. */
function plainLimit(device: LevelZeroDevice, kind: MemoryKind): number {
  const devices = kind === 'host' ? device.driver.devices : [device];
  return Math.min(...devices.map(({ properties }) => properties.core.maxMemAllocSize));
}

/** A queue, as far as frees are concerned. */
export interface MemoryUser extends Activity {
  readonly hasIndirectWork: boolean;
  retain(item: Releasable): void;
}

/**
 * For a kernel with indirect access the driver makes every live allocation resident, even one that the application has
 * given up, and even in another context. So no memory may go back to the driver while it has such a kernel pending.
 */
export class Memory {
  /** A bit for each kind that has a live allocation, which a kernel might reach through a stored pointer. */
  indirectAccess = 0;
  /** Rises with each free. An address may then come to mean another allocation, which the driver must be told. */
  generation = 0;
  /** The size of the largest allocation that the context has had. */
  largestBytes = 0;
  readonly #users: ReadonlySet<MemoryUser>;
  readonly #frees = new DeferredFrees();
  #isRetryPending = false;
  readonly #context: Handle;
  readonly #liveCounts: Record<MemoryKind, number> = { host: 0, device: 0, shared: 0 };
  #isClosed = false;

  constructor(context: Handle, users: ReadonlySet<MemoryUser>) {
    this.#users = users;
    this.#context = context;
  }

  allocate(device: LevelZeroDevice, kind: MemoryKind, bytes: number): AddressedBuffer {
    if (this.#frees.bytes > MAX_DEFERRED_BYTES) this.#waitAndFree();
    try {
      return this.#allocateNow(device, kind, bytes);
    } catch (error) {
      if ((error as OffloadError).code !== 'OUT_OF_MEMORY' || this.#frees.bytes === 0) throw error;
      this.#waitAndFree();
      return this.#allocateNow(device, kind, bytes);
    }
  }

  kindOf(address: bigint): MemoryKind | undefined {
    const ask = (out: Buffer) => ze.zeMemGetAllocProperties(this.#context, address, out, null);
    return KINDS[query(c.ze_memory_allocation_properties_t, ask).type];
  }

  find(address: bigint): MemoryFacts | undefined {
    const [device, base, size] = [new BigUint64Array(1), new BigUint64Array(1), new BigUint64Array(1)];
    const ask = (out: Buffer) => ze.zeMemGetAllocProperties(this.#context, address, out, device);
    const kind = KINDS[query(c.ze_memory_allocation_properties_t, ask).type];
    if (!kind) return undefined;
    ze.zeMemGetAddressRange(this.#context, address, base, size);
    return { kind, base: base[0], bytes: Number(size[0]), device: device[0] || undefined };
  }

  adopt(foreign: Foreign, kind: MemoryKind, bytes: number): AddressedBuffer {
    const address = foreign.handle;
    this.largestBytes = Math.max(this.largestBytes, this.find(address)?.bytes ?? bytes);
    const memory = this.#track(kind, () => foreign.release(() => this.#free(address)));
    const free = foreign.isKept ? memory.release : () => this.#freeWhenSafe(memory, bytes);
    return { address, bytes, free, map: kind === 'device' ? undefined : view.bind(null, address) };
  }

  /** Native code may destroy a context that it keeps while some memory is still mapped. That is then never freed. */
  close(): void {
    // Frees cannot outlast their context, so the driver may now have to wait for another's kernel.
    this.#frees.freeAll();
    this.#isClosed = true;
  }

  #freeWhenSafe(memory: Releasable, bytes: number): void {
    this.#frees.add(memory.release, Infinity, bytes);
    this.#freeIfSafe();
  }

  #freeIfSafe(): void {
    const busy = [...this.#users].find((user) => user.hasIndirectWork);
    if (!busy) this.#frees.freeAll();
    if (!busy || this.#isRetryPending || this.#frees.isEmpty) return;
    this.#isRetryPending = true;
    const retry = () => {
      this.#isRetryPending = false;
      this.#freeIfSafe();
    };
    busy.retain({ release: retry });
  }

  /** Blocks until the frees can be made, since an unbroken run of launches would put them off for ever. */
  #waitAndFree(): void {
    for (const user of this.#users) if (user.hasIndirectWork) user.drain(MOST_WAIT_MS);
    this.#freeIfSafe();
  }

  #track(kind: MemoryKind, free: () => void): Releasable {
    this.#count(kind, 1);
    return own('memory', () => {
      this.generation++;
      this.#count(kind, -1);
      free();
    });
  }

  #free(address: bigint): void {
    ownedHandles.delete(address);
    if (!this.#isClosed) ze.zeMemFree(this.#context, address);
  }

  #allocateNow(device: LevelZeroDevice, kind: MemoryKind, bytes: number): AddressedBuffer {
    const address = queryAddress((out) => this.#request(device, kind, bytes, out));
    const memory = this.#track(kind, () => this.#free(address));
    ownedHandles.add(address);
    this.largestBytes = Math.max(this.largestBytes, bytes);
    const allocation = { address, bytes, free: () => this.#freeWhenSafe(memory, bytes) };
    if (kind !== 'device') return { ...allocation, map: view.bind(null, address) };
    this.#makeResident(device, allocation);
    return allocation;
  }

  #request(device: LevelZeroDevice, kind: MemoryKind, bytes: number, out: BigUint64Array): void {
    const relaxed = bytes > plainLimit(device, kind) && device.allowsLargeAllocations;
    const flags = c.ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE;
    const describe = (layout: Layout) =>
      chain([pack(layout), ...(relaxed ? [pack(c.ze_relaxed_allocation_limits_exp_desc_t, { flags })] : [])]);
    if (kind === 'host') {
      ze.zeMemAllocHost(this.#context, describe(c.ze_host_mem_alloc_desc_t), bytes, ALIGNMENT, out);
    } else if (kind === 'device') {
      ze.zeMemAllocDevice(this.#context, describe(c.ze_device_mem_alloc_desc_t), bytes, ALIGNMENT, device.handle, out);
    } else {
      const [onDevice, onHost] = [describe(c.ze_device_mem_alloc_desc_t), pack(c.ze_host_mem_alloc_desc_t)];
      ze.zeMemAllocShared(this.#context, onDevice, onHost, bytes, ALIGNMENT, device.handle, out);
    }
  }

  /**
   * Drivers back memory lazily, so a full device shows here or else in some later launch. Any other failure is
   * harmless, since a launch makes its memory resident anyway.
   */
  #makeResident(device: LevelZeroDevice, { address, bytes, free }: AddressedBuffer): void {
    const result = callUnchecked('zeContextMakeMemoryResident', this.#context, device.handle, address, bytes);
    if (result !== c.ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY) return;
    free();
    throw driverError(`Making ${bytes} bytes resident`, result);
  }

  #count(kind: MemoryKind, change: number): void {
    this.#liveCounts[kind] += change;
    if (this.#liveCounts[kind] > 0) this.indirectAccess |= INDIRECT_FLAGS[kind];
    else this.indirectAccess &= ~INDIRECT_FLAGS[kind];
  }
}

export interface HostSlot {
  readonly address: bigint;
  readonly bytes: Buffer;
  release(): void;
}

const SLOTS_PER_SLAB = 64;

/** Equal pieces of host memory for the back end's own use. None is freed before its context, so kernels may be running. */
export class HostSlots {
  readonly #slotBytes: number;
  readonly #allocate: (bytes: number) => AddressedBuffer;
  readonly #slabs: AddressedBuffer[] = [];
  readonly #free: HostSlot[] = [];

  constructor(slotBytes: number, allocate: (bytes: number) => AddressedBuffer) {
    this.#slotBytes = slotBytes;
    this.#allocate = allocate;
  }

  take(): HostSlot {
    if (this.#free.length === 0) this.#grow();
    return this.#free.pop()!;
  }

  destroy(): void {
    for (const slab of this.#slabs) slab.free();
  }

  #grow(): void {
    const slab = this.#allocate(this.#slotBytes * SLOTS_PER_SLAB);
    this.#slabs.push(slab);
    const { buffer } = slab.map!(0, slab.bytes);
    for (let offset = 0; offset < slab.bytes; offset += this.#slotBytes) {
      const slot: HostSlot = {
        address: slab.address + BigInt(offset),
        bytes: Buffer.from(buffer, offset, this.#slotBytes),
        release: () => this.#free.push(slot),
      };
      this.#free.push(slot);
    }
  }
}
