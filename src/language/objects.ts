/** Reading and writing members: elements of arrays, fields of structs and properties of literals. */

import type { ElementType, StructType } from '../core/types.js';
import type { Value } from '../ir/ir.js';
import { toCount } from './arrays/counts.js';
import type { Sequence } from './arrays/sequences.js';
import { toByte, toStorage } from './elements.js';
import type { Flow } from './flow.js';
import { readCell } from './literals.js';
import { addressOf, checkIndex, loadElement, makeTable, requireWritable, tableTypeOf, valueAt } from './memory.js';
import { exactOf, i64, toNumber } from './numbers/convert.js';
import { afterChanging, beforeReplacing, fieldOf } from './references.js';
import { charactersOf, stringMember } from './strings.js';
import { refuse } from './syntax/source.js';
import {
  type ArrayValue,
  basesOf,
  type Cell,
  type Choice,
  categoryOf,
  describe,
  isLiteral,
  known,
  type Literal,
  type Num,
  type Reference,
  type Thing,
  TRUE,
  UNDEFINED,
  type Val,
} from './values.js';

/** A run-time index into a literal costs a select for each element. */
const MAX_INDEXED_LITERAL = 64;
/** From this length, a literal of constants is looked up in memory instead. */
const MIN_TABLE = 9;
const RESIZING = ['push', 'pop', 'shift', 'unshift', 'splice', 'filter'];

/** Does `work` on whichever thing a choice holds. */
export function dispatch(flow: Flow, { selector, options }: Choice, work: (option: Thing) => Val): Val {
  const from = (at: number): Val => {
    if (at === options.length - 1) return work(options[at]);
    return flow.fork(
      flow.op('eq', selector, options[at].id),
      () => work(options[at]),
      () => from(at + 1),
    );
  };
  return from(0);
}

/** A method passes its callback more than most take, so it `dropsExtra`. */
export function callValue(flow: Flow, callee: Val, args: Val[], options = { dropsExtra: false }): Val {
  if (callee.kind === 'choice') return dispatch(flow, callee, (option) => callValue(flow, option, args, options));
  if (callee.kind !== 'static' || !callee.call) {
    refuse(`${callee.kind === 'static' ? callee.name : describe(callee)} cannot be called`);
  }
  return callee.call(flow, options.dropsExtra ? args.slice(0, callee.most) : args);
}

/** The names of the properties of an object or a struct. */
export function keysOf(value: Val): string[] {
  if (value.kind === 'choice') return keysOf(value.options[0]);
  if (value.kind === 'reference') return Object.keys(value.type.fields);
  return isLiteral(value) ? [...value.cells.keys()] : refuse(`${describe(value)} has no properties to copy`);
}

/** A store may put a copy in the place of a struct's array, so the array is read from its cell each time. */
export function elementsOf(flow: Flow, held: Cell): Sequence {
  const array = readCell(flow, held);
  return {
    length: toCount(flow, getMember(flow, array, known('length'))),
    at: (index) => getMember(flow, readCell(flow, held), index),
    isUnrolled: array.kind === 'list',
  };
}

/** Undefined for what JavaScript cannot iterate. */
export function sequenceOf(flow: Flow, held: Cell): Sequence | undefined {
  const value = readCell(flow, held);
  if (value.kind === 'static') return value.sequence;
  if (value.kind === 'known' && typeof value.value === 'string') return charactersOf(flow, value.value);
  return categoryOf(value) === 'array' ? elementsOf(flow, held) : undefined;
}

/** The elements of an array whose length is known. */
export function itemsOf(flow: Flow, value: Val): Val[] {
  const { length, at } =
    sequenceOf(flow, { fixed: value }) ?? refuse(`an array is needed here, not ${describe(value)}`);
  if (length.kind !== 'known') refuse('only an array of fixed length can be spread');
  flow.spend(length.value);
  return Array.from({ length: length.value }, (_, index) => at(known(index)));
}

