/** Reading and writing members: elements of arrays, fields of structs and properties of literals. */

import type { ElementType, StructType } from '../core/types.js';
import { Constant, type Value } from '../ir/ir.js';
import { toCount } from './arrays/counts.js';
import { lengthNow, moveToMemory, requireOneLength, setLength } from './arrays/growth.js';
import type { Sequence } from './arrays/sequences.js';
import { shapeOf } from './axes.js';
import { dispatch, dispatchAll, dispatchBy, pick, present } from './choices.js';
import { toByte, toStorage } from './elements.js';
import type { Flow } from './flow.js';
import { getItem, isLongTable, setItem } from './lists.js';
import { readCell } from './literals.js';
import { elementOfRows, numberedProperty } from './lookups.js';
import { addressOf, addressToStore, checkIndex, loadElement, requireWritable, valueAt } from './memory.js';
import { hasTag, isMixed, lacksValue, withoutTag } from './mixed.js';
import { exactOf, i64, toExact, toNumber } from './numbers/convert.js';
import {
  findProperty,
  getProperty,
  heldIn,
  isAccessor,
  missingProperty,
  ownKeys,
  setProperty,
  usable,
  valueFor,
} from './prototypes.js';
import { afterChanging, beforeReplacing, fieldOf } from './references.js';
import { optionsOf } from './selectors.js';
import { charactersOf, stringMember } from './strings.js';
import { refuse } from './syntax/source.js';
import {
  type ArrayValue,
  basesOf,
  type Cell,
  categoryOf,
  describe,
  integer,
  isAbsent,
  isByReference,
  isLiteral,
  isNullish,
  type Known,
  known,
  type Literal,
  type Num,
  type Option,
  type Reference,
  type Static,
  TRUE,
  UNDEFINED,
  type Val,
} from './values.js';

interface CallOptions {
  /** A method passes its callback more than most take. */
  dropsExtra?: boolean;
  receiver?: Val;
}

export function callValue(flow: Flow, callee: Val, args: Val[], options: CallOptions = {}): Val {
  if (callee.kind === 'choice') return dispatch(flow, callee, (option) => callValue(flow, option, args, options));
  if (isNullish(callee) && (callee.cause || flow.mayBeIdle)) return present(flow, callee);
  if (callee.kind !== 'static' || !callee.call) {
    refuse(`${callee.kind === 'static' ? callee.name : describe(callee)} cannot be called`);
  }
  return callee.call(flow, options.dropsExtra ? args.slice(0, callee.most) : args, options.receiver);
}

/** The names of the properties of an object or a struct. */
export function keysOf(value: Val): string[] {
  if (value.kind === 'choice') {
    const [keys, ...others] = [...new Set(value.options.filter(isByReference))].map(keysOf);
    if (keys && others.every((each) => `${each.toSorted()}` === `${keys.toSorted()}`)) return keys;
    refuse(`the properties of this depend on the path taken. Give it the same properties on every path`);
  }
  if (value.kind === 'reference') return Object.keys(value.type.fields);
  return isLiteral(value) ? ownKeys(value) : refuse(`${describe(value)} has no properties to copy`);
}

/** A spread, `Object.assign` and `for...in` pass over these. */
export function hasNothingToCopy(value: Val): boolean {
  return isNullish(value) || categoryOf(value) === 'boolean';
}

/** A store may put a copy in the place of a struct's array, so the array is read from its cell each time. */
export function elementsOf(flow: Flow, held: Cell): Sequence {
  const array = readCell(flow, held);
  const currentLength = () => toCount(flow, getMember(flow, readCell(flow, held), known('length')));
  const mayChange = array.kind === 'list' || optionsOf(array).some((each) => 'slots' in each && each.slots?.capacity);
  return {
    length: currentLength(),
    ...(mayChange && { currentLength }),
    at: (index) => getMember(flow, readCell(flow, held), index),
    isUnrolled: array.kind === 'list' && !isLongTable(flow, array),
  };
}

