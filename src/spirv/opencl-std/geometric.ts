/** The geometric instructions. All but the `fast_` ones scale their vector, so that its squares stay in range. */
import type { Builder } from '../../ir/builder.js';
import type { Value } from '../../ir/ir.js';
import { bitsOf, type FloatType } from '../../ir/types.js';
import { type Expansion, FRACTION_BITS, fromBits, like, narrow, toBits, widen } from './elements.js';

type VectorRule = (builder: Builder, ...vectors: Value[][]) => Value[];

function vectorwise(rule: VectorRule): Expansion {
  return ({ builder, operands, result }) => {
    const vectors = operands.map(({ lanes, element }) => lanes.map((value) => widen(builder, value, element)));
    return rule(builder, ...vectors).map((value) => narrow(builder, value, result.element));
  };
}

function times(builder: Builder, vector: Value[], factor: Value): Value[] {
  return vector.map((value) => builder.op('fmul', value, factor));
}

function difference(builder: Builder, from: Value[], to: Value[]): Value[] {
  return from.map((value, lane) => builder.op('fsub', value, to[lane]));
}

function sumOfSquares(builder: Builder, [first, ...rest]: Value[]): Value {
  return rest.reduce((sum, value) => builder.op('mad', value, value, sum), builder.op('fmul', first, first));
}

function greatestMagnitude(builder: Builder, vector: Value[]): Value {
  return vector.map((value) => builder.op('fabs', value)).reduce((a, b) => builder.op('fmax', a, b));
}

/** Splits a vector into a power of two, `unit`, and a vector whose greatest lane is near one. */
function rescale(builder: Builder, vector: Value[]): { unit: Value; scaled: Value[] } {
  const type = vector[0].type as FloatType;
  const step = 1n << BigInt(FRACTION_BITS[type]);
  const greatestPower = (1n << BigInt(bitsOf(type) - 1)) - 2n * step;
  const exponent = builder.op('and', toBits(builder, greatestMagnitude(builder, vector)), -step);
  const unit = builder.op('smin', builder.op('smax', exponent, step), greatestPower - step);
  const inverse = fromBits(builder, builder.op('sub', greatestPower, unit), type);
  return { unit: fromBits(builder, unit, type), scaled: times(builder, vector, inverse) };
}

const fastLength: VectorRule = (builder, vector) => [builder.op('sqrt', sumOfSquares(builder, vector))];

const length: VectorRule = (builder, vector) => {
  if (vector.length === 1) return [builder.op('fabs', vector[0])];
  const { unit, scaled } = rescale(builder, vector);
  return times(builder, fastLength(builder, scaled), unit);
};

/** The zero vector is its own direction. */
const fastNormalize: VectorRule = (builder, vector) => {
  const sum = sumOfSquares(builder, vector);
  const factor = builder.op('select', builder.op('feq', sum, 0), 1, builder.math('rsqrt', sum.type, [sum]));
  return times(builder, vector, factor);
};

/** Beside an infinite lane, which counts as one, finite lanes count as zero. */
const normalize: VectorRule = (builder, vector) => {
  const hasInfinity = builder.op('feq', greatestMagnitude(builder, vector), Infinity);
  const finiteWeight = builder.op('select', hasInfinity, like(vector[0], 0), 1);
  const finite = vector.map((value) => {
    const isInfinite = builder.op('feq', builder.op('fabs', value), Infinity);
    return builder.op('select', isInfinite, builder.op('copysign', 1, value), builder.op('fmul', value, finiteWeight));
  });
  return fastNormalize(builder, rescale(builder, finite).scaled);
};

const cross: VectorRule = (builder, p, q) => {
  const product = (i: number, j: number) => builder.opWith('fmul', { precision: 'strict' }, p[i % 3], q[j % 3]);
  return p.map((value, lane) => {
    return lane === 3 ? like(value, 0) : builder.op('fsub', product(lane + 1, lane + 2), product(lane + 2, lane + 1));
  });
};

export const GEOMETRIC_INSTRUCTIONS: Record<string, Expansion> = {
  cross: vectorwise(cross),
  length: vectorwise(length),
  distance: vectorwise((builder, p, q) => length(builder, difference(builder, p, q))),
  normalize: vectorwise(normalize),
  fast_length: vectorwise(fastLength),
  fast_distance: vectorwise((builder, p, q) => fastLength(builder, difference(builder, p, q))),
  fast_normalize: vectorwise(fastNormalize),
};