/** The key as an index, unless it is a name. */
function asIndex(flow: Flow, key: Val): Num | undefined {
  if (key.kind === 'known' && typeof key.value === 'string') {
    return String(Number(key.value)) === key.value ? known(Number(key.value)) : undefined;
  }
  if (categoryOf(key) === 'number') return key as Num;
  if (key.kind === 'static') return toNumber(flow, key);
  return refuse(`an index must be a number, not ${describe(key)}. Convert it with Number(...)`);
}

function asName(key: Val): string {
  return key.kind === 'known' ? String(key.value) : refuse('the name of a property must be a constant');
}

function lengthOf(array: ArrayValue | Literal | Reference, key: Val): Val {
  const name = asName(key);
  if (name === 'length') return array.kind === 'array' ? array.length : known(keysOf(array).length);
  if (array.kind === 'array' && !array.isPlain && array.element.kind === 'scalar' && name === 'BYTES_PER_ELEMENT')
    return known(array.element.size);
  const remedy = RESIZING.includes(name)
    ? 'Make it at its full length, and count its elements in a variable'
    : 'Write a loop';
  return refuse(`an array in a kernel has no \`${name}\`. ${remedy}`);
}

/** A field of a struct in memory, or an element of an array in one. */
function partOf(flow: Flow, struct: Reference, key: Val): [ElementType, Value] {
  const { element } = struct.type;
  if (!element) return fieldOf(flow, struct, asName(key));
  const index = asIndex(flow, key) ?? refuse(`the \`${asName(key)}\` of an array cannot be assigned`);
  const length = struct.type.length!;
  const site = { array: `an array ${struct.type.name} in ${struct.arrays[0].site.array}`, length };
  return [
    element,
    flow.op('offset', struct.pointer, flow.op('mul', checkIndex(flow, index, i64(length), site), element.size)),
  ];
}

function cellOf(object: Literal, key: Val): Cell {
  const name = asName(key);
  const cell = object.cells.get(name);
  return cell ?? refuse(`this object has no property \`${name}\`. It has: ${[...object.cells.keys()].join(', ')}`);
}

function assignProperty(flow: Flow, literal: Literal, name: string, value: Val): void {
  flow.write(cellOf(literal, known(name)), value);
  flow.sharing.spoilOthers(flow.state, literal, name);
}

/** For each element of a list, whether a run-time index picks it. */
function picks(flow: Flow, list: Literal, index: Num): Value[] {
  const length = list.cells.size;
  if (length === 0) refuse('this array is empty, and cannot grow. Make it at its full length');
  if (length > MAX_INDEXED_LITERAL) {
    refuse(
      `a literal of ${length} elements is too long to index at run time (the limit is ${MAX_INDEXED_LITERAL}). Make it with Array.from(...)`,
    );
  }
  const exact = checkIndex(flow, index, i64(length), { array: 'an array literal', length });
  return Array.from({ length }, (_, at) => flow.op('eq', exact, at));
}

function fixedCell(list: Literal, index: Num): Cell | undefined {
  return index.kind === 'known' ? list.cells.get(String(index.value)) : undefined;
}

function getItem(flow: Flow, list: Literal, index: Num): Val {
  const cell = fixedCell(list, index);
  if (cell) return readCell(flow, cell);
  const items = [...list.cells.values()].map((each) => readCell(flow, each));
  const constants = items.flatMap((item) =>
    item.kind === 'known' && typeof item.value === 'number' ? [item.value] : [],
  );
  if (constants.length === items.length && items.length >= MIN_TABLE) {
    return loadElement(flow, makeTable(flow, 'an array literal', tableTypeOf(flow, constants), constants), index);
  }
  return picks(flow, list, index).reduce((rest, picked, at) => flow.select(picked, items[at], rest), items[0]);
}

function setItem(flow: Flow, list: Literal, index: Num, value: Val): void {
  if (index.kind === 'known' && fixedCell(list, index)) {
    assignProperty(flow, list, String(index.value), value);
    return;
  }
  for (const [at, picked] of picks(flow, list, index).entries()) {
    assignProperty(flow, list, String(at), flow.select(picked, value, getItem(flow, list, known(at))));
  }
}

