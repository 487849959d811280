/** Which of a kernel's arguments each pointer comes from, as a mask with a bit for each parameter of the launch. */
import { instructionsOf } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { type Func, type Instruction, sourceOf, type Value } from '../ir.js';
import { isAccess } from './accesses.js';
import { faultBlocks } from './checks.js';
import { solve } from './dataflow.js';

/** Only this many parameters have a bit, which keeps a mask a small integer. A later one counts as unknown. */
export const MASKED_PARAMETERS = 30;
/** The origins of a pointer about which nothing is known. */
export const ANY_ARGUMENT = -1;

export class Origins {
  /** The parameters that the kernel may write through. The fault record, which is no array, is left out. */
  readonly written: number = 0;
  private readonly masks = new Map<Value, number>();

  constructor(func: Func) {
    const graph = new FlowGraph(func);
    solve(graph, this.masks, {
      of: (value) => this.of(value),
      ofParameter: (parameter) => {
        const { index, kind } = sourceOf(func, parameter);
        return kind === 'pointer' && index < MASKED_PARAMETERS ? 1 << index : ANY_ARGUMENT;
      },
      ofInstruction: (instruction) => this.trace(instruction),
      join: (a, b) => a | b,
      same: (a, b) => a === b,
    });
    const faulting = faultBlocks(graph);
    for (const access of instructionsOf(graph.order).filter(isAccess)) {
      if (access.op !== 'load' && !faulting.has(access.block)) this.written |= this.of(access.operands[0]);
    }
  }

  of(pointer: Value): number {
    return pointer.type === 'local*' || pointer.type === 'private*' ? 0 : (this.masks.get(pointer) ?? ANY_ARGUMENT);
  }

  private trace({ op, operands }: Instruction): number {
    if (op === 'offset' || op === 'spaceCast') return this.of(operands[0]);
    return op === 'select' ? this.of(operands[1]) | this.of(operands[2]) : ANY_ARGUMENT;
  }
}
