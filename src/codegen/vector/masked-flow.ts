/** Lowers a function's blocks and edges to lane code, by the plan that `divergence.ts` describes. */
import type { Block, Edge, Instruction, Parameter } from '../../ir/ir.js';
import type { Loop as IrLoop } from '../../ir/loops.js';
import { narrowToBytes } from '../lanes/byte-lanes.js';
import {
  type Label,
  type LaneFunction,
  type Loop,
  literal,
  type Operand,
  type Variable,
  variable,
} from '../lanes/code.js';
import { tidy } from '../lanes/tidy.js';
import { widenConditions } from '../lanes/wide-conditions.js';
import { Writer } from '../lanes/writer.js';
import { Accesses } from './accesses.js';
import type { Divergence } from './divergence.js';
import { EFFECTS, type LoweringEnvironment, type Tools } from './effects.js';
import { Forms } from './forms.js';
import { testLanes } from './lane-tests.js';
import type { Schedule } from './schedule.js';
import { elementOf, isExact, isUniform } from './shape.js';
import { findWalks } from './walks.js';

/** The variables that hold a block's parameter. A guarded one has all three. */
interface Registers {
  base?: Variable;
  guard?: Variable;
  vector?: Variable;
}

class FlowLowering {
  private readonly divergence: Divergence;
  private readonly schedule: Schedule;
  private readonly writer: Writer;
  private readonly forms: Forms;
  private readonly tools: Tools;
  private readonly frame = variable('i32', false);
  /** A bit for each active lane. */
  private readonly active = variable('i32', false);
  /** The lanes parked at each join that needs to know. It is zero whenever there are none. */
  private readonly waiting = new Map<Block, Variable>();
  private readonly labels = new Map<Block, Label>();
  private readonly loops = new Map<Block, Loop>();
  private readonly registers = new Map<Parameter, Registers>();

  constructor(divergence: Divergence, environment: LoweringEnvironment) {
    this.divergence = divergence;
    this.schedule = divergence.schedule;
    this.writer = new Writer(divergence.width);
    this.forms = new Forms(this.writer, divergence);
    const accesses = new Accesses(this.forms, this.frame, environment.features);
    this.tools = { ...environment, forms: this.forms, accesses };
  }

  lower(): LaneFunction {
    const { writer, divergence } = this;
    const { order } = this.schedule;
    this.registers.set(order[0].parameters[0], { base: this.frame });
    const body = writer.collect(() => {
      writer.assign(this.active, writer.allLanes);
      for (const block of order) {
        this.labels.set(block, { kind: 'label' });
        // Where no lanes can be anywhere else, all have arrived.
        const partial = divergence.joins.has(block) && divergence.parkedDuring(block).size > 0;
        if (partial) this.waiting.set(block, writer.copy(literal('i32', 0)));
      }
      this.lowerRun(0, order.length, undefined);
    });
    return { frame: this.frame, body };
  }

  /** Lowers the blocks between two positions, which are those of `within` or of the whole function. */
  private lowerRun(from: number, to: number, within: IrLoop | undefined): void {
    const { writer } = this;
    for (let position = from; position < to; ) {
      const block = this.schedule.order[position];
      const inner = this.schedule.loops.loopOf(block);
      if (inner === within) {
        if (block !== within?.header) writer.add(this.labels.get(block)!);
        this.lowerBlock(block);
        position++;
        continue;
      }
      const loop: Loop = { kind: 'loop', body: [] };
      const end = position + inner!.blocks.size;
      this.loops.set(block, loop);
      writer.add(this.labels.get(block)!);
      for (const load of findWalks(inner!, this.divergence)) this.tools.accesses.startWalk(load);
      writer.add(loop);
      writer.into(loop, () => this.lowerRun(position, end, inner));
      position = end;
    }
  }

  private lowerBlock(block: Block): void {
    const { writer, forms } = this;
    const parked = this.divergence.parkedDuring(block);
    if (this.divergence.joins.has(block)) this.pickUpLanes(block, parked);
    for (const parameter of block.parameters) {
      const { base, guard, vector } = this.registersOf(parameter);
      forms.define(parameter, { base, guards: guard && [guard], vector });
    }
    const mask = parked.size > 0 ? this.active : writer.allLanes;
    const { kind, operands, edges } = block.terminator;
    const onEdges = new Set(edges.flatMap((edge) => this.schedule.faultReports.get(edge) ?? []));
    for (const instruction of block.instructions) {
      if (!onEdges.has(instruction)) this.lowerInstruction(instruction, mask);
    }

    if (kind === 'return') writer.add({ kind: 'return', value: forms.base(operands[0]) });
    else if (kind === 'jump') this.follow(block, edges[0], parked);
    else if (isUniform(forms.shapeOf(operands[0]))) this.branchTogether(block, parked, mask);
    else this.branchApart(block, parked, mask);
  }

  private pickUpLanes(block: Block, parked: ReadonlySet<Block>): void {
    const { writer, active } = this;
    const waiting = this.waiting.get(block);
    writer.assign(active, waiting ?? writer.allLanes);
    if (!waiting) return;
    writer.assign(waiting, literal('i32', 0));
    writer.when(writer.op('eq', active, 0), () => this.goToEarliest(parked));
  }

