import { constants } from 'node:buffer';
import { alignUp } from '../../core/numbers.js';
import type { BufferOffset, DriverBuffer, PoolOptions } from '../../plugins/contract.js';
import { KiB } from '../bytes.js';
import { destroyQuietly } from '../lifetime.js';

const MIN_CHUNK_BYTES = 256;
const MIN_SLAB_BYTES = 64 * KiB;

/** A piece of a context's memory. */
export interface Chunk extends BufferOffset {
  readonly bytes: number;
  /** Absent where the CPU cannot reach it, or its buffer is too long for a typed array. */
  readonly mapped?: Uint8Array | undefined;
  /** Known to hold only zeros. */
  readonly zeroed?: boolean;
  /** Call it once, when no work can touch the memory. */
  free(): void;
}

function mappingOf(buffer: DriverBuffer): Uint8Array | undefined {
  return buffer.bytes <= constants.MAX_LENGTH ? buffer.map?.(0, buffer.bytes) : undefined;
}

/** A chunk of a buffer that no pool has. */
export function chunkOf({ buffer, offset }: BufferOffset, bytes: number, free: () => void): Chunk {
  return { buffer, offset, bytes, mapped: mappingOf(buffer)?.subarray(offset, offset + bytes), free };
}

/** One buffer of the driver, cut into equal chunks. */
interface Slab {
  readonly buffer: DriverBuffer;
  readonly chunkBytes: number;
  chunksInUse: number;
}

class PooledChunk implements Chunk {
  readonly slab: Slab;
  readonly buffer: DriverBuffer;
  readonly offset: number;
  readonly bytes: number;
  readonly mapped: Uint8Array | undefined;
  zeroed: boolean;
  readonly #pool: Pool;

  constructor(pool: Pool, slab: Slab, offset: number, slabBytes: Uint8Array | undefined) {
    this.slab = slab;
    this.buffer = slab.buffer;
    this.offset = offset;
    this.bytes = slab.chunkBytes;
    this.mapped = slabBytes?.subarray(offset, offset + this.bytes);
    this.zeroed = slab.buffer.zeroed ?? false;
    this.#pool = pool;
  }

  free(): void {
    this.zeroed = false;
    this.#pool.giveBack(this);
  }
}

/**
 * Memory of one kind on one device. Small requests share slabs, in sizes that are powers of two; a large one has a slab
 * to itself. Slabs with no chunk in use are kept up to a limit, past which the oldest go back to the driver.
 */
export class Pool {
  readonly #allocate: (bytes: number) => DriverBuffer;
  readonly #options: PoolOptions;
  readonly #maxAllocationBytes: number;
  /** Otherwise every chunk has a slab to itself, which is still kept for reuse. */
  readonly #sharesSlabs: boolean;
  readonly #freeBySize = new Map<number, PooledChunk[]>();
  /** Oldest first. */
  readonly #idleSlabs = new Set<Slab>();
  #idleBytes = 0;

  constructor(
    allocate: (bytes: number) => DriverBuffer,
    options: PoolOptions,
    maxAllocationBytes: number,
    sharesSlabs = true,
  ) {
    this.#sharesSlabs = sharesSlabs;
    this.#allocate = allocate;
    this.#options = options.maxChunkBytes > 0 ? options : { ...options, poolBytes: 0 };
    this.#maxAllocationBytes = maxAllocationBytes;
  }

  /** A chunk that the pool already has. */
  take(bytes: number): Chunk | undefined {
    const chunk = this.#freeBySize.get(this.#chunkBytesFor(bytes))?.pop();
    if (!chunk) return undefined;
    if (chunk.slab.chunksInUse++ === 0) this.#leaveIdle(chunk.slab);
    return chunk;
  }

  /** A chunk of a new slab. */
  grow(bytes: number): Chunk {
    const { maxChunkBytes, capacity, poolBytes } = this.#options;
    const chunkBytes = this.#chunkBytesFor(bytes);
    const sharedBytes = Math.min(Math.max(chunkBytes * capacity, MIN_SLAB_BYTES), poolBytes, this.#maxAllocationBytes);
    const count = this.#sharesSlabs && bytes <= maxChunkBytes ? Math.max(Math.floor(sharedBytes / chunkBytes), 1) : 1;
    const slab: Slab = { buffer: this.#allocate(chunkBytes * count), chunkBytes, chunksInUse: 1 };
    const mapped = mappingOf(slab.buffer);
    for (let index = count - 1; index > 0; index--)
      this.#shelve(new PooledChunk(this, slab, index * chunkBytes, mapped));
    return new PooledChunk(this, slab, 0, mapped);
  }

  giveBack(chunk: PooledChunk): void {
    const { slab } = chunk;
    this.#shelve(chunk);
    if (--slab.chunksInUse > 0) return;
    this.#idleSlabs.add(slab);
    this.#idleBytes += slab.buffer.bytes;
    if (slab.buffer.bytes > this.#options.poolBytes) this.#freeSlab(slab);
    else this.trim(this.#options.poolBytes);
  }

  trim(keptBytes = 0): void {
    for (const slab of this.#idleSlabs) {
      if (this.#idleBytes <= keptBytes) return;
      this.#freeSlab(slab);
    }
  }

  #chunkBytesFor(bytes: number): number {
    const isSmall = bytes <= this.#options.maxChunkBytes;
    const unit = bytes < MIN_SLAB_BYTES ? MIN_CHUNK_BYTES : MIN_SLAB_BYTES;
    const rounded = isSmall ? Math.max(2 ** Math.ceil(Math.log2(bytes)), MIN_CHUNK_BYTES) : alignUp(bytes, unit);
    return Math.min(rounded, this.#maxAllocationBytes);
  }

  #shelve(chunk: PooledChunk): void {
    const free = this.#freeBySize.get(chunk.bytes);
    if (free) free.push(chunk);
    else this.#freeBySize.set(chunk.bytes, [chunk]);
  }

  #leaveIdle(slab: Slab): void {
    this.#idleSlabs.delete(slab);
    this.#idleBytes -= slab.buffer.bytes;
  }

  #freeSlab(slab: Slab): void {
    this.#leaveIdle(slab);
    const others = this.#freeBySize.get(slab.chunkBytes)!.filter((chunk) => chunk.slab !== slab);
    if (others.length > 0) this.#freeBySize.set(slab.chunkBytes, others);
    else this.#freeBySize.delete(slab.chunkBytes);
    destroyQuietly(() => slab.buffer.free());
  }
}
