/** Typed arrays as bytes. */
import { constants } from 'node:buffer';
import { types } from 'node:util';
import { bool, type ElementType, SCALAR_TYPES, type ScalarType, type TypedArray } from '../core/types.js';
import { invalid, show } from './checks.js';

export const KiB = 1024;
export const MiB = 1024 * KiB;

/** Below this, making a `Buffer` costs more than its native loops save. */
const NATIVE_LOOP_BYTES = 2 * KiB;
const LONGEST_PIECE = 1024 * MiB;

export function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && types.isTypedArray(value);
}

export function isClamped(value: unknown): value is Uint8ClampedArray {
  return isTypedArray(value) && (value[Symbol.toStringTag] as string) === 'Uint8ClampedArray';
}

/** Whether a typed array is of the class that holds this type on the host. Arrays of other realms count. */
export function holds(array: TypedArray, type: ElementType): boolean {
  const name: string = array[Symbol.toStringTag];
  if (name === 'Float16Array') return type.name === 'f16';
  return (name === 'Uint8ClampedArray' ? 'Uint8Array' : name) === type.arrayClass.name;
}

/** Bytes are `u8` and not `bool`, and a `Uint16Array` is `u16` and not `f16`. */
export interface TypedArrayTypes {
  Int8Array: 'i8';
  Uint8Array: 'u8';
  Uint8ClampedArray: 'u8';
  Int16Array: 'i16';
  Uint16Array: 'u16';
  Int32Array: 'i32';
  Uint32Array: 'u32';
  BigInt64Array: 'i64';
  BigUint64Array: 'u64';
  Float16Array: 'f16';
  Float32Array: 'f32';
  Float64Array: 'f64';
}

export type TypeOf<Data extends TypedArray> = ScalarType<TypedArrayTypes[Data[typeof Symbol.toStringTag]]>;

export function typeOfTypedArray(array: TypedArray): ScalarType {
  return Object.values(SCALAR_TYPES).find((type) => type !== bool && holds(array, type))!;
}

/** Checks that a typed array holds whole elements of a type, and counts them. */
export function lengthAs(subject: string, array: TypedArray, type: ElementType): number {
  if (!holds(array, type))
    throw invalid(`${subject} is ${show(array)}, but ${type.name} needs ${type.arrayClass.name}`);
  checkAttached(subject, array);
  if (array.byteLength % type.size !== 0) {
    throw invalid(
      `${subject} has ${array.byteLength} bytes, which is not a multiple of the ${type.size} of ${type.name}`,
    );
  }
  return array.byteLength / type.size;
}

function consistsOf(type: ElementType, scalar: string): boolean {
  return type.kind === 'scalar'
    ? type.name === scalar
    : Object.values(type.fields).every((each) => consistsOf(each, scalar));
}

/** Whether elements may lie behind an image's pointer to floats: those floats, structs of nothing else, or bytes. */
export function suitsFloats(type: ElementType, floats: string): boolean {
  return type.name === 'u8' || type.name === 'i8' || consistsOf(type, floats);
}

/** The same for a typed array. */
export function checkFloats(subject: string, array: TypedArray, floats: ElementType): void {
  if (array.BYTES_PER_ELEMENT === 1 || holds(array, floats)) return;
  const remedy = `give a ${floats.arrayClass.name}, or a Uint8Array to pass bytes as they are`;
  throw invalid(`${subject} points to ${floats.name}, but is given ${show(array)}; ${remedy}`);
}

/** A detached array has no length, and would pass for an empty one. */
export function checkAttached(subject: string, array: TypedArray): void {
  if (array.byteLength > 0) return;
  try {
    array.at(0);
  } catch {
    throw invalid(`${subject} is a typed array whose buffer has been detached or has shrunk`);
  }
}

/** A part of a view, which as a whole may be too long for one `Uint8Array`. */
export function bytesOf(view: ArrayBufferView, offset = 0, length = view.byteLength): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset + offset, length);
}

function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

// V8 fills and copies shared memory in small atomic steps. `Buffer.fill` uses memset and memcpy instead.

export function zeroBytes(bytes: Uint8Array): void {
  if (bytes.length < NATIVE_LOOP_BYTES) bytes.fill(0);
  else asBuffer(bytes).fill(0);
}

/** The two have the same length, and do not overlap. */
export function copyBytes(to: Uint8Array, from: Uint8Array): void {
  if (from.length < NATIVE_LOOP_BYTES) to.set(from);
  else asBuffer(to).fill(from);
}

/** As `copyBytes`, for views of any length. */
function copyView(to: ArrayBufferView, from: ArrayBufferView): void {
  for (let at = 0; at < from.byteLength; at += LONGEST_PIECE) {
    const length = Math.min(LONGEST_PIECE, from.byteLength - at);
    copyBytes(bytesOf(to, at, length), bytesOf(from, at, length));
  }
}

export function copyOf(view: Uint8Array): Uint8Array;
export function copyOf(view: ArrayBufferView): ArrayBufferView;
export function copyOf(view: ArrayBufferView): ArrayBufferView {
  const { byteLength } = view;
  const copy =
    byteLength > constants.MAX_LENGTH ? new DataView(new ArrayBuffer(byteLength)) : new Uint8Array(byteLength);
  copyView(copy, view);
  return copy;
}

const WORD_ARRAYS = { 1: Uint8Array, 2: Uint16Array, 4: Int32Array, 8: BigInt64Array };

/** Stores the elements of `from` that differ from those of `before`, which then becomes `from`. All are aligned. */
export function copyChanged(to: Uint8Array, from: Uint8Array, before: Uint8Array, elementBytes: number): void {
  const Words = WORD_ARRAYS[elementBytes as 4];
  const [target, source, old] = [to, from, before].map(
    ({ buffer, byteOffset, length }) => new Words(buffer as ArrayBuffer, byteOffset, length / elementBytes),
  );
  for (let at = 0; at < source.length; at++) if (source[at] !== old[at]) target[at] = old[at] = source[at];
}
