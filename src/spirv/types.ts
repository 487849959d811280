/** SPIR-V's types, laid out in memory as OpenCL C lays them out. */
import { alignUp } from '../core/numbers.js';
import { Dim, Op, StorageClass } from './generated/enums.js';
import { checkLimit } from './limits.js';
import { nameOf, opcodeName } from './names.js';

interface Layout {
  size: number;
  alignment: number;
  /** How many scalars a value holds. */
  scalars: number;
  depth: number;
}

export type NumberType = Layout & { kind: 'int' | 'float'; bits: number };
export type ScalarType = NumberType | (Layout & { kind: 'bool' });
export type VectorType = Layout & { kind: 'vector'; element: ScalarType; count: number };
export type ArrayType = Layout & { kind: 'array'; element: SpirvType; count: number };
export type PointerType = Layout & { kind: 'pointer'; storage: number; pointee: SpirvType };
export type FunctionType = Layout & { kind: 'function'; result: SpirvType; parameters: SpirvType[] };
export type StructType = Layout & { kind: 'struct'; name: string; members: Member[] };
export type CompositeType = VectorType | ArrayType | StructType;

export type SpirvType =
  | ScalarType
  | CompositeType
  | PointerType
  | FunctionType
  | (Layout & { kind: 'void' })
  /** An event, an image or a sampler. `operands` are those of the image type's declaration. */
  | (Layout & { kind: 'handle'; opcode: number; operands: readonly number[] })
  /** A type of an extension that only a driver understands. Its layout is not known. */
  | (Layout & { kind: 'foreign'; name: string });

export interface Member {
  type: SpirvType;
  offset: number;
  /** The number of scalars before it. */
  first: number;
}

const NO_LAYOUT: Layout = { size: 0, alignment: 1, scalars: 0, depth: 0 };

function scalarLayout(size: number): Layout {
  return { size, alignment: size, scalars: 1, depth: 0 };
}

export const VOID: SpirvType = { kind: 'void', ...NO_LAYOUT };
export const BOOL: ScalarType = { kind: 'bool', ...scalarLayout(1) };

/** An integer of an odd width takes as much room as the next usual one. */
export function numberType(kind: 'int' | 'float', bits: number): NumberType {
  return { kind, bits, ...scalarLayout([1, 2, 4].find((bytes) => bits <= bytes * 8) ?? 8) };
}

/** The bits in a scalar, or in each component of a vector. */
export function widthOf(type: SpirvType): number {
  const element = elementOf(type);
  if (element.kind === 'bool') return 1;
  return element.kind === 'int' ? element.bits : element.size * 8;
}

export const INT32 = numberType('int', 32);

export function vectorType(element: ScalarType, count: number): VectorType {
  const size = element.size * (count === 3 ? 4 : count);
  return { kind: 'vector', element, count, size, alignment: size, scalars: count, depth: 1 };
}

export function arrayType(element: SpirvType, length: bigint): ArrayType {
  checkLimit('typeBytes', length * BigInt(element.size || 1));
  const count = Number(length);
  const layout = { size: element.size * count, alignment: element.alignment, scalars: element.scalars * count };
  return { kind: 'array', element, count, ...layout, depth: element.depth + 1 };
}

export function structType(name: string, types: readonly SpirvType[], packed: boolean): StructType {
  const struct: StructType = { kind: 'struct', name, members: [], ...NO_LAYOUT };
  for (const type of types) {
    const alignment = packed ? 1 : type.alignment;
    const offset = alignUp(struct.size, alignment);
    struct.members.push({ type, offset, first: struct.scalars });
    struct.size = offset + type.size;
    struct.alignment = Math.max(struct.alignment, alignment);
    struct.scalars += type.scalars;
    struct.depth = Math.max(struct.depth, type.depth + 1);
  }
  struct.size = alignUp(struct.size, struct.alignment);
  checkLimit('typeBytes', struct.size);
  return struct;
}

