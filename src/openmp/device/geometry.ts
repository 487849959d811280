/** Chooses a region's teams and threads. It is pure, and the same for every device. */
import type { DeviceInfo, KernelProperties } from '../../plugins/contract.js';
import type { RegionFacts } from './linked.js';

/** What the host asks of one launch. A number that is 0 is left to the device. */
export interface RegionRequest {
  teams: number;
  threadLimit: number;
  tripCount: number;
}

export interface League {
  teams: number;
  threads: number;
  /** How many iterations of a shared loop each thread takes before its team moves on. */
  rounds: number;
}

type Device = Pick<DeviceInfo, 'type' | 'computeUnits' | 'threadsPerComputeUnit' | 'maxGroupSize'>;
type Kernel = Pick<KernelProperties, 'simdWidth' | 'maxGroupSize'>;

/** On a CPU this is only for a region that can tell. Any other gets one vector, which then walks straight through memory. */
const DEFAULT_THREADS = { gpu: 256, cpu: 64 };
/** Teams for each that the device can hold at once, so that all finish at about the same time. */
const WAVES = { gpu: 4, cpu: 16 };
/** On a CPU, a team is worth starting for this many iterations of each thread. */
const LEAST_CPU_ROUNDS = 4;
const MOST_SCRATCH_BYTES = 2 ** 28;
/** Every thread's number in the league fits in an `int`. */
const MOST_THREADS = 2 ** 31 - 1;

function chooseThreads(region: RegionFacts, { threadLimit }: RegionRequest, device: Device, kernel: Kernel): number {
  const most = Math.min(region.mostThreads, device.maxGroupSize, kernel.maxGroupSize, threadLimit || Infinity);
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
  const resident = device.computeUnits * perUnit;
  if (tripCount === 0) return teams || resident;
  const perTeam = region.sharesLoop ? threads * (device.type === 'cpu' ? LEAST_CPU_ROUNDS : 1) : 1;
  // A GPU starts teams at no cost, unless each has a result to hand in.
  const isFree = device.type === 'gpu' && region.scratchBytesPerTeam === 0;
  return Math.min(teams || Infinity, Math.ceil(tripCount / perTeam), isFree ? Infinity : resident * WAVES[device.type]);
}

export function chooseLeague(region: RegionFacts, request: RegionRequest, device: Device, kernel: Kernel): League {
  const threads = chooseThreads(region, request, device, kernel);
  const most = Math.min(MOST_THREADS / threads, MOST_SCRATCH_BYTES / region.scratchBytesPerTeam);
  const teams = Math.max(Math.floor(Math.min(chooseTeams(region, request, threads, device, kernel), most)), 1);
  return { teams, threads, rounds: Math.max(Math.ceil(request.tripCount / (teams * threads)), 1) };
}
