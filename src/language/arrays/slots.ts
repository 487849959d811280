/**
 * How an `Array` in memory holds its elements. Each takes the shape that a variable with all of their values would have.
 * When a store needs a wider shape than the array was made with, the kernel is compiled again.
 */

import { isDeepStrictEqual } from 'node:util';
import { struct } from '../../core/structs.js';
import { type ElementType, SCALAR_TYPES, scalarsOf } from '../../core/types.js';
import { Constant, type Value } from '../../ir/ir.js';
import type { Type } from '../../ir/types.js';
import { entryOf } from '../assignments.js';
import type { Flow } from '../flow.js';
import { makeLiteral } from '../literals.js';
import { getMember } from '../objects.js';
import { optionsOf } from '../selectors.js';
import { commonShape, flatten, rebuild, type Shape } from '../shapes.js';
import { refuse } from '../syntax/source.js';
import { type ArrayValue, categoryOf, describe, isLiteral, known, type Literal, type Val } from '../values.js';
import { remake, requireFilled } from './scratch.js';

/** An object is stored as a copy, and so neither it nor the copy may be changed afterwards. */
export type Slots =
  Shape | { kind: 'copy'; of: Literal['kind']; prototype: string | undefined; fields: [string, Slots][] };

/** Slots outlast a compilation, so they give a prototype by its name. */
const prototypes = new WeakMap<Flow, Map<string | undefined, Literal | undefined>>();

function prototypesOf(flow: Flow) {
  return entryOf(
    prototypes,
    flow,
    () => new Map([[undefined, undefined]]) as Map<string | undefined, Literal | undefined>,
  );
}

const STORED =
  'this object has been in an array whose length changes, so it cannot be changed. Change a copy, as in { ...p }';

export function numberSlots(flow: Flow): Slots {
  return flow.inDoubles ? { kind: 'real', type: 'f64', rounded: false } : { kind: 'integer' };
}

function fromParts(flow: Flow, slots: Slots, next: (type: Type) => Value, owner?: ArrayValue): Val {
  if (slots.kind !== 'copy') return rebuild(flow, slots, next);
  const entries = slots.fields.map(([key, field]) => [key, fromParts(flow, field, next, owner)] as const);
  if (owner && !prototypesOf(flow).has(slots.prototype))
    refuse('an Array of instances whose length changes must get one before any is read');
  const copy = {
    ...makeLiteral(flow, slots.of, entries),
    frozen: STORED,
    prototype: prototypesOf(flow).get(slots.prototype),
  };
  if (owner) flow.sharing.link([copy, flow.sharing.stored]);
  return copy;
}

function toParts(flow: Flow, slots: Slots, value: Val): Value[] {
  if (slots.kind !== 'copy') return flatten(flow, value, slots);
  if (isLiteral(value)) {
    value.frozen ??= STORED;
    flow.sharing.link([value, flow.sharing.stored]);
  }
  return slots.fields.flatMap(([key, field]) => toParts(flow, field, getMember(flow, value, known(key))));
}

export function elementOf(flow: Flow, slots: Slots): ElementType {
  const types: Type[] = [];
  fromParts(flow, slots, (type) => new Constant(types[types.push(type) - 1], 0));
  const fields = types.map((type) => SCALAR_TYPES[type as 'bool' | 'i32' | 'i64' | 'f32' | 'f64']);
  return fields.length === 1 ? fields[0] : struct(Object.fromEntries(fields.entries()));
}

function isPrimitive(value: Val): boolean {
  return ['number', 'boolean', 'undefined', 'null'].includes(categoryOf(value));
}

/** Whether no code that has been compiled already can change it after this point. */
function canBeCopied(flow: Flow, value: Val): boolean {
  if (value.kind === 'choice')
    return value.options.every((option) => option.kind === 'known' || (isLiteral(option) && option.frozen === STORED));
  if (!isLiteral(value) || value.cells.size === 0) return false;
  return (
    value.frozen === STORED || value.name !== undefined || (value.id > flow.loopStart && !flow.sharing.isShared(value))
  );
}

/** Slots that can hold the value too. Without any so far, they need hold nothing else. */
function widened(flow: Flow, slots: Slots | undefined, value: Val): Slots {
  if (isPrimitive(value) && slots?.kind !== 'copy') {
    const { state } = flow;
    const sample = rebuild(flow, slots ?? (numberSlots(flow) as Shape), (type) => new Constant(type, 0));
    return commonShape(
      flow,
      [sample, value].map((each) => ({ value: each, state })),
      () => true,
      true,
    );
  }
  if (categoryOf(value) === 'bigint')
    refuse('an Array whose length is not a constant cannot hold bigints. Keep them in a BigInt64Array');
  if (!isPrimitive(value) && !canBeCopied(flow, value)) {
    refuse(
      `an Array whose length is not a constant holds numbers and booleans, or new objects of them, and not ${describe(value)} like this. Store an index, or a copy such as { ...p }`,
    );
  }
  const of = categoryOf(value) === 'array' ? 'list' : 'object';
  const [sample] = optionsOf(value).filter(isLiteral);
  const keys = [...(sample?.cells.keys() ?? [])];
  const prototype = sample?.prototype?.name;
  const isOwnClass = (each: Literal) =>
    each.prototype === entryOf(prototypesOf(flow), prototype, () => sample.prototype) &&
    each.cells.size === keys.length;
  const isAlike =
    optionsOf(value).filter(isLiteral).every(isOwnClass) && (slots?.kind !== 'copy' || slots.prototype === prototype);
  const fields = new Map(slots?.kind === 'copy' && slots.of === of ? slots.fields : []);
  if (
    !isAlike ||
    keys.length === 0 ||
    (slots && (fields.size !== keys.length || !keys.every((key) => fields.has(key))))
  ) {
    refuse(
      'the elements of an Array whose length is not a constant must all have the same form, and any class must be defined outside the kernel',
    );
  }
  const ordered = slots ? [...fields.keys()] : keys;
  return {
    kind: 'copy',
    of,
    prototype,
    fields: ordered.map((key) => [key, widened(flow, fields.get(key), getMember(flow, value, known(key)))]),
  };
}

function pointersTo(flow: Flow, array: ArrayValue, element: Value): Value[] {
  requireFilled(flow, array);
  return scalarsOf(array.element).map(({ offset }) => flow.op('offset', element, offset));
}

export function load(flow: Flow, array: ArrayValue, element: Value): Val {
  const pointers = pointersTo(flow, array, element);
  const next = (type: Type): Value => {
    const pointer = pointers.shift()!;
    return type === 'bool'
      ? flow.op('ne', flow.resize(flow.load('i8', pointer), 'i32', false), 0)
      : flow.load(type, pointer);
  };
  return fromParts(flow, array.slots!.shape, next, array);
}

export function store(flow: Flow, array: ArrayValue, element: Value, value: Val): void {
  if (!isPrimitive(value) && array.length.kind === 'known') remake(flow, array, { isListed: true });
  const sites = [...array.sites!];
  const isFirstObject = !isPrimitive(value) && sites.every((site) => !site.shape);
  const shape = widened(flow, isFirstObject ? undefined : array.slots!.shape, value);
  if (!isDeepStrictEqual(shape, array.slots!.shape)) remake(flow, array, { shape });
  const pointers = pointersTo(flow, array, element);
  for (const [at, part] of toParts(flow, shape, value).entries()) {
    const stored =
      part.type === 'bool' ? flow.resize(flow.op('select', part, new Constant('i32', 1), 0), 'i8', false) : part;
    flow.store(pointers[at], stored);
  }
}
