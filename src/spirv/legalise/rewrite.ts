import { OffloadError } from '../../core/error.js';
import type { Declarations } from '../declarations.js';
import type { SpirvBinary, SpirvInstruction } from '../read.js';

export type Instruction = Omit<SpirvInstruction, 'position'>;

/** A module as a rewrite sees it. */
export interface Draft {
  readonly version: number;
  readonly instructions: SpirvBinary['instructions'];
  newId(): number;
  /** Its types and definitions. They are slow to find, so a rewrite asks only once it knows that it has work. */
  declarations(): Declarations;
}

/** Gives the module's new instructions. Those that it leaves alone must be the same objects. */
export type Rewrite = (draft: Draft) => readonly Instruction[];

export function refusal(problem: string, remedy: string): OffloadError {
  return new OffloadError('UNSUPPORTED', `Cannot build the program: ${problem}. ${remedy}.`);
}
