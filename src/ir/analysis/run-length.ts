import { reversePostOrder } from '../flow-graph.js';
import type { Func } from '../ir.js';

/**
 * A bound on the instructions that one call of a function runs: all of its own and its callees', since lanes that part
 * run both sides of a branch. It is infinite if there is a loop.
 */
export function mostSteps(func: Func, known = new Map<Func, number>()): number {
  if (known.has(func)) return known.get(func)!;
  known.set(func, Infinity);
  const blocks = reversePostOrder(func.entry);
  const ahead = new Set(blocks);
  let steps = 0;
  for (const block of blocks) {
    ahead.delete(block);
    if (!block.successors.every((successor) => ahead.has(successor))) return Infinity;
    for (const { attributes } of block.instructions) {
      steps += 1 + (attributes.callee ? mostSteps(attributes.callee, known) : 0);
    }
  }
  known.set(func, steps);
  return steps;
}
