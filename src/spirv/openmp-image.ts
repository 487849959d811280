/** Mends what clang 22 and spirv-link make of OpenMP's target regions, none of which is valid as it comes. */
import { ACCESS_CHAINS, POINTER_ACCESS_CHAINS } from './constants.js';
import { LLVM_BACKEND } from './editor.js';
import { encodeModule, reencode } from './encode.js';
import { erasePointerTypes } from './erase-pointers.js';
import { numberFunctions } from './function-pointers.js';
import { Op } from './generated/enums.js';
import { joinFiles } from './join-files.js';
import { LIMITS } from './limits.js';
import { restoreCalls } from './namesakes.js';
import { walkOperands } from './operands.js';
import { readBinary, type SpirvBinary, type SpirvInstruction } from './read.js';
import { regrowArrays } from './regrow.js';
import { repair } from './repair.js';
import { collectDefinitions } from './validate/grammar.js';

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

const ADDRESSES: readonly number[] = [Op.PtrCastToGeneric, Op.Bitcast, ...ACCESS_CHAINS, ...POINTER_ACCESS_CHAINS];

/** clang builds an initialiser such as `&table[1]` from a cast that it leaves in a function, of a variable that may come later. */
function withOperandsFirst(binary: SpirvBinary, instructions: readonly SpirvInstruction[]): SpirvInstruction[] {
  const definitions = collectDefinitions(binary);
  const byResult = new Map(instructions.map((each) => [each.result, each]));
  const [seen, ordered] = [new Set<SpirvInstruction>(), [] as SpirvInstruction[]];
  const place = (instruction: SpirvInstruction, depth: number) => {
    if (seen.has(instruction) || depth > LIMITS.nesting.most) return;
    seen.add(instruction);
    const { opcode, type, operands } = instruction;
    const placeId = (id: number) => {
      const needed = id ? byResult.get(id) : undefined;
      if (needed && needed.opcode !== Op.Function) place(needed, depth + 1);
    };
    if (depth > 0 || opcode === Op.Variable || DERIVED_CONSTANTS.includes(opcode)) {
      placeId(type);
      if (opcode === Op.SpecConstantOp) operands.slice(1).forEach(placeId);
      else walkOperands(instruction, definitions, { id: placeId });
    }
    const becomesConstant = depth > 0 && ADDRESSES.includes(opcode);
    ordered.push(
      becomesConstant ? { ...instruction, opcode: Op.SpecConstantOp, operands: [opcode, ...operands] } : instruction,
    );
  };
  for (const each of instructions) place(each, 0);
  return ordered;
}

/** Gives a module that is still to be validated, and the functions whose addresses it takes, as `numberFunctions` does. */
export function mendOpenMpImage(original: Uint8Array): { bytes: Uint8Array; addressed: Set<number> } {
  // The linker has signed the module, and so hidden whose faults it has.
  const binary = readBinary(original);
  const signed = encodeModule(
    { ...binary, generator: LLVM_BACKEND << 16 },
    withOperandsFirst(binary, restoreCalls(joinFiles(withoutUnusedConstants(binary.instructions)))).map(reencode),
  );
  const { bytes, addressed } = numberFunctions(readBinary(repair(signed) ?? signed));
  const erased = erasePointerTypes(readBinary(bytes));
  return { bytes: regrowArrays(erased) ?? erased, addressed };
}
