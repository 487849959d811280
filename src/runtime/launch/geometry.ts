/**
 * Chooses group sizes and counts. It is pure, and the same for every device. The forms `teams` and `loops` follow the
 * heuristics of LLVM's Level Zero offload plugin.
 */
import { alignUp, floorToPowerOfTwo } from '../../core/numbers.js';
import type { DeviceInfo, KernelProperties, Triple } from '../../plugins/contract.js';
import { invalid } from '../checks.js';
import type { RangeRequest } from './range.js';

/** Teams launched for each that the device can hold at once. */
const SUBSCRIPTION_RATE = 4;
/** Loops that would fill less than this share of the device's threads get thinner groups. */
const THIN_THRESHOLD = 0.1;
/** A row of a GPU's tile covers one 128-byte line of 4-byte elements. */
const GPU_ROW = 32;
/** Groups wanted for each compute unit, before groups are made as large as the kernel prefers. */
const GROUPS_PER_UNIT = { cpu: 8, gpu: 1 };
const MAX_LOOP_GROUPS = 2 ** 32 - 1;

export interface Limits {
  device: Pick<DeviceInfo, 'type' | 'computeUnits' | 'threadsPerComputeUnit' | 'maxGroupSize' | 'maxGroupSizes'>;
  kernel: KernelProperties;
  /** The kernel is not built yet, so the device's limits stand in for its own. */
  isProvisional?: boolean;
  halfThreads: boolean;
  /** An image runs every work-item of its grid. So does a TypeScript kernel, unless it is `padded`. */
  source: 'image' | 'exact' | 'padded';
}

export interface Geometry {
  groupSize: Triple;
  groupCount: Triple;
}

function product([x, y, z]: Triple): number {
  return x * y * z;
}

function largestGroup({ device, kernel }: Limits): number {
  return Math.min(device.maxGroupSize, kernel.maxGroupSize);
}

function longestRow(limits: Limits): number {
  return Math.min(largestGroup(limits), limits.device.maxGroupSizes[0]);
}

function set(triple: Triple, x: number, y = 1, z = 1): void {
  triple[0] = x;
  triple[1] = y;
  triple[2] = z;
}

/** The largest divisor of `extent` that is at most `limit` and a multiple of `unit`, or 0. */
function largestDivisor(extent: number, limit: number, unit: number): number {
  let size = Math.floor(Math.min(extent, limit) / unit) * unit;
  while (size > 0 && extent % size !== 0) size -= unit;
  return size;
}

/** A group's length along x: about `wanted`, in whole multiples of the kernel's width where that is possible. */
function fitRow(extent: number, wanted: number, most: number, limits: Limits): number {
  const { width } = limits.kernel;
  const limit = Math.min(wanted, most);
  if (limits.source === 'padded') {
    if (limit < width || extent < width) return Math.min(extent, limit);
    const groups = Math.ceil(extent / (limit - (limit % width)));
    return alignUp(Math.ceil(extent / groups), width);
  }
  const whole = largestDivisor(extent, limit, width);
  if (whole > 0) return whole;
  const ragged = largestDivisor(extent, limit, 1);
  return ragged >= width ? ragged : largestDivisor(extent, most, 1);
}

function fitColumn(extent: number, room: number, limits: Limits): number {
  const limit = Math.max(Math.floor(room), 1);
  return limits.source === 'padded' ? Math.min(extent, limit) : largestDivisor(extent, limit, 1);
}

