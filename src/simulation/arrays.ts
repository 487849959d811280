/** What a simulated kernel sees of an array: the typed array itself, or a proxy where its elements are stored otherwise. */
import { type ElementType, readValue, type StructType, type TypedArray, writeValue } from '../core/types.js';
import { entryOf } from '../language/assignments.js';
import { bytesOf } from '../runtime/bytes.js';

/** Where the bytes of a struct or an array lie. */
interface Place {
  view: DataView;
  at: number;
}

/** The structs that the current work-item has read, by their buffer, and then by their type and address. */
const held = new Map<ArrayBufferLike, Map<string, { place: Place; struct: unknown }>>();

export function forgetStructs(): void {
  held.clear();
}

const keyOf = (type: StructType, { view, at }: Place): string => `${view.byteOffset + at} ${type.name}`;
const within = ({ view, at }: Place, offset: number): Place => ({ view, at: at + offset });

function structAt(type: StructType, place: Place): unknown {
  if (type.element) return listAt(type.element, type.length!, place);
  const fields = Object.entries(type.fields).map(([name, field]) => {
    const get = () => valueAt(field, within(place, type.offsets[name]));
    const set = (value: unknown) => store(field, within(place, type.offsets[name]), value);
    return [name, { get, set, enumerable: true }];
  });
  return Object.defineProperties({}, Object.fromEntries(fields));
}

/** A struct stays where it is, so that assigning to a field changes the array. */
function valueAt(type: ElementType, place: Place): unknown {
  if (type.kind === 'scalar') return readValue(type, place.view, place.at);
  const structs = entryOf(held, place.view.buffer, () => new Map());
  return entryOf(structs, keyOf(type, place), () => ({ place, struct: structAt(type, place) })).struct;
}

/** In JavaScript, replacing an element leaves the old object with whoever holds it. So that moves to a copy. */
function detach(type: ElementType, from: Place): void {
  if (type.kind === 'scalar') return;
  const [structs, key] = [held.get(from.view.buffer), keyOf(type, from)];
  const { place } = structs?.get(key) ?? {};
  if (!place) return;
  for (const [name, field] of Object.entries(type.fields)) detach(field, within(from, type.offsets[name]));
  const copy = bytesOf(from.view).slice(from.at, from.at + type.size);
  Object.assign(place, { view: new DataView(copy.buffer), at: 0 });
  structs!.delete(key);
}

/** Converts as a kernel's store does, which blurs numbers and booleans. */
function store(type: ElementType, place: Place, value: unknown): void {
  const converted = cast(type, value);
  detach(type, place);
  writeValue(type, place.view, place.at, converted, 'the value');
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
  const subarray = (...range: number[]) => elementsOf(type, part(type, array, ...range));
  return listAt(type, bytes.length / type.size, { view, at: 0 }, subarray);
}

function listAt(type: ElementType, length: number, place: Place, subarray?: unknown): ArrayLike<unknown> {
  const isIndex = (key: string | symbol) => typeof key === 'string' && /^(0|[1-9]\d*)$/.test(key) && +key < length;
  const own = Object.assign(Object.create(Array.prototype), {
    length,
    subarray,
    set(this: unknown[], source: ArrayLike<unknown>, offset = 0) {
      for (const [index, value] of Array.from(source, (each) => cast(type, each)).entries())
        this[offset + index] = value;
    },
  });
  return new Proxy(own, {
    has: (target, key) => isIndex(key) || key in target,
    get: (target, key) => (isIndex(key) ? valueAt(type, within(place, Number(key) * type.size)) : target[key]),
    set(target, key, value) {
      if (isIndex(key)) store(type, within(place, Number(key) * type.size), value);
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
