/**
 * Merges neighbouring work-items into one thread, so that they share uniform work and their accesses can be made wide.
 * The result is launched with a group size along the plan's axis that is `lanes` times smaller.
 *
 * The merged code has no masks. Its lanes run short conditionals in turn, and otherwise take the same path. Where that
 * is not proved, the thread checks it before writing anything, and failing that runs the original code once for each
 * lane.
 */

import type { Conditional } from '../../../ir/analysis/conditionals.js';
import { findDistantUses } from '../../../ir/analysis/liveness.js';
import { isAlong } from '../../../ir/analysis/strides.js';
import { Builder } from '../../../ir/builder.js';
import { cloneBlocks, instructionsOf, prepend, replaceUses } from '../../../ir/edit.js';
import {
  type Block,
  Constant,
  type Definition,
  type Edge,
  type Func,
  type Instruction,
  type Value,
} from '../../../ir/ir.js';
import { NO_SIGNED_WRAP } from '../../../ir/rules/rule.js';
import { isPointer } from '../../../ir/types.js';
import type { MergePlan } from './merge-plan.js';

function isScaled(instruction: Instruction, { axis }: MergePlan): boolean {
  return isAlong(instruction, 'localId', axis) || isAlong(instruction, 'localSize', axis);
}

/** The first lane's id, or the size of the original group, from the thread's. It is computed in 32 bits. */
function scaled(builder: Builder, { attributes }: Instruction, lanes: number): Value {
  const own = builder.emit('builtin', 'i64', [], attributes);
  return builder.opWith('mul', NO_SIGNED_WRAP, builder.resize(own, 'i32', false), lanes);
}

class Merger {
  private readonly func: Func;
  private readonly plan: MergePlan;
  private readonly builder: Builder;
  private readonly laneNumbers: number[];
  /** The copies of each value: one for each lane, or only the first where a stride gives the others. */
  private readonly copies = new Map<Value, Value[]>();
  private readonly blocks = new Map<Block, Block>();

  constructor(func: Func, plan: MergePlan) {
    this.func = func;
    this.plan = plan;
    this.builder = new Builder(func, func.entry);
    this.laneNumbers = Array.from({ length: plan.lanes }, (_, lane) => lane);
  }

  /** Builds the merged code from the new entry block on. Threads that cannot use it go to `oneByOne`. */
  build(oneByOne: Block): void {
    const order = this.plan.graph.order.filter((block) => !this.plan.serial.has(block));
    for (const block of order) this.declare(block);
    this.builder.branch(this.checkAtStart(), this.blocks.get(order[0])!, oneByOne);
    for (const block of order) {
      this.builder.block = this.blocks.get(block)!;
      for (const instruction of block.instructions) this.copy(instruction);
      this.terminate(block, oneByOne);
    }
  }

  /** The lanes that need a copy of a value. Where all lanes fault together, only the first reports it. */
  private lanesOf(value: Definition): number[] {
    const single = this.plan.faulting.has(value.block) || this.plan.strides.of(value).stride !== undefined;
    return single ? [0] : this.laneNumbers;
  }

  private declare(block: Block): void {
    const merged = this.func.addBlock();
    this.blocks.set(block, merged);
    for (const parameter of block.parameters) {
      const copies = this.lanesOf(parameter).map(() => merged.addParameter(parameter.type));
      this.copies.set(parameter, copies);
    }
  }

  private inLane(value: Value, lane: number): Value {
    const copies = this.copies.get(value) ?? [value];
    if (lane < copies.length) return copies[lane];
    const { stride, exact } = this.plan.strides.of(value);
    if (stride === 0n) return copies[0];
    const distance = stride! * BigInt(lane);
    if (isPointer(value.type)) return this.builder.op('offset', copies[0], distance);
    return this.builder.opWith('add', exact ? NO_SIGNED_WRAP : {}, copies[0], distance);
  }

  private copy(instruction: Instruction): void {
    if (this.copies.has(instruction)) return;
    const { builder } = this;
    const copies = this.lanesOf(instruction).map((lane) => {
      if (isScaled(instruction, this.plan))
        return builder.resize(scaled(builder, instruction, this.plan.lanes), 'i64', true);
      const operands = instruction.operands.map((operand) => this.inLane(operand, lane));
      return builder.emitLike(instruction, operands);
    });
    this.copies.set(instruction, copies);
  }

  /** Whether every lane takes a branch's edge: 0 for true, 1 for false. */
  private allTake(block: Block, edge: number): Value {
    const conditions = this.laneNumbers.map((lane) => this.inLane(block.terminator.operands[0], lane));
    const combined = conditions.reduce((a, b) => this.builder.op(edge === 0 ? 'and' : 'or', a, b));
    return edge === 0 ? combined : this.builder.op('not', combined);
  }

