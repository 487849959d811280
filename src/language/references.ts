/**
 * Structs in memory. In JavaScript, replacing an element leaves the old object with whoever holds it. Here a store
 * overwrites it, so its holders take a copy first.
 */
import type { ElementType, StructType } from '../core/types.js';
import type { Value } from '../ir/ir.js';
import type { Flow } from './flow.js';
import { makeStruct } from './literals.js';
import { valueAt } from './memory.js';
import { refuse } from './syntax/source.js';
import type { ArrayValue, Cell, Conflict, Reference, Val } from './values.js';

const DETACHED =
  'this struct was read before an element of its array was replaced, so it may no longer be in the array. Change the element through the array, as in a[i].x = 1';

const RACED: Conflict = {
  kind: 'conflict',
  reason:
    'other work-items may change this struct before a barrier, and replace it after. Read it from its array again, or copy it first, as in { ...a[i] }',
};

export function fieldOf(flow: Flow, { type, pointer }: Reference, name: string): [ElementType, Value] {
  if (!Object.hasOwn(type.fields, name)) refuse(`the struct ${type.name} has no field \`${name}\``);
  return [type.fields[name], flow.op('offset', pointer, type.offsets[name])];
}

function snapshot(flow: Flow, value: Val): Val {
  if (value.kind !== 'reference') return value;
  const copyField = (name: string) => snapshot(flow, valueAt(flow, value.arrays, ...fieldOf(flow, value, name)));
  const copy = { ...makeStruct(flow, value.type, copyField), frozen: DETACHED };
  flow.sharing.link([copy, ...flow.sharing.originalsOf(value)]);
  return copy;
}

/** The references that variables, properties and unfinished expressions hold, and can read. */
function heldReferences(flow: Flow): [Cell, Reference][] {
  return flow.state.references().filter(([, { arrays }]) => arrays.every(({ access }) => access !== 'output'));
}

function structsIn(type: ElementType): StructType[] {
  return type.kind === 'struct'
    ? [type, ...(type.element ? [type.element] : Object.values(type.fields)).flatMap(structsIn)]
    : [];
}

/** Names the structs of a type in some arrays, alike in each compilation of a kernel. */
function placesOf(arrays: readonly ArrayValue[], type: StructType): string[] {
  return arrays.map(({ site }) => `${site.array} ${type.name}`);
}

/** Call this before storing a struct of the type in one of the arrays. */
export function beforeReplacing(flow: Flow, arrays: readonly ArrayValue[], replaced: StructType): void {
  const types = structsIn(replaced);
  for (const place of types.flatMap((type) => placesOf(arrays, type))) {
    if (flow.heldOverBarrier.has(place)) flow.assignments.noteReplaced(place);
  }
  for (const [cell, held] of heldReferences(flow)) {
    const mayBeReplaced =
      held.arrays.some((array) => arrays.includes(array)) && types.some(({ name }) => name === held.type.name);
    if (mayBeReplaced) flow.write(cell, snapshot(flow, held));
  }
}

/** Call this after storing a field. Copies of the struct are then out of date. */
export function afterChanging(flow: Flow, changed: Reference, names: readonly string[]): void {
  for (const name of names) flow.sharing.spoilOthers(flow.state, changed, name);
  for (const array of changed.arrays) array.changedAt = flow.nextId();
}

/** Once past a barrier, another work-item may replace a struct before this one reaches its own store. */
export function beforeBarrier(flow: Flow): void {
  for (const [cell, held] of heldReferences(flow)) {
    const places = held.pointer.type === 'private*' ? [] : placesOf(held.arrays, held.type);
    for (const place of places) flow.heldOverBarrier.add(place);
    if (!places.some((place) => flow.assignments.isReplaced(place))) continue;
    const mayBeChanging = held.arrays.some(({ changedAt = 0 }) => changedAt > held.takenAt);
    flow.write(cell, mayBeChanging ? RACED : snapshot(flow, held));
  }
}
