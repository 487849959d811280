/**
 * Loads and stores the texels of a picture in plain memory. A kernel does not know the format until it runs, so the code
 * branches on the descriptor, the same way for every work-item.
 */
import { CHANNEL_TYPES, PictureDescriptor } from '../../../core/pictures.js';
import type { Builder } from '../../../ir/builder.js';
import type { Value } from '../../../ir/ir.js';
import type { IntegerType, Type } from '../../../ir/types.js';
import { advance, toBits } from '../../opencl-std/elements.js';
import { times } from '../scalars.js';

const ALPHA = 3;

type Build = () => Value[];
type Case = readonly [value: number, build: Build];

/** Builds both sides of a branch, and gives the values of the one that is taken. */
function choose(builder: Builder, condition: Value, whenTrue: Build, whenFalse: Build): Value[] {
  const [first, second, after] = [builder.func.addBlock(), builder.func.addBlock(), builder.func.addBlock()];
  builder.branch(condition, first, second);
  builder.block = first;
  const values = whenTrue();
  builder.jump(after, [...values]);
  builder.block = second;
  const others = whenFalse();
  builder.jump(after, [...others]);
  builder.block = after;
  return values.map(({ type }) => after.addParameter(type));
}

/**
 * A texel has four components: red, green, blue and alpha. They are i32 or f32 as a kernel sees them, and the channels
 * that hold them are passed around as the i32 of their bits.
 */
export class Texels {
  readonly builder: Builder;
  /** Along each of the picture's axes. */
  readonly size: Value[];
  private readonly address: Value;
  private readonly descriptor: Value;
  private readonly offsets: Value[];

  constructor(builder: Builder, address: Value, dimensions: number) {
    this.builder = builder;
    this.address = address;
    // As constant memory, its fields are not loaded again after every store.
    this.descriptor = builder.reinterpret(toBits(builder, address), 'constant*');
    this.size = times(dimensions, (axis) => this.field('size', 'i32', axis));
    this.offsets = times(4, (component) => this.field('channelOffsets', 'i32', component));
  }

  field(name: keyof typeof PictureDescriptor, type: Type = 'i32', index = 0): Value {
    return this.builder.load(type, advance(this.builder, this.descriptor, PictureDescriptor[name] + 4 * index));
  }

  /** Any place is safe: outside the picture, the nearest texel is loaded. A missing channel gives junk. */
  load(place: Value[]): Value[] {
    const { builder } = this;
    const texel = this.pointerTo(this.clamp(place));
    const pointers = this.offsets.map((offset) => this.channelAt(texel, builder.op('smax', offset, 0)));
    return this.byWidth((type) => pointers.map((pointer) => builder.resize(builder.load(type, pointer), 'i32', false)));
  }

  /** Does nothing outside the picture. */
  store(place: Value[], channels: Value[]): void {
    const { builder } = this;
    builder.when(this.contains(place), () => {
      const texel = this.pointerTo(place);
      this.byWidth((type) => {
        for (const [component, offset] of this.offsets.entries()) {
          builder.when(this.has(component), () => {
            builder.store(this.channelAt(texel, offset), builder.resize(channels[component], type, false));
          });
        }
        return [];
      });
    });
  }

  contains(place: Value[]): Value {
    const { builder } = this;
    const within = place.map((index, axis) => builder.op('ult', index, this.size[axis]));
    return within.reduce((all, next) => builder.op('and', all, next));
  }

  clamp(place: Value[]): Value[] {
    const { builder } = this;
    const last = this.size.map((size) => builder.op('sub', size, 1));
    return place.map((index, axis) => builder.op('smin', builder.op('smax', index, 0), last[axis]));
  }

  /** Gives the components that the format lacks their values: 1 for alpha, and 0 for the others. */
  complete(components: Value[]): Value[] {
    return components.map((value, index) => this.builder.op('select', this.has(index), value, index === ALPHA ? 1 : 0));
  }

  toIntegers(channels: Value[]): Value[] {
    const { builder } = this;
    // The least value of a signed channel is its sign bit, extended.
    const sign = builder.op('sub', 0, this.field('least'));
    return channels.map((bits) => builder.op('sub', builder.op('xor', bits, sign), sign));
  }

  toReals(channels: Value[]): Value[] {
    const { builder } = this;
    const fromNormalised = () => {
      const unit = this.field('unit', 'f32');
      const wholes = this.toIntegers(channels).map((value) => builder.convert('signedToFloat', value, 'f32'));
      return wholes.map((value) => builder.op('fmax', builder.op('fmul', value, unit), -1));
    };
    return this.byRealType(
      () => channels.map((bits) => builder.reinterpret(bits, 'f32')),
      () => channels.map((bits) => builder.math('halfToFloat', 'f32', [builder.resize(bits, 'i16', false)])),
      fromNormalised,
    );
  }

  /** Saturates. The components have the channel's signedness. */
  fromIntegers(components: Value[]): Value[] {
    const { builder } = this;
    const isSigned = builder.op('ne', this.field('least'), 0);
    const greatest = this.field('greatest');
    return components.map((value) => {
      return builder.op('select', isSigned, this.saturate(value), builder.op('umin', value, greatest));
    });
  }

  /** Rounds to the nearest, and saturates a normalised channel, in which NaN becomes 0. */
  fromReals(components: Value[]): Value[] {
    const { builder } = this;
    const toNormalised = () => {
      const scale = builder.convert('signedToFloat', this.field('greatest'), 'f32');
      const wholes = components.map((value) => builder.op('rint', builder.op('fmul', value, scale)));
      return wholes.map((value) => this.saturate(builder.convert('floatToSigned', value, 'i32')));
    };
    return this.byRealType(
      () => components.map((value) => toBits(builder, value)),
      () => components.map((value) => builder.resize(builder.math('floatToHalf', 'i16', [value]), 'i32', false)),
      toNormalised,
    );
  }

  private has(component: number): Value {
    return this.builder.op('sle', 0, this.offsets[component]);
  }

  private saturate(value: Value): Value {
    const { builder } = this;
    return builder.op('smin', builder.op('smax', value, this.field('least')), this.field('greatest'));
  }

  /** A picture has fewer than 2^31 texels, but may have more bytes. */
  private pointerTo(place: Value[]): Value {
    const { builder } = this;
    const index = place.reduceRight((outer, inner, axis) => {
      return builder.op('add', builder.op('mul', outer, this.size[axis]), inner);
    });
    const [count, stride] = [index, this.field('texelBytes')].map((value) => builder.resize(value, 'i64', false));
    const first = advance(builder, this.address, PictureDescriptor.texels);
    return builder.op('offset', first, builder.op('mul', count, stride));
  }

  private channelAt(texel: Value, offset: Value): Value {
    return this.builder.op('offset', texel, this.builder.resize(offset, 'i64', false));
  }

  private byWidth(build: (type: IntegerType) => Value[]): Value[] {
    const [bytes, halves, words] = (['i8', 'i16', 'i32'] as const).map((type) => () => build(type));
    return this.dispatch(this.field('channelBytes'), [1, bytes], [2, halves], words);
  }

  private byRealType(floats: Build, halves: Build, normalised: Build): Value[] {
    const { f32, f16 } = CHANNEL_TYPES;
    return this.dispatch(this.field('type'), [f32.code, floats], [f16.code, halves], normalised);
  }

  private dispatch(selector: Value, first: Case, second: Case, otherwise: Build): Value[] {
    const { builder } = this;
    const attempt = ([value, build]: Case, rest: Build) =>
      choose(builder, builder.op('eq', selector, value), build, rest);
    return attempt(first, () => attempt(second, otherwise));
  }
}
