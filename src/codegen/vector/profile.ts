import { instructionsOf } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import type { Func, Instruction } from '../../ir/ir.js';
import { LoopForest } from '../../ir/loops.js';
import { isFloat } from '../../ir/types.js';
import { hasCrosswiseAccess } from './crosswise.js';

/** What an emitter goes by when it chooses a kernel's width. */
export interface KernelProfile {
  instructions: number;
  floatInstructions: number;
  f64Instructions: number;
  hasLoops: boolean;
  hasBarriers: boolean;
  /** Nothing that it does depends on which work-items share a group. */
  ignoresGroups: boolean;
  /** Some access finds the rest of its cache lines in the next rows, so the kernel had better run down narrow tiles. */
  isCrosswise: boolean;
}

/** The built-ins that are the same however a range is cut into groups. */
const GROUPLESS: ReadonlySet<string> = new Set([
  ...['globalId', 'globalSize', 'globalOffset', 'dimensions'],
  ...['dataBase', 'printBuffer', 'privateBase'],
]);

function observesGroup({ op, attributes }: Instruction): boolean {
  return op === 'builtin' ? !GROUPLESS.has(attributes.name!) : op === 'barrier' || op === 'shuffle' || op === 'ballot';
}

/** In a loop, this may be how a work-item waits for another group, which would never end if the two shared a vector. */
function maySpin({ op, attributes }: Instruction): boolean {
  return op === 'atomic' || op === 'compareExchange' || attributes.volatile === true;
}

export function profileOf(kernel: Func): KernelProfile {
  const instructions = instructionsOf(kernel.blocks);
  const hasLoops = new LoopForest(new FlowGraph(kernel)).loops.length > 0;
  const takesLocalMemory = kernel.entryPoint!.parameters.some(({ kind }) => kind === 'local');
  return {
    instructions: instructions.length,
    floatInstructions: instructions.filter(({ type }) => isFloat(type)).length,
    f64Instructions: instructions.filter(({ type }) => type === 'f64').length,
    hasLoops,
    ignoresGroups:
      !takesLocalMemory && !instructions.some((each) => observesGroup(each) || (hasLoops && maySpin(each))),
    isCrosswise: hasCrosswiseAccess(instructions),
    hasBarriers: instructions.some(({ op }) => op === 'barrier'),
  };
}
