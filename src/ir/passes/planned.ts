import type { Builder } from '../builder.js';
import { instructionsOf, rewriteInOrder } from '../edit.js';
import type { FlowGraph } from '../flow-graph.js';
import type { Func, Instruction, Value } from '../ir.js';
import { FoldingBuilder } from './simplify.js';

/** Builds an instruction's replacement, from its operands as they are by then. */
export type Rewrite = (builder: Builder, operands: Value[]) => Value;

/**
 * Decides on every rewrite before making any, so that `plan` may ask an analysis that is a snapshot. Gives the step that
 * makes them, which says whether there were any.
 */
export function planRewrites(
  func: Func,
  { order }: FlowGraph,
  plan: (instruction: Instruction) => Rewrite | undefined,
): () => boolean {
  const rewrites = new Map<Instruction, Rewrite>();
  for (const instruction of instructionsOf(order)) {
    const rewrite = plan(instruction);
    if (rewrite) rewrites.set(instruction, rewrite);
  }
  const builder = new FoldingBuilder(func);
  return () =>
    rewrites.size > 0 && rewriteInOrder(builder, order, (each) => rewrites.get(each)?.(builder, each.operands));
}
