/**
 * Structs in memory. In JavaScript, replacing an element leaves the old object with whoever holds it. Here a store
 * overwrites it, so its holders take a copy first.
 */
import type { ElementType, StructType } from '../core/types.js';
import type { Value } from '../ir/ir.js';
import { dispatchAll } from './choices.js';
import type { Flow } from './flow.js';
import { makeLiteral, makeStruct } from './literals.js';
import { valueAt } from './memory.js';
import { heldIn } from './prototypes.js';
import { optionsOf } from './selectors.js';
import { refuse } from './syntax/source.js';
import { type ArrayValue, type Cell, type Conflict, isLiteral, type Reference, type Val } from './values.js';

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

export function snapshot(flow: Flow, value: Val): Val {
  if (value.kind !== 'reference') return value;
  const copyField = (name: string) => snapshot(flow, valueAt(flow, value.arrays, ...fieldOf(flow, value, name)));
  const copy = { ...makeStruct(flow, value.type, copyField), frozen: DETACHED };
  flow.sharing.link([copy, ...flow.sharing.originalsOf(value)]);
  return copy;
}

function leadsToStruct(flow: Flow, value: Val): boolean {
  if (value.kind === 'choice') return value.options.some((option) => leadsToStruct(flow, option));
  if (!isLiteral(value) || value.name) return value.kind === 'reference';
  return [...value.cells.values()].some((cell) => leadsToStruct(flow, heldIn(flow, cell)));
}

/** A copy in which every option can be read. The pointer of an option that is not picked leads nowhere. */
export function readOut(flow: Flow, value: Val): Val {
  if (!leadsToStruct(flow, value)) return value;
  if (value.kind === 'choice') return dispatchAll(flow, value, (option) => readOut(flow, option));
  if (!isLiteral(value)) return snapshot(flow, value);
  const entries = [...value.cells].map(([key, cell]) => [key, readOut(flow, heldIn(flow, cell))] as const);
  return { ...makeLiteral(flow, value.kind, entries), prototype: value.prototype };
}

/** Puts a copy in the place of any reference that a cell may hold. */
function detach(flow: Flow, cell: Cell): void {
  const value = heldIn(flow, cell);
  const copy = (option: Val): Val => snapshot(flow, option);
  flow.write(cell, value.kind === 'choice' ? dispatchAll(flow, value, copy) : copy(value));
}

/** The references that variables, properties and unfinished expressions hold, and can read. */
function heldReferences(flow: Flow): [Cell, Reference][] {
  const isReadable = (value: Val): value is Reference =>
    value.kind === 'reference' && value.arrays.every(({ access }) => access !== 'output');
  return flow.state.references().flatMap(([cell, value]) => {
    return [...new Set(optionsOf(value))].filter(isReadable).map((held): [Cell, Reference] => [cell, held]);
  });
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
    if (mayBeReplaced) detach(flow, cell);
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
    if (mayBeChanging) flow.write(cell, RACED);
    else detach(flow, cell);
  }
}
