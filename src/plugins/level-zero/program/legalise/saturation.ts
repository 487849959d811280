/**
 * clang marks the conversions that always saturate as saturated too. Release 26.27 of Intel's driver then looks for a
 * function that does not exist, so the mark is dropped.
 */
import type { Declarations } from '../../../../spirv/declarations.js';
import { Decoration, Op } from '../../../../spirv/generated/enums.js';
import type { SpirvBinary, SpirvInstruction } from '../../../../spirv/read.js';
import type { Rewritten } from './rewritten.js';

function alwaysSaturates({ opcode }: SpirvInstruction): boolean {
  return opcode === Op.SatConvertSToU || opcode === Op.SatConvertUToS;
}

export function hasSaturatingConversions({ instructions }: SpirvBinary): boolean {
  return instructions.some(alwaysSaturates);
}

export function dropRedundantSaturation({ module }: Declarations): Rewritten {
  const isRedundant = ({ opcode, operands: [target, decoration] }: SpirvInstruction) =>
    opcode === Op.Decorate &&
    decoration === Decoration.SaturatedConversion &&
    alwaysSaturates(module.definitions.get(target)!);
  const { instructions, bound } = module.binary;
  return { instructions: instructions.filter((instruction) => !isRedundant(instruction)), bound };
}
