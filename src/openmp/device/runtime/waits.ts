/** Finds the loops in which a program waits for another thread by its own means, such as a flag. */
import { Builder } from '../../../ir/builder.js';
import { instructionsOf, splitEdge } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { Instruction, isDefinition, type Value } from '../../../ir/ir.js';
import { type Loop, LoopForest } from '../../../ir/loops.js';
import { exitIfFailed } from './faults.js';
import type { Scope } from './scope.js';
import { SPIN, YIELD } from './team.js';

/** A loop that stores nothing, and in which no turn builds on the last, can end only through what others do. */
function isWait({ header, blocks }: Loop, graph: FlowGraph): boolean {
  const instructions = instructionsOf(blocks);
  const isBusy = ({ op, attributes }: Instruction) =>
    op === 'store' || op === 'call' || (op === 'atomic' && !['load', 'exchange'].includes(attributes.atomic!));
  if (instructions.some(isBusy)) return false;
  const sources = new Set<Value>(graph.backEdges(header).flatMap(({ edge }) => edge.args));
  for (const value of sources) {
    if (!isDefinition(value) || !blocks.has(value.block)) continue;
    if (!(value instanceof Instruction) && value.block === header) return false;
    for (const source of value instanceof Instruction ? value.operands : graph.argumentsOf(value)) sources.add(source);
  }
  return true;
}

export function yieldInWaits({ func, team, level }: Scope): void {
  const graph = new FlowGraph(func);
  for (const loop of new LoopForest(graph).loops.filter((each) => isWait(each, graph))) {
    // clang 22 writes an atomic read as a plain one.
    for (const load of instructionsOf(loop.blocks).filter(({ op }) => op === 'load'))
      load.attributes = { ...load.attributes, volatile: true };
    for (const { edge } of graph.backEdges(loop.header)) {
      const builder = new Builder(func, splitEdge(func, edge));
      const { terminator } = builder.block;
      exitIfFailed(builder, team);
      builder.call(level > 0 ? YIELD : SPIN, []);
      builder.block.terminator = terminator;
    }
  }
}
