/** Rewrites an address as an earlier access's address plus a constant, which the hardware adds for nothing. */
import { isAccess } from '../../../ir/analysis/accesses.js';
import type { KnownFactor } from '../../../ir/analysis/residues.js';
import { Sums } from '../../../ir/analysis/sums.js';
import { Builder } from '../../../ir/builder.js';
import { rewriteInOrder } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import type { Block, Func, Value } from '../../../ir/ir.js';

export function shareAddresses(func: Func, knownFactor: KnownFactor): void {
  const graph = new FlowGraph(func);
  const sums = new Sums(graph, knownFactor);
  const builder = new Builder(func);
  const earlier = new Map<string, { block: Block; pointer: Value; constant: bigint }>();
  // In this order, an access that does not dominate one block dominates no later one, and can be forgotten.
  rewriteInOrder(builder, graph.dominatorOrder(), (instruction) => {
    if (!isAccess(instruction)) return undefined;
    const { block, operands } = instruction;
    const [pointer] = operands;
    const { variablePart, constant } = sums.ofAddress(pointer);
    const key = `${pointer.type} ${variablePart}`;
    const first = earlier.get(key);
    const isShared = first && graph.dominates(first.block, block);
    if (isShared) operands[0] = builder.op('offset', first.pointer, constant - first.constant);
    else earlier.set(key, { block, pointer, constant });
    return undefined;
  });
}
