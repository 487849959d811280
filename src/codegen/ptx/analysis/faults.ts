import type { FlowGraph } from '../../../ir/flow-graph.js';
import type { Block } from '../../../ir/ir.js';

/** The blocks that run only after a failed check. They start at an instruction with a `site`, and end in an exit. */
export function faultBlocks(graph: FlowGraph): Set<Block> {
  const blocks = new Set<Block>();
  for (const block of graph.order) {
    const above = graph.immediateDominator(block);
    const reports = block.instructions.some(({ attributes }) => attributes.site !== undefined);
    if (reports || (above && blocks.has(above))) blocks.add(block);
  }
  return blocks;
}
