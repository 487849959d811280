/** Questions about a loaded function. The context must be current. */
import { type PtxKernel, USUAL_BLOCK, WARP_SIZE } from '../../codegen/ptx/launch.js';
import { floorToPowerOfTwo } from '../../core/numbers.js';
import type { CudaDevice } from './device.js';
import { FunctionAttribute, type Handle } from './generated/api.js';
import { findFunction } from './jit.js';
import { cu, secondSlot, slot } from './library.js';

/** One variant of a kernel that was built from SPIR-V, loaded and ready to launch. */
export interface CudaCode extends PtxKernel {
  function: Handle;
  /** The largest block that its registers allow. */
  maxThreads: number;
  bestThreads: number;
  /** Private memory, spilled registers included. */
  stackBytes: number;
}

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

export function openCode(device: CudaDevice, module: Handle, kernel: PtxKernel): CudaCode {
  const { context, info } = device;
  const handle = findFunction(context, module, kernel.entry);
  // A launch may ask for more than 48 KiB of local memory only after this.
  const limit = FunctionAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES;
  const room = info.localMemoryBytes - functionAttribute(device, handle, 'SHARED_SIZE_BYTES');
  context.check(cu.cuFuncSetAttribute(handle, limit, room), "raise a kernel's limit of local memory");
  return {
    ...kernel,
    function: handle,
    maxThreads: functionAttribute(device, handle, 'MAX_THREADS_PER_BLOCK'),
    bestThreads: bestBlockSize(device, handle, kernel.description.localMemoryBytes),
    stackBytes: functionAttribute(device, handle, 'LOCAL_SIZE_BYTES'),
  };
}
