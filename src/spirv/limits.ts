import { OffloadError } from '../core/error.js';

/** What one module may hold. Each lies far above what compilers produce, and bounds our time and memory. */
export const LIMITS = {
  moduleBytes: { most: 64 * 2 ** 20, of: 'bytes' },
  instructions: { most: 2 ** 21, of: 'instructions' },
  idBound: { most: 2 ** 22 - 1, of: 'as its id bound' },
  nesting: { most: 255, of: 'levels of nesting in a type or constant' },
  typeBytes: { most: 2 ** 30, of: 'bytes in one type' },
  variableBytes: { most: 2 ** 30, of: 'bytes of program-scope variables' },
  parameters: { most: 1024, of: 'parameters in one function' },
  argumentBytes: { most: 2 ** 16, of: 'bytes of arguments to one kernel' },
  callDepth: { most: 255, of: 'levels of nested calls' },
  scalarOperations: { most: 2 ** 21, of: 'operations once its vectors and structs are taken apart' },
} as const;

export function checkLimit(limit: keyof typeof LIMITS, value: number | bigint): void {
  const { most, of } = LIMITS[limit];
  if (value <= most) return;
  throw new OffloadError('UNSUPPORTED', `The SPIR-V module has ${value} ${of}; the limit is ${most}.`);
}
