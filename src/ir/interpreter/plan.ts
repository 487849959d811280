import { depthOf } from '../analysis/loop-shape.js';
import { type Evaluator, evaluatorOf, type Scalar } from '../evaluate.js';
import { FlowGraph } from '../flow-graph.js';
import { type Block, Constant, type Func, Global, type Instruction, type Terminator, type Value } from '../ir.js';
import { LoopForest } from '../loops.js';

export interface Step {
  instruction: Instruction;
  /** Set for an operation that needs nothing but its operands. */
  evaluate: Evaluator | undefined;
  operands: number[];
  result: number;
  /** Of work-items that wait at different steps, those with the lowest rank go on first. */
  rank: number;
}

export interface PlannedBlock {
  parameters: number[];
  steps: Step[];
  kind: Terminator['kind'];
  operand: number;
  edges: { target: PlannedBlock; args: number[] }[];
}

/** A function with a register for each value. */
export interface Plan {
  entry: PlannedBlock;
  /** The registers at the start of a call, with the constants in place. */
  registers: Scalar[];
}

/** Steps in deeper loops rank first, so that work-items that have left a loop wait for the rest. */
const RANK_PER_LOOP = 2 ** 24;

export function planFunc(func: Func, addressOf: (global: Global) => bigint): Plan {
  const registers: Scalar[] = [0n];
  const numbers = new Map<Value, number>();
  const registerOf = (value: Value): number => {
    if (!numbers.has(value)) {
      numbers.set(value, registers.length);
      if (value instanceof Global) registers.push(addressOf(value));
      else registers.push(value instanceof Constant ? value.value : 0n);
    }
    return numbers.get(value)!;
  };

  const graph = new FlowGraph(func);
  const forest = new LoopForest(graph);
  const planned = new Map<Block, PlannedBlock>();
  for (const block of graph.order) {
    const rank = graph.position(block) - RANK_PER_LOOP * depthOf(forest.loopOf(block));
    const steps = block.instructions.map((instruction, index): Step => {
      const { op, type, operands } = instruction;
      const evaluate = operands.length > 0 ? evaluatorOf(op, type, operands[0].type) : undefined;
      const result = registerOf(instruction);
      return { instruction, evaluate, operands: operands.map(registerOf), result, rank: rank + index / RANK_PER_LOOP };
    });
    const { kind, operands } = block.terminator;
    const operand = operands.length > 0 ? registerOf(operands[0]) : 0;
    planned.set(block, { parameters: block.parameters.map(registerOf), steps, kind, operand, edges: [] });
  }
  for (const [{ terminator }, block] of planned) {
    block.edges = terminator.edges.map(({ target, args }) => ({
      target: planned.get(target)!,
      args: args.map(registerOf),
    }));
  }
  return { entry: planned.get(func.entry)!, registers };
}
