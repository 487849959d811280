/**
 * From SPIR-V 1.4 an entry point must list every module variable that it uses. LLVM's translator leaves some out, which
 * a driver is free to refuse. A list may hold more than is used, so each gets them all.
 */
import type { Declarations } from '../../../../spirv/declarations.js';
import { spirvVersion } from '../../../../spirv/encode.js';
import { Op, StorageClass } from '../../../../spirv/generated/enums.js';
import { endOfString, type SpirvBinary, type SpirvInstruction } from '../../../../spirv/read.js';
import type { Rewritten } from './rewritten.js';

const NAME_OPERAND = 2;

function moduleVariables(instructions: readonly SpirvInstruction[]): number[] {
  const isOfModule = ({ opcode, operands }: SpirvInstruction) =>
    opcode === Op.Variable && operands[0] !== StorageClass.Function;
  return instructions.filter(isOfModule).map(({ result }) => result);
}

export function hasUnlistedVariables({ version, instructions }: SpirvBinary): boolean {
  if (version < spirvVersion(1, 4)) return false;
  const entryPoints = instructions.filter(({ opcode }) => opcode === Op.EntryPoint);
  const listed = new Set(entryPoints.flatMap(({ operands }) => operands.slice(endOfString(operands, NAME_OPERAND))));
  return entryPoints.length > 0 && moduleVariables(instructions).some((variable) => !listed.has(variable));
}

export function listVariables({ module: { binary } }: Declarations): Rewritten {
  const variables = moduleVariables(binary.instructions);
  const instructions = binary.instructions.map((instruction) => {
    const { opcode, operands } = instruction;
    if (opcode !== Op.EntryPoint) return instruction;
    return { ...instruction, operands: [...operands.slice(0, endOfString(operands, NAME_OPERAND)), ...variables] };
  });
  return { instructions, bound: binary.bound };
}
