import { FAR_START, MARGIN_BYTES, REACH_BYTES } from '../../codegen/lanes/frame.js';
import { MOST_FAR_PAGES, MOST_PAGES, PAGE_BYTES } from '../../codegen/wasm/binary.js';
import { OffloadError } from '../../core/error.js';
import { alignUp } from '../../core/numbers.js';
import type { AddressedBuffer } from '../common.js';
import { DeferredFrees } from '../deferred-frees.js';
import { lackOfRoom, roomForArrays, threadsThatFit } from './memory/address-space.js';
import { Arena } from './memory/arena.js';
import {
  createFarMemory,
  engineHasFarMemory,
  reservedBacking,
  type SharedMemory,
  sharedBacking,
} from './memory/backings.js';
import type { Span } from './memory/spans.js';
import { availableBytes, machineBytes } from './memory/system.js';
import { Windows } from './memory/windows.js';
import type { NativeLoader } from './native-loader.js';

export type { Span };

const ALIGNMENT = 256;
const NEAR_BYTES = MOST_PAGES * PAGE_BYTES;
const WASM_FAR_BYTES = MOST_FAR_PAGES * PAGE_BYTES;
/** Native code reserves so many times the machine's memory, so that the gaps between arrays do not matter. */
const FAR_RESERVATION = 8;

// Shares of near memory. Large arrays keep out of its first part, so that small ones do not come to lie between them.
const [SMALL_ZONE, LARGE_ARRAY] = [1 / 16, 1 / 128];
/** Arrays that can go to far memory leave this much for what cannot, such as the threads' scratch memory. */
const NEAR_RESERVE = 1 / 32;

export interface HeapOptions {
  /** Present where kernels are native code. */
  loader?: NativeLoader;
  /** No kernel will be WebAssembly. */
  isNativeOnly?: boolean;
  threads?: number;
  /** Puts every array in far memory, so that small tests run wide code. */
  prefersFar?: boolean;
}

/** What a thread needs to reach the heap. */
export interface HeapShare {
  /** Near memory. */
  memory: SharedMemory;
  /** For WebAssembly. */
  far?: WebAssembly.Memory;
  /** For native code. */
  windows: BigUint64Array;
  callerBytes?: Uint8Array;
}

/** The most that all arrays, and that one array, can take. */
export function heapLimits({ loader }: HeapOptions): { memoryBytes: number; maxAllocationBytes: number } {
  const machine = machineBytes();
  const [near, far] = [NEAR_BYTES, loader ? Infinity : engineHasFarMemory() ? WASM_FAR_BYTES : 0];
  return {
    memoryBytes: Math.min(machine, near + far - 2 * MARGIN_BYTES),
    maxAllocationBytes: Math.min(machine, Math.max(near, far) - 2 * MARGIN_BYTES),
  };
}

function createNearMemory(plainBytes: number | undefined): SharedMemory {
  try {
    if (plainBytes) return { buffer: new SharedArrayBuffer(plainBytes - (plainBytes % PAGE_BYTES)) };
    return new WebAssembly.Memory({ initial: 2, maximum: MOST_PAGES, shared: true });
  } catch (cause) {
    throw lackOfRoom(cause);
  }
}

/**
 * The memory that host kernels see, shared with the threads that run them. Arrays lie in near memory, where addresses
 * have 32 bits, for as long as they fit, and then in far memory.
 */
export class Heap {
  readonly memory: SharedMemory;
  readonly share: HeapShare;
  /** As many as were asked for, unless the address space is too small. */
  readonly threads: number;
  /** The buffers that lie in far memory. While there are none, no launch needs wide code. */
  farBuffers = 0;
  private readonly options: HeapOptions;
  private readonly near: Arena;
  private far: Arena | undefined;
  /** The slot of far memory's window, which grows only with the arrays, so that a wild pointer cannot use up the machine. */
  private farWindow: number | undefined;
  private readonly windows = new Windows();
  /** The number of lost pools whose threads are still ending. They may write to any memory, so frees wait for them. */
  private quarantines = 0;
  private readonly quarantined = new DeferredFrees();

