/** SPIR-V 1.4 dropped the weak compare-exchange, which clang still emits. The strong one means the same. */
import type { Declarations } from '../../../../spirv/declarations.js';
import { Op } from '../../../../spirv/generated/enums.js';
import type { SpirvBinary } from '../../../../spirv/read.js';
import type { Rewritten } from './rewritten.js';

export function hasWeakExchanges({ instructions }: SpirvBinary): boolean {
  return instructions.some(({ opcode }) => opcode === Op.AtomicCompareExchangeWeak);
}

export function strengthenExchanges({ module: { binary } }: Declarations): Rewritten {
  const instructions = binary.instructions.map((each) =>
    each.opcode === Op.AtomicCompareExchangeWeak ? { ...each, opcode: Op.AtomicCompareExchange } : each,
  );
  return { instructions, bound: binary.bound };
}
