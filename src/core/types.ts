/** The types of elements and arguments. One object serves tsc, the kernel compiler and the host's memory. */
import { inspect } from 'node:util';
import { MAX_RANK } from './axes.js';
import { OffloadError } from './error.js';
import { fromF16Bits, toF16Bits } from './half.js';
import type { Access, ScalarName, TypeDescription } from './signature.js';

interface HostArrays {
  bool: Uint8Array;
  i8: Int8Array;
  u8: Uint8Array;
  i16: Int16Array;
  u16: Uint16Array;
  i32: Int32Array;
  u32: Uint32Array;
  i64: BigInt64Array;
  u64: BigUint64Array;
  f16: Uint16Array;
  f32: Float32Array;
  f64: Float64Array;
}

export type TypedArray = HostArrays[ScalarName];

export interface TypedArrayClass<A> {
  new (length: number): A;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): A;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

/** One of `bool`, `i8` to `u64`, `f16`, `f32` and `f64`. */
export interface ScalarType<Name extends ScalarName = ScalarName> {
  readonly kind: 'scalar';
  readonly name: Name;
  /** In bytes. */
  readonly size: number;
  readonly alignment: number;
  /** The class that holds an array of these on the host. */
  readonly arrayClass: TypedArrayClass<HostArrays[Name]>;
}

export type Fields = { readonly [name: string]: ElementType };

/** A record of named fields, laid out as in C. On the host, an array of them is bytes. */
export interface StructType<F extends Fields = Fields> {
  readonly kind: 'struct';
  /** Such as `{ x: f32, y: f32 }`. Two structs with the same name are the same type. */
  readonly name: string;
  /** In bytes, with the padding at the end. */
  readonly size: number;
  readonly alignment: number;
  readonly arrayClass: TypedArrayClass<Uint8Array>;
  readonly fields: F;
  /** These two are set if it is an array in another struct. Its fields are then named by their indices. */
  readonly element?: ElementType;
  readonly length?: number;
  /** Each field's byte offset. */
  readonly offsets: { readonly [Name in keyof F]: number };
  /** The bytes of an array of these values. */
  pack(values: readonly StructValue<F>[]): Uint8Array;
  /** A copy of every element that `bytes` holds. */
  unpack(bytes: ArrayBufferView): StructValue<F>[];
  /** A copy of one element. */
  get(bytes: ArrayBufferView, index: number): StructValue<F>;
  /** Writes the fields that are given into one element, and leaves the others. */
  set(bytes: ArrayBufferView, index: number, value: Partial<StructValue<F>>): void;
}

/** What an array can hold, and what a kernel can take by value. */
export type ElementType = ScalarType | StructType;

/** An array argument of a kernel or a `func`. */
export interface ArrayType<
  T extends ElementType = ElementType,
  A extends Access = Access,
  R extends Rank | undefined = Rank | undefined,
> {
  readonly kind: 'array';
  readonly element: T;
  readonly access: A;
  /** The number of its axes. Without one it is flat, and takes a contiguous array of any shape. */
  readonly rank?: R;
}

export type Rank = 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8;

/** What `picture` gives, for `input` or `output` to declare. */
export interface PictureKind<Dimensions extends 1 | 2 | 3 = 1 | 2 | 3, T extends ComponentType = ComponentType> {
  readonly kind: 'picture';
  readonly dimensions: Dimensions;
  /** The type of a texel's components, in the kernel. */
  readonly element: T;
}

export type ComponentType = ScalarType<'f32' | 'i32' | 'u32'>;

export type PictureType<P extends PictureKind = PictureKind, A extends Access = 'input' | 'output'> = P & {
  readonly access: A;
};

/** The function `sampler`. */
export interface SamplerType {
  readonly kind: 'sampler';
}

export type ArgumentType = ElementType | ArrayType | PictureType | SamplerType;

type ScalarValue<Name> = Name extends 'bool' ? boolean : Name extends 'i64' | 'u64' ? bigint : number;

export type StructValue<F extends Fields> = string extends keyof F
  ? Record<string, unknown>
  : { -readonly [Name in keyof F]: ValueOf<F[Name]> };

/** A short array is a tuple, whose constant indices tsc can check. */
type ListOf<Item, Length, Items extends Item[] = []> = Items['length'] extends Length
  ? number extends Length
    ? Item[]
    : Items
  : Items['length'] extends 16
    ? Item[]
    : ListOf<Item, Length, [...Items, Item]>;

/** The JavaScript value of one element. */
export type ValueOf<T> = T extends { kind: 'scalar'; name: infer Name }
  ? ScalarValue<Name>
  : T extends { kind: 'struct'; element: infer Element; length: infer Length }
    ? ListOf<ValueOf<Element>, Length>
    : T extends { kind: 'struct'; fields: infer F extends Fields }
      ? StructValue<F>
      : never;

