import { instructionsOf } from '../edit.js';
import type { FlowGraph, IncomingEdge } from '../flow-graph.js';
import { type Block, type Edge, isDefinition, type Value } from '../ir.js';
import type { Loop, LoopForest } from '../loops.js';

export function isInvariant(value: Value, { blocks }: Loop): boolean {
  return !isDefinition(value) || !blocks.has(value.block);
}

export function innermostLoops({ loops }: LoopForest): Loop[] {
  const parents = new Set(loops.map(({ parent }) => parent));
  return loops.filter((loop) => !parents.has(loop));
}

/** How many loops lie around a loop's body. */
export function depthOf(loop: Loop | undefined): number {
  return loop ? 1 + depthOf(loop.parent) : 0;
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

/** The edge that leaves a loop, if there is only one and it is at the end of an iteration. */
export function onlyExitOf({ blocks, latches }: Loop): Edge | undefined {
  const exits = [...blocks].flatMap(({ terminator }) => terminator.edges.filter(({ target }) => !blocks.has(target)));
  const isAtEnd = exits.length === 1 && latches.length === 1 && latches[0].terminator.edges.includes(exits[0]);
  return isAtEnd ? exits[0] : undefined;
}

/** Whether the blocks hold an operation that work-items must reach together. Such code is never copied. */
export function holdsConvergence(blocks: Iterable<Block>): boolean {
  return instructionsOf(blocks).some(({ op, effect }) => {
    return effect === 'convergent' || op === 'barrier' || op === 'collective' || op === 'call';
  });
}
