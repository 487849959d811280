/** Rewrites an address as an earlier access's address plus a constant, which the hardware adds for nothing. */
import { isAccess } from '../../../ir/analysis/accesses.js';
import type { KnownFactor } from '../../../ir/analysis/residues.js';
import { Sums } from '../../../ir/analysis/sums.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, Instruction, NO_ATTRIBUTES, type Value } from '../../../ir/ir.js';

export function shareAddresses(func: Func, knownFactor: KnownFactor): void {
  const graph = new FlowGraph(func);
  const sums = new Sums(graph, knownFactor);
  const earlier = new Map<string, { block: Block; pointer: Value; constant: bigint }>();
  // In this order, an access that does not dominate one block dominates no later one, and can be forgotten.
  for (const block of graph.dominatorOrder()) {
    block.instructions = block.instructions.flatMap((instruction) => {
      if (!isAccess(instruction)) return [instruction];
      const [pointer] = instruction.operands;
      const { variablePart, constant } = sums.ofAddress(pointer);
      const key = `${pointer.type} ${variablePart}`;
      const first = earlier.get(key);
      if (!first || !graph.dominates(first.block, block)) {
        earlier.set(key, { block, pointer, constant });
        return [instruction];
      }
      const distance = new Constant('i64', constant - first.constant);
      const moved = new Instruction('offset', pointer.type, [first.pointer, distance], NO_ATTRIBUTES, block);
      instruction.operands[0] = moved;
      return [moved, instruction];
    });
  }
}