/** The typed array that holds elements on the host. */
export type HostArrayOf<T extends ElementType> = T extends ScalarType<infer Name> ? HostArrays[Name] : Uint8Array;

/** A `Float16Array`, which older versions of Node and of TypeScript's library lack. */
type HalfArray = ArrayBufferView & { readonly [Symbol.toStringTag]: 'Float16Array' };

/** A typed array that can give or take elements. */
export type HostInputOf<T extends ElementType> =
  HostArrayOf<T> | (T extends ScalarType<'f16'> ? HalfArray : T extends ScalarType<'u8'> ? Uint8ClampedArray : never);

function scalar<Name extends ScalarName>(name: Name, arrayClass: TypedArrayClass<HostArrays[Name]>): ScalarType<Name> {
  const size = arrayClass.BYTES_PER_ELEMENT;
  return Object.freeze({ kind: 'scalar', name, size, alignment: size, arrayClass });
}

/** A `boolean`. On the host, an array of them is a `Uint8Array`. */
export const bool = scalar('bool', Uint8Array);
/** An integer from -128 to 127. */
export const i8 = scalar('i8', Int8Array);
/** An integer from 0 to 255. */
export const u8 = scalar('u8', Uint8Array);
/** An integer from -32,768 to 32,767. */
export const i16 = scalar('i16', Int16Array);
/** An integer from 0 to 65,535. */
export const u16 = scalar('u16', Uint16Array);
/** An integer from -2^31 to 2^31 - 1. */
export const i32 = scalar('i32', Int32Array);
/** An integer from 0 to 2^32 - 1. */
export const u32 = scalar('u32', Uint32Array);
/** A `bigint`. */
export const i64 = scalar('i64', BigInt64Array);
/** A `bigint`. */
export const u64 = scalar('u64', BigUint64Array);
/** For storage. On the host, an array of them is a `Uint16Array` of bits: see `toF16Bits` and `fromF16Bits`. */
export const f16 = scalar('f16', Uint16Array);
/** A float of 32 bits. */
export const f32 = scalar('f32', Float32Array);
/** A float of 64 bits, as JavaScript's numbers are. `device.info.f64` says whether a device has hardware for it. */
export const f64 = scalar('f64', Float64Array);

export const SCALAR_TYPES = { bool, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64 } as const;

/** Every struct that `struct` has made, with its depth of nesting. */
export const structs = new WeakMap<object, number>();

export function isElementType(value: unknown): value is ElementType {
  if (typeof value !== 'object' || value === null) return false;
  return structs.has(value) || SCALAR_TYPES[(value as ScalarType).name] === value;
}

/** A value in a few words, for an error. Types go by their names. */
export function brief(value: unknown, depth = 2): string {
  if (isElementType(value)) return value.name;
  if (isArgumentType(value) && value.kind === 'array') return `${value.access}(${value.element.name})`;
  if (isArgumentType(value) && value.kind === 'sampler') return 'sampler';
  const picture = value as PictureType | undefined;
  if (picture?.kind === 'picture' && isElementType(picture.element)) {
    const kind = `picture(${picture.dimensions}, ${picture.element.name})`;
    return picture.access ? `${picture.access}(${kind})` : kind;
  }
  const isPlain = Array.isArray(value) || (value as object | undefined)?.constructor === Object;
  if (!isPlain || depth === 0) return inspect(value, { depth: -1, maxArrayLength: 8, maxStringLength: 40 });
  const entries = Object.entries(value as object);
  const shown = entries
    .slice(0, 8)
    .map(([key, item]) => `${Array.isArray(value) ? '' : `${key}: `}${brief(item, depth - 1)}`);
  const items = [...shown, ...(entries.length > shown.length ? ['...'] : [])].join(', ');
  return Array.isArray(value) ? `[${items}]` : `{ ${items} }`.replace('{  }', '{}');
}

export function isArgumentType(value: unknown): value is ArgumentType {
  const type = value as ArrayType | PictureType | SamplerType | undefined;
  if (type?.kind === 'sampler') return typeof type === 'function';
  if (type?.kind === 'picture' && !type.access) return false;
  return isElementType(value) || ((type?.kind === 'array' || type?.kind === 'picture') && isElementType(type.element));
}

/** Declares an array argument: a flat one, or one with so many axes, which the body indexes as in `x[i][j]`. */
interface ArrayDeclaration<A extends Access> {
  <P extends PictureKind>(picture: A extends 'inout' ? never : P): PictureType<P, A>;
  <T extends ElementType, R extends Rank>(element: T, rank: R): ArrayType<T, A, R>;
  <T extends ElementType>(element: T): ArrayType<T, A, undefined>;
}

