import { Builder } from '../../ir/builder.js';
import { type Attributes, type Block, Constant, Func, type Value } from '../../ir/ir.js';
import type { Type } from '../../ir/types.js';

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
