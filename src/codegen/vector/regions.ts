/**
 * Splits a kernel at its barriers. A region is all that a work-item can run from the kernel's start, or from one barrier,
 * before it meets the next. Running a region for every work-item of the group before going on is what the barrier asks.
 * A block that several regions reach is copied into each, which is how barriers in loops work.
 */

import { findDistantUses, findLiveBlocks } from '../../ir/analysis/liveness.js';
import { expandInstructions, instructionsOf } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import {
  type Block,
  type Definition,
  type Edge,
  type Func,
  Instruction,
  isDefinition,
  isResultOf,
  type Value,
} from '../../ir/ir.js';
import { COSTLY } from '../../ir/operations.js';
import { ItemLoop, type ItemLoopOptions } from './item-loop.js';
import { assignSlots } from './slots.js';

export interface Region {
  func: Func;
  /** The regions that its barriers lead to. */
  successors: number[];
  /** Every work-item goes on to the one successor, so none needs to say which barrier it has reached. */
  isCertain: boolean;
}

/** A value of ids and arguments alone is computed again after a barrier, not saved, if it takes this few operations. */
const RECOMPUTE_LIMIT = 16;

/** Ends a block at each barrier, and returns the blocks that follow them. */
function cutAtBarriers(kernel: Func): Block[] {
  const resumes: Block[] = [];
  expandInstructions(kernel, ({ op, attributes }, builder) => {
    if (op !== 'barrier' || attributes.scope === 'subgroup') return undefined;
    const resume = kernel.addBlock();
    resumes.push(resume);
    builder.jump(resume);
    builder.block = resume;
    return null;
  });
  return resumes;
}

/** What the regions of one kernel share: where they start, and the values that live from one to another. */
class Crossings {
  readonly graph: FlowGraph;
  /** The region that each block starts. */
  readonly starts = new Map<Block, number>();
  /** The slot of each value that is saved. The other values that cross a barrier are computed again. */
  readonly slots: ReadonlyMap<Value, number> = new Map();
  private readonly liveIn = new Map<Block, Definition[]>();
  private readonly costs = new Map<Value, number>();

  constructor(kernel: Func) {
    const resumes = cutAtBarriers(kernel);
    this.graph = new FlowGraph(kernel);
    // In this order, a value is saved by some region before the first region that restores it.
    resumes.sort((a, b) => this.graph.position(a) - this.graph.position(b));
    for (const start of [kernel.entry, ...resumes]) this.starts.set(start, this.starts.size);
    if (resumes.length === 0) return;
    this.priceValues(kernel);
    const saved = new Map<Value, Block[]>();
    for (const [value, users] of findDistantUses(this.graph.order)) {
      const live = findLiveBlocks(this.graph, users, (block) => block === value.block);
      const crossed = [...live].filter((block) => block !== kernel.entry && this.starts.has(block));
      if (crossed.length === 0) continue;
      if (this.costOf(value) > RECOMPUTE_LIMIT) saved.set(value, crossed);
      for (const block of live) {
        if (!this.liveIn.get(block)?.push(value)) this.liveIn.set(block, [value]);
      }
    }
    this.slots = assignSlots(this.graph, saved);
  }

  /** The values that are live into a block and cross some barrier. */
  at(block: Block): readonly Definition[] {
    return this.liveIn.get(block) ?? [];
  }

  private costOf(value: Value): number {
    return isDefinition(value) ? (this.costs.get(value) ?? Infinity) : 0;
  }

  private priceValues(kernel: Func): void {
    for (const parameter of kernel.parameters) this.costs.set(parameter, 0);
    for (const instruction of instructionsOf(this.graph.order)) {
      if (instruction.effect !== 'pure' || COSTLY.has(instruction.op)) continue;
      const cost = instruction.operands.reduce((sum, operand) => sum + this.costOf(operand), 1);
      this.costs.set(instruction, cost);
    }
  }
}

/** Copies one region into the body of an item loop. */
class RegionCopier {
  private readonly crossings: Crossings;
  private readonly loop: ItemLoop;
  /** The copied blocks that end at a barrier, with the region after it. */
  private readonly waits = new Map<Block, number>();
  private exits = false;
  private readonly blocks = new Map<Block, Block>();
  /** The copy of each value that has only one in this region. */
  private readonly copies = new Map<Value, Value>();
  /** A value that crosses a barrier may be both restored and defined here, so its copy depends on the block. */
  private readonly entering = new Map<Block, Map<Value, Value>>();
  private current = new Map<Value, Value>();

  constructor(crossings: Crossings, loop: ItemLoop) {
    this.crossings = crossings;
    this.loop = loop;
  }

