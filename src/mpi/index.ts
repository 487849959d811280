/** `offlane/mpi`: many processes, on many machines, through the system's MPI. */
import { availableParallelism } from 'node:os';
import { isMainThread } from 'node:worker_threads';
import { attempt } from '../core/attempt.js';
import { OffloadError } from '../core/error.js';
import { devices, selectDevice } from '../runtime/api/discovery.js';
import { checkOptional, checkOptions } from '../runtime/checks.js';
import { alone } from './alone.js';
import { Communicator } from './communicator.js';
import { Job, onExit } from './job.js';
import { claimRank, findLaunch } from './launcher.js';
import { startMpi } from './system.js';

export type { Communicator } from './communicator.js';

/** The options of `world`. */
export interface WorldOptions {
  /** A selector, as for `selectDevice`. The ranks of a machine take its best matches in turn. */
  devices?: string;
}

let job: Job | undefined;

function joinJob(): Job {
  const launch = findLaunch();
  if (!launch || launch.size === 1) return new Job(alone());
  if (!isMainThread) throw new OffloadError('UNSUPPORTED', 'world: only the main thread of a rank can use MPI');
  const library = startMpi(launch);
  process.env.OFFLANE_HOST_THREADS ||= String(Math.max(1, Math.floor(availableParallelism() / library.coreSharers)));
  return new Job(library);
}

// The other ranks would wait for ever in `world` for one that has ended before it. So it joins them only to take its leave.
if (isMainThread && claimRank()) {
  onExit((status, uncaught) => job ?? attempt(joinJob)?.leave(status, uncaught));
}

/** Joins the job that `mpirun` or `srun` started. With no launcher, it gives a world of one and needs no MPI. */
export async function world(options: WorldOptions = {}): Promise<Communicator> {
  checkOptions('world', options, ['devices']);
  checkOptional('world: devices', options.devices, 'string');
  if (!job) {
    job = joinJob();
    onExit(job.leave.bind(job));
  }
  const best = selectDevice(options.devices);
  // A rank on the CPU would hold up those on GPUs, and so would one on an integrated GPU.
  const alike = devices(options.devices).filter(
    ({ info }) => info.type === best.info.type && info.discrete === best.info.discrete,
  );
  return new Communicator(job, alike[job.library.localRank % alike.length]);
}
