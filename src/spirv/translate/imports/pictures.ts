/** OpenCL C's functions on pictures. */
import { FIRST_OPENCL_ORDER, FIRST_OPENCL_TYPE } from '../../../core/pictures.js';
import { Constant } from '../../../ir/ir.js';
import { Op } from '../../generated/enums.js';
import { handleType, INT32, numberType, vectorType } from '../../types.js';
import { needsLevelZero } from '../scalars.js';
import { type BuiltinCall, type Family, lookUp } from './call.js';

/** The image operand that gives a level of detail. */
const LOD = 2;

function read(call: BuiltinCall): number {
  const { context, resultType } = call;
  const [picture, second] = [call.arg(0), call.arg(1)];
  if (context.typeOf(second).kind !== 'handle') return call.perform(Op.ImageRead, resultType, picture, second);
  const type = context.typeOf(picture);
  if (type.kind !== 'handle') throw call.misuse();
  const sampled = call.perform(Op.SampledImage, handleType(Op.TypeSampledImage, type.operands), picture, second);
  const level = context.temporary(numberType('float', 32), [new Constant('f32', 0)]);
  return call.perform(Op.ImageSampleExplicitLod, resultType, sampled, call.arg(2), LOD, level);
}

/** A level may come before the texel. */
function write(call: BuiltinCall): number {
  return call.performVoid(Op.ImageWrite, call.arg(0), call.arg(1), call.args[3] ?? call.arg(2));
}

function side(call: BuiltinCall, axis: number): number {
  const size = call.perform(Op.ImageQuerySize, vectorType(INT32, 3), call.arg(0));
  return call.perform(Op.CompositeExtract, call.resultType, size, axis);
}

function numberedFrom(call: BuiltinCall, opcode: number, first: number): number {
  return call.perform(Op.IAdd, call.resultType, call.perform(opcode, INT32, call.arg(0)), call.word(first));
}

const QUERIES: Readonly<Record<string, Family>> = {
  get_image_width: (call) => side(call, 0),
  get_image_height: (call) => side(call, 1),
  get_image_depth: (call) => side(call, 2),
  get_image_dim: (call) => call.perform(Op.ImageQuerySize, call.resultType, call.arg(0)),
  get_image_channel_order: (call) => numberedFrom(call, Op.ImageQueryOrder, FIRST_OPENCL_ORDER),
  get_image_channel_data_type: (call) => numberedFrom(call, Op.ImageQueryFormat, FIRST_OPENCL_TYPE),
  get_image_num_mip_levels: (call) => call.perform(Op.ImageQueryLevels, call.resultType, call.arg(0)),
};

export const pictureFunctions: Family = (call) => {
  const { name } = call;
  if (/^read_image(f|h|i|ui)$/.test(name)) return read(call);
  if (/^write_image(f|h|i|ui)$/.test(name)) return write(call);
  if (!name.startsWith('get_image_')) return undefined;
  const query = lookUp(QUERIES, name);
  if (!query) throw needsLevelZero(`the function ${name}`);
  return query(call);
};
