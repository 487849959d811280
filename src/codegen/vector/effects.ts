import type { Func, Instruction } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { type Operand, variable } from '../lanes/code.js';
import { Status } from '../lanes/frame.js';
import type { Accesses, MemoryFeatures } from './accesses.js';
import { AtomicLowering } from './atomics.js';
import type { Contexts } from './contexts.js';
import type { Forms } from './forms.js';
import { observeLanes } from './observe.js';

/** What the functions of one kernel share. */
export interface LoweringEnvironment {
  contexts: Contexts;
  /** The place of each of the program's functions. */
  functions: ReadonlyMap<Func, number>;
  features: MemoryFeatures;
}

export interface Tools extends LoweringEnvironment {
  forms: Forms;
  accesses: Accesses;
}

type Lowering = (tools: Tools, instruction: Instruction, mask: Operand) => void;

const atomic: Lowering = ({ forms, accesses }, instruction, mask) => {
  new AtomicLowering(forms, accesses, instruction, mask).lower();
};

/** How to lower the operations that are not pure, for the lanes of a mask. */
export const EFFECTS: Partial<Record<Operation, Lowering>> = {
  load: ({ accesses }, instruction, mask) => accesses.load(instruction, mask),
  store: ({ accesses }, instruction, mask) => accesses.store(instruction, mask),
  shuffle: ({ accesses }, instruction) => accesses.shuffle(instruction),
  atomic,
  compareExchange: atomic,
  save: ({ contexts, forms }, instruction) => contexts.save(instruction, forms),
  restore: ({ contexts, forms }, instruction) => contexts.restore(instruction, forms),
  observe: observeLanes,
  fence: ({ forms }) => forms.writer.add({ kind: 'fence' }),
  // Only subgroup barriers are left, and the lanes of a vector are in step.
  barrier: () => {},
  ballot: ({ forms }, instruction, mask) => {
    const lanes = forms.writer.op('and', forms.bits(instruction.operands[0]), mask);
    forms.define(instruction, { base: forms.writer.convert('zext', 'i64', lanes) });
  },
  // A callee that does not finish ends its callers too. Calls alone can take an age, so a subroutine's is a time to poll.
  call: ({ forms: { writer }, functions }, { attributes: { callee } }) => {
    const status = variable('i32', false);
    if (callee!.isSubroutine) writer.add({ kind: 'poll' });
    writer.add({ kind: 'call', target: status, callee: functions.get(callee!)! });
    writer.when(writer.op('ne', status, Status.done), () => writer.add({ kind: 'return', value: status }), false);
  },
};
