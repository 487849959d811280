/** Chooses a region's teams and threads. It is pure, and the same for every device. */
import { alignUp } from '../../core/numbers.js';
import type { DeviceInfo, KernelProperties } from '../../plugins/contract.js';
import { compute } from './formula.js';
import type { RegionFacts, ThinKernel } from './linked.js';

/** What the host asks of one launch. A number that is 0 is left to the device. */
export interface RegionRequest {
  teams: number;
  threadLimit: number;
  tripCount: number;
}

export interface League {
  teams: number;
  threads: number;
  threadLimit: number;
}

type Device = Pick<DeviceInfo, 'type' | 'computeUnits' | 'threadsPerComputeUnit' | 'maxGroupSize'>;
type Kernel = Pick<KernelProperties, 'simdWidth' | 'maxGroupSize'>;

/** On a CPU this is only for a region that can tell. Any other gets one vector, which then walks straight through memory. */
const DEFAULT_THREADS = { gpu: 256, cpu: 64 };
/** Teams for each that the device can hold at once, so that all finish at about the same time. */
const WAVES = { gpu: 4, cpu: 16 };
/** Equal teams had best all run at once. This share of a GPU's threads does, even if each needs 64 registers. */
const SURELY_RESIDENT = 0.5;
/** On a CPU, a team is worth starting for this many iterations of each thread. */
const LEAST_CPU_ROUNDS = 4;
const MOST_COMBINED_ALONE = 2048;
const MOST_SCRATCH_BYTES = 2 ** 28;
/** Every thread's number in the league fits in an `int`. */
const MOST_THREADS = 2 ** 31 - 1;

function chooseThreadLimit(
  region: RegionFacts,
  { threadLimit }: RegionRequest,
  device: Device,
  kernel: Kernel,
): number {
  const most = Math.min(device.maxGroupSize, kernel.maxGroupSize, threadLimit || Infinity);
  if (device.type === 'cpu' && !region.observesThreads && region.sharesLoop) return Math.min(most, kernel.simdWidth);
  return Math.min(most, threadLimit || Math.max(region.askedThreads, DEFAULT_THREADS[device.type]));
}

function chooseTeams(
  region: RegionFacts,
  { teams, tripCount }: RegionRequest,
  threads: number,
  device: Device,
  kernel: Kernel,
): number {
  if (teams > 0 && (region.observesTeams || !region.sharesLoop)) return teams;
  const perUnit = Math.max(Math.floor(device.threadsPerComputeUnit / Math.ceil(threads / kernel.simdWidth)), 1);
  // In generic mode, one thread combines the results of all teams.
  const mostUseful = region.reducesTeams && !region.isSpmd ? MOST_COMBINED_ALONE / WAVES[device.type] : Infinity;
  const resident = Math.min(device.computeUnits * perUnit, mostUseful);
  if (tripCount === 0) return teams || resident;
  const perTeam = region.sharesLoop ? threads * (device.type === 'cpu' ? LEAST_CPU_ROUNDS : 1) : 1;
  // A GPU starts teams at no cost, unless each has a result to hand in.
  const isFree = device.type === 'gpu' && region.scratchBytesPerTeam === 0;
  const isOneWave = device.type === 'gpu' && region.sharesLoop && region.isSpmd && !region.isUneven;
  const most = Math.ceil(resident * (isOneWave ? SURELY_RESIDENT : WAVES[device.type]));
  return Math.min(teams || Infinity, Math.ceil(tripCount / perTeam), isFree ? Infinity : most);
}

export function chooseLeague(region: RegionFacts, request: RegionRequest, device: Device, kernel: Kernel): League {
  const threadLimit = chooseThreadLimit(region, request, device, kernel);
  const threads = Math.min(threadLimit, region.mostThreads);
  const most = Math.min(MOST_THREADS / threads, MOST_SCRATCH_BYTES / region.scratchBytesPerTeam);
  const teams = Math.max(Math.floor(Math.min(chooseTeams(region, request, threads, device, kernel), most)), 1);
  return { teams, threads, threadLimit };
}

/** A shorter loop gains too little to be worth teams that share vectors, and so perhaps one core. */
const LEAST_THIN_TRIPS = 4096;
/** A grid with shorter rows would leave lanes idle. */
const LEAST_ROW = 32;
/** So that a device's groups divide the grid, its rows are padded: to `LEAST_ROW`, or to this if it has only one. */
const LONE_ROW = 256;

/** The grid on which a thin kernel runs a launch, or undefined if it should not. */
export function chooseGrid(
  { spans }: ThinKernel,
  args: readonly bigint[],
  { teams, tripCount }: RegionRequest,
): number[] | undefined {
  const sizes = spans?.map((span) => compute(span, args)) ?? [tripCount];
  // The host has a trip count only if the loop is all that the teams do.
  if (teams > 0 || tripCount === 0 || sizes[0] < LEAST_THIN_TRIPS || sizes[0] > MOST_THREADS - LONE_ROW)
    return undefined;
  const grid = sizes.map((size, at) => size / (sizes[at + 1] ?? 1)).reverse();
  return grid[0] >= LEAST_ROW && grid.every((size) => Number.isInteger(size) && size > 0) ? grid : undefined;
}

export function padded([row, ...others]: readonly number[]): number[] {
  return [alignUp(row, others.length > 0 ? LEAST_ROW : LONE_ROW), ...others];
}
