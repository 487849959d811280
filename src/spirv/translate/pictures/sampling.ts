/** OpenCL's rules of addressing and filtering. What a constant sampler does not ask for is folded away later. */
import { Addressing, SamplerBits } from '../../../core/pictures.js';
import type { Builder } from '../../../ir/builder.js';
import { Constant, type Value } from '../../../ir/ir.js';
import { i32, times } from '../scalars.js';
import type { Texels } from './texels.js';

/** The two texels around a point on one axis, which may lie outside the picture, and the weight of the upper. */
interface Span {
  lower: Value;
  upper: Value;
  weight: Value;
}

export class Sampling {
  private readonly builder: Builder;
  private readonly texels: Texels;
  private readonly sampler: Value;

  constructor(texels: Texels, sampler: Value) {
    this.builder = texels.builder;
    this.texels = texels;
    this.sampler = texels.builder.resize(sampler, 'i32', false);
  }

  /** The channels at a place. The border is all zeros, which every type of channel reads as 0. */
  fetch(place: Value[]): Value[] {
    const { builder, texels } = this;
    const isBorder = builder.op('and', this.addresses('border'), builder.op('not', texels.contains(place)));
    return texels.load(place).map((bits) => builder.op('select', isBorder, 0, bits));
  }

  /** The place of the texel that holds a point. */
  nearest(point: Value[]): Value[] {
    return point.map((coordinate, axis) => this.span(coordinate, axis, new Constant('bool', 0)).lower);
  }

  /** The real components at a point. A loop goes over the corners, so that the code for formats is there only once. */
  filter(point: Value[]): Value[] {
    const { builder, texels } = this;
    const isLinear = this.has('linear');
    const spans = point.map((coordinate, axis) => this.span(coordinate, axis, isLinear));
    const corners = builder.op('select', isLinear, i32(2 ** point.length), 1);
    // Adding to -0 changes nothing, so a lone texel comes through as it is.
    const [, ...components] = builder.loop(
      [i32(0), ...times(4, () => new Constant('f32', -0))],
      ([corner]) => builder.op('slt', corner, corners),
      ([corner, ...sums]) => {
        const { place, weight } = this.cornerOf(spans, corner);
        const values = texels.toReals(this.fetch(place));
        return [builder.op('add', corner, 1), ...sums.map((sum, at) => builder.op('mad', weight, values[at], sum))];
      },
    );
    return components;
  }

  private has(flag: 'normalized' | 'linear'): Value {
    return this.builder.op('ne', this.builder.op('and', this.sampler, SamplerBits[flag]), 0);
  }

  private addresses(mode: keyof typeof Addressing): Value {
    return this.builder.op('eq', this.builder.op('and', this.sampler, SamplerBits.addressing), Addressing[mode]);
  }

  /** Each bit of `corner` picks the upper texel on one axis. */
  private cornerOf(spans: Span[], corner: Value): { place: Value[]; weight: Value } {
    const { builder } = this;
    const isUpper = spans.map((_, axis) => builder.op('ne', builder.op('and', corner, 1 << axis), 0));
    const place = spans.map(({ lower, upper }, axis) => builder.op('select', isUpper[axis], upper, lower));
    const weights = spans.map(({ weight }, axis) => {
      return builder.op('select', isUpper[axis], weight, builder.op('fsub', 1, weight));
    });
    return { place, weight: weights.reduce((product, next) => builder.op('fmul', product, next)) };
  }

  private span(coordinate: Value, axis: number, isLinear: Value): Span {
    const { builder } = this;
    const size = this.texels.size[axis];
    const position = this.inTexels(coordinate, size);
    const start = builder.op('select', isLinear, builder.op('fsub', position, 0.5), position);
    const whole = builder.op('floor', start);
    // All places past the end are alike, and the next after this one must not overflow.
    const lower = builder.op('smin', builder.convert('floatToSigned', whole, 'i32'), size);
    return {
      lower: this.wrap(lower, size),
      upper: this.wrap(builder.op('add', lower, 1), size),
      weight: builder.op('select', isLinear, builder.op('fsub', start, whole), 0),
    };
  }

  private inTexels(coordinate: Value, size: Value): Value {
    const { builder } = this;
    const repeated = builder.op('fsub', coordinate, builder.op('floor', coordinate));
    const nearestEven = builder.op('fmul', builder.op('rint', builder.op('fmul', coordinate, 0.5)), 2);
    const mirrored = builder.op('fabs', builder.op('fsub', coordinate, nearestEven));
    const unlessMirrored = builder.op('select', this.addresses('repeat'), repeated, coordinate);
    const folded = builder.op('select', this.addresses('mirror'), mirrored, unlessMirrored);
    const scaled = builder.op('fmul', folded, builder.convert('signedToFloat', size, 'f32'));
    return builder.op('select', this.has('normalized'), scaled, coordinate);
  }

  /** Where the picture repeats, the texel past one end is the one at the other. */
  private wrap(index: Value, size: Value): Value {
    const { builder } = this;
    const unlessBefore = builder.op('select', builder.op('slt', index, size), index, builder.op('sub', index, size));
    const wrapped = builder.op('select', builder.op('slt', index, 0), builder.op('add', index, size), unlessBefore);
    return builder.op('select', this.addresses('repeat'), wrapped, index);
  }
}