/** Undefined for what JavaScript cannot iterate. */
export function sequenceOf(flow: Flow, held: Cell): Sequence | undefined {
  const value = readCell(flow, held);
  if (value.kind === 'static') return value.sequence;
  if (categoryOf(value) === 'string') return charactersOf(flow, value);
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
  if (isMixed(key))
    flow.require(flow.op('not', hasTag(flow, key, 'null')), 'null was used as an index', 'KERNEL_FAULT');
  if (categoryOf(key) === 'number') return key as Num;
  if (key.kind === 'static') return toNumber(flow, key);
  return refuse(`an index must be a number, not ${describe(key)}. Convert it with Number(...)`);
}

function asName(key: Val): string {
  return key.kind === 'known' ? String(key.value) : refuse('the name of a property must be a constant');
}

function lengthOf(flow: Flow, array: ArrayValue | Literal | Reference, key: Val): Val {
  const name = asName(key);
  const last = array.kind === 'list' && array.cells.get(String(array.cells.size - 1));
  if (last && !('fixed' in last) && !flow.state.has(last)) usable(heldIn(flow, last));
  if (name === 'shape' && array.kind === 'array') return shapeOf(flow, array);
  if (name === 'length')
    return array.kind === 'array'
      ? lengthNow(flow, array)
      : known(array.kind === 'reference' ? array.type.length : array.cells.size);
  if (array.kind === 'array' && !array.isPlain && array.element.kind === 'scalar' && name === 'BYTES_PER_ELEMENT')
    return known(array.element.size);
  return refuse(`an array in a kernel has no \`${name}\`. Write a loop`);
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

/** `array.length = value`. */
function shorten(flow: Flow, array: ArrayValue | Literal, name: string, value: Val): void {
  if (name === 'length' && (array.kind !== 'array' || array.slots)) moveToMemory(flow, array, 'grows');
  if (name !== 'length' || array.kind !== 'array' || !array.slots)
    refuse(`the \`${name}\` of this array cannot be assigned`);
  const room = flow.op('add', exactOf(lengthNow(flow, array)), 1);
  setLength(flow, array, integer(checkIndex(flow, toNumber(flow, value), room, array.site)));
}

/** What an option holds for a key, if that takes no code to find. */
function peek(flow: Flow, option: Option, key: Known): Val | undefined {
  const name = String(key.value);
  if (option.kind === 'object') return findProperty(flow, option, name) ?? missingProperty(option, name);
  if ((option.kind !== 'list' && option.kind !== 'array') || (option.kind === 'array' && option.slots))
    return undefined;
  const isThere = option.kind !== 'array' ? option.cells.has(name) : Object.hasOwn(option.table ?? [], name);
  return isThere || name === 'length' ? getMember(flow, option, key) : undefined;
}

/** Reads a member of all the options at once, so a long list of objects becomes a table for each property. */
function memberOfAny(flow: Flow, choice: Val, key: Val): Val {
  if (choice.kind !== 'choice') return getMember(flow, choice, key);
  const { selector, options } = choice;
  const element =
    key.kind !== 'known' && categoryOf(key) === 'number' && elementOfRows(flow, choice, asIndex(flow, key)!);
  if (element) return element;
  const found = key.kind === 'known' ? options.map((option) => peek(flow, option, key)) : [undefined];
  if (!found.every((each) => each !== undefined))
    return dispatchAll(flow, choice, (option) => {
      // `found && object` may be false, which has no such property.
      return categoryOf(option) === 'boolean' ? UNDEFINED : getMember(flow, option, key);
    });
  if (found.some(isAccessor)) return dispatchBy(flow, choice, found, (some, each) => valueFor(flow, each, some));
  return pick(flow, selector, found.map(usable));
}

function staticMember(flow: Flow, object: Static, name: string): Val {
  const properties = object.properties?.();
  const found = object.member?.(flow, name) ?? findProperty(flow, properties, name);
  if (found) return valueFor(flow, found, object);
  return properties && !(name in Function.prototype)
    ? missingProperty(properties, name)
    : refuse(`${object.name} has no \`${name}\` in a kernel`);
}

/** As `getMember`, but an index that is out of range gives undefined. */
export function getMemberIfAny(flow: Flow, object: Val, key: Val): Val {
  if (!['array', 'string'].includes(categoryOf(object)) || categoryOf(key) !== 'number')
    return isAbsent(key) ? UNDEFINED : getMember(flow, object, key);
  const { exact, valid } = toExact(flow, withoutTag(key as Num));
  const length = exactOf(toCount(flow, getMember(flow, object, known('length'))));
  if (length instanceof Constant && exact instanceof Constant && valid instanceof Constant)
    return valid.value && exact.value >= 0 && exact.value < length.value ? getMember(flow, object, key) : UNDEFINED;
  if (length instanceof Constant && !length.value) return UNDEFINED;
  const isIndex = flow.op('and', valid, flow.op('not', lacksValue(flow, key)));
  return flow.fork(
    flow.op('and', isIndex, flow.op('ult', exact, length)),
    () => getMember(flow, object, key.kind === 'known' ? key : integer(exact)),
    () => UNDEFINED,
  );
}

export function getMember(flow: Flow, object: Val, key: Val): Val {
  if (isNullish(object)) return present(flow, object);
  if (key.kind === 'choice') return dispatchAll(flow, key, (name) => getMember(flow, object, name));
  switch (object.kind) {
    case 'choice':
      return memberOfAny(flow, present(flow, object), key);
    case 'array':
    case 'list': {
      if (object.kind === 'list') requireOneLength(flow, object);
      const index = asIndex(flow, key);
      if (!index) return lengthOf(flow, object, key);
      return object.kind === 'array' ? loadElement(flow, object, index) : getItem(flow, object, index);
    }
    case 'object':
      if (categoryOf(key) === 'number' && (key.kind !== 'known' || (object.name && object.prototype)))
        return numberedProperty(flow, object, key);
      return getProperty(flow, object, asName(key));
    case 'reference':
      if (object.type.element && !asIndex(flow, key)) return lengthOf(flow, object, key);
      return valueAt(flow, object.arrays, ...partOf(flow, object, key));
    case 'static':
      if (object.notANumber && categoryOf(key) === 'number') refuse(object.notANumber);
      return staticMember(flow, object, asName(key));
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
  if (isNullish(object)) return present(flow, object);
  if (key.kind === 'choice') return dispatchAll(flow, key, (name) => setMember(flow, object, name, value));
  if ((object.kind === 'list' || object.kind === 'array') && object.frozen) refuse(object.frozen);
  if (object.kind === 'static' && object.properties) {
    setProperty(flow, object.properties(), asName(key), value, object);
    return UNDEFINED;
  }
  switch (object.kind) {
    case 'choice':
      return dispatch(flow, object, (option) => {
        if (categoryOf(option) !== 'boolean') return setMember(flow, option, key, value);
        flow.fail('a property of a boolean was assigned');
        return UNDEFINED;
      });
    case 'array':
    case 'list': {
      const index = asIndex(flow, key);
      if (!index) shorten(flow, object, asName(key), value);
      else if (object.kind !== 'array') setItem(flow, object, index, value);
      else if (object.slots) object.slots.store(flow, object, addressToStore(flow, object, index), value);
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
      setProperty(flow, object, object.frozen && key.kind !== 'known' ? refuse(object.frozen) : asName(key), value);
      return UNDEFINED;
    case 'reference':
      store(flow, object.arrays, ...partOf(flow, object, key), value);
      afterChanging(flow, object, key.kind === 'known' ? [asName(key)] : keysOf(object));
      return UNDEFINED;
    default:
      return refuse(`a property of ${object.kind === 'static' ? object.name : describe(object)} cannot be assigned`);
  }
}
