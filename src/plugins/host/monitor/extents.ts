/** The table by which a launch tells its `Monitor` how large each object is, and whether anything writes it. */
import type { KernelDescription } from '../../../compiler/lowered.js';
import { MASKED_PARAMETERS } from '../../../ir/analysis/origins.js';

/** `sizeOf` gives the bytes behind a parameter. `isDisjoint` says that no written array overlaps another argument. */
export function extentsTable(
  { observations, writtenMask, parameters }: KernelDescription,
  sizeOf: (parameter: number) => number,
  isDisjoint: boolean,
): Float64Array {
  const { objects } = observations!;
  const isUnwritten = (index: number) =>
    isDisjoint && parameters[index].kind === 'pointer' && index < MASKED_PARAMETERS && !(writtenMask & (1 << index));
  return Float64Array.from([
    ...objects.map((object) => ('bytes' in object ? object.bytes : sizeOf(object.parameter))),
    ...objects.map((object) => Number('parameter' in object && isUnwritten(object.parameter))),
  ]);
}
