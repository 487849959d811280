import { MARGIN_BYTES, REACH_BYTES } from '../../codegen/lanes/frame.js';
import { MOST_PAGES, PAGE_BYTES } from '../../codegen/wasm/binary.js';
import { OffloadError } from '../../core/error.js';
import { alignUp } from '../../core/numbers.js';
import type { AddressedBuffer } from '../common.js';
import { DeferredFrees } from '../deferred-frees.js';
import { adviseHugePages, HUGE_PAGE_BYTES } from './huge-pages.js';

const ALIGNMENT = 256;

/** All that can be allocated, in one piece or many. */
export const HEAP_BYTES = MOST_PAGES * PAGE_BYTES - 2 * MARGIN_BYTES;

export interface Span {
  start: number;
  bytes: number;
}

/** The one memory that host kernels see, shared with the threads that run them. It grows on demand and cannot shrink. */
export class Heap {
  readonly memory = new WebAssembly.Memory({ initial: 2, maximum: MOST_PAGES, shared: true });
  /** In order of address, and never adjacent. The last one runs to the end of the address space. */
  private readonly gaps: Span[] = [{ start: MARGIN_BYTES, bytes: HEAP_BYTES }];
  /** Memory from here on has never been handed out. */
  private untouched = MARGIN_BYTES;
  /** The number of lost pools whose threads are still ending. They may write to any memory, so frees wait for them. */
  private quarantines = 0;
  private readonly quarantined = new DeferredFrees();

  /** Native code checks addresses against this. An access that starts here is still in mapped memory, and no array lies above. */
  get limit(): number {
    return this.untouched + REACH_BYTES;
  }

  get freeBytes(): number {
    return this.gaps.reduce((total, gap) => total + gap.bytes, 0);
  }

  allocate(wanted: number): Span & { zeroed: boolean } {
    const bytes = alignUp(Math.max(wanted, 1), ALIGNMENT);
    const index = this.gaps.findIndex((gap) => gap.bytes >= bytes);
    if (index < 0) {
      const largest = this.gaps.reduce((most, gap) => Math.max(most, gap.bytes), 0);
      throw new OffloadError(
        'OUT_OF_MEMORY',
        `Cannot allocate ${wanted} bytes on the host: its memory ends at 4 GiB, and the largest free run is ${largest} bytes. Dispose of arrays that are no longer needed.`,
      );
    }
    const { start } = this.gaps[index];
    this.mapUpTo(start + bytes + MARGIN_BYTES, wanted);
    const rest = { start: start + bytes, bytes: this.gaps[index].bytes - bytes };
    this.gaps.splice(index, 1, ...(rest.bytes > 0 ? [rest] : []));
    const zeroed = start >= this.untouched;
    this.untouched = Math.max(this.untouched, start + bytes);
    return { start, bytes, zeroed };
  }

  allocateBuffer(bytes: number): AddressedBuffer {
    const span = this.allocate(bytes);
    return {
      address: BigInt(span.start),
      bytes,
      zeroed: span.zeroed,
      map: () => new Uint8Array(structuredClone(this.memory.buffer), span.start, bytes),
      free: () => this.free(span),
    };
  }

  /** Reuses nothing that is freed from now until the promise has resolved. */
  async quarantineUntil(ended: Promise<unknown>): Promise<void> {
    this.quarantines++;
    await ended;
    if (--this.quarantines === 0) this.quarantined.freeAll();
  }

  free({ start, bytes }: Span): void {
    if (this.quarantines > 0) {
      this.quarantined.add(() => this.free({ start, bytes }));
      return;
    }
    const { gaps } = this;
    const following = gaps.findIndex((gap) => gap.start > start);
    let from = following < 0 ? gaps.length : following;
    let to = from;
    const merged = { start, bytes };
    if (gaps[to]?.start === start + bytes) merged.bytes += gaps[to++].bytes;
    if (from > 0 && gaps[from - 1].start + gaps[from - 1].bytes === start) {
      merged.start = gaps[--from].start;
      merged.bytes += gaps[from].bytes;
    }
    gaps.splice(from, to - from, merged);
  }

  bytesAt({ start, bytes }: Span): Uint8Array {
    return new Uint8Array(this.memory.buffer, start, bytes);
  }

  private mapUpTo(end: number, wanted: number): void {
    const mapped = this.memory.buffer.byteLength;
    if (end <= mapped) return;
    // A small program is spared the cost of asking. A huge page must be mapped whole before any of it is touched.
    const wantsHugePages = end > HUGE_PAGE_BYTES / 2;
    const newEnd = wantsHugePages ? Math.min(end + HUGE_PAGE_BYTES, MOST_PAGES * PAGE_BYTES) : end;
    try {
      this.memory.grow(Math.ceil((newEnd - mapped) / PAGE_BYTES));
    } catch (cause) {
      throw new OffloadError('OUT_OF_MEMORY', `Cannot allocate ${wanted} bytes on the host: the system has no more.`, {
        cause,
      });
    }
    if (wantsHugePages) adviseHugePages(this.memory.buffer);
  }
}
