import { OffloadError } from '../../core/error.js';
import type { DriverQueue, MemoryKind } from '../../plugins/contract.js';
import { MiB } from '../bytes.js';
import type { DeviceState } from '../device-state.js';
import { Stream } from '../schedule/stream.js';
import { Block, Region } from './block.js';
import type { ContextState } from './context-state.js';
import { type Chunk, Pool } from './pool.js';
import { beforeAllocating, usage, withReclaim } from './reclaim.js';
import { Transfers } from './transfers.js';
import type { WrappedBlock } from './wrapped.js';

const DEFAULT_POOL = { maxChunkBytes: MiB, capacity: 4, poolBytes: 256 * MiB };
/** Freeing device memory can stall a GPU, so a large device keeps this share of it for reuse. */
const KEPT_SHARE_OF_DEVICE = 1 / 16;

/** What one device holds within one context: its pools, and the way to move data in and out. */
export class DeviceMemory {
  readonly context: ContextState;
  readonly device: DeviceState;
  readonly transfers: Transfers;
  /** The users' buffers that kernels reach in place, by address, for as long as work may use them. */
  readonly wrapped = new Map<bigint | undefined, WrappedBlock>();
  readonly #pools: Record<MemoryKind, Pool>;

  constructor(context: ContextState, device: DeviceState) {
    this.context = context;
    this.device = device;
    this.transfers = new Transfers(this);
    this.#pools = {
      device: this.#createPool('device'),
      shared: this.#createPool('shared'),
      host: this.#createPool('host'),
    };
  }

  /** Memory for the user's data. It may hold anything. */
  allocate(operation: string, kind: MemoryKind, bytes: number): Region {
    if (kind !== 'device' && !this.device.native.capabilities.mapping) {
      const message = `${operation}: ${this.device.id} has no ${kind} memory, as its kernels cannot reach the CPU's`;
      throw new OffloadError('UNSUPPORTED', `${message}; use kind 'device', with read() and write()`);
    }
    const limit = this.device.native.info.maxAllocationBytes;
    if (bytes > limit) {
      const message = `${operation}: ${bytes} bytes are more than the ${limit} that ${this.device.id} can allocate at once`;
      throw new OffloadError('OUT_OF_MEMORY', message);
    }
    beforeAllocating(bytes);
    // Even an empty array has an address of its own.
    return new Region(new Block(this, kind, this.#allocate(kind, Math.max(bytes, 1), true), bytes), 0, bytes);
  }

  /** Memory for the runtime's own use. This never waits for a queue, so it may be called while one is polled. */
  allocateChunk(kind: MemoryKind, bytes: number): Chunk {
    return this.#allocate(kind, bytes, false);
  }

  /** As `allocateChunk`, as a block that the caller releases. */
  allocateScratch(kind: MemoryKind, bytes: number): Region {
    return new Region(new Block(this, kind, this.allocateChunk(kind, Math.max(bytes, 1))), 0, bytes);
  }

  createNativeQueue(): DriverQueue {
    return this.context.native.createQueue(this.device.native, { inOrder: true, profiling: false });
  }

  /** A stream for tasks, which its maker closes. */
  createTaskStream(native?: DriverQueue): Stream {
    const { context, device } = this;
    const onDestroy = () => {
      context.taskStreams.delete(stream);
      context.release();
    };
    const canBlock = device.native.capabilities.blocking;
    const stream = new Stream(context.retain(), {
      role: 'tasks',
      name: `${device.id} transfers`,
      native,
      canBlock,
      onDestroy,
    });
    context.taskStreams.add(stream);
    return stream;
  }

  trim(): void {
    for (const pool of Object.values(this.#pools)) pool.trim();
  }

  #allocate(kind: MemoryKind, bytes: number, mayWait: boolean): Chunk {
    const pool = this.#pools[kind];
    const kept = pool.take(bytes);
    if (kept) return kept;
    if (usage.retiringBytes > 0) this.context.poll();
    return withReclaim(() => pool.take(bytes) ?? pool.grow(bytes), mayWait);
  }

  #createPool(kind: MemoryKind): Pool {
    const { native } = this.device;
    const keptBytes = kind === 'device' ? native.info.memoryBytes * KEPT_SHARE_OF_DEVICE : 0;
    const defaults = { ...DEFAULT_POOL, poolBytes: Math.max(DEFAULT_POOL.poolBytes, keptBytes) };
    const allocate = (bytes: number) => this.context.native.allocate(native, kind, bytes);
    const sharesSlabs = !(kind === 'shared' && native.tuning?.sharedMovesWhole);
    return new Pool(allocate, native.tuning?.pools?.[kind] ?? defaults, native.info.maxAllocationBytes, sharesSlabs);
  }
}
