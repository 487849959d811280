import { entriesOf, holdsConvergence } from '../analysis/loop-shape.js';
import { cloneBlocks } from '../edit.js';
import type { FlowGraph } from '../flow-graph.js';
import type { Func } from '../ir.js';
import type { Loop } from '../loops.js';
import { copyRegions } from './copy-regions.js';
import { addPreheaders } from './hoist.js';

const MAX_HEADER_SIZE = 16;

function testsAtTop({ header, latches, blocks }: Loop, graph: FlowGraph): boolean {
  const inside = header.successors.filter((target) => blocks.has(target));
  if (header.terminator.kind !== 'branch' || inside.length !== 1 || graph.incoming(inside[0]).length !== 1)
    return false;
  return latches.length === 1 && latches[0].successors.every((target) => blocks.has(target));
}

/**
 * Turns `while (test) body` into `if (test) do body while (test)`. That saves a jump on each trip, and the body is then
 * sure to run, so that its invariant loads can be hoisted.
 */
export function rotateLoops(func: Func): boolean {
  const { graph, forest } = addPreheaders(func);
  const loops = forest.loops.filter((loop) => {
    const { header, blocks } = loop;
    return (
      !header.cold &&
      header.instructions.length <= MAX_HEADER_SIZE &&
      testsAtTop(loop, graph) &&
      !holdsConvergence(blocks)
    );
  });
  const regions = loops.map(({ header }) => [header]);
  return copyRegions(func, regions, () => {
    for (const loop of loops) {
      const guard = cloneBlocks(func, [loop.header], new Map()).get(loop.header)!;
      for (const { edge } of entriesOf(loop, graph)) edge.target = guard;
    }
  });
}
