import type { Declarations, SpecConstants } from './declarations.js';
import { encodeInteger, encodeModule, reencode } from './encode.js';
import { Op } from './generated/enums.js';
import type { SpirvInstruction } from './read.js';
import { isScalar, widthOf } from './types.js';
import { validate } from './validate/index.js';

/** A plain constant with the value of a scalar one; undefined for anything else. */
function plainConstant(declarations: Declarations, id: number): SpirvInstruction | undefined {
  const definition = declarations.module.definition(id);
  const [type, bits] = [declarations.typeOf(id), declarations.datum(id)];
  if (!isScalar(type) || typeof bits !== 'bigint') return undefined;
  if (type.kind === 'bool') return { ...definition, opcode: bits ? Op.ConstantTrue : Op.ConstantFalse, operands: [] };
  return { ...definition, opcode: Op.Constant, operands: encodeInteger(bits, widthOf(type)) };
}

/**
 * Validates a module under its specialization constants, and works out the scalars and array lengths that derive from
 * them, on which release 22.43 of Intel's driver ends the process. The constants themselves stay, for the driver to
 * set. Gives the same bytes where nothing needs to change.
 */
export function foldDerivedConstants(bytes: Uint8Array, specConstants: SpecConstants): Uint8Array {
  const declarations = validate(bytes, specConstants);
  const { module } = declarations;
  let { bound } = module.binary;
  const instructions = module.binary.instructions.flatMap((instruction) => {
    const { opcode, result, operands } = instruction;
    if (opcode === Op.SpecConstantOp) return plainConstant(declarations, result) ?? instruction;
    if (opcode !== Op.TypeArray || module.definition(operands[1]).opcode !== Op.SpecConstant) return instruction;
    const length = { ...plainConstant(declarations, operands[1])!, result: bound++ };
    return [length, { ...instruction, operands: [operands[0], length.result] }];
  });
  const isUnchanged = instructions.every((instruction, index) => instruction === module.binary.instructions[index]);
  return isUnchanged ? bytes : encodeModule({ ...module.binary, bound }, instructions.map(reencode));
}
