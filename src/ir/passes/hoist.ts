import { type Clobber, clobbersIn, isAlwaysValid, locationOf } from '../analysis/aliasing.js';
import { entriesOf, exitingBlocks, isInvariant } from '../analysis/loop-shape.js';
import type { FlowGraph } from '../flow-graph.js';
import type { Block, Func, Instruction } from '../ir.js';
import { addPreheaders } from '../loop-form.js';
import type { Loop, LoopForest } from '../loops.js';

function hoistFrom(loop: Loop, graph: FlowGraph, forest: LoopForest): boolean {
  const preheader = entriesOf(loop, graph)[0].source;
  const sizeBefore = preheader.instructions.length;
  const lastAlwaysRun = [...exitingBlocks(loop), ...loop.latches].reduce((a, b) => graph.commonDominator(a, b));
  let clobber: Clobber | undefined;

  const canLoadEarly = (load: Instruction, block: Block) => {
    const location = locationOf(load);
    if (!graph.dominates(block, lastAlwaysRun) && !isAlwaysValid(location)) return false;
    clobber ??= clobbersIn(loop.blocks);
    return !clobber(location);
  };

  // What could leave an inner loop is in that loop's preheader by now.
  for (const block of [...loop.blocks].filter((member) => forest.loopOf(member) === loop)) {
    for (const instruction of block.instructions) {
      const { op, effect, operands } = instruction;
      if (!operands.every((operand) => isInvariant(operand, loop))) continue;
      if (effect === 'pure' || (op === 'load' && effect === 'read' && canLoadEarly(instruction, block))) {
        instruction.block = preheader;
        preheader.instructions.push(instruction);
      }
    }
  }
  if (preheader.instructions.length === sizeBefore) return false;
  for (const block of loop.blocks) block.instructions = block.instructions.filter((value) => value.block === block);
  return true;
}

/** Moves out of each loop the pure instructions, and the loads, that give the same value on every iteration. */
export function hoistInvariants(func: Func): boolean {
  if (func.blocks.length === 1) return false;
  const { graph, forest } = addPreheaders(func);
  return forest.loops.filter((loop) => hoistFrom(loop, graph, forest)).length > 0;
}
