/** Arrays in memory, and the checks on their indices. */

import { type ElementType, f32, f64, i32, i64 as i64Type, type ScalarType, u32, writeValue } from '../core/types.js';
import { Constant, Global, type Value } from '../ir/ir.js';
import { growTo, lengthNow } from './arrays/growth.js';
import { addressAt, rankOf, requireElements, rowAt } from './axes.js';
import { fromStorage, storageOf } from './elements.js';
import type { Flow } from './flow.js';
import { classOf, exactOf, i64, toCoarseReal, toDoubleBits, toExact } from './numbers/convert.js';
import { refuse } from './syntax/source.js';
import { type ArrayValue, basesOf, integer, known, type Num, type Val } from './values.js';

/** Checks an index against a length, and gives it as an i64. */
export function checkIndex(flow: Flow, index: Num, length: Value, site: ArrayValue['site']): Value {
  const { exact, valid } = toExact(flow, index);
  if (classOf(flow, index) !== 'integer') {
    const detail = (): Value =>
      index.kind === 'known' ? doubleBits(index.value) : toDoubleBits(flow, toCoarseReal(flow, index));
    flow.check(valid, { ...site, index: 'f64' }, detail);
  }
  const isInside =
    exact instanceof Constant && length instanceof Constant && exact.value >= 0 && exact.value < length.value;
  if (!isInside) flow.check(flow.op('ult', exact, length), { ...site, index: 'i64' }, () => exact);
  return exact;
}

function doubleBits(value: number): Value {
  return i64(new BigInt64Array(Float64Array.of(value).buffer)[0]);
}

export function addressOf(flow: Flow, array: ArrayValue, index: Num): Value {
  requireElements(array);
  return addressAt(flow, array, checkIndex(flow, index, exactOf(lengthNow(flow, array)), array.site));
}

/** For a store into an `Array`, which may be just past its end. */
export function addressToStore(flow: Flow, array: ArrayValue, index: Num): Value {
  if (!array.slots?.capacity) return addressOf(flow, array, index);
  const room = flow.op('add', exactOf(lengthNow(flow, array)), 1);
  return addressAt(flow, array, growTo(flow, array, checkIndex(flow, index, room, array.site)));
}

export function requireReadable(array: ArrayValue): void {
  if (array.access === 'output')
    refuse(`${array.site.array} is an output, so it cannot be read. Declare it inout(...)`);
}

export function requireWritable(array: ArrayValue): void {
  if (array.pointer.type === 'constant*')
    refuse(`${array.site.array} is constant, so it cannot be written. Copy it with slice() first`);
  if (array.access === 'input')
    refuse(`${array.site.array} is an input, so it cannot be written. Declare it inout(...)`);
}

/** A scalar is loaded. A struct stays where it is, as a JavaScript object would. */
export function valueAt(flow: Flow, arrays: readonly ArrayValue[], type: ElementType, pointer: Value): Val {
  if (type.kind === 'struct') return { kind: 'reference', arrays, takenAt: flow.nextId(), type, pointer };
  arrays.forEach(requireReadable);
  return fromStorage(flow, type, flow.load(storageOf(type), pointer));
}

export function loadElement(flow: Flow, array: ArrayValue, index: Num): Val {
  if (rankOf(array) > 1) return rowAt(flow, array, checkIndex(flow, index, exactOf(array.length), array.site));
  const constant = index.kind === 'known' ? array.table?.[index.value] : undefined;
  if (constant !== undefined) return known(constant);
  const pointer = addressOf(flow, array, index);
  if (array.slots) return array.slots.load(flow, array, pointer);
  const element = valueAt(flow, array.element.kind === 'struct' ? basesOf(array) : [array], array.element, pointer);
  return element.kind === 'bigint' && typeof array.table?.[0] === 'number' ? integer(element.words[0]) : element;
}

/** The narrowest convenient type that holds plain numbers. Reals take the kernel's own type. */
export function tableTypeOf(flow: Flow, values: readonly number[]): ScalarType {
  if (!values.every((value) => classOf(flow, known(value)) === 'integer')) return flow.real === 'f32' ? f32 : f64;
  if (values.every((value) => value === (value | 0))) return i32;
  return values.every((value) => value === value >>> 0) ? u32 : i64Type;
}

export function makeTable(
  flow: Flow,
  name: string,
  element: ScalarType,
  table: readonly (number | bigint)[],
  isPlain = false,
): ArrayValue {
  const id = flow.nextId();
  const pointer = new Global(`table${id}`, 'constant*', Math.max(table.length, 1) * element.size, element.alignment);
  const view = new DataView(new ArrayBuffer(pointer.size));
  for (const [at, value] of table.entries()) {
    writeValue(element, view, at * element.size, element === i64Type ? BigInt(value) : value, name);
  }
  pointer.initialiser = new Uint8Array(view.buffer);
  const site = { array: name, length: table.length };
  return { kind: 'array', id, element, access: 'input', pointer, length: known(table.length), site, table, isPlain };
}
