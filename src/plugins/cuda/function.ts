/** Questions about a loaded function. The context must be current. */
import { USUAL_BLOCK, WARP_SIZE } from '../../codegen/ptx/launch.js';
import { floorToPowerOfTwo } from '../../core/numbers.js';
import type { CudaDevice } from './device.js';
import { FunctionAttribute, type Handle } from './generated/api.js';
import { cu, secondSlot, slot } from './library.js';

export function functionAttribute(
  { context }: CudaDevice,
  handle: Handle,
  name: keyof typeof FunctionAttribute,
): number {
  context.check(cu.cuFuncGetAttribute(slot.words, FunctionAttribute[name], handle), `read a kernel's ${name}`);
  return slot.int;
}

/** The power of two, up to the usual size, that keeps about the most threads running at once. */
export function bestBlockSize({ context, info }: CudaDevice, handle: Handle, localBytes: number): number {
  if (localBytes > info.localMemoryBytes) return USUAL_BLOCK;
  const status = cu.cuOccupancyMaxPotentialBlockSize(
    secondSlot.words,
    slot.words,
    handle,
    null,
    localBytes,
    USUAL_BLOCK,
  );
  context.check(status, "work out a kernel's occupancy");
  return floorToPowerOfTwo(Math.max(slot.int, WARP_SIZE));
}
