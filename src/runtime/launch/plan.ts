/** Fits a range to a kernel, and writes the result into a launch. */

import { OffloadError } from '../../core/error.js';
import type { Launch } from '../../plugins/contract.js';
import { invalid } from '../checks.js';
import { setInt64 } from '../values.js';
import { planGeometry } from './geometry.js';
import type { LoadedKernel } from './kernel.js';
import type { RangeRequest } from './range.js';

/** Ids, sizes and lengths below this make a launch `small`. */
export const SMALL = 2 ** 31;

/** `view` is of the launch's arguments. Says whether the grid is small. */
export function planLaunch(
  kernel: LoadedKernel,
  request: RangeRequest,
  launch: Launch,
  view: DataView,
  limits = kernel.limits,
): boolean {
  const { groupSize, groupCount, globalOffset } = launch;
  planGeometry(request, limits, launch);
  launch.dimensions = request.dimensions;
  launch.groupSizeGiven = request.hasLocal;
  let isSmall = true;
  let workItems = 1;
  for (let axis = 0; axis < 3; axis++) {
    const size = groupSize[axis] * groupCount[axis];
    const end = request.offset[axis] + size;
    globalOffset[axis] = request.offset[axis];
    workItems *= size;
    if (end >= SMALL) isSmall = false;
    if (size > 1) launch.dimensions = Math.max(launch.dimensions, axis + 1);
    if (Math.max(end, workItems) > Number.MAX_SAFE_INTEGER && !request.isEmpty) {
      throw invalid('the range has 2^53 work-items or more, or ids as large');
    }
  }
  for (const { role, axis, offset } of kernel.layout.rangeFields) {
    const extent = request.form === 'teams' ? groupSize[axis] * groupCount[axis] : request.global[axis];
    setInt64(view, offset, role === 'extent' ? extent : request[role][axis]);
  }
  const { seedOffset } = kernel.layout;
  if (seedOffset >= 0 && request.seed !== undefined) view.setBigUint64(seedOffset, request.seed, true);
  return isSmall;
}

/**
 * Plans a launch whose arguments are in place, with the local arrays that depend on it. Where the runtime chooses the size
 * of a group, it takes one whose arrays fit. Says whether the grid is small.
 */
export function planLocalArrays(kernel: LoadedKernel, request: RangeRequest, launch: Launch, view: DataView): boolean {
  const arrays = kernel.layout.localArrays!;
  for (let { limits } = kernel; ; ) {
    const isSmall = planLaunch(kernel, request, launch, view, limits);
    if (request.isEmpty) return isSmall;
    const bytes = arrays.size(launch, view, limits.kernel.localMemoryBytes);
    const maxGroupSize = (launch.groupSize[0] * launch.groupSize[1] * launch.groupSize[2]) >> 1;
    const mayShrink = arrays.dependOnGroup && !request.hasLocal && maxGroupSize > 0;
    if (!mayShrink) checkLocalMemory(kernel, bytes);
    if (bytes <= kernel.memory.device.native.info.localMemoryBytes) return isSmall;
    limits = { ...limits, kernel: { ...limits.kernel, maxGroupSize } };
  }
}

export function checkLocalMemory({ memory: { device } }: LoadedKernel, bytes: number): void {
  const limit = device.native.info.localMemoryBytes;
  if (bytes > limit) throw invalid(`a group needs ${bytes} bytes of local memory, and ${device.id} has ${limit}`);
}

/** Names the call and the kernel in an error about a range or an argument. */
export function launchError(operation: string, { name }: LoadedKernel, error: unknown): unknown {
  return error instanceof OffloadError
    ? new OffloadError(error.code, `${operation} of ${name}: ${error.message}`)
    : error;
}

/** Plans a launch again, now that its kernel is built and its own limits are known. */
export function replanLaunch(kernel: LoadedKernel, request: RangeRequest, launch: Launch): void {
  try {
    checkLocalMemory(kernel, kernel.limits.kernel.localMemoryBytes);
    const plan = kernel.layout.localArrays ? planLocalArrays : planLaunch;
    launch.small = plan(kernel, request, launch, new DataView(launch.args.buffer)) && launch.small;
  } catch (error) {
    throw launchError('launch', kernel, error);
  }
}
