import { OffloadError } from '../../core/error.js';
import type { MemoryKind } from '../../plugins/contract.js';
import type { ContextState } from '../context-state.js';
import type { DeviceState } from '../device-state.js';
import type { KernelCache } from '../program/resolve.js';
import { Block } from './block.js';
import { MiB, zeroBytes } from './bytes.js';
import { type Chunk, Pool } from './pool.js';
import { beforeAllocating, usage, withReclaim } from './reclaim.js';
import { Transfers } from './transfers.js';

const DEFAULT_POOL = { maxChunkBytes: MiB, capacity: 4, poolBytes: 256 * MiB };
/** Freeing device memory can stall a GPU, so a large device keeps this share of it for reuse. */
const KEPT_SHARE_OF_DEVICE = 1 / 16;

/** What one device holds within one context: its pools, its kernels, and the way to move data in and out. */
export class DeviceMemory {
  readonly context: ContextState;
  readonly device: DeviceState;
  readonly transfers: Transfers;
  readonly kernels: KernelCache = { built: new WeakMap(), building: new WeakMap() };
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
  allocateBlock(operation: string, kind: MemoryKind, bytes: number): Block {
    const limit = this.device.native.info.maxAllocationBytes;
    if (bytes > limit) {
      const message = `${operation}: ${bytes} bytes are more than the ${limit} that ${this.device.id} can allocate at once`;
      throw new OffloadError('OUT_OF_MEMORY', message);
    }
    beforeAllocating(bytes);
    // Even an empty array has an address of its own.
    return new Block(this, kind, this.#allocate(kind, Math.max(bytes, 1), true));
  }

  /** Memory for the runtime's own use. This never waits for a queue, so it may be called while one is polled. */
  allocateChunk(kind: MemoryKind, bytes: number): Chunk {
    return this.#allocate(kind, bytes, false);
  }

  /** Zeroed memory in which kernels leave faults and printed values, and which the CPU can read. */
  allocateForReports(bytes: number): Chunk {
    const chunk = this.allocateChunk(this.device.native.tuning?.reportMemory ?? 'host', bytes);
    if (!chunk.zeroed) zeroBytes(chunk.mapped!);
    return chunk;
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
