/** Hands OpenCL.std's instructions their operands. */
import type { Value } from '../../ir/ir.js';
import type { TypedInstruction } from '../declarations.js';
import { Op, OpenclStd } from '../generated/enums.js';
import { OPENCL_INSTRUCTIONS } from '../generated/grammar.js';
import { nameOf } from '../names.js';
import { OPENCL_EXPANSIONS } from '../opencl-std/index.js';
import { instructionSetOf, OPENCL_SET, operandSlots } from '../operands.js';
import { lanesOf, type SpirvType } from '../types.js';
import type { Context, Handlers } from './context.js';
import { translatePrintf } from './printf.js';
import { numberElement } from './scalars.js';

type OpenclName = keyof typeof OpenclStd;

/** `words` are the operands as they stand in a module: ids, then any literals. */
export function expandOpencl(context: Context, name: OpenclName, type: SpirvType, words: readonly number[]): Value[] {
  const slots = operandSlots(OPENCL_INSTRUCTIONS[OpenclStd[name]]![0]);
  const isId = (_: number, index: number) => slots[index].kinds[0] === 'id';
  const operands = words.filter(isId).map((id) => {
    const operand = context.typeOf(id);
    return {
      lanes: context.values(id),
      element: numberElement(operand.kind === 'pointer' ? operand.pointee : operand),
    };
  });
  const result = { element: numberElement(type), count: type.kind === 'void' ? 0 : lanesOf(type) };
  return OPENCL_EXPANSIONS[name]({
    builder: context.builder,
    operands,
    literals: words.slice(operands.length),
    result,
  });
}

export function translateOpencl(context: Context, { resultType, operands }: TypedInstruction): Value[] {
  const [, number, ...words] = operands;
  if (number === OpenclStd.printf) return translatePrintf(context, words);
  return expandOpencl(context, nameOf(OpenclStd, number) as OpenclName, resultType, words);
}

export const EXTENDED: Handlers = {
  [Op.ExtInst]: (context, instruction) => {
    const isOpencl = instructionSetOf(instruction, context.module.definitions) === OPENCL_SET;
    return isOpencl ? translateOpencl(context, instruction) : [];
  },
};
