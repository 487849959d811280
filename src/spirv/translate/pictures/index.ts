/**
 * SPIR-V's image instructions, on pictures that lie in plain memory. A picture is the address of its descriptor, a sampler
 * is an integer, and a sampled picture is the two of them.
 */

import { packSampler } from '../../../core/pictures.js';
import { Builder } from '../../../ir/builder.js';
import type { Value } from '../../../ir/ir.js';
import type { IntegerType } from '../../../ir/types.js';
import { Op } from '../../generated/enums.js';
import { advance, narrow, widen } from '../../opencl-std/elements.js';
import { elementOf, lanesOf, pictureDimensions, type SpirvType } from '../../types.js';
import type { Context, Handler, Handlers } from '../context.js';
import { i32, i64, laneType, needsLevelZero, numberElement, times } from '../scalars.js';
import { KEPT_PICTURES } from './kept.js';
import { Sampling } from './sampling.js';
import { Texels } from './texels.js';

function isReal(type: SpirvType): boolean {
  return elementOf(type).kind === 'float';
}

/** The id is that of a picture, sampled or not. */
function dimensionsOf(context: Context, id: number): number {
  const dimensions = pictureDimensions(context.typeOf(id));
  if (dimensions === 0) throw needsLevelZero('a picture that is arrayed, multisampled, of depths or over a buffer');
  return dimensions;
}

/**
 * An access is long, as it must serve every format. So all that are alike call one function, which a large kernel need
 * not inline. It is told apart by `name` and the types. `build` takes the `inputs`, and gives words of type `gives`.
 */
function access(
  context: Context,
  picture: number,
  { name, inputs, gives }: { name: string; inputs: Value[]; gives?: 'i32' | 'f32' },
  build: (texels: Texels, inputs: Value[]) => Value[],
): Value[] {
  const { builder, linker } = context;
  const dimensions = dimensionsOf(context, picture);
  const args = [builder.alloca(16, 4), context.scalar(picture), ...inputs];
  const types = args.map(({ type }) => type);
  const callee = linker.helper(['picture', name, dimensions, gives, ...types].join('.').replaceAll('*', ''), (func) => {
    const inside = new Builder(func);
    const [results, address, ...rest] = types.map((type) => func.entry.addParameter(type));
    const words = build(new Texels(inside, address, dimensions), rest);
    for (const [index, word] of words.entries()) inside.store(advance(inside, results, 4 * index), word);
    inside.return();
  });
  builder.call(callee, args);
  return gives ? times(4, (index) => builder.load(gives, advance(builder, args[0], 4 * index))) : [];
}

const wordType = (type: SpirvType) => (isReal(type) ? 'f32' : 'i32');

/** The lanes of an operand, as f32 or i32. */
function wordsOf(context: Context, id: number): Value[] {
  const { builder } = context;
  const type = context.typeOf(id);
  return context.values(id).map((lane) => {
    if (!isReal(type)) return builder.resize(lane, 'i32', true);
    return lane.type === 'f64' ? builder.convert('fround', lane, 'f32') : widen(builder, lane, numberElement(type));
  });
}

/** The first of some f32 or i32 values, as the lanes of a type. */
function resultOf(builder: Builder, type: SpirvType, words: Value[]): Value[] {
  const lane = laneType(type);
  return words.slice(0, lanesOf(type)).map((word) => {
    if (!isReal(type)) return builder.resize(word, lane as IntegerType, true);
    return lane === 'f64' ? builder.convert('fext', word, lane) : narrow(builder, word, numberElement(type));
  });
}

/** A coordinate as whole numbers, for an access with no sampler. */
function placeOf(context: Context, id: number, picture: number): Value[] {
  const { builder } = context;
  const toWhole = (real: Value) => builder.convert('floatToSigned', builder.op('floor', real), 'i32');
  const coordinates = wordsOf(context, id).slice(0, dimensionsOf(context, picture));
  return isReal(context.typeOf(id)) ? coordinates.map(toWhole) : coordinates;
}

function decode(texels: Texels, type: SpirvType, channels: Value[]): Value[] {
  return isReal(type) ? texels.toReals(channels) : texels.toIntegers(channels);
}

const read: Handler = (context, { resultType, operands: [picture, coordinate] }) => {
  const inputs = placeOf(context, coordinate, picture);
  const words = access(context, picture, { name: 'read', inputs, gives: wordType(resultType) }, (texels, place) =>
    texels.complete(decode(texels, resultType, texels.load(place))),
  );
  return resultOf(context.builder, resultType, words);
};

/** Only real components at real coordinates are filtered. A picture has one level, so the level operand is ignored. */
const sample: Handler = (context, { resultType, operands: [sampled, coordinate] }) => {
  const inputs = [context.values(sampled)[1], ...wordsOf(context, coordinate).slice(0, dimensionsOf(context, sampled))];
  const isBetweenTexels = isReal(context.typeOf(coordinate));
  const build = (texels: Texels, [sampler, ...point]: Value[]) => {
    const sampling = new Sampling(texels, sampler);
    if (isBetweenTexels && isReal(resultType)) return texels.complete(sampling.filter(point));
    return texels.complete(
      decode(texels, resultType, sampling.fetch(isBetweenTexels ? sampling.nearest(point) : point)),
    );
  };
  const words = access(context, sampled, { name: 'sample', inputs, gives: wordType(resultType) }, build);
  return resultOf(context.builder, resultType, words);
};

const write: Handler = (context, { operands: [picture, coordinate, texel] }) => {
  const words = wordsOf(context, texel);
  const inputs = [...times(4, (index) => words[index] ?? words[0]), ...placeOf(context, coordinate, picture)];
  return access(context, picture, { name: 'write', inputs }, (texels, passed) => {
    const components = passed.slice(0, 4);
    const channels = isReal(context.typeOf(texel)) ? texels.fromReals(components) : texels.fromIntegers(components);
    texels.store(passed.slice(4), channels);
    return [];
  });
};

/** Lanes past the answer are 0. */
function query(answer: (texels: Texels) => Value[]): Handler {
  return (context, { resultType, operands: [picture] }) => {
    const words = answer(new Texels(context.builder, context.scalar(picture), dimensionsOf(context, picture)));
    const padded = times(lanesOf(resultType), (lane) => words[lane] ?? i32(0));
    return resultOf(context.builder, resultType, padded);
  };
}

const IN_MEMORY: Handlers = {
  [Op.ConstantSampler]: (_, { operands: [addressing, normalized, linear] }) => [
    i64(packSampler(addressing, normalized !== 0, linear !== 0)),
  ],
  [Op.SampledImage]: (context, { operands }) => operands.map((id) => context.scalar(id)),
  [Op.Image]: (context, { operands: [sampled] }) => [context.scalar(sampled)],
  [Op.ImageSampleExplicitLod]: sample,
  [Op.ImageRead]: read,
  [Op.ImageWrite]: write,
  [Op.ImageQuerySize]: query(({ size }) => size),
  [Op.ImageQuerySizeLod]: query(({ size }) => size),
  [Op.ImageQueryOrder]: query((texels) => [texels.field('order')]),
  [Op.ImageQueryFormat]: query((texels) => [texels.field('type')]),
  [Op.ImageQueryLevels]: query(() => [i32(1)]),
};

export const PICTURES: Handlers = Object.fromEntries(
  Object.entries(IN_MEMORY).map(([opcode, handler]): [string, Handler] => [
    opcode,
    (context, instruction) =>
      ((context.linker.keepsPictures && KEPT_PICTURES[instruction.opcode]) || handler!)(context, instruction),
  ]),
);
