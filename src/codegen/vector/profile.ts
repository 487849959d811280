import { instructionsOf } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import type { Func } from '../../ir/ir.js';
import { LoopForest } from '../../ir/loops.js';
import { isFloat } from '../../ir/types.js';

/** What an emitter goes by when it chooses a kernel's width. */
export interface KernelProfile {
  instructions: number;
  floatInstructions: number;
  f64Instructions: number;
  hasLoops: boolean;
  hasBarriers: boolean;
}

export function profileOf(kernel: Func): KernelProfile {
  const instructions = instructionsOf(kernel.blocks);
  return {
    instructions: instructions.length,
    floatInstructions: instructions.filter(({ type }) => isFloat(type)).length,
    f64Instructions: instructions.filter(({ type }) => type === 'f64').length,
    hasLoops: new LoopForest(new FlowGraph(kernel)).loops.length > 0,
    hasBarriers: instructions.some(({ op }) => op === 'barrier'),
  };
}
