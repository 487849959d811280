import type { FlowGraph } from '../flow-graph.js';
import type { Block } from '../ir.js';

/** The blocks between a branch and the block where its paths meet again. */
export interface Conditional {
  blocks: Block[];
  join: Block;
}

function conditionalUpTo(graph: FlowGraph, branch: Block, join: Block): Conditional | undefined {
  const blocks = new Set([branch]);
  for (const block of blocks) {
    if (block.successors.length === 0) return undefined;
    for (const next of block.successors) {
      if (graph.position(next) <= graph.position(block) || !graph.dominates(branch, next)) return undefined;
      if (next !== join) blocks.add(next);
    }
  }
  blocks.delete(branch);
  return { blocks: [...blocks], join };
}

/**
 * The conditional that a branch starts, if it has no loop, exit or other entry. Each of its blocks can be bypassed, so
 * what it computes leaves only as arguments of the join.
 */
export function conditionalAt(graph: FlowGraph, branch: Block): Conditional | undefined {
  for (const join of graph.order.filter((block) => graph.immediateDominator(block) === branch)) {
    const conditional = conditionalUpTo(graph, branch, join);
    if (conditional) return conditional;
  }
  return undefined;
}
