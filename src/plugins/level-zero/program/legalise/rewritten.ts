import type { SpirvInstruction } from '../../../../spirv/read.js';

export type Instruction = Omit<SpirvInstruction, 'position'>;

/** A module after a rewrite. */
export interface Rewritten {
  instructions: Instruction[];
  bound: number;
}