  constructor(options: HeapOptions = {}) {
    const { loader, isNativeOnly, threads = 1 } = options;
    this.options = options;
    if (isNativeOnly) {
      this.threads = threadsThatFit(threads, 1 / 2);
      // Where it cannot all be near, most of it is to be in one piece.
      const room = roomForArrays(this.threads);
      this.memory = createNearMemory(
        room < NEAR_BYTES * 1.25 ? Math.min(room, NEAR_BYTES) : Math.min(room / 4, NEAR_BYTES),
      );
    } else {
      this.memory = createNearMemory(undefined);
      this.threads = threadsThatFit(threads, 1);
    }
    const nearBytes = isNativeOnly ? this.memory.buffer.byteLength : NEAR_BYTES;
    this.near = new Arena(sharedBacking(this.memory, 0, nearBytes), loader?.caller);
    const hasFar = !loader && engineHasFarMemory() && roomForArrays(this.threads) > 2 * WASM_FAR_BYTES;
    const far = hasFar ? createFarMemory() : undefined;
    this.far = far && new Arena(sharedBacking(far, FAR_START, WASM_FAR_BYTES), undefined);
    this.share = { memory: this.memory, far, windows: this.windows.table, callerBytes: loader?.callerBytes };
  }

  /** Native code checks near addresses against this. An access that starts here is still in mapped memory. */
  get limit(): number {
    return this.near.top + REACH_BYTES;
  }

  get allocatedBytes(): number {
    return this.near.allocatedBytes + (this.far?.allocatedBytes ?? 0);
  }

  /** In near memory. */
  allocate(wanted: number): Span & { zeroed: boolean } {
    const bytes = alignUp(Math.max(wanted, 1), ALIGNMENT);
    const start = this.placeNear(bytes);
    if (start === undefined) throw this.lackOfGap(wanted, [this.near]);
    return take(this.near, { start, bytes });
  }

  allocateBuffer(bytes: number, mustBeNear = false): AddressedBuffer {
    const span = mustBeNear ? this.allocate(bytes) : this.allocateAnywhere(bytes);
    const arena = this.arenaOf(span);
    if (arena === this.far) this.farBuffers++;
    return {
      address: BigInt(span.start),
      bytes,
      zeroed: span.zeroed,
      map: (offset, length, isView) => {
        const part = { start: span.start + offset, bytes: length };
        return isView ? arena.viewAt(part) : arena.bytesAt(part);
      },
      free: () => {
        if (arena === this.far) this.farBuffers--;
        this.free(span);
      },
    };
  }

  /**
   * Lets native code reach a user's buffer where it lies. Even a launch that does not name the buffer may touch it through
   * a wild pointer, so `afterWork` must wait for all launches so far.
   */
  wrap(shared: SharedArrayBuffer, afterWork: (free: () => void) => void): AddressedBuffer | undefined {
    const bytes = shared.byteLength;
    const base = this.options.loader?.caller.addressOf(new Uint8Array(shared, 0, 1));
    // An atomic update of a byte takes its whole word, and no allocator ends a buffer within one.
    const slot = base && this.windows.open({ start: FAR_START + base, bytes: alignUp(bytes, 4) });
    if (!slot) return undefined;
    this.farBuffers++;
    // The closures keep the memory alive.
    const held = [shared];
    return {
      address: BigInt(FAR_START + base),
      bytes,
      map: (offset, length) => new Uint8Array(shared, offset, length),
      free: () => {
        const reuseSlot = this.windows.close(slot);
        this.farBuffers--;
        afterWork(() =>
          this.afterQuarantine(() => {
            held.pop();
            reuseSlot();
          }),
        );
      },
    };
  }