  private lowerInstruction(instruction: Instruction, mask: Operand): void {
    const effect = EFFECTS[instruction.op];
    if (effect) effect(this.tools, instruction, mask);
    else this.forms.lowerPure(instruction);
  }

  private branchTogether(block: Block, parked: ReadonlySet<Block>, mask: Operand): void {
    const { writer } = this;
    const { near, far, nearIsTrue } = this.schedule.sidesOf(block);
    const condition = this.forms.base(block.terminator.operands[0]);
    const takeFar = (): void => {
      this.lowerFaultReport(far, mask);
      this.follow(block, far, parked);
    };
    const expected = this.schedule.faultReports.has(far) ? false : undefined;
    writer.when(nearIsTrue ? writer.op('not', condition) : condition, takeFar, expected);
    this.follow(block, near, parked);
  }

  private branchApart(block: Block, parked: ReadonlySet<Block>, mask: Operand): void {
    const { writer, forms, active } = this;
    const { near, far, nearIsTrue } = this.schedule.sidesOf(block);
    const [condition] = block.terminator.operands;
    const withFar = new Set(parked).add(far.target);
    const failsCheck = this.schedule.faultReports.has(far);
    const allNear = testLanes(this.divergence, condition, nearIsTrue);
    const allFar = failsCheck ? undefined : testLanes(this.divergence, condition, !nearIsTrue);

    const leaving = variable('i32', false);
    const findLeaving = (): void => {
      const bits = forms.bits(condition);
      writer.assign(leaving, writer.op('and', nearIsTrue ? writer.op('xor', bits, -1) : bits, mask));
    };
    const setAside = (): void => {
      this.lowerFaultReport(far, leaving);
      this.park(far, leaving, parked);
      writer.assign(active, writer.op('xor', mask, leaving));
      writer.when(writer.op('eq', active, 0), () => this.goToEarliest(withFar));
    };
    const part = (): void => {
      if (allFar) writer.usually(allFar(forms), () => writer.assign(leaving, mask), forms.slowly(findLeaving));
      else findLeaving();
      writer.when(writer.op('ne', leaving, 0), setAside, failsCheck ? false : undefined);
    };
    if (allNear) writer.usually(allNear(forms), () => {}, forms.slowly(part));
    else part();
    this.follow(block, near, withFar);
  }

  private lowerFaultReport(edge: Edge, mask: Operand): void {
    this.forms.slowly(() => {
      for (const instruction of this.schedule.faultReports.get(edge) ?? []) this.lowerInstruction(instruction, mask);
    })();
  }

  /** Takes all active lanes along an edge. */
  private follow(source: Block, edge: Edge, parked: ReadonlySet<Block>): void {
    this.park(edge, this.active, parked);
    if (!this.schedule.isBackEdge(source, edge)) {
      this.goToEarliest(new Set(parked).add(edge.target));
      return;
    }
    this.writer.add({ kind: 'poll' });
    this.writer.goto(this.loops.get(edge.target)!);
  }

  private goToEarliest(blocks: ReadonlySet<Block>): void {
    this.writer.goto(this.labels.get(this.divergence.earliest(blocks))!);
  }

  /** Gives an edge's arguments to some lanes, and notes them as waiting if its target needs to know. */
  private park({ target, args }: Edge, lanes: Operand, parked: ReadonlySet<Block>): void {
    const { writer, forms } = this;
    const othersWait = parked.has(target);
    const chosen = othersWait ? writer.expand(lanes) : undefined;
    // Every argument is read before any parameter is written, since a loop may pass its parameters to each other.
    const moves: [Variable, Operand][] = [];
    for (const [index, parameter] of target.parameters.entries()) {
      const { base, guard, vector } = this.registersOf(parameter);
      if (base) moves.push([base, writer.copy(forms.base(args[index]))]);
      if (guard) moves.push([guard, writer.copy(writer.all(forms.guards(args[index])))]);
      if (!vector) continue;
      const incoming = forms.vector(args[index]);
      moves.push([vector, chosen ? writer.op('select', chosen, incoming, vector) : writer.copy(incoming)]);
    }
    for (const [register, value] of moves) writer.assign(register, value);
    const waiting = this.waiting.get(target);
    if (waiting) writer.assign(waiting, othersWait ? writer.op('or', waiting, lanes) : lanes);
  }

  private registersOf(parameter: Parameter): Registers {
    if (!this.registers.has(parameter)) {
      const shape = this.divergence.shapeOf(parameter);
      const element = elementOf(parameter.type, this.divergence);
      this.registers.set(parameter, {
        base: shape.stride === undefined ? undefined : variable(element, false),
        guard: shape.guarded ? variable('bool', false) : undefined,
        vector: isExact(shape) ? undefined : variable(element, true),
      });
    }
    return this.registers.get(parameter)!;
  }
}

export function lowerFunction(divergence: Divergence, environment: LoweringEnvironment): LaneFunction {
  const lowered = new FlowLowering(divergence, environment).lower();
  widenConditions(lowered);
  tidy(lowered);
  if (environment.features.byteLanes) narrowToBytes(lowered);
  return lowered;
}
