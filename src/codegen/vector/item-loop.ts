import {
  type Attributes,
  type Block,
  Constant,
  type Func,
  type Instruction,
  type Parameter,
  sourceOf,
  type Value,
} from '../../ir/ir.js';
import type { BuiltinName } from '../../ir/operations.js';
import type { Type } from '../../ir/types.js';
import { Frame, Status } from '../lanes/frame.js';
import { FrameBuilder, int32 } from './frame-builder.js';

/**
 * How work-items are assigned to lanes. In `rows`, a vector lies within one row of the group, so x is consecutive and y
 * and z are uniform. In `packed`, vectors follow the linear local id across rows, which fills them when rows are short.
 */
export type Layout = 'rows' | 'packed';

export interface ItemLoopOptions {
  width: number;
  layout: Layout;
  /** The last group of a row may be cut short. */
  ignoresGroups: boolean;
  privateStride: number;
  hasBarriers: boolean;
  /** The innermost loop goes down the rows. It suits tiles, whose rows are only a vector or two long. */
  byColumns: boolean;
}

/** A context starts with the mask of the lanes that have not exited. The saved values follow. */
export const CONTEXT_HEADER_BYTES = 4;

/**
 * The loop that runs one region of a kernel for each work-item of a group, a vector at a time. It is IR like the kernel
 * itself, so the optimiser hoists what is the same for a row or a group. The only value that differs between lanes is
 * the built-in `subgroupLocalId`.
 */
export class ItemLoop {
  /** Starts out in the loop's body. */
  readonly builder: FrameBuilder;
  /** The address of the current vector's context. */
  readonly context: Value;
  private readonly options: ItemLoopOptions;
  private readonly vectorStart: Block;
  private readonly vectorEnd: Block;
  private readonly size: Value[];
  private readonly lane: Value;
  /** The x of lane 0, or in the packed layout its linear id; then the row's y and z. */
  private readonly position: Value[] = [];

  constructor(name: string, options: ItemLoopOptions, resumes: boolean) {
    const builder = new FrameBuilder(name);
    const { func } = builder;
    this.builder = builder;
    this.options = options;
    this.size = [0, 1, 2].map((axis) => builder.read('i32', Frame.groupSize + 4 * axis));
    this.lane = builder.builtin('subgroupLocalId');
    const total = this.size.reduce((product, size) => builder.op('mul', product, size));
    const ends = options.layout === 'rows' ? [...this.size] : [total, int32(1), int32(1)];
    if (options.ignoresGroups) ends[0] = this.rowLengthInRange();
    const contextBytes = builder.read('i32', Frame.contextBytes);

    let context = builder.read('i32', Frame.contextBase);
    const loops = (options.byColumns ? [2, 0, 1] : [2, 1, 0]).map((axis) => {
      const start = func.addBlock();
      builder.jump(start, [int32(0), context]);
      builder.block = start;
      this.position[axis] = start.addParameter('i32');
      context = start.addParameter('i32');
      return { axis, start };
    });
    this.context = context;
    this.vectorStart = builder.block;
    this.vectorEnd = func.addBlock();

    const body = func.addBlock();
    const active = resumes
      ? builder.op('laneIn', builder.read('i32', 0, context))
      : builder.op('ult', builder.op('add', this.position[0], this.lane), ends[0]);
    builder.branch(active, body, this.vectorEnd);

    builder.block = this.vectorEnd;
    // All lanes meet here, and the barrier keeps the optimiser from copying this block into their separate paths.
    builder.emit('barrier', 'void', [], { scope: 'subgroup' });
    const nextContext = builder.op('add', context, contextBytes);
    for (const { axis, start } of loops.toReversed()) {
      const next = builder.op('add', this.position[axis], axis === 0 ? options.width : 1);
      const after = func.addBlock();
      builder.branch(builder.op('ult', next, ends[axis]), { target: start, args: [next, nextContext] }, after);
      builder.block = after;
    }
    builder.return(int32(Status.done));

    builder.block = body;
    if (options.hasBarriers && !resumes) builder.write(0, this.activeLanes(), context);
  }

  /** Ends the current block by ending the work-item. */
  exit(): void {
    const { builder, context } = this;
    if (this.options.hasBarriers) {
      // Other lanes of the vector may have left by another way since the mask was last read.
      const remaining = builder.read('i32', 0, context, { volatile: true });
      builder.write(0, builder.op('xor', remaining, this.activeLanes()), context);
    }
    builder.jump(this.vectorEnd);
  }

  /** Ends the current block by leaving the work-item to wait at a barrier. */
  wait(): void {
    this.builder.jump(this.vectorEnd);
  }