  /** Reuses nothing that is freed from now until the promise has resolved. */
  async quarantineUntil(ended: Promise<unknown>): Promise<void> {
    this.quarantines++;
    await ended;
    if (--this.quarantines === 0) this.quarantined.freeAll();
  }

  /** Far memory goes back to the system at once. */
  free({ start, bytes }: Span): void {
    this.afterQuarantine(() => {
      this.arenaOf({ start, bytes }).free({ start, bytes });
      if (start >= FAR_START) this.far!.trim();
    });
  }

  trim(): void {
    this.near.trim();
  }

  bytesAt(span: Span): Uint8Array {
    return this.arenaOf(span).bytesAt(span);
  }

  private afterQuarantine(free: () => void): void {
    if (this.quarantines > 0) this.quarantined.add(free);
    else free();
  }

  private arenaOf({ start }: Span): Arena {
    return start < FAR_START ? this.near : this.far!;
  }

  private placeNear(bytes: number): number | undefined {
    const { gaps, backing } = this.near;
    const zoneEnd = alignUp(backing.bytes * SMALL_ZONE, PAGE_BYTES);
    return (bytes > backing.bytes * LARGE_ARRAY ? gaps.find(bytes, zoneEnd) : undefined) ?? gaps.find(bytes);
  }

  private allocateAnywhere(wanted: number): Span & { zeroed: boolean } {
    const { near } = this;
    const bytes = alignUp(Math.max(wanted, 1), ALIGNMENT);
    const nearStart = this.placeNear(bytes);
    const staysNear = near.gaps.bytes - bytes >= near.backing.bytes * NEAR_RESERVE && !this.options.prefersFar;
    const far = nearStart !== undefined && staysNear ? undefined : this.openFar(bytes);
    const start = far?.gaps.find(bytes);
    if (start === undefined) {
      if (nearStart === undefined) throw this.lackOfGap(wanted, far ? [near, far] : [near]);
      return take(near, { start: nearStart, bytes });
    }
    // Linux would grant more than it has, and end the process once that was touched.
    near.trim();
    const left = Math.max(0, Math.min(machineBytes() - this.allocatedBytes, availableBytes()));
    if (bytes > left) throw outOfMemory(wanted, `the machine has ${left} left`);
    const span = take(far!, { start, bytes });
    if (this.farWindow) this.windows.setEnd(this.farWindow, far!.top + MARGIN_BYTES);
    return span;
  }

  private openFar(bytes: number): Arena | undefined {
    const caller = this.options.loader?.caller;
    if (this.far || !caller) return this.far;
    const most = Math.min(FAR_RESERVATION * machineBytes(), roomForArrays(this.threads));
    const backing = reservedBacking(caller, bytes + 3 * MARGIN_BYTES, most);
    this.farWindow = backing && this.windows.open({ start: backing.start, bytes: 0 });
    if (!backing || !this.farWindow) return undefined;
    this.far = new Arena(backing, caller);
    return this.far;
  }

  private lackOfGap(wanted: number, arenas: Arena[]): OffloadError {
    const largest = arenas.flatMap(({ gaps }) => gaps.list).reduce((most, gap) => Math.max(most, gap.bytes), 0);
    const isBound = !this.options.loader && !this.far;
    const cause = isBound ? 'without a C compiler or memory64 its memory ends at 4 GiB, and ' : '';
    return outOfMemory(wanted, `${cause}the largest free run is ${largest} bytes`);
  }
}

function outOfMemory(bytes: number, reason: string, cause?: unknown): OffloadError {
  const message = `Cannot allocate ${bytes} bytes on the host: ${reason}. Dispose of arrays that are no longer needed.`;
  return new OffloadError('OUT_OF_MEMORY', message, { cause });
}

function take(arena: Arena, span: Span): Span & { zeroed: boolean } {
  try {
    return arena.take(span);
  } catch (cause) {
    throw outOfMemory(span.bytes, 'the system has no more', cause);
  }
}
