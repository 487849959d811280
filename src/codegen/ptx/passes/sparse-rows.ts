/**
 * Speeds up a loop in which a work-item reads along a row of its own. Neighbouring threads are then in different cache
 * lines, so the loop costs by its number of loads and not by their bytes, and a line must be used before it is evicted.
 */

import { accessBytes, loadsArray } from '../../../ir/analysis/accesses.js';
import { isInvariant, onlyExitOf } from '../../../ir/analysis/loop-shape.js';
import { Builder } from '../../../ir/builder.js';
import { instructionsOf, replaceUses } from '../../../ir/edit.js';
import type { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, type Func, type Instruction, isResultOf, type Value } from '../../../ir/ir.js';
import { addBlockLike } from '../../../ir/loop-form.js';
import type { Loop } from '../../../ir/loops.js';
import { operandOf, withConstant } from '../../../ir/rules/rule.js';
import { WIDEST_ACCESS } from '../launch.js';
import { mayBeWide, VECTOR_LENGTHS } from './gather-accesses.js';
import { Lookahead, onTo } from './iterations.js';
import { asCounted, type CountedLoop, foresee, type UnrollPlan, walksSparseRow } from './unroll-plan.js';

/** A longer body is not limited by its loads. */
const LARGEST_BODY = 48;

/** A load that takes the next element of an array in every iteration. The loop steps either its pointer or an index. */
interface Walk {
  load: Instruction;
  index?: Value;
}

type Row = readonly Walk[];

export interface RowForm {
  row: Row;
  /** The code is reached only through `enterIfAligned`. */
  isAligned: boolean;
}

function walkOf(counted: CountedLoop, load: Instruction): Walk | undefined {
  if (!loadsArray(load) || !mayBeWide(load)) return undefined;
  const [pointer] = load.operands;
  const size = accessBytes(load);
  const { loop, counters } = counted;
  if (!foresee(counted, pointer)) return undefined;
  if (!isResultOf(pointer, 'offset')) return counters.stepOf(pointer) === BigInt(size) ? { load } : undefined;
  const [array, distance] = pointer.operands;
  const { variable, constant } = withConstant(distance, 'shl') ?? { variable: distance, constant: 0n };
  const index = operandOf(variable, 'sext') ?? operandOf(variable, 'zext') ?? variable;
  const walks = isInvariant(array, loop) && counters.stepOf(index) === 1n && 2 ** Number(constant) === size;
  return walks ? { load, index } : undefined;
}

/** The loads that walk along a row. The loop must only read, so that they can be made ahead of time. */
export function rowOf(graph: FlowGraph, loop: Loop): Row {
  const instructions = instructionsOf(loop.blocks);
  const onlyReads = instructions.every(({ effect, attributes }) => {
    return effect === 'pure' || (effect === 'read' && !attributes.volatile && !attributes.ordered);
  });
  if (!onlyReads || instructions.length > LARGEST_BODY || !onlyExitOf(loop) || !walksSparseRow(graph, loop)) return [];
  const counted = asCounted(graph, loop)!;
  return loop.header.instructions.flatMap((instruction) => walkOf(counted, instruction) ?? []);
}

function addressAt(ahead: Lookahead, counted: CountedLoop, { operands: [pointer] }: Instruction): Value {
  ahead.run(foresee(counted, pointer)!);
  return ahead.of(pointer);
}

/** How many elements a wide load has. Each iteration of the unrolled body moves on by a multiple of that. */
function wideLength(load: Instruction, { copies }: UnrollPlan): number {
  return Math.min(WIDEST_ACCESS / accessBytes(load), VECTOR_LENGTHS[0], copies);
}

/**
 * Gives a block that goes to `wide` if every row of the warp is aligned, and otherwise to the loop. A warp that took both
 * ways would pay for both. Running a row's first iterations apart, to align it, costs more than it gains.
 */
export function enterIfAligned(func: Func, plan: UnrollPlan, row: Row, wide: Block): Block {
  const { header } = plan.loop;
  const guard = addBlockLike(func, header);
  const builder = new Builder(func, guard);
  const ahead = new Lookahead(builder, plan);
  const remainder = (value: Value, divisor: number) =>
    builder.op('and', builder.resize(value, 'i32', false), divisor - 1);
  const excesses = row.flatMap(({ load, index }) => {
    const length = wideLength(load, plan);
    const address = builder.op('pointerToInt', addressAt(ahead, plan, load));
    const ofAddress = remainder(address, length * accessBytes(load));
    // An index that is aligned too cannot wrap in the middle of a wide load.
    return index ? [ofAddress, remainder(ahead.of(index), length)] : [ofAddress];
  });
  const excess = excesses.reduce((a, b) => builder.op('or', a, b));
  const misaligned = builder.opWith('ballot', { neverWaits: true }, builder.op('ne', excess, 0));
  builder.branch(builder.op('eq', misaligned, 0), onTo(wide, guard), onTo(header, guard));
  return guard;
}

/** Loads neighbouring elements as `load` does one. The address must be aligned to all of them together. */
function loadRun(builder: Builder, load: Instruction, address: Value, length: number): Value[] {
  const size = accessBytes(load);
  return Array.from({ length }, (_, at) => {
    const attributes = length > 1 && at === 0 ? { ...load.attributes, alignment: length * size } : load.attributes;
    return builder.load(load.type, builder.op('offset', address, at * size), attributes);
  });
}

/**
 * Puts a block before the copies of an unrolled body, all of which must be sure to start. It makes their loads of the
 * row, which can be joined there whatever branches lie between the copies. Gives that block.
 */
export function loadAhead(func: Func, plan: UnrollPlan, { row, isAligned }: RowForm, copies: readonly Block[]): Block {
  const { header } = plan.loop;
  const start = addBlockLike(func, header);
  const builder = new Builder(func, start);
  const ahead = new Lookahead(builder, plan);
  const replacements = new Map<Value, Value>();
  for (let first = 0; first < copies.length; first++) {
    for (const { load } of row) {
      const length = isAligned ? wideLength(load, plan) : 1;
      if (first % length !== 0) continue;
      const early = loadRun(builder, load, addressAt(ahead, plan, load), length);
      const position = header.instructions.indexOf(load);
      for (const [at, value] of early.entries()) replacements.set(copies[first + at].instructions[position], value);
    }
    ahead.advance();
  }
  replaceUses(func, replacements);
  builder.jump(copies[0], [...start.parameters]);
  return start;
}