function arrayDeclaration<A extends Access>(access: A): ArrayDeclaration<A> {
  return (element: ElementType | PictureKind, given?: Rank, list?: unknown) => {
    const refuse = (problem: string) => new OffloadError('INVALID_ARGUMENT', `${access}: ${problem}`);
    if (element?.kind === 'picture') {
      if (access === 'inout') throw refuse('a kernel reads a picture or writes it, but not both. Use two pictures');
      return Object.freeze({ ...element, access }) as never;
    }
    if (!isElementType(element)) throw refuse(`${brief(element)} is not a type such as f32 or a struct`);
    // In `types.map(input)`, the second argument is an index.
    const rank = Array.isArray(list) ? undefined : given;
    if (rank !== undefined && !(Number.isInteger(rank) && rank >= 1 && rank <= MAX_RANK)) {
      throw refuse(`the rank is ${brief(rank)}, not a number of axes from 1 to ${MAX_RANK}`);
    }
    return Object.freeze({ kind: 'array', element, access, ...(rank && { rank }) }) as never;
  };
}

/** An array that the kernel only reads. */
export const input = arrayDeclaration('input');

/** An array that the kernel only writes. Elements that it does not write keep their value. */
export const output = arrayDeclaration('output');

/** An array that the kernel reads and writes. */
export const inout = arrayDeclaration('inout');

interface Accessor {
  holds: 'boolean' | 'number' | 'bigint';
  read(view: DataView, at: number): unknown;
  write(view: DataView, at: number, value: never): void;
}

function accessor(kind: `${'Int' | 'Uint'}${8 | 16 | 32}` | `Float${32 | 64}` | `Big${'Int' | 'Uint'}64`): Accessor {
  return {
    holds: kind.startsWith('Big') ? 'bigint' : 'number',
    read: (view, at) => view[`get${kind}`](at, true),
    write: (view, at, value) => view[`set${kind}`](at, value, true),
  };
}

const ACCESSORS: Readonly<Record<ScalarName, Accessor>> = {
  bool: {
    holds: 'boolean',
    read: (view, at) => view.getUint8(at) !== 0,
    write: (view, at, value: boolean) => view.setUint8(at, Number(value)),
  },
  i8: accessor('Int8'),
  u8: accessor('Uint8'),
  i16: accessor('Int16'),
  u16: accessor('Uint16'),
  i32: accessor('Int32'),
  u32: accessor('Uint32'),
  i64: accessor('BigInt64'),
  u64: accessor('BigUint64'),
  f16: {
    holds: 'number',
    read: (view, at) => fromF16Bits(view.getUint16(at, true)),
    write: (view, at, value: number) => view.setUint16(at, toF16Bits(value), true),
  },
  f32: accessor('Float32'),
  f64: accessor('Float64'),
};

export function readValue(type: ElementType, view: DataView, at: number): unknown {
  if (type.kind === 'scalar') return ACCESSORS[type.name].read(view, at);
  const { element, length = 0 } = type;
  if (element) return Array.from({ length }, (_, index) => readValue(element, view, at + index * element.size));
  const fields = Object.entries(type.fields);
  return Object.fromEntries(fields.map(([name, field]) => [name, readValue(field, view, at + type.offsets[name])]));
}

/** Numbers convert as they do in a typed array. `path` names the value in an error. */
export function writeValue(type: ElementType, view: DataView, at: number, value: unknown, path: string): void {
  if (type.kind === 'struct' && type.element) {
    const items = value as ArrayLike<unknown>;
    if (!(Array.isArray(value) || ArrayBuffer.isView(value)) || items.length !== type.length) {
      const message = `${path} is ${brief(value)}, but ${type.name} needs an array of ${type.length} elements`;
      throw new OffloadError('INVALID_ARGUMENT', message);
    }
    for (let index = 0; index < items.length; index++) {
      writeValue(type.element, view, at + index * type.element.size, items[index], `${path}[${index}]`);
    }
    return;
  }
  const wanted = type.kind === 'scalar' ? ACCESSORS[type.name].holds : 'object';
  if (typeof value !== wanted || value === null) {
    const article = wanted === 'object' ? 'an' : 'a';
    throw new OffloadError(
      'INVALID_ARGUMENT',
      `${path} is ${brief(value)}, but ${type.name} needs ${article} ${wanted}`,
    );
  }
  if (type.kind === 'scalar') {
    ACCESSORS[type.name].write(view, at, value as never);
    return;
  }
  for (const [name, field] of Object.entries(type.fields)) {
    writeValue(field, view, at + type.offsets[name], (value as Record<string, unknown>)[name], `${path}.${name}`);
  }
}

/** Every scalar within a type, in order, with its byte offset. */
export function scalarsOf(type: ElementType, offset = 0): { type: ScalarType; offset: number }[] {
  if (type.kind === 'scalar') return [{ type, offset }];
  return Object.entries(type.fields).flatMap(([name, field]) => scalarsOf(field, offset + type.offsets[name]));
}

export function describeType(type: ElementType): TypeDescription {
  if (type.kind === 'scalar') return type.name;
  if (type.element) return { element: describeType(type.element), length: type.length! };
  return { fields: Object.entries(type.fields).map(([name, field]) => [name, describeType(field)]) };
}
