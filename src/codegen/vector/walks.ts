/**
 * Finds the loads by which each lane of a loop walks along bytes or shorts of its own, as in the hash of a string. One
 * gather of words then serves several rounds.
 */
import { isReadOnly } from '../../ir/analysis/aliasing.js';
import { isDefinedIn } from '../../ir/analysis/loop-shape.js';
import { instructionsOf } from '../../ir/edit.js';
import type { FlowGraph } from '../../ir/flow-graph.js';
import { Instruction, integerOf, isResultOf, Parameter, type Value } from '../../ir/ir.js';
import type { Loop } from '../../ir/loops.js';
import { bytesOf } from '../../ir/types.js';
import type { Divergence } from './divergence.js';

/** Lanes that lie no further apart than this are loaded about as fast as they are. */
const MOST_NEAR_STRIDE = 16n;
const MOST_LEVELS = 6;

/** What each round adds to an integer, but for bits above the lowest 32. Undefined unless that is a constant. */
function stepOf(value: Value, loop: Loop, graph: FlowGraph, level = 0): bigint | undefined {
  if (!isDefinedIn(value, loop.blocks)) return 0n;
  if (level > MOST_LEVELS || ['i8', 'i16'].includes(value.type)) return undefined;
  if (value instanceof Parameter) return stepOfParameter(value, loop, graph);
  if (!(value instanceof Instruction)) return undefined;
  const [a, b] = value.operands.map((operand) => stepOf(operand, loop, graph, level + 1));
  if (a === undefined) return undefined;
  if (value.op === 'address' || value.op === 'trunc') return a;
  if (value.op === 'add') return b === undefined ? undefined : a + b;
  const count = value.op === 'shl' ? integerOf(value.operands[1]) : undefined;
  return count === 1n ? 2n * a : undefined;
}

/** A schedule's loops have one latch, which passes on what its own parameters were given. */
function stepOfParameter(
  parameter: Parameter,
  { header, latches: [latch] }: Loop,
  graph: FlowGraph,
): bigint | undefined {
  if (parameter.block !== header) return undefined;
  const passed = latch.terminator.edges.find(({ target }) => target === header)!.args[
    header.parameters.indexOf(parameter)
  ];
  const place = passed instanceof Parameter ? latch.parameters.indexOf(passed) : -1;
  const nexts = place < 0 ? [passed] : graph.incoming(latch).map(({ edge }) => edge.args[place]);
  const [step, ...others] = nexts.map((next) => {
    return isResultOf(next, 'add') && next.operands[0] === parameter ? integerOf(next.operands[1]) : undefined;
  });
  return others.every((other) => other === step) ? step : undefined;
}

/** Every lane that goes round again has made each of these loads once, and its bytes have not been written since. */
export function findWalks(loop: Loop, divergence: Divergence): Instruction[] {
  const { graph, loops, detours } = divergence.schedule;
  const instructions = instructionsOf(loop.blocks);
  const walks = instructions.filter(({ op, type, operands: [address], attributes, block }) => {
    if (op !== 'load' || (type !== 'i8' && type !== 'i16') || attributes.volatile) return false;
    const { stride } = divergence.shapeOf(address);
    const isFar = stride === undefined || stride > MOST_NEAR_STRIDE || stride < -MOST_NEAR_STRIDE;
    const isOnce = loops.loopOf(block) === loop && graph.dominates(block, loop.latches[0]);
    return isFar && isOnce && stepOf(address, loop, graph) === BigInt(bytesOf(type));
  });
  if (walks.length === 0) return walks;
  // A failed check writes only its note.
  const notes = new Set([...detours.values()].flat());
  const writes = instructions.some((each) => each.effect !== 'pure' && each.effect !== 'read' && !notes.has(each));
  return writes ? walks.filter(isReadOnly) : walks;
}
