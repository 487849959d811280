/**
 * Finds the loads by which each lane of a loop walks along bytes or shorts of its own, as in the hash of a string. One
 * gather of words then serves several iterations.
 */

import { isReadOnly } from '../../ir/analysis/aliasing.js';
import { Counters } from '../../ir/analysis/counters.js';
import { instructionsOf } from '../../ir/edit.js';
import type { Instruction } from '../../ir/ir.js';
import type { Loop } from '../../ir/loops.js';
import { bytesOf } from '../../ir/types.js';
import type { Divergence } from './divergence.js';

/** Lanes that lie no further apart than this are loaded about as fast as they are. */
const MOST_NEAR_STRIDE = 16n;

/** Each of these loads is made once in every iteration, from memory that the loop does not write. */
export function findWalks(loop: Loop, divergence: Divergence): Instruction[] {
  const { graph, loops, faultReports } = divergence.schedule;
  const instructions = instructionsOf(loop.blocks);
  const counters = new Counters(loop, graph);
  const walks = instructions.filter(({ op, type, operands: [address], attributes, block }) => {
    if (op !== 'load' || (type !== 'i8' && type !== 'i16') || attributes.volatile) return false;
    const { stride } = divergence.shapeOf(address);
    const isFar = stride === undefined || stride > MOST_NEAR_STRIDE || stride < -MOST_NEAR_STRIDE;
    const isOnce = loops.loopOf(block) === loop && graph.dominates(block, loop.latches[0]);
    return isFar && isOnce && counters.stepOf(address) === BigInt(bytesOf(type));
  });
  if (walks.length === 0) return walks;
  // The report of a failed check writes only to the thread's frame.
  const reports = new Set([...faultReports.values()].flat());
  const writes = instructions.some((each) => each.effect !== 'pure' && each.effect !== 'read' && !reports.has(each));
  return writes ? walks.filter(isReadOnly) : walks;
}
