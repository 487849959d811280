/** Turns JavaScript values into the bytes of arguments, constants and elements. A value that does not fit is refused. */
import { toF16Bits } from '../core/half.js';
import type { ScalarName } from '../core/signature.js';
import type { ElementType, TypedArray } from '../core/types.js';
import { bytesOf, isTypedArray } from './bytes.js';
import { invalid, show } from './checks.js';

const TWO_TO_32 = 2 ** 32;

/** How one scalar is stored. An integer's bounds are inclusive. */
export interface Encoding {
  readonly kind: 'bool' | 'int' | 'float';
  readonly size: number;
  readonly min: bigint;
  readonly max: bigint;
  /** The same bounds for numbers, which must also be exact. For a float, the least magnitude that overflows. */
  readonly low: number;
  readonly high: number;
  /** An image cannot say that an integer is a boolean. */
  readonly takesBoolean: boolean;
}

function integer(size: number, sign: 'signed' | 'unsigned' | 'either'): Encoding {
  const half = 1n << BigInt(8 * size - 1);
  const min = sign === 'unsigned' ? 0n : -half;
  const max = (sign === 'signed' ? half : 2n * half) - 1n;
  const low = Math.max(Number(min), Number.MIN_SAFE_INTEGER);
  const high = Math.min(Number(max), Number.MAX_SAFE_INTEGER);
  return { kind: 'int', size, min, max, low, high, takesBoolean: sign === 'either' };
}

function float(size: number, overflow: number): Encoding {
  return { kind: 'float', size, min: 0n, max: 0n, low: -overflow, high: overflow, takesBoolean: false };
}

export const ENCODINGS: Readonly<Record<ScalarName, Encoding>> = {
  bool: { kind: 'bool', size: 1, min: 0n, max: 1n, low: 0, high: 1, takesBoolean: true },
  i8: integer(1, 'signed'),
  u8: integer(1, 'unsigned'),
  i16: integer(2, 'signed'),
  u16: integer(2, 'unsigned'),
  i32: integer(4, 'signed'),
  u32: integer(4, 'unsigned'),
  i64: integer(8, 'signed'),
  u64: integer(8, 'unsigned'),
  f16: float(2, 65520),
  f32: float(4, 2 ** 128 - 2 ** 103),
  f64: float(8, Infinity),
};

/** For a scalar of an image, whose integers have no sign. */
export function untypedEncoding(kind: 'bool' | 'int' | 'float', size: number): Encoding {
  if (kind === 'float') return ENCODINGS[`f${8 * size}` as ScalarName];
  return kind === 'bool' ? { ...ENCODINGS.bool, kind: 'int' } : integer(size, 'either');
}

/** `value` is a safe integer. */
export function setInt64(view: DataView, at: number, value: number): void {
  view.setInt32(at, value | 0, true);
  view.setInt32(at + 4, Math.floor(value / TWO_TO_32), true);
}

function setInteger(size: number, view: DataView, at: number, value: number): void {
  if (size === 4) view.setInt32(at, value, true);
  else if (size === 8) setInt64(view, at, value);
  else if (size === 2) view.setInt16(at, value, true);
  else view.setInt8(at, value);
}

function setFloat(size: number, view: DataView, at: number, value: number): void {
  if (size === 4) view.setFloat32(at, value, true);
  else if (size === 8) view.setFloat64(at, value, true);
  else view.setUint16(at, toF16Bits(value), true);
}

/** Says whether the value fits. */
export function tryEncode(encoding: Encoding, view: DataView, at: number, value: unknown): boolean {
  const { kind, size } = encoding;
  if (typeof value === 'number') {
    if (kind === 'float') {
      if (Math.abs(value) >= encoding.high && Number.isFinite(value)) return false;
      setFloat(size, view, at, value);
      return true;
    }
    if (kind === 'bool' || !Number.isInteger(value) || value < encoding.low || value > encoding.high) return false;
    setInteger(size, view, at, value);
  } else if (typeof value === 'bigint') {
    if (kind !== 'int' || value < encoding.min || value > encoding.max) return false;
    if (size === 8) view.setBigInt64(at, value, true);
    else setInteger(size, view, at, Number(value));
  } else if (typeof value === 'boolean' && encoding.takesBoolean) setInteger(size, view, at, value ? 1 : 0);
  else return false;
  return true;
}

