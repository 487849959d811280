import { holdsConvergence } from '../analysis/loop-shape.js';
import { Builder } from '../builder.js';
import { cloneBlocks, mapUses, resolve } from '../edit.js';
import type { FlowGraph } from '../flow-graph.js';
import type { Func, Value } from '../ir.js';
import { addPreheaders, enterAt } from '../loop-form.js';
import type { Loop } from '../loops.js';
import type { Operation } from '../operations.js';
import { copyBlocks } from './copy-blocks.js';

const MAX_HEADER_SIZE = 16;

function testsAtTop({ header, latches, blocks }: Loop, graph: FlowGraph): boolean {
  const inside = header.successors.filter((target) => blocks.has(target));
  if (header.terminator.kind !== 'branch' || inside.length !== 1 || graph.incoming(inside[0]).length !== 1)
    return false;
  return latches.length === 1 && latches[0].successors.every((target) => blocks.has(target));
}

const CHEAP: ReadonlySet<Operation> = new Set(['sext', 'zext', 'trunc', 'add', 'sub', 'shl', 'offset']);

/**
 * Has the body compute again what it cheaply can of the header's values. They would otherwise be carried around the
 * loop as parameters, which take registers and hide how they follow from the counter.
 */
function recomputeInBody(func: Func, { header, blocks }: Loop): void {
  const body = header.successors.find((target) => blocks.has(target))!;
  const { instructions } = body;
  const builder = new Builder(func, body);
  const copies = new Map<Value, Value>();
  body.instructions = [];
  for (const original of header.instructions.filter(({ op }) => CHEAP.has(op))) {
    const operands = original.operands.map((operand) => resolve(operand, copies));
    copies.set(original, builder.emitLike(original, operands));
  }
  body.instructions = body.instructions.concat(instructions);
  for (const block of blocks) if (block !== header) mapUses(block, (value) => resolve(value, copies));
}

/**
 * Turns `while (test) body` into `if (test) do body while (test)`. That saves a jump on each iteration, and the body is
 * then sure to run, so that its invariant loads can be hoisted.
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
  for (const loop of loops) recomputeInBody(func, loop);
  const parts = loops.map(({ header }) => [header]);
  return copyBlocks(func, parts, () => {
    for (const loop of loops) enterAt(loop, graph, cloneBlocks(func, [loop.header]).get(loop.header)!);
  });
}
