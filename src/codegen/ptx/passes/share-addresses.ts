/** Rewrites an address as an earlier access's address plus a constant, which the hardware adds for nothing. */
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, Instruction, NO_ATTRIBUTES, type Value } from '../../../ir/ir.js';
import { isAccess } from '../analysis/aliasing.js';
import type { KnownFactor } from '../analysis/residues.js';
import { Sums } from '../analysis/sums.js';

export function shareAddresses(func: Func, knownFactor: KnownFactor): void {
  const graph = new FlowGraph(func);
  const sums = new Sums(func, graph, knownFactor);
  const earlier = new Map<string, { block: Block; pointer: Value; constant: bigint }[]>();
  for (const block of graph.order) {
    block.instructions = block.instructions.flatMap((instruction) => {
      if (!isAccess(instruction)) return [instruction];
      const [pointer] = instruction.operands;
      const { variablePart, constant } = sums.ofAddress(pointer);
      const alike = earlier.get(variablePart) ?? [];
      const first = alike.find((each) => each.pointer.type === pointer.type && graph.dominates(each.block, block));
      if (!first) {
        earlier.set(variablePart, [...alike, { block, pointer, constant }]);
        return [instruction];
      }
      const distance = new Constant('i64', constant - first.constant);
      const moved = new Instruction('offset', pointer.type, [first.pointer, distance], NO_ATTRIBUTES, block);
      instruction.operands[0] = moved;
      return [moved, instruction];
    });
  }
}
