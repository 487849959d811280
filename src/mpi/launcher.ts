/** Tells which launcher started this process, and opens the MPI library that goes with it. */
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { OffloadError } from '../core/error.js';
import { type Koffi, loadKoffi } from '../core/koffi.js';

export type SharedLibrary = ReturnType<Koffi['load']>;

export interface Launch {
  name: string;
  size: number;
  /** The file names of the libraries that can talk to it, best first. */
  libraries: readonly string[];
}

const OPEN_MPI = ['libmpi.so.40', 'libmpi.40.dylib'];
const MPICH = ['libmpich.so.12', 'libmpi.so.12', 'libmpi.12.dylib'];

/** A launcher's own variable comes before Slurm's, since `mpirun` may have been started within a step. */
const LAUNCHERS = [
  { name: "Open MPI's mpirun", variable: 'OMPI_COMM_WORLD_SIZE', libraries: OPEN_MPI },
  { name: "MPICH's mpirun", variable: 'MPI_LOCALNRANKS', sizeIn: 'PMI_SIZE', libraries: MPICH },
  { name: 'srun', variable: 'PMI_SIZE', libraries: [...MPICH, ...OPEN_MPI] },
  { name: 'srun', variable: 'SLURM_STEP_NUM_TASKS', libraries: [...OPEN_MPI, ...MPICH] },
];

export function findLaunch(): Launch | undefined {
  const found = LAUNCHERS.find(({ variable }) => process.env[variable]);
  return found && { ...found, size: Number(process.env[found.sizeIn ?? found.variable]) };
}

/**
 * Whether `mpirun` started this process as one of several ranks. A rank's children have the launcher's variables too, so the
 * first to ask marks the environment. Slurm's variables are no sign that MPI is wanted.
 */
export function claimRank(): boolean {
  const launch = findLaunch();
  if (!launch || launch.size === 1 || launch.name === 'srun') return false;
  process.env.OFFLANE_RANK_PID ??= String(process.pid);
  return process.env.OFFLANE_RANK_PID === String(process.pid);
}

/** A launcher outside the system's folders, such as conda's, has its library beside it. */
function folderOfLauncher(): string[] {
  const link = `/proc/${process.ppid}/exe`;
  try {
    return [join(dirname(realpathSync(link)), '../lib')];
  } catch {
    return [];
  }
}

/** The user's own values go first. */
const SETTINGS = {
  // In place, Open MPI would reduce everything on one rank. Rabenseifner's algorithm shares the work out.
  OMPI_MCA_coll_libnbc_iallreduce_algorithm: '3',
  // These libraries would otherwise take over SIGSEGV, by which WebAssembly catches a bad address.
  UCX_ERROR_SIGNALS: '',
  UCX_HANDLE_ERRORS: 'none',
  HFI_NO_BACKTRACE: '1',
  IPATH_NO_BACKTRACE: '1',
  OMPI_MCA_opal_signal: '',
};

/** Open MPI leaves handlers that run at the exit, so its library must never be unloaded. */
function keepLoaded(koffi: Koffi, path: string): void {
  const [now, noDelete] = [2, process.platform === 'darwin' ? 0x80 : 0x1000];
  koffi.load(null).func('void *dlopen(const char *, int)')(path, now | noDelete);
}

export function openLibrary({ name, libraries }: Launch): SharedLibrary {
  const koffi = loadKoffi();
  const beside = folderOfLauncher().flatMap((folder) => libraries.map((file) => join(folder, file)));
  const named = process.env.OFFLANE_MPI;
  const problems: string[] = [];
  for (const [variable, value] of Object.entries(SETTINGS)) process.env[variable] ??= value;
  for (const path of named ? [named] : [...beside.filter((file) => existsSync(file)), ...libraries]) {
    try {
      const library = koffi.load(path, { global: true });
      keepLoaded(koffi, path);
      return library;
    } catch (error) {
      problems.push(`${path}: ${(error as Error).message}`);
    }
  }
  const remedy = 'Install Open MPI or MPICH, or give the path of the library in OFFLANE_MPI.';
  throw new OffloadError('UNSUPPORTED', `world: ${name} started this process, but no MPI library loads. ${remedy}`, {
    log: problems.join('\n'),
  });
}
