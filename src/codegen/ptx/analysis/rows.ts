import { accessBytes, isAccess } from '../../../ir/analysis/accesses.js';
import { Ranges } from '../../../ir/analysis/ranges.js';
import type { KnownFactor } from '../../../ir/analysis/residues.js';
import { Strides } from '../../../ir/analysis/strides.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import type { Func } from '../../../ir/ir.js';
import { WARP_SIZE, WIDEST_ACCESS } from '../launch.js';

/** Whether some access to global memory is scattered along x and consecutive along y, as in a transpose. */
export function runsDownColumns(func: Func, knownFactor: KnownFactor): boolean {
  const graph = new FlowGraph(func);
  const ranges = new Ranges(func);
  const [across, down] = [0, 1].map((axis) => new Strides(graph, ranges, knownFactor, { lanes: 2, axis }));
  return graph.order
    .flatMap((block) => block.instructions.filter(isAccess))
    .some((access) => {
      const [pointer] = access.operands;
      const { stride = 0n } = down.of(pointer);
      // An element may have several fields, as a complex number does.
      const isConsecutive = stride >= accessBytes(access) && stride <= WIDEST_ACCESS;
      return pointer.type === 'global*' && isConsecutive && across.of(pointer).stride === undefined;
    });
}

/** A warp that covers several short rows fills sectors of memory in both directions. */
export function rowLengthFor(downColumns: boolean, itemsPerThread: number): number {
  if (!downColumns) return WARP_SIZE;
  return itemsPerThread > 1 ? 4 : 8;
}
