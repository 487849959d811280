/**
 * Finds the shape of each value, and where lanes wait.
 *
 * A vector passes over the blocks in the schedule's order with a mask of active lanes. At a branch on which lanes differ,
 * those that take the far edge are parked at its target. The vector never jumps past a block where lanes may be parked:
 * it parks its own lanes too, and picks up the earliest. Anywhere else it simply jumps, so uniform control flow costs
 * what it does in scalar code. A block is never run with no active lane.
 */

import { Ranges } from '../../ir/analysis/ranges.js';
import { type Block, type Edge, type Instruction, isDefinition, type Range, type Value } from '../../ir/ir.js';
import { planStride } from './guards.js';
import type { Schedule } from './schedule.js';
import { CONSECUTIVE, isUniform, joinShapes, type Shape, type Shapes, sameShape, UNIFORM, VARYING } from './shape.js';

/** Past this, repeating a guarded value's operations in each slow path would bloat the code. */
const MOST_GUARDED_DEPTH = 24;

export class Divergence implements Shapes {
  readonly schedule: Schedule;
  readonly width: number;
  readonly wide: boolean;
  /** Blocks at which lanes can be parked. */
  readonly joins = new Set<Block>();
  private readonly shapes = new Map<Value, Shape>();
  private readonly parked = new Map<Block, Set<Block>>();
  /** Shared by all regions of the kernel. */
  private readonly slotShapes: Map<number, Shape>;
  private ranges: Ranges | undefined;
  private changed = false;

  constructor(schedule: Schedule, width: number, slotShapes: Map<number, Shape>, wide = false) {
    this.wide = wide;
    this.schedule = schedule;
    this.width = width;
    this.slotShapes = slotShapes;
    for (const block of schedule.order) this.parked.set(block, new Set());
    for (const parameter of schedule.order[0].parameters) this.shapes.set(parameter, UNIFORM);
  }

  shapeOf(value: Value): Shape {
    return isDefinition(value) ? this.shapes.get(value)! : UNIFORM;
  }

  rangeOf(value: Value): Range {
    this.ranges ??= new Ranges(this.schedule.graph);
    return this.ranges.of(value);
  }

  /** The later blocks at which other lanes may be parked while this one runs. If there are none, all lanes are active. */
  parkedDuring(block: Block): ReadonlySet<Block> {
    return this.parked.get(block)!;
  }

  earliest(blocks: Iterable<Block>): Block {
    return [...blocks].reduce((a, b) => (this.schedule.position(a) < this.schedule.position(b) ? a : b));
  }

  /** Makes one pass over the function, and says whether anything changed. */
  refine(): boolean {
    this.changed = false;
    for (const block of this.schedule.order) {
      const parked = this.parkedDuring(block);
      // A join may find no lanes waiting, and then passes straight on.
      if (this.joins.has(block) && parked.size > 0) this.pickUp(parked);
      for (const instruction of block.instructions) this.visit(instruction);
      this.visitTerminator(block, parked);
    }
    return this.changed;
  }

  private visit(instruction: Instruction): void {
    if (instruction.op === 'save') {
      const slot = instruction.attributes.slot!;
      const joined = joinShapes(this.slotShapes.get(slot), this.shapeOf(instruction.operands[1]));
      this.update(this.slotShapes, slot, joined.guarded ? VARYING : joined);
    } else if (instruction.type !== 'void') {
      this.update(this.shapes, instruction, this.resultShape(instruction));
    }
  }

  private resultShape(instruction: Instruction): Shape {
    const { op, operands, attributes } = instruction;
    const shapes = operands.map((operand) => this.shapeOf(operand));
    if (op === 'builtin') return CONSECUTIVE;
    if (op === 'ballot') return UNIFORM;
    if (op === 'laneIn' || op === 'atomic' || op === 'compareExchange') return VARYING;
    if (op === 'restore') return this.slotShapes.get(attributes.slot!) ?? VARYING;
    if (op === 'shuffle') return shapes.some(isUniform) ? UNIFORM : VARYING;
    if (shapes.every(isUniform)) return UNIFORM;

    const plan = planStride(instruction, this);
    if (!plan) return VARYING;
    const guarded = plan.guard !== undefined || shapes.some((shape) => shape.guarded);
    const depth = guarded ? shapes.reduce((total, shape) => total + shape.depth, 1) : 0;
    return depth > MOST_GUARDED_DEPTH ? VARYING : { stride: plan.stride, guarded, depth };
  }

  private visitTerminator(block: Block, parked: ReadonlySet<Block>): void {
    const { kind, operands, edges } = block.terminator;
    if (kind !== 'branch' || isUniform(this.shapeOf(operands[0]))) {
      for (const edge of edges) this.follow(edge, parked);
      return;
    }
    const { near, far } = this.schedule.sidesOf(block);
    const withFar = new Set(parked).add(far.target);
    this.pass(far, parked);
    this.pickUp(withFar);
    this.follow(near, withFar);
  }

  private follow(edge: Edge, parked: ReadonlySet<Block>): void {
    this.pass(edge, parked);
    const waiting = new Set(parked).add(edge.target);
    if (parked.has(edge.target) || this.earliest(waiting) !== edge.target) this.pickUp(waiting);
    else this.enter(edge.target, parked);
  }

  /** Where lanes may already wait with arguments of their own, the parameters must hold a value for each lane. */
  private pass({ target, args }: Edge, parked: ReadonlySet<Block>): void {
    for (const [index, parameter] of target.parameters.entries()) {
      const shape = parked.has(target) ? VARYING : joinShapes(this.shapes.get(parameter), this.shapeOf(args[index]));
      this.update(this.shapes, parameter, shape);
    }
  }

  private pickUp(waiting: ReadonlySet<Block>): void {
    for (const block of waiting) this.include(this.joins, block);
    this.enter(this.earliest(waiting), waiting);
  }

  private enter(block: Block, parked: ReadonlySet<Block>): void {
    for (const other of parked) if (other !== block) this.include(this.parked.get(block)!, other);
  }

  private include(blocks: Set<Block>, block: Block): void {
    this.changed ||= !blocks.has(block);
    blocks.add(block);
  }

  private update<Key>(shapes: Map<Key, Shape>, key: Key, shape: Shape): void {
    this.changed ||= !sameShape(shapes.get(key), shape);
    shapes.set(key, shape);
  }
}
