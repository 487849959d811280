import { observesGroups } from '../../ir/analysis/groups.js';
import { findTransposes } from '../../ir/analysis/transposes.js';
import { withCallees } from '../../ir/calls.js';
import { instructionsOf } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import type { Func, Instruction } from '../../ir/ir.js';
import { isFloat } from '../../ir/types.js';

/** What an emitter goes by when it chooses a kernel's width. */
export interface KernelProfile {
  /** It is to be built quickly. */
  isDraft?: boolean;
  instructions: number;
  floatInstructions: number;
  f64Instructions: number;
  /** Or calls, which repeat code too. */
  hasLoops: boolean;
  hasBarriers: boolean;
  /** Nothing that it does depends on which work-items share a group. */
  ignoresGroups: boolean;
  /** Some access finds the rest of its cache lines in the next rows, so the kernel had better run down narrow tiles. */
  isTranspose: boolean;
}

/**
 * An access that lies a cache line apart along x, and at most 8 bytes along y. Larger elements use a line up within a
 * few rows, and narrow tiles would only cut the other side into short runs.
 */
const TRANSPOSE = { far: 64, near: 8 };

/** In a loop, this may be how a work-item waits for another group, which would never end if the two shared a vector. */
function maySpin({ op, attributes }: Instruction): boolean {
  return op === 'atomic' || op === 'compareExchange' || attributes.volatile === true;
}

export function profileOf(kernel: Func): KernelProfile {
  const functions = withCallees(kernel);
  const instructions = functions.flatMap(({ blocks }) => instructionsOf(blocks));
  const graph = new FlowGraph(kernel);
  const hasLoops = functions.length > 1 || graph.headers().length > 0;
  return {
    instructions: instructions.length,
    floatInstructions: instructions.filter(({ type }) => isFloat(type)).length,
    f64Instructions: instructions.filter(({ type }) => type === 'f64').length,
    hasLoops,
    ignoresGroups: !observesGroups(kernel) && !(hasLoops && instructions.some(maySpin)),
    isTranspose: findTransposes(graph, TRANSPOSE).length > 0,
    hasBarriers: instructions.some(({ op }) => op === 'barrier'),
  };
}
