/**
 * Release 22.43 of Intel's driver ends the process on some negations that feed an "and" or an "or", and then a select.
 * It builds the same logic when each negation is itself a select.
 */
import type { Declarations } from '../../../../spirv/declarations.js';
import { Op } from '../../../../spirv/generated/enums.js';
import type { SpirvBinary } from '../../../../spirv/read.js';
import type { Instruction, Rewritten } from './rewritten.js';

export function hasNegations({ instructions }: SpirvBinary): boolean {
  return instructions.some(({ opcode }) => opcode === Op.LogicalNot);
}

export function negateBySelect({ module }: Declarations): Rewritten {
  const { instructions, bound } = module.binary;
  const [no, yes] = [bound, bound + 1];
  const bool = module.declarations.find(({ opcode }) => opcode === Op.TypeBool)!.result;
  const constants: Instruction[] = [
    { opcode: Op.ConstantFalse, type: bool, result: no, operands: [] },
    { opcode: Op.ConstantTrue, type: bool, result: yes, operands: [] },
  ];
  const rewritten = instructions.flatMap((instruction): Instruction[] => {
    const { opcode, type, result, operands } = instruction;
    if (result === bool) return [instruction, ...constants];
    if (opcode !== Op.LogicalNot || type !== bool) return [instruction];
    return [{ opcode: Op.Select, type, result, operands: [operands[0], no, yes] }];
  });
  return { instructions: rewritten, bound: bound + constants.length };
}