  private checkAtStart(): Value {
    const { builder } = this;
    let together: Value = new Constant('bool', true);
    for (const [block, branch] of this.plan.branches) {
      if (branch.kind !== 'agreed' && branch.kind !== 'passed') continue;
      for (const instruction of branch.slice) this.copy(instruction);
      const edges = branch.kind === 'passed' ? [branch.usual] : [0, 1];
      const agree = edges.map((edge) => this.allTake(block, edge)).reduce((a, b) => builder.op('or', a, b));
      together = builder.op('and', together, agree);
    }
    return together;
  }

  private copyEdge({ target, args }: Edge): Edge {
    const lanes = target.parameters.map((parameter) => this.lanesOf(parameter));
    const merged = args.flatMap((arg, index) => lanes[index].map((lane) => this.inLane(arg, lane)));
    return { target: this.blocks.get(target)!, args: merged };
  }

  /** Gives the lane's arguments for the join, and leaves the builder there. */
  private runConditional({ terminator }: Block, { blocks, join }: Conditional, lane: number): Value[] {
    const inputs = [...findDistantUses(blocks).keys()].filter(({ block }) => !blocks.includes(block));
    const values = new Map<Value, Value>(inputs.map((input) => [input, this.inLane(input, lane)]));
    const copies = cloneBlocks(this.func, blocks, values);
    const after = this.func.addBlock();
    const [whenTrue, whenFalse] = terminator.edges.map(({ target, args }) => {
      return { target: copies.get(target) ?? after, args: args.map((arg) => this.inLane(arg, lane)) };
    });
    this.builder.branch(this.inLane(terminator.operands[0], lane), whenTrue, whenFalse);
    for (const edge of [...copies.values()].flatMap((copy) => copy.terminator.edges)) {
      if (edge.target === join) edge.target = after;
    }
    this.builder.block = after;
    return join.parameters.map(({ type }) => after.addParameter(type));
  }

  private terminate(block: Block, oneByOne: Block): void {
    const { kind, operands, edges } = block.terminator;
    const branch = this.plan.branches.get(block);
    if (branch?.kind === 'serial') {
      const { join } = branch.conditional;
      const results = this.laneNumbers.map((lane) => this.runConditional(block, branch.conditional, lane));
      const args = join.parameters.flatMap((_, index) => results.map((result) => result[index]));
      this.builder.jump(this.blocks.get(join)!, args);
    } else if (branch?.kind === 'passed') {
      const { target, args } = this.copyEdge(edges[branch.usual]);
      this.builder.jump(target, args);
    } else if (branch?.kind === 'watched') {
      this.builder.branch(this.allTake(block, branch.usual), this.copyEdge(edges[branch.usual]), oneByOne);
    } else {
      const first = operands.map((operand) => this.inLane(operand, 0));
      this.builder.block.terminator = { kind, operands: first, edges: edges.map((edge) => this.copyEdge(edge)) };
    }
  }
}

/** Makes the original blocks the body of a loop over the lanes, which `start` enters. */
function loopOverLanes(func: Func, start: Block, plan: MergePlan): void {
  const { graph, lanes, axis } = plan;
  const [header, latch, end] = [0, 1, 2].map(() => func.addBlock());
  const lane = header.addParameter('i32');
  const builder = new Builder(func, start);
  builder.jump(header, [new Constant('i32', 0)]);
  builder.block = header;
  const replacements = new Map<Value, Value>();
  for (const original of instructionsOf(graph.order).filter((each) => isScaled(each, plan))) {
    const first = scaled(builder, original, lanes);
    const own = isAlong(original, 'localId', axis) ? builder.opWith('add', NO_SIGNED_WRAP, first, lane) : first;
    replacements.set(original, builder.resize(own, 'i64', true));
  }
  builder.jump(graph.order[0]);
  builder.block = latch;
  const next = builder.opWith('add', NO_SIGNED_WRAP, lane, 1);
  builder.branch(builder.op('slt', next, lanes), { target: header, args: [next] }, end);
  new Builder(func, end).return();
  for (const block of graph.order) if (block.successors.length === 0) new Builder(func, block).jump(latch);
  replaceUses(func, replacements);
}

/** The function needs cleaning up afterwards: the loop over the lanes may be out of reach. */
export function mergeWorkItems(func: Func, plan: MergePlan): void {
  prepend(func, () => {});
  const oneByOne = func.addBlock();
  new Merger(func, plan).build(oneByOne);
  loopOverLanes(func, oneByOne, plan);
}
