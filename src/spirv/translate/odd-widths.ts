/**
 * Integers of widths such as 2 and 33, which LLVM's optimiser makes of switches and sums. Each is held in the next
 * usual width, with zeros above its own bits.
 */
import type { Value } from '../../ir/ir.js';
import type { TypedInstruction } from '../declarations.js';
import { Op } from '../generated/enums.js';
import { opcodeName } from '../names.js';
import { walkOperands } from '../operands.js';
import { elementOf, type SpirvType } from '../types.js';
import type { Context } from './context.js';
import { needsLevelZero } from './scalars.js';

const SIGNED: readonly number[] = [
  Op.SConvert,
  Op.ConvertSToF,
  Op.SDiv,
  Op.SRem,
  Op.SMod,
  Op.ShiftRightArithmetic,
  Op.SLessThan,
  Op.SLessThanEqual,
  Op.SGreaterThan,
  Op.SGreaterThanEqual,
  Op.PtrAccessChain,
  Op.InBoundsPtrAccessChain,
];

/** Their low bits are right whatever lies above, or they want the zeros. */
const UNSIGNED: readonly number[] = [
  Op.UConvert,
  Op.ConvertUToF,
  Op.ConvertFToU,
  Op.ConvertFToS,
  Op.SNegate,
  Op.IAdd,
  Op.ISub,
  Op.IMul,
  Op.UDiv,
  Op.UMod,
  Op.IEqual,
  Op.INotEqual,
  Op.ULessThan,
  Op.ULessThanEqual,
  Op.UGreaterThan,
  Op.UGreaterThanEqual,
  Op.ShiftLeftLogical,
  Op.ShiftRightLogical,
  Op.BitwiseAnd,
  Op.BitwiseOr,
  Op.BitwiseXor,
  Op.Not,
  Op.Select,
  Op.Undef,
  Op.FreezeKHR,
  Op.FunctionCall,
  Op.CompositeExtract,
  Op.CompositeInsert,
  Op.VectorShuffle,
];

function spareBits(type: SpirvType): number {
  const element = elementOf(type);
  return element.kind === 'int' ? element.size * 8 - element.bits : 0;
}

function fillSpareBits(context: Context, values: Value[], spare: number, shiftDown: 'lshr' | 'ashr'): Value[] {
  const { builder } = context;
  return spare === 0 ? values : values.map((value) => builder.op(shiftDown, builder.op('shl', value, spare), spare));
}

export function performWithOddWidths(context: Context, instruction: TypedInstruction): Value[] {
  const { opcode, resultType } = instruction;
  const operands = [...instruction.operands];
  let isOdd = spareBits(resultType) > 0;
  walkOperands(instruction, context.module.definitions, {
    id(id, index) {
      const type = context.typeOf(id);
      if (spareBits(type) === 0) return;
      isOdd = true;
      if (!SIGNED.includes(opcode)) return;
      operands[index] = context.temporary(type, fillSpareBits(context, context.values(id), spareBits(type), 'ashr'));
    },
  });
  if (!isOdd) return context.perform(instruction);
  if (!SIGNED.includes(opcode) && !UNSIGNED.includes(opcode)) {
    throw needsLevelZero(`${opcodeName(opcode)} on an integer that has not 8, 16, 32 or 64 bits`);
  }
  // Without its id it has no decorations, whose promises are about the narrow width.
  const values = context.perform({ ...instruction, operands, result: 0 });
  return fillSpareBits(context, values, spareBits(resultType), 'lshr');
}
