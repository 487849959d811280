/** The JavaScript that a kernel or a `func` was made from, for `simulate`. */
import { isElementType } from '../core/types.js';

export interface Original {
  body: (...args: unknown[]) => unknown;
  use: object;
}

const originals = new WeakMap<object, Original>();

export function originalOf(made: object): Original | undefined {
  return originals.get(made);
}

/** Copies the arrays and plain objects of a `use`. All else in it, `func`s and types too, is replaced by what `leaf` gives. */
export function mapEntries(value: unknown, leaf: (value: unknown) => unknown): unknown {
  if (typeof value !== 'object' || value === null || originals.has(value) || isElementType(value)) return leaf(value);
  if (Array.isArray(value)) return value.map((item) => mapEntries(item, leaf));
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return leaf(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapEntries(item, leaf)]));
}

/** `use` has been checked, so it has no cycle. */
export function keepOriginal<Made extends object>(made: Made, body: unknown, use: object = {}): Made {
  const copy = (value: unknown) => (ArrayBuffer.isView(value) && value.byteLength > 0 ? copyOfArray(value) : value);
  originals.set(made, { body: body as Original['body'], use: mapEntries({ ...use }, copy) as object });
  return made;
}

/** A `Buffer`'s own `slice` would not copy. */
export function copyOfArray<Array extends ArrayBufferView>(array: Array): Array {
  return Uint8Array.prototype.slice.call(array) as never;
}
