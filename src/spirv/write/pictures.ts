/** The pictures and samplers of a TypeScript kernel, as SPIR-V's images. */
import { instructionsOf } from '../../ir/edit.js';
import { type Instruction, type Parameter, sourceOf } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import type { Type } from '../../ir/types.js';
import { Capability, Op } from '../generated/enums.js';
import type { FunctionWriter, Rule } from './function-writer.js';

const [READ_ONLY, WRITE_ONLY] = [0, 1];
/** The image operand that gives the level of detail. */
const LOD = 2;

/** The type of a kernel's parameter that is a picture or a sampler. */
export function handleType({ sections, func }: FunctionWriter, parameter: Parameter): number {
  const { handle, dimensions = 0 } = sourceOf(func, parameter);
  const isWritten = instructionsOf(func.blocks).some(
    ({ operands, attributes }) => attributes.picture === 'write' && operands[0] === parameter,
  );
  sections.require(Capability.ImageBasic);
  if (handle === 'sampler') return sections.declareType(Op.TypeSampler);
  if (dimensions === 1) sections.require(Capability.Sampled1D);
  return sections.declareType(
    Op.TypeImage,
    sections.type('void'),
    dimensions - 1,
    0,
    0,
    0,
    0,
    0,
    isWritten ? WRITE_ONLY : READ_ONLY,
  );
}

function vectorOf({ sections }: FunctionWriter, type: Type, length: number): number {
  return length === 1 ? sections.type(type) : sections.declareType(Op.TypeVector, sections.type(type), length);
}

function pictureSize(writer: FunctionWriter, { operands: [picture], attributes }: Instruction): number {
  const { dimensions = 0 } = sourceOf(writer.func, picture as Parameter);
  const size = writer.emit(
    Op.ImageQuerySizeLod,
    vectorOf(writer, 'i32', dimensions),
    writer.id(picture),
    writer.constant('i32', 0),
  );
  return dimensions === 1 ? size : writer.emit(Op.CompositeExtract, 'i32', size, attributes.axis!);
}

function picture(writer: FunctionWriter, { operands: [handle, texel, ...rest], attributes }: Instruction): undefined {
  const { sections } = writer;
  const image = writer.id(handle);
  const place = rest.slice(attributes.picture === 'sample' ? 1 : 0);
  // As in OpenCL C, three coordinates take a vector of four.
  const lanes = [...writer.ids(place), ...(place.length === 3 ? [writer.constant(place[0].type, 0)] : [])];
  const coordinate =
    lanes.length === 1
      ? lanes[0]
      : writer.emit(Op.CompositeConstruct, vectorOf(writer, place[0].type, lanes.length), lanes);
  const type = vectorOf(writer, attributes.name === 'f32' ? 'f32' : 'i32', 4);
  const pointer = writer.emit(Op.Bitcast, sections.pointerType('private', type), writer.id(texel));
  if (attributes.picture === 'write') {
    writer.perform(Op.ImageWrite, image, coordinate, writer.emit(Op.Load, type, pointer));
  } else if (attributes.picture === 'read') {
    writer.perform(Op.Store, pointer, writer.emit(Op.ImageRead, type, image, coordinate));
  } else {
    const sampledType = sections.declareType(Op.TypeSampledImage, handleType(writer, handle as Parameter));
    const sampled = writer.emit(Op.SampledImage, sampledType, image, writer.id(rest[0]));
    const components = writer.emit(
      Op.ImageSampleExplicitLod,
      type,
      sampled,
      coordinate,
      LOD,
      writer.constant('f32', 0),
    );
    writer.perform(Op.Store, pointer, components);
  }
}

export const PICTURE_RULES: Partial<Record<Operation, Rule>> = { picture, pictureSize };
