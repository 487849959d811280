/** Chooses the shape of a block for a kernel that cannot observe its groups. */
import { WARP_SIZE } from '../../codegen/ptx/launch.js';
import type { CudaCode } from './function.js';

const SMALLEST_BLOCK = 2 * WARP_SIZE;
const DEEPEST_BLOCK = 64;

/** The least power of two that covers `extent`, but no more than `limit`. */
function covering(extent: number, limit: number): number {
  let size = 1;
  while (size < extent && size < limit) size *= 2;
  return size;
}

/** Whether a size that the user chose fills its warps. Where it does, it may be tuned for the caches, so it is kept. */
export function isEfficientBlock(threads: number): boolean {
  return threads >= SMALLEST_BLOCK && threads % WARP_SIZE === 0;
}

/**
 * In two or three dimensions a block is a tile, whose rows share cache lines. A small grid gets
 * smaller blocks, so that it reaches every multiprocessor.
 */
export function shapeBlock(
  block: Int32Array,
  extents: Float64Array,
  { bestThreads, rowLength }: CudaCode,
  multiprocessors: number,
): void {
  const total = extents[0] * extents[1] * extents[2];
  let threads = bestThreads;
  while (threads > SMALLEST_BLOCK && total < 2 * multiprocessors * threads) threads /= 2;
  const row = covering(extents[0], rowLength);
  block[1] = covering(extents[1], threads / row);
  block[2] = covering(extents[2], Math.min(threads / row / block[1], DEEPEST_BLOCK));
  block[0] = covering(extents[0], threads / block[1] / block[2]);
}
