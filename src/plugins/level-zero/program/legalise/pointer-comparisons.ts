/**
 * SPIR-V 1.4 can compare pointers, and clang does. Release 22.43 of Intel's driver takes 1.4 but not those
 * instructions, so the addresses are compared as integers.
 */
import type { Declarations } from '../../../../spirv/declarations.js';
import { Capability, Op } from '../../../../spirv/generated/enums.js';
import type { SpirvBinary } from '../../../../spirv/read.js';
import type { Instruction, Rewritten } from './rewritten.js';

const INTEGER_FORMS = new Map<number, number>([
  [Op.PtrEqual, Op.IEqual],
  [Op.PtrNotEqual, Op.INotEqual],
]);

export function comparesPointers({ instructions }: SpirvBinary): boolean {
  return instructions.some(({ opcode }) => INTEGER_FORMS.has(opcode));
}

export function compareAddresses({ module }: Declarations): Rewritten {
  let { bound } = module.binary;
  const instructions: Instruction[] = [...module.binary.instructions];
  let address = module.declarations.find(({ opcode, operands }) => opcode === Op.TypeInt && operands[0] === 64)?.result;
  if (address === undefined) {
    address = bound++;
    const declaration = { opcode: Op.TypeInt, type: 0, result: address, operands: [64, 0] };
    instructions.splice(instructions.indexOf(module.declarations.at(-1)!) + 1, 0, declaration);
    instructions.unshift({ opcode: Op.Capability, type: 0, result: 0, operands: [Capability.Int64] });
  }
  const rewritten = instructions.flatMap((instruction) => {
    const opcode = INTEGER_FORMS.get(instruction.opcode);
    if (opcode === undefined) return instruction;
    const conversions = instruction.operands.map((pointer) => {
      return { opcode: Op.ConvertPtrToU, type: address, result: bound++, operands: [pointer] };
    });
    return [...conversions, { ...instruction, opcode, operands: conversions.map(({ result }) => result) }];
  });
  return { instructions: rewritten, bound };
}
