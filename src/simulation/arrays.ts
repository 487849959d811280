/** What a simulated kernel sees of an array: the typed array itself, or a proxy where its elements are stored otherwise. */
import { type ElementType, readValue, type TypedArray, writeValue } from '../core/types.js';
import { bytesOf } from '../runtime/bytes.js';

/** A struct stays where it is, so that assigning to a field changes the array. */
function valueAt(type: ElementType, view: DataView, at: number): unknown {
  if (type.kind === 'scalar') return readValue(type, view, at);
  if (type.element) return elementsOf(type.element, arrayAt(type.element, view, at, type.size));
  const fields = Object.entries(type.fields).map(([name, field]) => {
    const get = () => valueAt(field, view, at + type.offsets[name]);
    const set = (value: unknown) => store(field, view, at + type.offsets[name], value);
    return [name, { get, set, enumerable: true }];
  });
  return Object.defineProperties({}, Object.fromEntries(fields));
}

function arrayAt({ arrayClass }: ElementType, view: DataView, at: number, bytes: number): TypedArray {
  return new arrayClass(view.buffer, view.byteOffset + at, bytes / arrayClass.BYTES_PER_ELEMENT);
}

/** Converts as a kernel's store does, which blurs numbers and booleans. */
function store(type: ElementType, view: DataView, at: number, value: unknown): void {
  writeValue(type, view, at, cast(type, value), 'the value');
}

/** `k.u8(value)` and its kin. */
export function cast(type: ElementType, value: unknown): unknown {
  if (type.kind === 'struct') {
    const { element } = type;
    if (element) return Array.from(value as ArrayLike<unknown>, (item) => cast(element, item));
    const fields = Object.entries(type.fields);
    return Object.fromEntries(fields.map(([name, field]) => [name, cast(field, Reflect.get(value as object, name))]));
  }
  let converted: unknown;
  if (type.name === 'bool') converted = Boolean(value);
  else if (typeof value !== 'bigint')
    converted = type.size === 8 && type.name !== 'f64' ? wholePart(Number(value)) : Number(value);
  else if (type.name[0] === 'f') converted = Number(value);
  else converted = type.size === 8 ? value : Number(BigInt.asIntN(32, value));
  const view = new DataView(new ArrayBuffer(type.size));
  writeValue(type, view, 0, converted, 'the value');
  return readValue(type, view, 0);
}

function wholePart(value: number): bigint {
  return Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n;
}

export function elementsOf(type: ElementType, array: TypedArray): ArrayLike<unknown> {
  const isHalf = type.name === 'f16' && array[Symbol.toStringTag] === 'Uint16Array';
  if (type.kind === 'scalar' && type.name !== 'bool' && !isHalf) return array;
  const bytes = bytesOf(array);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const length = bytes.length / type.size;
  const isIndex = (key: string | symbol) => typeof key === 'string' && /^(0|[1-9]\d*)$/.test(key) && +key < length;
  const own = Object.assign(Object.create(Array.prototype), {
    length,
    subarray: (...range: number[]) => elementsOf(type, part(type, array, ...range)),
    set(this: unknown[], source: ArrayLike<unknown>, offset = 0) {
      for (const [index, value] of Array.from(source, (each) => cast(type, each)).entries())
        this[offset + index] = value;
    },
  });
  return new Proxy(own, {
    has: (target, key) => isIndex(key) || key in target,
    get: (target, key) => (isIndex(key) ? valueAt(type, view, Number(key) * type.size) : target[key]),
    set(target, key, value) {
      if (isIndex(key)) store(type, view, Number(key) * type.size, value);
      else if (key === 'shape') target.shape = value;
      return true;
    },
  });
}

/** `subarray`, counted in elements. */
function part(type: ElementType, array: TypedArray, ...range: (number | undefined)[]): TypedArray {
  const scale = type.size / array.BYTES_PER_ELEMENT;
  return array.subarray(...range.map((index) => (index === undefined ? index : Math.trunc(index) * scale)));
}

/** An array with axes is a list of rows, each of which has its `shape` too. */
export function rowsOf(type: ElementType, array: TypedArray, shape: readonly number[]): ArrayLike<unknown> {
  const [length, ...inner] = shape;
  if (inner.length === 0) return Object.assign(elementsOf(type, array.subarray()), { shape });
  const step = inner.reduce((a, b) => a * b);
  const rows = Array.from({ length }, (_, row) => rowsOf(type, part(type, array, row * step, (row + 1) * step), inner));
  return Object.assign(rows, { shape });
}