export function describeEncoding({ kind, size, min, max, high }: Encoding): string {
  if (kind === 'bool') return 'a boolean';
  if (kind === 'float')
    return size === 8 ? 'a number' : `a number that fits an f${8 * size} (below ${high.toPrecision(5)})`;
  return `a whole number from ${min} to ${max}${size === 8 ? ' (a bigint past 2^53)' : ''}`;
}

/** Copies a typed array of exactly `size` bytes, and says whether the value was one. */
export function tryCopyBytes(size: number, to: Uint8Array, at: number, value: unknown): boolean {
  if (!isTypedArray(value) || value.byteLength !== size) return false;
  to.set(value instanceof Uint8Array ? value : bytesOf(value), at);
  return true;
}

const NO_BYTES = new Uint8Array(0);

/** `tryCopyBytes` for one argument, which is mostly given the same array again. It then allocates nothing. */
export class ValueBytes {
  #array: TypedArray = NO_BYTES;
  #bytes: Uint8Array = NO_BYTES;

  tryCopy(size: number, to: Uint8Array, at: number, value: unknown): boolean {
    // Its buffer may have been resized or detached since.
    if (value !== this.#array || this.#array.byteLength !== size) {
      if (!isTypedArray(value) || value.byteLength !== size) return false;
      // To keep a part of a longer buffer would be to hold all of that.
      if (value.buffer.byteLength > size) return tryCopyBytes(size, to, at, value);
      this.#array = value;
      this.#bytes = bytesOf(value);
    }
    const bytes = this.#bytes;
    for (let index = 0; index < size; index++) to[at + index] = bytes[index];
    return true;
  }
}

/** `subject` names the value in an error. */
export function encodeValue(subject: string, type: ElementType, view: DataView, at: number, value: unknown): void {
  if (type.kind === 'scalar') {
    const encoding = ENCODINGS[type.name];
    if (tryEncode(encoding, view, at, value)) return;
    throw invalid(`${subject} is ${show(value)}, but ${type.name} needs ${describeEncoding(encoding)}`);
  }
  if (type.element) {
    if (!(Array.isArray(value) || ArrayBuffer.isView(value)) || (value as unknown[]).length !== type.length) {
      throw invalid(`${subject} is ${show(value)}, but ${type.name} needs an array of ${type.length} elements`);
    }
  } else if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) {
    throw invalid(`${subject} is ${show(value)}, not an object with the fields ${type.name}`);
  }
  for (const name in type.fields) {
    const field = type.fields[name];
    const fieldValue = (value as Record<string, unknown>)[name];
    const fieldAt = at + type.offsets[name];
    // The field's name is spelt out only if it is needed.
    if (field.kind === 'scalar' && tryEncode(ENCODINGS[field.name], view, fieldAt, fieldValue)) continue;
    encodeValue(type.element ? `${subject}[${name}]` : `${subject}.${name}`, field, view, fieldAt, fieldValue);
  }
}

/** For an array that clamps. */
export function numberFor(subject: string, value: unknown): number {
  if (typeof value === 'number' || typeof value === 'bigint') return Number(value);
  throw invalid(`${subject} is ${show(value)}, not a number`);
}

/** An array that `clamps` has room for any number. */
export function encodeElements(
  subject: string,
  type: ElementType,
  values: readonly unknown[],
  clamps = false,
): Uint8Array {
  if (clamps)
    return bytesOf(
      Uint8ClampedArray.from(values, (value, index) =>
        typeof value === 'number' ? value : numberFor(`${subject}[${index}]`, value),
      ),
    );
  const view = new DataView(new ArrayBuffer(values.length * type.size));
  const encoding = type.kind === 'scalar' ? ENCODINGS[type.name] : undefined;
  for (let index = 0; index < values.length; index++) {
    if (encoding && tryEncode(encoding, view, index * type.size, values[index])) continue;
    encodeValue(`${subject}[${index}]`, type, view, index * type.size, values[index]);
  }
  return new Uint8Array(view.buffer);
}
