/** Recognises the checks that a kernel makes, and the code that reports a failed one. */
import type { FlowGraph } from '../flow-graph.js';
import { type Block, Constant, isResultOf, type Value } from '../ir.js';

/** Whether the block starts the report of a failed check. Code generators keep the `site` when they expand a `fault`. */
export function reportsFault({ instructions }: Block): boolean {
  return instructions.some(({ attributes }) => attributes.site !== undefined);
}

/** The blocks that run only after a failed check. */
export function faultBlocks(graph: FlowGraph): Set<Block> {
  const blocks = new Set<Block>();
  for (const block of graph.order) {
    if (reportsFault(block) || blocks.has(graph.immediateDominator(block)!)) blocks.add(block);
  }
  return blocks;
}

function endsInFault(block: Block): boolean {
  return block.terminator.kind === 'exit' && block.instructions.at(-1)?.op === 'fault';
}

/** The condition of a check that ends the block, and the value of it for which the check passes. */
export function checkAt({
  terminator: { kind, operands, edges },
}: Block): { condition: Value; passes: boolean } | undefined {
  const failing = kind === 'branch' ? edges.findIndex(({ target }) => endsInFault(target)) : -1;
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