export function getMember(flow: Flow, object: Val, key: Val): Val {
  switch (object.kind) {
    case 'choice':
      return dispatch(flow, object, (option) => getMember(flow, option, key));
    case 'array':
    case 'list': {
      const index = asIndex(flow, key);
      if (!index) return lengthOf(object, key);
      return object.kind === 'array' ? loadElement(flow, object, index) : getItem(flow, object, index);
    }
    case 'object':
      return readCell(flow, cellOf(object, key));
    case 'reference':
      if (object.type.element && !asIndex(flow, key)) return lengthOf(object, key);
      return valueAt(flow, object.arrays, ...partOf(flow, object, key));
    case 'static':
      return object.member?.(flow, asName(key)) ?? refuse(`${object.name} has no \`${asName(key)}\` in a kernel`);
    default:
      if (categoryOf(object) === 'string') return stringMember(flow, object, key, asIndex(flow, key));
      return refuse(`${describe(object)} has no properties in a kernel`);
  }
}

/** Checks that a value has the form of a struct, or of an array in one. */
export function requireFields(flow: Flow, type: StructType, value: Val): void {
  if (!type.element) {
    if (categoryOf(value) !== 'object') refuse(`the struct ${type.name} needs an object, not ${describe(value)}`);
    return;
  }
  const length = categoryOf(value) === 'array' ? getMember(flow, value, known('length')) : undefined;
  const wanted = `${type.name} needs an array of ${type.length} elements`;
  if (!length) refuse(`${wanted}, not ${describe(value)}`);
  if (length.kind === 'known' && length.value !== type.length) refuse(`${wanted}, not of ${length.value}`);
  if (length.kind !== 'known') flow.require(flow.op('eq', exactOf(toCount(flow, length)), type.length!), wanted);
}

/** Each scalar of `value` in its stored form, with its offset. */
function scalarsToStore(flow: Flow, type: ElementType, value: Val, offset: number): [number, Value][] {
  if (type.kind === 'scalar') return [[offset, toStorage(flow, type, value)]];
  requireFields(flow, type, value);
  return Object.entries(type.fields).flatMap(([name, field]) => {
    return scalarsToStore(flow, field, getMember(flow, value, known(name)), offset + type.offsets[name]);
  });
}

function store(flow: Flow, arrays: readonly ArrayValue[], type: ElementType, pointer: Value, value: Val): void {
  arrays.forEach(requireWritable);
  const [{ clamping }] = arrays;
  if (clamping) {
    flow.store(
      pointer,
      toByte(flow, toNumber(flow, value), clamping === true ? TRUE : flow.op('ne', flow.parameter(clamping, 'i64'), 0)),
    );
    return;
  }
  const scalars = scalarsToStore(flow, type, value, 0);
  if (type.kind === 'struct') beforeReplacing(flow, arrays, type);
  for (const [offset, scalar] of scalars)
    flow.store(offset === 0 ? pointer : flow.op('offset', pointer, offset), scalar);
}

export function setMember(flow: Flow, object: Val, key: Val, value: Val): Val {
  if (isLiteral(object) && object.frozen) refuse(object.frozen);
  switch (object.kind) {
    case 'choice':
      return dispatch(flow, object, (option) => setMember(flow, option, key, value));
    case 'array':
    case 'list': {
      const index = asIndex(flow, key) ?? refuse(`the \`${asName(key)}\` of an array cannot be assigned`);
      if (object.kind !== 'array') setItem(flow, object, index, value);
      else if (object.slots) object.slots.store(flow, object, addressOf(flow, object, index), value);
      else
        store(
          flow,
          object.element.kind === 'struct' ? basesOf(object) : [object],
          object.element,
          addressOf(flow, object, index),
          value,
        );
      return UNDEFINED;
    }
    case 'object':
      assignProperty(flow, object, asName(key), value);
      return UNDEFINED;
    case 'reference':
      store(flow, object.arrays, ...partOf(flow, object, key), value);
      afterChanging(flow, object, key.kind === 'known' ? [asName(key)] : keysOf(object));
      return UNDEFINED;
    default:
      return refuse(`a property of ${object.kind === 'static' ? object.name : describe(object)} cannot be assigned`);
  }
}
