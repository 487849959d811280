import { isMainThread } from 'node:worker_threads';
import { MARGIN_BYTES } from '../../../codegen/lanes/frame.js';
import { PAGE_BYTES } from '../../../codegen/wasm/binary.js';
import { attempt } from '../../../core/attempt.js';
import { alignUp } from '../../../core/numbers.js';
import { type Span, Spans } from './spans.js';
import { Advice, type System, systemThroughKoffi, TAKES_ADVICE } from './system.js';

const HUGE_PAGE_BYTES = 2 * 2 ** 20;

/** Reserved memory that never moves, and starts as zeros. */
export interface Backing {
  /** The address that kernels know its first byte by. */
  readonly start: number;
  readonly bytes: number;
  /** Makes so many of its first bytes usable, or throws. Without this they all are. */
  grow?(bytes: number): void;
  bytesAt(offset: number, bytes: number): Uint8Array;
}

/** Hands out the parts of one stretch of memory, but for a margin at each end. */
export class Arena {
  readonly backing: Backing;
  readonly gaps = new Spans();
  /** No address from here on has been handed out. */
  top: number;
  /** The parts of the gaps that may hold something, and so take up the machine's memory. */
  readonly #used = new Spans();
  readonly #native: System | undefined;
  #usableBytes = 0;
  #base: number | undefined;

  constructor(backing: Backing, native: System | undefined) {
    this.backing = backing;
    this.#native = native;
    this.top = backing.start + MARGIN_BYTES;
    this.gaps.add({ start: this.top, bytes: backing.bytes - 2 * MARGIN_BYTES });
  }

  get allocatedBytes(): number {
    return this.backing.bytes - 2 * MARGIN_BYTES - this.gaps.bytes;
  }

  /** Takes a span of a gap. It throws if the system has no memory for it. */
  take(span: Span): Span & { zeroed: boolean } {
    const end = span.start + span.bytes;
    this.#makeUsable(end - this.backing.start + MARGIN_BYTES);
    this.top = Math.max(this.top, end);
    this.gaps.remove(span);
    return { ...span, zeroed: !this.#used.remove(span) };
  }

  free(span: Span): void {
    this.gaps.add(span);
    this.#used.add(span);
  }

  /** Gives the pages of the gaps back to the system. */
  trim(): void {
    if (!TAKES_ADVICE) return;
    for (const span of this.#used.list.filter(({ bytes }) => bytes >= 2 * PAGE_BYTES)) {
      const system = this.#system;
      if (!system) return;
      const start = this.#realAddress(system, span.start);
      const [head, tail] = [alignUp(start, PAGE_BYTES) - start, (start + span.bytes) % PAGE_BYTES];
      if (system.advise(start + head, span.bytes - head - tail, Advice.discard) !== 0) continue;
      this.bytesAt({ start: span.start, bytes: head }).fill(0);
      this.bytesAt({ start: span.start + span.bytes - tail, bytes: tail }).fill(0);
      this.#used.remove(span);
    }
  }

  bytesAt({ start, bytes }: Span): Uint8Array {
    return this.backing.bytesAt(start - this.backing.start, bytes);
  }

  /** As `bytesAt`, over a new buffer. That holds nothing else, on any engine that allows it. */
  viewAt(span: Span): Uint8Array {
    const system = this.#system;
    const own = system && attempt(() => system.view(this.#realAddress(system, span.start), span.bytes));
    return own ? new Uint8Array(own) : structuredClone(this.bytesAt(span));
  }

  get #system(): System | undefined {
    return this.#native ?? systemThroughKoffi();
  }

  #realAddress(system: System, address: number): number {
    this.#base ??= system.addressOf(this.backing.bytesAt(0, 1));
    return this.#base + (address - this.backing.start);
  }

  #makeUsable(wanted: number): void {
    if (wanted <= this.#usableBytes) return;
    // A small program is spared the cost of asking. A huge page must be mapped whole before any of it is touched.
    const wantsHugePages = TAKES_ADVICE && wanted > HUGE_PAGE_BYTES / 2;
    const bytes = Math.min(alignUp(wanted + (wantsHugePages ? HUGE_PAGE_BYTES : 0), PAGE_BYTES), this.backing.bytes);
    this.backing.grow?.(bytes);
    this.#usableBytes = bytes;
    // koffi ends the process if a worker thread is terminated while it loads, which mere advice is not worth.
    const system = wantsHugePages && (this.#native || isMainThread) && this.#system;
    if (!system) return;
    // Huge pages spare kernels most misses in the TLB.
    const start = this.#realAddress(system, this.backing.start);
    system.advise(alignUp(start, PAGE_BYTES), bytes - (start % PAGE_BYTES ? PAGE_BYTES : 0), Advice.hugePages);
  }
}
