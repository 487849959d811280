import type { Block, Func, Instruction } from '../../../ir/ir.js';
import type { Operation } from '../../../ir/operations.js';
import type { Writer } from './writer.js';

/** What the rules need to know of the kernel that is being written. */
export interface Context {
  readonly out: Writer;
  /** The PTX target, such as 80 for `sm_80`. */
  readonly architecture: number;
  /** Atomics reach no further than the device. */
  readonly noSystemAtomics: boolean;
  readonly subgroupSize: number;
  /** The kernel then makes no read-only load. */
  readonly mayStartEarly: boolean;
  /** The name of each of the kernel's subroutines. */
  readonly subroutines: ReadonlyMap<Func, string>;
  /** The blocks that every work-item runs exactly once, unless it has exited. */
  readonly convergent: ReadonlySet<Block>;
}

export type Rule = (instruction: Instruction, context: Context) => void;
export type Rules = Partial<Record<Operation, Rule>>;

/** The name of the one dynamic array that holds all local memory. */
export const LOCAL_MEMORY = 'local_memory';