export function pointerType(storage: number, pointee: SpirvType): PointerType {
  // Comparing or naming a pointer stops at a struct, so only other pointees add to its depth.
  const depth = pointee.kind === 'struct' ? 0 : pointee.depth + 1;
  return { kind: 'pointer', storage, pointee, ...scalarLayout(8), depth };
}

export function functionType(result: SpirvType, parameters: SpirvType[]): FunctionType {
  checkLimit('parameters', parameters.length);
  return { kind: 'function', result, parameters, ...NO_LAYOUT };
}

export function handleType(opcode: number, operands: readonly number[]): SpirvType {
  // A sampled image is an image and a sampler.
  const scalars = opcode === Op.TypeSampledImage ? 2 : 1;
  return { kind: 'handle', opcode, operands, ...scalarLayout(8), size: 8 * scalars, scalars };
}

/** Of a plain image type, sampled or not: 1, 2 or 3. It is 0 for any other. */
export function pictureDimensions(type: SpirvType): number {
  if (type.kind !== 'handle') return 0;
  const [, dim, depth, arrayed, multisampled] = type.operands;
  return dim <= Dim['3D'] && depth !== 1 && !arrayed && !multisampled ? dim + 1 : 0;
}

export function foreignType(name: string): SpirvType {
  return { kind: 'foreign', name, ...scalarLayout(8) };
}

export function isScalar(type: SpirvType): type is ScalarType {
  return type.kind === 'int' || type.kind === 'float' || type.kind === 'bool';
}

export function isComposite(type: SpirvType): type is CompositeType {
  return type.kind === 'vector' || type.kind === 'array' || type.kind === 'struct';
}

/** Whether the type has values that memory can hold. */
export function isData(type: SpirvType): boolean {
  return type.kind !== 'void' && type.kind !== 'function';
}

/** A vector's element type. Any other type is its own. */
export function elementOf(type: SpirvType): SpirvType {
  return type.kind === 'vector' ? type.element : type;
}

export function lanesOf(type: SpirvType): number {
  return type.kind === 'vector' ? type.count : 1;
}

export function memberCount(type: CompositeType): number {
  return type.kind === 'struct' ? type.members.length : type.count;
}

export function memberOf(type: CompositeType, index: number): Member {
  if (type.kind === 'struct') return type.members[index];
  const { element } = type;
  return { type: element, offset: index * element.size, first: index * element.scalars };
}

/** The part that a path of indexes leads to, placed within the whole; undefined if there is none. */
export function memberAt(whole: SpirvType, path: readonly number[]): Member | undefined {
  let part: Member = { type: whole, offset: 0, first: 0 };
  for (const index of path) {
    if (!isComposite(part.type) || index >= memberCount(part.type)) return undefined;
    const { type, offset, first } = memberOf(part.type, index);
    part = { type, offset: part.offset + offset, first: part.first + first };
  }
  return part;
}

/** Two declarations may give one type, but each struct is a type of its own. */
export function sameType(a: SpirvType, b: SpirvType): boolean {
  if (a === b) return true;
  switch (a.kind) {
    case 'int':
    case 'float':
      return b.kind === a.kind && a.bits === b.bits;
    case 'vector':
    case 'array':
      return b.kind === a.kind && a.count === b.count && sameType(a.element, b.element);
    case 'pointer':
      return b.kind === a.kind && a.storage === b.storage && sameType(a.pointee, b.pointee);
    case 'handle':
      return b.kind === a.kind && a.opcode === b.opcode && a.operands.join() === b.operands.join();
    default:
      return false;
  }
}

export function typeName(type: SpirvType): string {
  switch (type.kind) {
    case 'int':
    case 'float':
      return `${type.kind[0]}${type.bits}`;
    case 'vector':
      return `${typeName(type.element)}x${type.count}`;
    case 'array':
      return `${typeName(type.element)}[${type.count}]`;
    case 'pointer':
      return `${nameOf(StorageClass, type.storage)} pointer to ${typeName(type.pointee)}`;
    case 'struct':
      return `struct ${type.name}`;
    case 'handle':
      return opcodeName(type.opcode).slice('OpType'.length).toLowerCase();
    case 'foreign':
      return type.name;
    default:
      return type.kind;
  }
}
