/** Operations that some driver mishandles, each written in another way that means the same. */
import { Capability, Decoration, Op } from '../generated/enums.js';
import type { Instruction, Rewrite } from './rewrite.js';

const INTEGER_COMPARISONS = new Map<number, number>([
  [Op.PtrEqual, Op.IEqual],
  [Op.PtrNotEqual, Op.INotEqual],
]);

/**
 * SPIR-V 1.4 can compare pointers, and clang does. Release 22.43 of Intel's driver takes 1.4 but not those
 * instructions, so the addresses are compared as integers.
 */
export const compareAddresses: Rewrite = (draft) => {
  if (!draft.instructions.some(({ opcode }) => INTEGER_COMPARISONS.has(opcode))) return draft.instructions;
  const { module } = draft.declarations();
  const instructions: Instruction[] = [...module.binary.instructions];
  let address = module.declarations.find(({ opcode, operands }) => opcode === Op.TypeInt && operands[0] === 64)?.result;
  if (address === undefined) {
    address = draft.newId();
    const declaration = { opcode: Op.TypeInt, type: 0, result: address, operands: [64, 0] };
    instructions.splice(instructions.indexOf(module.declarations.at(-1)!) + 1, 0, declaration);
    instructions.unshift({ opcode: Op.Capability, type: 0, result: 0, operands: [Capability.Int64] });
  }
  return instructions.flatMap((instruction) => {
    const opcode = INTEGER_COMPARISONS.get(instruction.opcode);
    if (opcode === undefined) return instruction;
    const conversions = instruction.operands.map((pointer) => {
      return { opcode: Op.ConvertPtrToU, type: address, result: draft.newId(), operands: [pointer] };
    });
    return [...conversions, { ...instruction, opcode, operands: conversions.map(({ result }) => result) }];
  });
};

/**
 * clang marks the conversions that always saturate as saturated too. Release 26.27 of Intel's driver then looks for a
 * function that does not exist, so the mark is dropped.
 */
export const dropRedundantSaturation: Rewrite = ({ instructions }) => {
  const conversions = instructions.filter(({ opcode }) => opcode === Op.SatConvertSToU || opcode === Op.SatConvertUToS);
  const saturating = new Set(conversions.map(({ result }) => result));
  const isRedundant = ({ opcode, operands }: Instruction) =>
    opcode === Op.Decorate && operands[1] === Decoration.SaturatedConversion && saturating.has(operands[0]);
  return instructions.filter((instruction) => !isRedundant(instruction));
};

/** SPIR-V 1.4 dropped the weak compare-exchange, which clang still emits. The strong one means the same. */
export const strengthenExchanges: Rewrite = ({ instructions }) =>
  instructions.map((each) =>
    each.opcode === Op.AtomicCompareExchangeWeak ? { ...each, opcode: Op.AtomicCompareExchange } : each,
  );

/**
 * Release 22.43 of Intel's driver ends the process on some negations that feed an "and" or an "or", and then a select.
 * It builds the same logic when each negation is itself a select.
 */
export const negateBySelect: Rewrite = ({ instructions, newId }) => {
  if (!instructions.some(({ opcode }) => opcode === Op.LogicalNot)) return instructions;
  const [no, yes] = [newId(), newId()];
  const bool = instructions.find(({ opcode }) => opcode === Op.TypeBool)!.result;
  const constants: Instruction[] = [
    { opcode: Op.ConstantFalse, type: bool, result: no, operands: [] },
    { opcode: Op.ConstantTrue, type: bool, result: yes, operands: [] },
  ];
  return instructions.flatMap((instruction): Instruction[] => {
    const { opcode, type, result, operands } = instruction;
    if (result === bool) return [instruction, ...constants];
    if (opcode !== Op.LogicalNot || type !== bool) return [instruction];
    return [{ opcode: Op.Select, type, result, operands: [operands[0], no, yes] }];
  });
};
