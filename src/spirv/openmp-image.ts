/** Mends what clang 22 and spirv-link make of OpenMP's target regions, none of which is valid as it comes. */
import { LLVM_BACKEND } from './editor.js';
import { encodeModule, reencode } from './encode.js';
import { erasePointerTypes } from './erase-pointers.js';
import { numberFunctions } from './function-pointers.js';
import { readBinary } from './read.js';
import { regrowArrays } from './regrow.js';
import { repair } from './repair.js';

/** Gives a module that is still to be validated, and the functions whose addresses it takes, as `numberFunctions` does. */
export function mendOpenMpImage(original: Uint8Array): { bytes: Uint8Array; addressed: Set<number> } {
  // The linker has signed the module, and so hidden whose faults it has.
  const binary = readBinary(original);
  const signed = encodeModule({ ...binary, generator: LLVM_BACKEND << 16 }, binary.instructions.map(reencode));
  const { bytes, addressed } = numberFunctions(readBinary(repair(signed) ?? signed));
  const erased = erasePointerTypes(readBinary(bytes));
  return { bytes: regrowArrays(erased) ?? erased, addressed };
}