/** A GPU gets tiles, such as 32 by 8. A CPU gets long rows, which its vectors and prefetchers want. */
function chooseGroupSize(global: Triple, most: number, limits: Limits, size: Triple): void {
  const { device, kernel } = limits;
  const share = product(global) / (device.computeUnits * GROUPS_PER_UNIT[device.type]);
  const target = Math.min(kernel.preferredGroupSize, most, Math.max(floorToPowerOfTwo(share), kernel.width));
  const mostInRow = Math.min(most, device.maxGroupSizes[0]);
  const x = fitRow(global[0], device.type === 'gpu' ? Math.min(GPU_ROW, target) : target, mostInRow, limits);
  const y = fitColumn(global[1], Math.min(target / x, device.maxGroupSizes[1]), limits);
  const z = fitColumn(global[2], Math.min(target / (x * y), device.maxGroupSizes[2]), limits);
  // Rows take up the room that a flat grid leaves.
  const room = Math.floor(target / (y * z));
  const longerX = room > x ? fitRow(global[0], room, Math.min(mostInRow, Math.floor(most / (y * z))), limits) : x;
  set(size, longerX, y, z);
}

function describe(triple: Triple, dimensions: number): string {
  return triple.slice(0, dimensions).join(' × ');
}

function checkGroupSize({ local, dimensions }: RangeRequest, limits: Limits): void {
  const { requiredGroupSize } = limits.kernel;
  const { maxGroupSizes } = limits.device;
  for (let axis = 0; axis < 3; axis++) {
    if (requiredGroupSize && requiredGroupSize[axis] !== local[axis]) {
      throw invalid(
        `local is ${describe(local, dimensions)}, but the kernel requires ${describe(requiredGroupSize, 3)}`,
      );
    }
    if (local[axis] > maxGroupSizes[axis]) {
      throw invalid(`local is ${local[axis]} along ${'xyz'[axis]}, and the device allows ${maxGroupSizes[axis]}`);
    }
  }
  if (product(local) > largestGroup(limits)) {
    const limit = largestGroup(limits);
    throw invalid(
      `local is ${describe(local, dimensions)}, and a group of this kernel has at most ${limit} work-items`,
    );
  }
}

function planGrid(request: RangeRequest, limits: Limits, { groupSize, groupCount }: Geometry): void {
  const { global, dimensions, threadLimit } = request;
  const fixed = request.hasLocal ? request.local : limits.kernel.requiredGroupSize;
  if (request.hasLocal) checkGroupSize(request, limits);
  if (fixed) set(groupSize, fixed[0], fixed[1], fixed[2]);
  else if (request.isEmpty) set(groupSize, 1);
  else chooseGroupSize(global, Math.min(largestGroup(limits), threadLimit || Infinity), limits, groupSize);
  for (let axis = 0; axis < 3; axis++) {
    groupCount[axis] = Math.ceil(global[axis] / groupSize[axis]);
    if (limits.source === 'padded' || request.isEmpty || global[axis] % groupSize[axis] === 0) continue;
    const reason = limits.source === 'image' ? 'an image' : 'a kernel with a barrier or a collective';
    const sizes = `${describe(groupSize, 3)} does not divide the range ${describe(global, dimensions)}`;
    const rounded = alignUp(global[axis], groupSize[axis]);
    throw invalid(`the group size ${sizes}, as it must for ${reason}; round ${global[axis]} up to ${rounded}`);
  }
}

/** The largest size whose hardware threads fill a compute unit exactly, or 0. */
function fillingTeamSize(limits: Limits, threads: number): number {
  const { width, simdWidth } = limits.kernel;
  for (let size = longestRow(limits); size >= width; size -= width) {
    if (threads % Math.ceil(size / simdWidth) === 0) return size;
  }
  return 0;
}

function capByTripCount(request: RangeRequest, { device, kernel }: Limits, size: number): number {
  const { tripCount, teamsNDRange } = request;
  const resident = Math.floor((device.computeUnits * device.threadsPerComputeUnit * kernel.simdWidth) / size);
  const useful = teamsNDRange ? Math.min(alignUp(tripCount, 8), resident) : Math.ceil(tripCount / size);
  return SUBSCRIPTION_RATE * Math.max(useful, 1);
}

function checkThreadLimit({ threadLimit }: RangeRequest, required: Triple): void {
  if (threadLimit > 0 && threadLimit < product(required)) {
    throw invalid(`threadLimit is ${threadLimit}, but the kernel requires groups of ${describe(required, 3)}`);
  }
}

