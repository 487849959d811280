/** Keeps the image instructions of a TypeScript kernel as they are, for a driver that has images of its own. */
import type { Value } from '../../../ir/ir.js';
import type { Type } from '../../../ir/types.js';
import { Op } from '../../generated/enums.js';
import { lanesOf, pictureDimensions } from '../../types.js';
import type { Context, Handler, Handlers } from '../context.js';
import { laneType, times } from '../scalars.js';

/** `id` is that of a picture, sampled or not. It gives the components that it reads. */
function access(
  context: Context,
  picture: 'read' | 'sample' | 'write',
  type: Type,
  [id, coordinate]: readonly number[],
  written: Value[] = [],
): Value[] {
  const { builder } = context;
  const [handle, ...sampler] = context.values(id);
  const texel = builder.alloca(16, 16);
  const places = times(4, (component) => builder.op('offset', texel, 4 * component));
  for (const [at, value] of written.entries()) builder.store(places[at], value);
  const place = context.values(coordinate).slice(0, pictureDimensions(context.typeOf(id)));
  builder.emit('picture', 'void', [handle, texel, ...sampler, ...place], { picture, name: type });
  return picture === 'write' ? [] : places.map((each) => builder.load(type, each));
}

function fetch(picture: 'read' | 'sample'): Handler {
  return (context, { resultType, operands }) => access(context, picture, laneType(resultType), operands);
}

export const KEPT_PICTURES: Handlers = {
  [Op.ImageRead]: fetch('read'),
  [Op.ImageSampleExplicitLod]: fetch('sample'),
  [Op.ImageWrite]: (context, { operands }) =>
    access(context, 'write', laneType(context.typeOf(operands[2])), operands, context.values(operands[2])),
  [Op.ImageQuerySizeLod]: (context, { resultType, operands: [picture] }) =>
    times(lanesOf(resultType), (axis) =>
      context.builder.emit('pictureSize', 'i32', [context.scalar(picture)], { axis }),
    ),
};
