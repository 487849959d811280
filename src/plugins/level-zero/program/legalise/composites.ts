/** LLVM's translator puts constant expressions in plain constant composites, which a driver is free to refuse. */
import type { Declarations } from '../../../../spirv/declarations.js';
import type { SpirvBinary } from '../../../../spirv/read.js';
import { markDerivedComposites } from '../../../../spirv/repair.js';
import type { Rewritten } from './rewritten.js';

export function hasUnmarkedComposites({ instructions }: SpirvBinary): boolean {
  return markDerivedComposites(instructions).some((marked, index) => marked !== instructions[index]);
}

export function markComposites({ module: { binary } }: Declarations): Rewritten {
  return { instructions: markDerivedComposites(binary.instructions), bound: binary.bound };
}