function planTeams(request: RangeRequest, limits: Limits, { groupSize, groupCount }: Geometry): void {
  const { device, kernel } = limits;
  const { teams, threadLimit } = request;
  const threads = limits.halfThreads ? Math.floor(device.threadsPerComputeUnit / 2) : device.threadsPerComputeUnit;
  const isScalarGpu = kernel.simdWidth === 1 && device.type === 'gpu';
  const most = Math.min(longestRow(limits), isScalarGpu ? device.threadsPerComputeUnit : Infinity);
  const required = kernel.requiredGroupSize;
  const isOpen = !required && threadLimit === 0 && teams === 0;
  const filling = isOpen ? fillingTeamSize(limits, threads) : 0;
  if (required) {
    checkThreadLimit(request, required);
    set(groupSize, required[0], required[1], required[2]);
  } else if (threadLimit > 0) set(groupSize, Math.min(threadLimit, most));
  else set(groupSize, filling || Math.min(kernel.width, longestRow(limits)));
  const size = product(groupSize);
  // Where no size fills a compute unit, each of its threads gets a team.
  const threadsPerTeam = isOpen && filling === 0 ? 1 : Math.ceil(size / kernel.simdWidth);
  const perUnit = Math.max(Math.ceil(threads / threadsPerTeam), 1);
  const cap = request.tripCount > 0 ? capByTripCount(request, limits, size) : Infinity;
  set(groupCount, teams || Math.min(SUBSCRIPTION_RATE * device.computeUnits * perUnit, cap));
}

function threadsNeeded([x, y, z]: Triple, size: number, simdWidth: number): number {
  return Math.ceil(x / size) * y * z * Math.ceil(size / simdWidth);
}

/** Short loops get smaller groups, so that more of the device's threads have work. */
function thin(trips: Triple, size: number, { device, kernel }: Limits): number {
  const goal = Math.floor(THIN_THRESHOLD * device.computeUnits * device.threadsPerComputeUnit);
  if (threadsNeeded(trips, size, kernel.simdWidth) >= goal) return size;
  let thinner = size;
  while (thinner > 1 && threadsNeeded(trips, thinner >> 1, kernel.simdWidth) < goal) thinner >>= 1;
  return thinner;
}

/** The grid may overshoot the loops, so the image checks its own bounds. */
function planLoops(request: RangeRequest, limits: Limits, { groupSize, groupCount }: Geometry): void {
  const { global: trips, distributeDim, threadLimit } = request;
  const required = limits.kernel.requiredGroupSize;
  set(groupSize, 1);
  set(groupCount, 1);
  if (request.isEmpty) {
    if (distributeDim > 0) groupCount[distributeDim] = trips[distributeDim] || 1;
    return;
  }
  if (required) {
    checkThreadLimit(request, required);
    set(groupSize, required[0], required[1], required[2]);
  } else {
    groupSize[0] = Math.min(threadLimit || limits.kernel.width, longestRow(limits));
    if (distributeDim === 0)
      groupSize[0] = Math.min(threadLimit ? groupSize[0] : thin(trips, groupSize[0], limits), trips[0]);
  }
  for (let axis = distributeDim; axis < 3; axis++) {
    groupCount[axis] = Math.ceil(trips[axis] / groupSize[axis]);
    if (groupCount[axis] > MAX_LOOP_GROUPS) {
      throw invalid(`loop ${axis} needs ${groupCount[axis]} groups, and the limit is ${MAX_LOOP_GROUPS}`);
    }
  }
}

/** Writes into `geometry`, so that a launch allocates nothing. */
export function planGeometry(request: RangeRequest, limits: Limits, geometry: Geometry): void {
  if (request.form === 'teams') planTeams(request, limits, geometry);
  else if (request.form === 'loops' && limits.source === 'image') planLoops(request, limits, geometry);
  // A TypeScript kernel runs once for each iteration, so its loops are a grid.
  else planGrid(request, limits, geometry);
}
