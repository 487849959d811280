import { forEachUseList } from '../edit.js';
import type { FlowGraph } from '../flow-graph.js';
import { type Block, type Definition, type Func, isDefinition, type Value } from '../ir.js';

/** How often each value is used, in the order of their first uses. */
export function countUses(func: Func): Map<Value, number> {
  const counts = new Map<Value, number>();
  for (const block of func.blocks) {
    forEachUseList(block, (values) => {
      for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
    });
  }
  return counts;
}

/** For each value, the blocks other than its own that use it. */
export function findDistantUses(blocks: readonly Block[]): Map<Definition, Set<Block>> {
  const uses = new Map<Definition, Set<Block>>();
  for (const block of blocks) {
    forEachUseList(block, (values) => {
      for (const value of values) {
        if (!isDefinition(value) || value.block === block) continue;
        if (!uses.get(value)?.add(block)) uses.set(value, new Set([block]));
      }
    });
  }
  return uses;
}

/** The blocks at whose start a value is live, found backwards from its users as far as the blocks that `provide` it. */
export function findLiveBlocks(
  graph: FlowGraph,
  users: Iterable<Block>,
  provide: (block: Block) => boolean,
): Set<Block> {
  const live = new Set(users);
  for (const block of live) {
    for (const { source } of graph.incoming(block)) {
      if (!provide(source)) live.add(source);
    }
  }
  return live;
}
