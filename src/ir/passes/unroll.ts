import { locationOf } from '../analysis/aliasing.js';
import { backEdgesOf, entriesOf, exitingBlocks, holdsConvergence, innermostLoops } from '../analysis/loop-shape.js';
import { instructionsOf } from '../edit.js';
import { evaluate } from '../evaluate.js';
import type { FlowGraph } from '../flow-graph.js';
import { Constant, type Func, Global, Instruction, isResultOf, type Value } from '../ir.js';
import { addPreheaders, copyIteration, enterAt } from '../loop-form.js';
import type { Loop } from '../loops.js';
import { copyBlocks } from './copy-blocks.js';

/** The most copies, and instructions in them all. */
const PLAIN_LIMITS = { copies: 33, size: 400 };
/** Constant indices can take a private array to registers, or a table into the code, which is worth far more. */
const ARRAY_LIMITS = { copies: 129, size: 3000 };
const MAX_ARRAY_BYTES = 1024;
export const SIZE_OF_MATH = 40;
const MAX_DEPTH = 8;

function indexesSmallArray(instruction: Instruction): boolean {
  if (instruction.op !== 'load' && instruction.op !== 'store') return false;
  const { root, base } = locationOf(instruction);
  if (root === base) return false;
  if (root instanceof Global) return root.type === 'constant*' && !root.exported && root.size <= MAX_ARRAY_BYTES;
  return isResultOf(root, 'alloca') && root.attributes.size! <= MAX_ARRAY_BYTES;
}

function affordableCopies({ blocks }: Loop): number {
  const instructions = instructionsOf(blocks);
  const size = instructions.reduce((sum, { op }) => sum + (op === 'math' ? SIZE_OF_MATH : 1), blocks.size);
  const limits = instructions.some(indexesSmallArray) ? ARRAY_LIMITS : PLAIN_LIMITS;
  return Math.min(limits.copies, Math.floor(limits.size / size));
}

/** `known` starts with the loop's parameters, and remembers the rest. */
function constantOf(value: Value, known: Map<Value, Constant | undefined>, depth = MAX_DEPTH): Constant | undefined {
  if (value instanceof Constant) return value;
  if (!known.has(value) && value instanceof Instruction && depth > 0) {
    const operands = value.operands.map((operand) => constantOf(operand, known, depth - 1));
    known.set(
      value,
      operands.every((operand) => operand !== undefined) ? evaluate(value.op, value.type, operands) : undefined,
    );
  }
  return known.get(value);
}

/** How often the header runs at most, found by running the loop's counters. Undefined if that is over `limit`. */
function countIterations(loop: Loop, graph: FlowGraph, limit: number): number | undefined {
  const backEdges = backEdgesOf(loop, graph);
  if (backEdges.length !== 1) return undefined;
  const tests = exitingBlocks(loop).filter((block) => graph.dominates(block, backEdges[0].source));
  let state = entriesOf(loop, graph)[0].edge.args.map((arg) => (arg instanceof Constant ? arg : undefined));
  for (let count = 1; count <= limit; count++) {
    const known = new Map<Value, Constant | undefined>(
      loop.header.parameters.map((parameter, index) => [parameter, state[index]]),
    );
    const targets = tests.flatMap(({ terminator: { operands, edges } }) => {
      const condition = constantOf(operands[0], known);
      return condition ? [edges[condition.value ? 0 : 1].target] : [];
    });
    if (targets.length === 0) return undefined;
    if (targets.some((target) => !loop.blocks.has(target))) return count;
    state = backEdges[0].edge.args.map((arg) => constantOf(arg, known));
  }
  return undefined;
}

/** Puts copies of the loop's body before it. Folding then finds that the loop itself is never reached. */
function peel(func: Func, loop: Loop, graph: FlowGraph, count: number): void {
  let first = loop.header;
  for (let copy = 0; copy < count; copy++) first = copyIteration(func, loop, first).get(loop.header)!;
  enterAt(loop, graph, first);
}

/** Unrolls in full each innermost loop that is small and makes a known number of iterations. */
export function unrollInFull(func: Func): boolean {
  const { graph, forest } = addPreheaders(func);
  const counts = new Map<Loop, number>();
  for (const loop of innermostLoops(forest)) {
    if (loop.header.cold || holdsConvergence(loop.blocks)) continue;
    const count = countIterations(loop, graph, affordableCopies(loop));
    if (count !== undefined) counts.set(loop, count);
  }
  const parts = [...counts.keys()].map(({ blocks }) => blocks);
  return copyBlocks(func, parts, () => {
    for (const [loop, count] of counts) peel(func, loop, graph, count);
  });
}
