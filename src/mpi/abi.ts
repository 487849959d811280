/** The constants of the two binary interfaces: Open MPI's handles are addresses of symbols, and MPICH's are numbers. */
import { attempt } from '../core/attempt.js';
import { loadKoffi } from '../core/koffi.js';
import type { SharedLibrary } from './launcher.js';

export type Handle = bigint | number;

const HANDLES = {
  world: ['ompi_mpi_comm_world', 0x44000000],
  noInfo: ['ompi_mpi_info_null', 0x1c000000],
  errorsReturn: ['ompi_mpi_errors_return', 0x54000001],
  byte: ['ompi_mpi_byte', 0x4c00010d],
  i32: ['ompi_mpi_int32_t', 0x4c000439],
  i64: ['ompi_mpi_int64_t', 0x4c00083a],
  f32: ['ompi_mpi_float', 0x4c00040a],
  f64: ['ompi_mpi_double', 0x4c00080b],
  max: ['ompi_mpi_op_max', 0x58000001],
  min: ['ompi_mpi_op_min', 0x58000002],
  sum: ['ompi_mpi_op_sum', 0x58000003],
  product: ['ompi_mpi_op_prod', 0x58000004],
} as const;

const OPEN_MPI = {
  isOpenMpi: true,
  handleType: 'uintptr_t',
  anySource: -1,
  sharedMemory: 0,
  inPlace: 1n,
  noStatus: 0n,
};
const MPICH = {
  isOpenMpi: false,
  handleType: 'int',
  anySource: -2,
  sharedMemory: 1,
  inPlace: 2n ** 64n - 1n,
  noStatus: 1n,
};

export type Abi = typeof MPICH & Record<keyof typeof HANDLES, Handle>;

export function abiOf(library: SharedLibrary): Abi {
  const addressOf = (symbol: string) => loadKoffi().address(library.symbol(symbol));
  const isOpenMpi = attempt(() => addressOf(HANDLES.world[0])) !== undefined;
  const handles = Object.entries(HANDLES).map(([name, [symbol, value]]) => [
    name,
    isOpenMpi ? addressOf(symbol) : value,
  ]);
  return { ...(isOpenMpi ? OPEN_MPI : MPICH), ...Object.fromEntries(handles) };
}
