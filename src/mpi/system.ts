/** The system's MPI, through koffi. Only the main thread calls it. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { attempt } from '../core/attempt.js';
import { OffloadError } from '../core/error.js';
import { abiOf, type Handle } from './abi.js';
import { type Launch, openLibrary, type SharedLibrary } from './launcher.js';
import { ANY_RANK, type Library, type Pointer, type Request } from './library.js';

/** `H` stands for a handle. */
const PROTOTYPES = {
  Initialized: '_Out_ int *',
  Init_thread: 'void *, void *, int, _Out_ int *',
  Finalize: '',
  Abort: 'H, int',
  Error_string: 'int, void *, _Out_ int *',
  Comm_dup: 'H, _Out_ H *',
  Comm_split: 'H, int, int, _Out_ H *',
  Comm_split_type: 'H, int, int, H, _Out_ H *',
  Comm_set_errhandler: 'H, H',
  Comm_rank: 'H, _Out_ int *',
  Comm_size: 'H, _Out_ int *',
  Type_contiguous: 'int, H, _Out_ H *',
  Type_create_resized: 'H, intptr_t, intptr_t, _Out_ H *',
  Type_commit: '_Inout_ H *',
  Type_free: '_Inout_ H *',
  Test: '_Inout_ H *, _Out_ int *, void *',
  Isend: 'void *, int, H, int, int, H, _Out_ H *',
  Irecv: 'void *, int, H, int, int, H, _Out_ H *',
  Ibcast: 'void *, int, H, int, H, _Out_ H *',
  Iallreduce: 'void *, void *, int, H, H, H, _Out_ H *',
  Iallgather: 'void *, int, H, void *, int, H, H, _Out_ H *',
  Ialltoall: 'void *, int, H, void *, int, H, H, _Out_ H *',
} as const;

type Name = keyof typeof PROTOTYPES;

/** Node has other threads, but they never call MPI. */
const THREAD_FUNNELED = 1;
const MOST_ERROR_BYTES = 1024;
const DEVICE_QUERIES: Record<string, string> = { cuda: 'MPIX_Query_cuda_support', level_zero: 'MPIX_Query_ze_support' };

function bind(library: SharedLibrary, handleType: string) {
  const functions = Object.fromEntries(
    Object.entries(PROTOTYPES).map(([name, parameters]) => {
      return [name, library.func(`int MPI_${name}(${parameters.replace(/\bH\b/g, handleType)})`)];
    }),
  );
  const call = (name: Name, ...args: unknown[]): void => {
    const status: number = functions[name](...args);
    if (status === 0) return;
    const [text, length] = [Buffer.alloc(MOST_ERROR_BYTES), [0]];
    functions.Error_string(status, text, length);
    throw new OffloadError('DRIVER_ERROR', `MPI_${name} failed: ${text.toString('utf8', 0, length[0])}`);
  };
  /** For a call whose last parameter takes its result. */
  const get = <Result extends Handle = Handle>(name: Name, ...args: unknown[]): Result => {
    const result = [0];
    call(name, ...args, result);
    return result[0] as Result;
  };
  return { call, get };
}

/** Ranks that may run on the same cores get the same number. */
function colourOfCores(): number {
  const allowed = attempt(() => /^Cpus_allowed:.*/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[0]) ?? '';
  return createHash('sha256').update(allowed).digest().readUInt32LE() >>> 1;
}

/** Blocks until every rank has called it. */
export function startMpi(launch: Launch): Library {
  const library = openLibrary(launch);
  const abi = abiOf(library);
  const { call, get } = bind(library, abi.handleType);
  const isOurs = !get('Initialized');
  if (isOurs) get('Init_thread', null, null, THREAD_FUNNELED);
  // A communicator of our own keeps our messages apart from those of native code in the process.
  const comm = get('Comm_dup', abi.world);
  call('Comm_set_errhandler', comm, abi.errorsReturn);
  const [rank, size] = [get<number>('Comm_rank', comm), get<number>('Comm_size', comm)];
  if (size !== launch.size) {
    const problem = `${launch.name} started ${launch.size} ranks, but the MPI library sees ${size}`;
    throw new OffloadError(
      'UNSUPPORTED',
      `world: ${problem}. Give the path of the launcher's own library in OFFLANE_MPI.`,
    );
  }
  const machine = get('Comm_split_type', comm, abi.sharedMemory, rank, abi.noInfo);

  const start = (name: Name, ...args: unknown[]): Request => {
    const [request, isDone] = [[get(name, ...args, comm)], [0]];
    return () => {
      // The arguments must not be collected while the library has pointers into them.
      if (!isDone[0] && args.length > 0) call('Test', request, isDone, abi.noStatus);
      return isDone[0] !== 0;
    };
  };
  /** A type has a 64-bit extent, where the displacements of a call have only 32 bits. */
  const withParts = (bytes: number, stride: number, use: (part: Handle) => Request): Request => {
    const packed = get('Type_contiguous', bytes, abi.byte);
    const part = [get('Type_create_resized', packed, 0, stride)];
    call('Type_commit', part);
    const request = use(part[0]);
    for (const type of [part, [packed]]) call('Type_free', type);
    return request;
  };
  const knowsDevices = new Map<string, boolean>();
  return {
    rank,
    size,
    localRank: get<number>('Comm_rank', machine),
    coreSharers: get<number>('Comm_size', get('Comm_split', machine, colourOfCores(), rank)),
    takesDeviceMemory(backend, isCollective) {
      if (!knowsDevices.has(backend)) {
        knowsDevices.set(backend, attempt(() => library.func(`int ${DEVICE_QUERIES[backend]}()`)()) === 1);
      }
      // Open MPI's collectives that do not wait copy with the CPU.
      return knowsDevices.get(backend)! && !(isCollective && abi.isOpenMpi);
    },
    send: (from, bytes, peer, tag) => start('Isend', from, bytes, abi.byte, peer, tag),
    receive: (to, bytes, peer, tag) =>
      start('Irecv', to, bytes, abi.byte, peer === ANY_RANK ? abi.anySource : peer, tag),
    broadcast: (data, bytes, root) => start('Ibcast', data, bytes, abi.byte, root),
    allReduce: (data, count, type, operation) =>
      start('Iallreduce', abi.inPlace, data, count, abi[type], abi[operation]),
    allGather(to: Pointer, from: Pointer, bytes: number, stride: number) {
      if (stride === bytes) return start('Iallgather', from, bytes, abi.byte, to, bytes, abi.byte);
      return withParts(bytes, stride, (part) => start('Iallgather', from, bytes, abi.byte, to, 1, part));
    },
    allToAll(to: Pointer, from: Pointer, bytes: number, stride: number) {
      if (stride === bytes) return start('Ialltoall', from, bytes, abi.byte, to, bytes, abi.byte);
      return withParts(bytes, stride, (part) => start('Ialltoall', from, 1, part, to, 1, part));
    },
    finalize: () => isOurs && call('Finalize'),
    abort: (status) => call('Abort', abi.world, status),
  };
}
