/**
 * How SPIR-V's values are held in the scalar IR. A value is the list of its scalars, in order. A large aggregate is
 * instead one pointer, to memory that keeps it unchanged for as long as the value can be used.
 */
import { OffloadError } from '../../core/error.js';
import { Constant, type Value } from '../../ir/ir.js';
import { integerOfBits, pointerTo, type Space, type Type } from '../../ir/types.js';
import { SPACES } from '../counterparts.js';
import { Op, StorageClass } from '../generated/enums.js';
import { nameOf } from '../names.js';
import type { Element } from '../opencl-std/elements.js';
import { elementOf, isComposite, memberCount, memberOf, type SpirvType, typeName } from '../types.js';

const MOST_SCALARS_IN_A_VALUE = 64;

/** Asynchronous copies are done at once, so an event holds nothing. */
const HANDLES: Readonly<Record<number, Type | undefined>> = {
  [Op.TypeEvent]: 'i64',
  [Op.TypeImage]: 'global*',
  [Op.TypeSampler]: 'i64',
};

export function needsLevelZero(what: string): OffloadError {
  const remedy = 'Run it on a Level Zero device, or compile it without that.';
  return new OffloadError('UNSUPPORTED', `The SPIR-V module uses ${what}, which this device cannot run. ${remedy}`);
}

export function spaceOfStorage(storage: number): Space {
  const space = SPACES[storage];
  if (!space) throw needsLevelZero(`the storage class ${nameOf(StorageClass, storage)}`);
  return space;
}

/** The IR type of a scalar, or of each lane of a vector. */
export function laneType(type: SpirvType): Type {
  const element = elementOf(type);
  if (element.kind === 'bool') return 'bool';
  if (element.kind === 'int') return integerOfBits(element.size * 8);
  if (element.kind === 'float') return element.bits === 16 ? 'i16' : element.bits === 32 ? 'f32' : 'f64';
  if (element.kind === 'pointer') return pointerTo(spaceOfStorage(element.storage));
  const handle = element.kind === 'handle' && HANDLES[element.opcode];
  if (!handle) throw needsLevelZero(`the type ${typeName(element)}`);
  return handle;
}

/** Tells a half from an i16, as `laneType` does not. */
export function numberElement(type: SpirvType): Element {
  const element = elementOf(type);
  if (element.kind === 'float' && element.bits === 16) return 'f16';
  return element.kind === 'int' || element.kind === 'float' ? (laneType(element) as Element) : 'i8';
}

export function isLarge(type: SpirvType): boolean {
  return type.scalars > MOST_SCALARS_IN_A_VALUE;
}

export interface Scalar {
  type: Type;
  offset: number;
}

const SAMPLED_IMAGE: readonly Scalar[] = [
  { type: 'global*', offset: 0 },
  { type: 'i64', offset: 8 },
];

const knownScalars = new WeakMap<SpirvType, readonly Scalar[]>();

export function scalarsOf(type: SpirvType): readonly Scalar[] {
  if (type.scalars === 0) return [];
  if (type.kind === 'handle' && type.opcode === Op.TypeSampledImage) return SAMPLED_IMAGE;
  if (!isComposite(type)) return [{ type: laneType(type), offset: 0 }];
  const known = knownScalars.get(type);
  if (known) return known;
  const scalars: Scalar[] = [];
  for (let index = 0; index < memberCount(type); index++) {
    const member = memberOf(type, index);
    for (const scalar of scalarsOf(member.type)) scalars.push({ ...scalar, offset: member.offset + scalar.offset });
  }
  knownScalars.set(type, scalars);
  return scalars;
}

/** The IR types that carry a value into a block or a function. */
export function carrierTypes(type: SpirvType): Type[] {
  return isLarge(type) ? ['private*'] : scalarsOf(type).map((scalar) => scalar.type);
}

export function i32(value: number | bigint): Value {
  return new Constant('i32', value);
}

export function i64(value: number | bigint): Value {
  return new Constant('i64', value);
}

export function times(count: number, lane: (index: number) => Value): Value[] {
  return Array.from({ length: count }, (_, index) => lane(index));
}
