import { instructionsOf } from '../edit.js';
import type { FlowGraph, IncomingEdge } from '../flow-graph.js';
import type { Block, Value } from '../ir.js';
import { isDefinition } from '../ir.js';
import type { Loop, LoopForest } from '../loops.js';

export function isDefinedIn(value: Value, blocks: ReadonlySet<Block>): boolean {
  return isDefinition(value) && blocks.has(value.block);
}

export function innermostLoops({ loops }: LoopForest): Loop[] {
  const parents = new Set(loops.map(({ parent }) => parent));
  return loops.filter((loop) => !parents.has(loop));
}

export function entriesOf(loop: Loop, graph: FlowGraph): IncomingEdge[] {
  return graph.incoming(loop.header).filter(({ source }) => !loop.blocks.has(source));
}

export function backEdgesOf(loop: Loop, graph: FlowGraph): IncomingEdge[] {
  return graph.incoming(loop.header).filter(({ source }) => loop.blocks.has(source));
}

/** The blocks with an edge out of the loop. */
export function exitingBlocks({ blocks }: Loop): Block[] {
  return [...blocks].filter((block) => block.terminator.edges.some(({ target }) => !blocks.has(target)));
}

/** Whether the blocks hold an operation that work-items must reach together. Such code is never copied. */
export function holdsConvergence(blocks: Iterable<Block>): boolean {
  return instructionsOf(blocks).some(({ op, effect }) => {
    return effect === 'convergent' || op === 'barrier' || op === 'collective' || op === 'call';
  });
}
