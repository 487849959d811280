/**
 * Takes bounds checks out of counted loops. One test before the loop covers the first and the last iteration. If it
 * fails, a copy of the loop that keeps its checks runs instead, so a fault comes at the same access, after the same
 * stores.
 */

import { boundsCheckAt, checkAt, dropCheck } from '../analysis/checks.js';
import { Counters, type Update } from '../analysis/counters.js';
import { fullRange, INTERVAL_RULES, intersect, isWithin, union } from '../analysis/intervals.js';
import { entriesOf, holdsConvergence, innermostLoops, isInvariant } from '../analysis/loop-shape.js';
import { Ranges } from '../analysis/ranges.js';
import { Builder } from '../builder.js';
import { cloneBlocks, sizeOf } from '../edit.js';
import { type Block, type Func, Instruction, Parameter, type Range, type Value } from '../ir.js';
import { addPreheaders } from '../loop-form.js';
import type { Loop } from '../loops.js';
import type { Operation } from '../operations.js';
import { bitsOf } from '../types.js';
import { copyBlocks } from './copy-blocks.js';

const MAX_LOOP_SIZE = 600;
const MAX_DEPTH = 6;
const MONOTONIC: ReadonlySet<Operation> = new Set(['add', 'sub', 'mul', 'shl', 'sext']);

type End = 'first' | 'last';

/** A value that only rises or only falls as the loop runs. */
interface Progression {
  /** Holds its values at both ends, and so all between. */
  range: Range;
  /** Builds, before the loop, its value on the first iteration or a bound on its value on the last. */
  at(end: End, builder: Builder): Value;
}

class LoopChecks {
  private readonly loop: Loop;
  private readonly ranges: Ranges;
  private readonly counters: Counters;

  constructor(loop: Loop, ranges: Ranges) {
    this.loop = loop;
    this.ranges = ranges;
    this.counters = new Counters(loop, ranges.graph);
  }

  /** Builds a condition under which the block's check passes on every iteration. */
  guardOf(block: Block): ((builder: Builder) => Value) | undefined {
    const check = checkAt(block);
    if (check && isInvariant(check.condition, this.loop)) {
      return (builder) => (check.passes ? check.condition : builder.op('not', check.condition));
    }
    const { index, length } = boundsCheckAt(block) ?? {};
    const progression = index && this.progressionOf(index, block, MAX_DEPTH);
    if (!progression || !isInvariant(length!, this.loop) || this.ranges.of(length!)[0] < 0n) return undefined;
    return (builder) => {
      const isInside = (end: End) => builder.op('ult', progression.at(end, builder), length!);
      return builder.op('and', isInside('first'), isInside('last'));
    };
  }

  private progressionOf(value: Value, block: Block, depth: number): Progression | undefined {
    if (isInvariant(value, this.loop)) return { range: this.ranges.of(value), at: () => value };
    if (value instanceof Parameter) return this.counters.updates.has(value) ? this.counter(value, block) : undefined;
    if (!(value instanceof Instruction) || !MONOTONIC.has(value.op) || depth === 0) return undefined;
    const { op, type, operands } = value;
    if (operands.length === 2 && !operands.some((operand) => isInvariant(operand, this.loop))) return undefined;
    const parts = operands.map((operand) => this.progressionOf(operand, block, depth - 1));
    if (!parts.every((part) => part !== undefined) || (op === 'shl' && !isInvariant(operands[1], this.loop)))
      return undefined;
    const range = INTERVAL_RULES[op]!(parts[0].range, parts.at(-1)!.range, bitsOf(type))!;
    if (!isWithin(range, fullRange(type))) return undefined;
    const operandsAt = (end: End, builder: Builder) => parts.map((part) => part.at(end, builder));
    return { range, at: (end, builder) => builder.emit(op, type, operandsAt(end, builder)) };
  }

  /** A parameter that moves one way, and that a test above the block keeps from passing a limit. */
  private counter(parameter: Parameter, block: Block): Progression | undefined {
    const { loop, ranges } = this;
    const index = loop.header.parameters.indexOf(parameter);
    const start = entriesOf(loop, ranges.graph)[0].edge.args[index];
    const directions = new Set(this.counters.updates.get(parameter)!.map((update) => this.directionOf(update)));
    const [direction] = directions;
    const limit = ranges.facts.at(parameter, block).find(({ relation, signed, other }) => {
      return relation === direction && signed && isInvariant(other, this.loop);
    });
    if (!limit || directions.size > 1) return undefined;
    const back = BigInt(limit.strict) * (direction === 'below' ? -1n : 1n);
    const range = union(ranges.of(start), INTERVAL_RULES.add!(ranges.of(limit.other), [back, back], 0)!);
    // Where the last value would wrap, the test cannot pass and the block is never reached.
    const full = fullRange(parameter.type);
    return {
      range: intersect(range, full),
      at: (end, builder) => (end === 'first' ? start : builder.op('add', limit.other, back)),
    };
  }

  /** The side of its limit on which a counter stays: `below` if it rises. */
  private directionOf({ instruction, amount }: Update): 'below' | 'above' | undefined {
    const { op, type, block } = instruction;
    if (op !== 'add' || !isWithin(this.ranges.unwrapped(instruction)!, fullRange(type))) return undefined;
    const [least, greatest] = this.ranges.at(amount, block);
    if (least >= 0n) return 'below';
    return greatest <= 0n ? 'above' : undefined;
  }
}

export function hoistChecks(func: Func): boolean {
  if (!func.blocks.some(checkAt)) return false;
  const { graph, forest } = addPreheaders(func);
  const loops = innermostLoops(forest).filter(({ header, blocks }) => {
    return !header.cold && [...blocks].some(checkAt) && sizeOf(blocks) <= MAX_LOOP_SIZE && !holdsConvergence(blocks);
  });
  if (loops.length === 0) return false;
  const ranges = new Ranges(graph);
  const plans = loops.flatMap((loop) => {
    const checks = new LoopChecks(loop, ranges);
    const builder = new Builder(func, entriesOf(loop, graph)[0].source);
    const guarded = [...loop.blocks].flatMap((block) => {
      const guard = checks.guardOf(block)?.(builder);
      return guard ? [{ block, guard }] : [];
    });
    if (guarded.length === 0) return [];
    const passes = guarded.map(({ guard }) => guard).reduce((a, b) => builder.op('and', a, b));
    const [entry] = builder.block.terminator.edges;
    builder.branch(passes, entry, { target: entry.target, args: [...entry.args] });
    return [{ loop, guarded, fallback: builder.block.terminator.edges[1] }];
  });
  const parts = plans.map(({ loop }) => loop.blocks);
  return copyBlocks(func, parts, () => {
    for (const { loop, guarded, fallback } of plans) {
      const copies = cloneBlocks(func, loop.blocks);
      for (const copy of copies.values()) copy.cold = true;
      fallback.target = copies.get(loop.header)!;
      for (const { block } of guarded) dropCheck(block);
    }
  });
}
