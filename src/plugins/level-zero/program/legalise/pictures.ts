/** Two ways of using pictures for which Intel's driver looks for functions that do not exist. */

import { OffloadError } from '../../../../core/error.js';
import { FIRST_OPENCL_ORDER } from '../../../../core/pictures.js';
import type { Declarations } from '../../../../spirv/declarations.js';
import { Decoration, Op } from '../../../../spirv/generated/enums.js';
import { readString, type SpirvBinary, type SpirvInstruction } from '../../../../spirv/read.js';
import type { Instruction, Rewritten } from './rewritten.js';

/** clang leaves this function as an import, which release 26.27 does not define. */
const ORDER_FUNCTION = /^_Z23get_image_channel_order/;

/** SignExtend and ZeroExtend, which release 22.43 does not know. A picture's format says the same. */
const EXTENDS = 0x3000;

/** The place of the mask of image operands. */
const MASKS: Readonly<Record<number, number | undefined>> = {
  [Op.ImageRead]: 2,
  [Op.ImageSampleExplicitLod]: 2,
  [Op.ImageWrite]: 3,
};

function namesOrderFunction({ opcode, operands }: SpirvInstruction): boolean {
  const isLinkage = opcode === Op.Decorate && operands[1] === Decoration.LinkageAttributes;
  return isLinkage && ORDER_FUNCTION.test(readString(operands, 2));
}

export function importsChannelOrder({ instructions }: SpirvBinary): boolean {
  return instructions.some(namesOrderFunction);
}

/** The imports stay declared, with nothing to call them. */
export function queryChannelOrder({ module }: Declarations): Rewritten {
  const { instructions } = module.binary;
  let { bound } = module.binary;
  const named = instructions.filter(namesOrderFunction).map(({ operands }) => operands[0]);
  const imports = new Set(named.filter((id) => module.functions.get(id)?.blocks.length === 0));
  /** By the id of its type. */
  const firstOrders = new Map([...imports].map((id) => [module.definition(id).type, bound++]));
  const rewritten = instructions.flatMap((instruction): Instruction[] => {
    const { opcode, type, result, operands } = instruction;
    const first = firstOrders.get(result);
    if (first)
      return [instruction, { opcode: Op.Constant, type: result, result: first, operands: [FIRST_OPENCL_ORDER] }];
    if (opcode !== Op.FunctionCall || !imports.has(operands[0])) return [instruction];
    const order = bound++;
    return [
      { opcode: Op.ImageQueryOrder, type, result: order, operands: operands.slice(1) },
      { opcode: Op.IAdd, type, result, operands: [order, firstOrders.get(type)!] },
    ];
  });
  return { instructions: rewritten, bound };
}

function extendsTexels({ opcode, operands }: SpirvInstruction): boolean {
  const place = MASKS[opcode];
  return place !== undefined && (operands[place] & EXTENDS) !== 0;
}

export function hasTexelExtensions({ instructions }: SpirvBinary): boolean {
  return instructions.some(extendsTexels);
}

export function dropTexelExtensions({ module }: Declarations): Rewritten {
  const { instructions, bound } = module.binary;
  const rewritten = instructions.map((instruction) => {
    if (!extendsTexels(instruction)) return instruction;
    const { opcode, operands } = instruction;
    const place = MASKS[opcode]!;
    const mask = operands[place] & ~EXTENDS;
    return { ...instruction, operands: mask === 0 ? operands.slice(0, place) : operands.with(place, mask) };
  });
  return { instructions: rewritten, bound };
}

/** Release 22.43 of Intel's driver ends the process where it cannot tell which picture and sampler are read. */
export function checkSampledImages({ instructions }: SpirvBinary): void {
  const types = new Set(instructions.flatMap(({ opcode, result }) => (opcode === Op.TypeSampledImage ? [result] : [])));
  const unknown = instructions.find(({ opcode, type }) => opcode === Op.Undef && types.has(type));
  if (!unknown) return;
  const problem = `%${unknown.result} is an undefined sampled image, on which this driver crashes`;
  throw new OffloadError('UNSUPPORTED', `Cannot build for Level Zero: ${problem}. Make it with OpSampledImage.`);
}
