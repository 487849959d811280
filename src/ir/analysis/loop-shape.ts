import { instructionsOf } from '../edit.js';
import type { FlowGraph, IncomingEdge } from '../flow-graph.js';
import { type Block, Constant, Instruction, isResultOf, Parameter, type Value } from '../ir.js';
import type { Loop, LoopForest } from '../loops.js';

export function isDefinedIn(value: Value, blocks: ReadonlySet<Block>): boolean {
  return (value instanceof Instruction || value instanceof Parameter) && blocks.has(value.block);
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

/** Whether the block reports a failed check and ends the work-item. */
export function isFaultBlock(block: Block): boolean {
  return block.terminator.kind === 'exit' && block.instructions.at(-1)?.op === 'fault';
}

/** The condition of a check that ends the block, and the truth of it that passes. */
export function checkAt({
  terminator: { kind, operands, edges },
}: Block): { condition: Value; passes: boolean } | undefined {
  const failing = kind === 'branch' ? edges.findIndex(({ target }) => isFaultBlock(target)) : -1;
  return failing < 0 ? undefined : { condition: operands[0], passes: failing === 1 };
}

/** What a check requires, as `index < length` without signs; undefined if it is of another form. */
export function boundsCheckAt(block: Block): { index: Value; length: Value } | undefined {
  const check = checkAt(block);
  if (!check || !isResultOf(check.condition, check.passes ? 'ult' : 'ule')) return undefined;
  const [index, length] = check.passes ? check.condition.operands : check.condition.operands.toReversed();
  return { index, length };
}

/** Makes the check that ends the block always pass. */
export function dropCheck(block: Block): void {
  block.terminator.operands = [new Constant('bool', checkAt(block)!.passes)];
}
