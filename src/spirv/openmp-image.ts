/** Mends what clang 22 and spirv-link make of OpenMP's target regions, none of which is valid as it comes. */
import { LLVM_BACKEND } from './editor.js';
import { encodeModule, reencode } from './encode.js';
import { erasePointerTypes } from './erase-pointers.js';
import { numberFunctions } from './function-pointers.js';
import { Op } from './generated/enums.js';
import { readBinary, type SpirvInstruction } from './read.js';
import { regrowArrays } from './regrow.js';
import { repair } from './repair.js';

/** Every region starts by calling this. */
export const START_OF_REGION = '__kmpc_target_init';

export function hasTargetRegions(bytes: Uint8Array): boolean {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).includes(START_OF_REGION);
}

const DERIVED_CONSTANTS: readonly number[] = [Op.ConstantComposite, Op.SpecConstantComposite, Op.SpecConstantOp];

/** clang repeats the initialisers of all variables for each function, so that they make up most of a large image. */
function withoutUnusedConstants(instructions: readonly SpirvInstruction[]): SpirvInstruction[] {
  // A literal that looks like an id only keeps a constant that could have gone.
  const used = new Set<number>();
  const note = ({ operands }: SpirvInstruction) => {
    for (const word of operands) used.add(word);
  };
  for (const each of instructions) if (!DERIVED_CONSTANTS.includes(each.opcode)) note(each);
  const kept = instructions.toReversed().filter((each) => {
    if (!DERIVED_CONSTANTS.includes(each.opcode)) return true;
    if (used.has(each.result)) note(each);
    return used.has(each.result);
  });
  return kept.reverse();
}

/** Gives a module that is still to be validated, and the functions whose addresses it takes, as `numberFunctions` does. */
export function mendOpenMpImage(original: Uint8Array): { bytes: Uint8Array; addressed: Set<number> } {
  // The linker has signed the module, and so hidden whose faults it has.
  const binary = readBinary(original);
  const signed = encodeModule(
    { ...binary, generator: LLVM_BACKEND << 16 },
    withoutUnusedConstants(binary.instructions).map(reencode),
  );
  const { bytes, addressed } = numberFunctions(readBinary(repair(signed) ?? signed));
  const erased = erasePointerTypes(readBinary(bytes));
  return { bytes: regrowArrays(erased) ?? erased, addressed };
}
