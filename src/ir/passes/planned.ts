import type { Builder } from '../builder.js';
import { instructionsOf, rewriteInOrder } from '../edit.js';
import type { FlowGraph } from '../flow-graph.js';
import type { Func, Instruction, Value } from '../ir.js';
import { FoldingBuilder } from './simplify.js';

/** Builds an instruction's replacement, from its operands as they are by then. */
export type Rewrite = (builder: Builder, operands: Value[]) => Value;

/** Decides on every rewrite before making any, so that `plan` may ask an analysis that is a snapshot. */
export function planRewrites(
  graph: FlowGraph,
  plan: (instruction: Instruction) => Rewrite | undefined,
): Map<Instruction, Rewrite> {
  const rewrites = new Map<Instruction, Rewrite>();
  for (const instruction of instructionsOf(graph.order)) {
    const rewrite = plan(instruction);
    if (rewrite) rewrites.set(instruction, rewrite);
  }
  return rewrites;
}

export function applyRewrites(func: Func, graph: FlowGraph, rewrites: ReadonlyMap<Instruction, Rewrite>): boolean {
  if (rewrites.size === 0) return false;
  const builder = new FoldingBuilder(func);
  return rewriteInOrder(builder, graph.order, (instruction) =>
    rewrites.get(instruction)?.(builder, instruction.operands),
  );
}
