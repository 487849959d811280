import { Builder } from '../../ir/builder.js';
import { type Attributes, type Block, Constant, Func, type Value } from '../../ir/ir.js';
import type { IntegerType, Space, Type } from '../../ir/types.js';
import { CALL_AREA, FaultNote, Frame } from '../lanes/frame.js';

export function int32(value: number): Constant {
  return new Constant('i32', value);
}

/** Builds an IR function that takes the thread's frame and returns a `Status`, as lane functions do. */
export class FrameBuilder extends Builder {
  readonly frame: Value;

  constructor(name: string) {
    super(new Func(name, 'i32'));
    this.frame = this.block.addParameter('i32');
  }

  /** Reads the thread's own memory: the frame, unless another base is given. */
  read(type: Type, offset: number, base = this.frame, attributes?: Attributes): Value {
    return this.load(type, this.at(base, offset), attributes);
  }

  write(offset: number, value: Value, base = this.frame, attributes?: Attributes): void {
    this.store(this.at(base, offset), value, attributes);
  }

  /** Reads a field of the frame that does not change while the function runs. */
  fixed(type: Type, offset: number): Value {
    return this.within(this.func.entry, () => this.read(type, offset));
  }

  callArea(): Value {
    return this.op('add', this.frame, CALL_AREA);
  }

  inSpace(address: Value, space: Space): Value {
    const between = (from: number, to: number): Value => {
      const [start, end] = [from, to].map((at) =>
        this.resize(this.fixed('i32', at), address.type as IntegerType, false),
      );
      return this.op('ult', this.op('sub', address, start), this.op('sub', end, start));
    };
    if (space === 'local') return between(Frame.localBase, Frame.contextBase);
    if (space === 'private') return between(Frame.privateBase, Frame.scratchEnd);
    return this.op('not', between(Frame.localBase, Frame.scratchEnd));
  }

  /** Notes the group's first failed check in the frame, without a branch. The thread reports it after the group. */
  noteFault(site: number, record: Value, detail: Value, item: Value): void {
    const isFirst = this.op('eq', this.read('i32', Frame.fault + FaultNote.site), 0);
    const note = this.op('add', this.frame, this.op('select', isFirst, int32(Frame.fault), Frame.sink));
    this.write(FaultNote.site, int32(site + 1), note, { site });
    this.write(FaultNote.record, record, note);
    this.write(FaultNote.item, item, note);
    this.write(FaultNote.detail, detail, note);
  }

  /** Builds at the end of an earlier block. */
  within<Result>(block: Block, build: () => Result): Result {
    const current = this.block;
    this.block = block;
    const result = build();
    this.block = current;
    return result;
  }

  private at(base: Value, offset: number): Value {
    return this.convert('address', this.op('add', base, offset), 'private*');
  }
}