  copy(kernel: Func, start: Block): Region {
    const { builder, context } = this.loop;
    for (const parameter of kernel.parameters) this.copies.set(parameter, this.loop.argument(kernel, parameter));
    const restored = new Map<Value, Value>();
    for (const value of this.crossings.at(start)) {
      const slot = this.crossings.slots.get(value);
      const copy =
        slot === undefined ? this.recompute(value) : builder.emit('restore', value.type, [context], { slot });
      restored.set(value, copy);
    }
    this.blocks.set(start, builder.block);
    this.entering.set(start, restored);
    // Blocks are copied as they are found, so a block's dominators always come before it.
    for (const block of this.blocks.keys()) this.copyBlock(block);
    const successors = [...new Set(this.waits.values())];
    const isCertain = successors.length === 1 && !this.exits;
    if (!isCertain) {
      for (const [block, region] of this.waits) builder.within(block, () => this.loop.announce(region));
    }
    return { func: builder.func, successors, isCertain };
  }

  private recompute(value: Value): Value {
    if (!(value instanceof Instruction)) return this.copies.get(value) ?? value;
    const operands = value.operands.map((operand) => this.recompute(operand));
    return this.copyInstruction(value, operands)!;
  }

  private copyOf(value: Value): Value {
    return this.current.get(value) ?? this.copies.get(value) ?? value;
  }

  private copyInstruction(instruction: Instruction, operands: Value[]): Value | null {
    const special = this.loop.specialise(instruction, operands);
    return special === undefined ? this.loop.builder.emitLike(instruction, operands) : special;
  }

  private copyBlock(block: Block): void {
    const { builder } = this.loop;
    builder.block = this.blocks.get(block)!;
    this.current = this.entering.get(block)!;
    for (const instruction of block.instructions) {
      const operands = instruction.operands.map((operand) => this.copyOf(operand));
      const copy = this.copyInstruction(instruction, operands);
      if (copy) this.copies.set(instruction, copy);
    }
    const { kind, operands, edges } = block.terminator;
    if (edges.length === 0) {
      this.exits = true;
      this.loop.exit();
    } else if (this.crossings.starts.has(edges[0].target)) {
      this.waitAt(edges[0].target);
    } else {
      const copiedOperands = operands.map((operand) => this.copyOf(operand));
      builder.block.terminator = { kind, operands: copiedOperands, edges: edges.map((edge) => this.copyEdge(edge)) };
    }
  }

  /** Values that cross a barrier travel as extra parameters. The optimiser drops those that prove needless. */
  private copyEdge({ target, args }: Edge): Edge {
    const carried = this.crossings.at(target);
    if (!this.blocks.has(target)) {
      const copy = this.loop.builder.func.addBlock();
      for (const parameter of target.parameters) this.copies.set(parameter, copy.addParameter(parameter.type));
      this.entering.set(target, new Map(carried.map((value) => [value, copy.addParameter(value.type)])));
      this.blocks.set(target, copy);
    }
    return { target: this.blocks.get(target)!, args: [...args, ...carried].map((value) => this.copyOf(value)) };
  }

  private waitAt(resume: Block): void {
    for (const value of this.crossings.at(resume)) {
      const slot = this.crossings.slots.get(value);
      if (slot !== undefined) this.loop.builder.emit('save', 'void', [this.loop.context, this.copyOf(value)], { slot });
    }
    this.waits.set(this.loop.builder.block, this.crossings.starts.get(resume)!);
    this.loop.wait();
  }
}

/** Local ids along y do not count, since a kernel of one dimension uses them too, for its linear id. */
function isTwoDimensional({ op, attributes: { name, axis } }: Instruction): boolean {
  return op === 'builtin' && axis === 1 && (name === 'groupId' || name === 'globalId');
}

/** The first region starts the kernel. The kernel's own function is used up. */
export function splitIntoRegions(kernel: Func, options: Omit<ItemLoopOptions, 'hasBarriers'>): Region[] {
  const crossings = new Crossings(kernel);
  const hasBarriers = crossings.starts.size > 1;
  const isTiled = hasBarriers && options.layout === 'rows' && instructionsOf(kernel.blocks).some(isTwoDimensional);
  const byColumns = options.byColumns || isTiled;
  return [...crossings.starts].map(([start, index]) => {
    const loop = new ItemLoop(`${kernel.name}.${index}`, { ...options, hasBarriers, byColumns }, index > 0);
    return new RegionCopier(crossings, loop).copy(kernel, start);
  });
}

/** Drops each `save` of a value that the region restored from the same slot and did not change. */
export function dropUnchangedSaves(region: Func): void {
  const isUnchanged = ({ op, operands, attributes }: Instruction): boolean => {
    return op === 'save' && isResultOf(operands[1], 'restore') && operands[1].attributes.slot === attributes.slot;
  };
  for (const block of region.blocks) block.instructions = block.instructions.filter((each) => !isUnchanged(each));
}
