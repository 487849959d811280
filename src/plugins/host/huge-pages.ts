import { isMainThread } from 'node:worker_threads';
import { loadKoffi } from '../../core/koffi.js';

export const HUGE_PAGE_BYTES = 2 * 2 ** 20;

const MADV_HUGEPAGE = 14;

type Advise = (start: Uint8Array, bytes: number, advice: number) => number;

let madvise: Advise | null | undefined;

function findMadvise(): Advise | null {
  // koffi ends the process if a worker thread is terminated while it binds a function.
  if (process.platform !== 'linux' || !isMainThread) return null;
  try {
    return loadKoffi().load(null).func('int madvise(void *start, size_t bytes, int advice)');
  } catch {
    return null;
  }
}

/** Asks Linux to back page-aligned memory with huge pages, which spares kernels most misses in the TLB. It is only advice. */
export function adviseHugePages(memory: ArrayBufferLike): void {
  if (madvise === undefined) madvise = findMadvise();
  madvise?.(new Uint8Array(memory, 0, 1), memory.byteLength, MADV_HUGEPAGE);
}