  /** Tells the group's loop that a work-item waits for this region. */
  announce(region: number): void {
    this.builder.write(region, new Constant('i8', 1), this.builder.fixed('i32', Frame.waitingBase));
  }

  argument(kernel: Func, parameter: Parameter): Value {
    const { kind, offset } = sourceOf(kernel, parameter);
    const value = this.builder.fixed(parameter.type, Frame.args + offset);
    return kind === 'local' ? this.builder.op('add', this.builder.fixed('i32', Frame.localBase), value) : value;
  }

  /** Builds an instruction whose meaning depends on the loop or the frame. Gives undefined for any other. */
  specialise({ op, type, attributes }: Instruction, operands: Value[]): Value | null | undefined {
    if (op === 'builtin') return this.builder.within(this.vectorStart, () => this.builtin(attributes, type));
    if (op === 'inSpace') return this.builder.inSpace(operands[0], attributes.space!);
    if (op !== 'fault') return undefined;
    this.builder.noteFault(attributes.site!, operands[0], operands[1], this.linearId());
    return null;
  }

  private rowLengthInRange(): Value {
    const { builder } = this;
    const whole = builder.convert('zext', this.size[0], 'i64');
    const before = builder.op('mul', builder.read('i64', Frame.groupId), whole);
    const left = builder.op('sub', builder.read('i64', Frame.rangeWidth), before);
    return builder.convert('trunc', builder.op('umin', left, whole), 'i32');
  }

  private activeLanes(): Value {
    return this.builder.convert('trunc', this.builder.op('ballot', new Constant('bool', true)), 'i32');
  }

  private builtin({ name, axis = 0 }: Attributes, type: Type): Value {
    const { builder } = this;
    const wide = (value: Value): Value => builder.convert('zext', value, 'i64');
    const field = (offset: number): Value => this.builder.fixed('i64', offset + 8 * axis);
    const localSize = (): Value => wide(this.size[axis]);
    const localId = (): Value => {
      // Widening the two parts separately shows that the sum is consecutive, with no test for wrapping.
      const consecutive = axis === 0 && this.options.layout === 'rows';
      return consecutive ? builder.op('add', wide(this.position[0]), wide(this.lane)) : wide(this.localId(axis));
    };
    const groupStart = (): Value => {
      return builder.op('add', builder.op('mul', field(Frame.groupId), localSize()), field(Frame.globalOffset));
    };
    const builtins: Partial<Record<BuiltinName, () => Value>> = {
      localId,
      localSize,
      globalId: () => builder.op('add', groupStart(), localId()),
      globalSize: () =>
        axis === 0 ? field(Frame.rangeWidth) : builder.op('mul', field(Frame.groupCount), localSize()),
      groupId: () => field(Frame.groupId),
      groupCount: () => field(Frame.groupCount),
      globalOffset: () => field(Frame.globalOffset),
      dimensions: () => this.builder.fixed('i32', Frame.dimensions),
      subgroupLocalId: () => this.lane,
      subgroupMaxSize: () => int32(this.options.width),
      dataBase: () => this.builder.fixed('i32', Frame.dataBase),
      localBase: () => this.builder.fixed('i32', Frame.localBase),
      printBuffer: () => this.builder.fixed(type, Frame.printBuffer),
      copyBase: () =>
        builder.within(builder.func.entry, () => builder.read('i32', 4 * axis, builder.read('i32', Frame.copies))),
      privateBase: () => this.privateBase(),
      linearId: () => this.linearId(),
      callArea: () => builder.callArea(),
    };
    const value = builtins[name as BuiltinName]!();
    // Wide code takes some near addresses as an i64.
    return value.type === type ? value : wide(value);
  }

  private localId(axis: number): Value {
    const { builder, size } = this;
    if (this.options.layout === 'rows') return this.position[axis];
    let rest = this.linearId();
    for (let below = 0; below < axis; below++) rest = builder.op('udiv', rest, size[below]);
    return axis === 2 ? rest : builder.op('urem', rest, size[axis]);
  }

  private linearId(): Value {
    const { builder, size } = this;
    const [x, y, z] = this.position;
    const row = builder.op('add', builder.op('mul', z, size[1]), y);
    return builder.op('add', builder.op('add', builder.op('mul', row, size[0]), x), this.lane);
  }

  /** Without barriers a vector runs to its end before the next starts, so they can all use the same memory. */
  private privateBase(): Value {
    const owner = this.options.hasBarriers ? this.linearId() : this.lane;
    const offset = this.builder.op('mul', owner, this.options.privateStride);
    return this.builder.op('add', this.builder.fixed('i32', Frame.privateBase), offset);
  }
}
