/**
 * Where paths meet, a variable takes the most exact form that can hold all of its values: its shape. A value is
 * flattened to IR values on each path, and rebuilt from them after the join.
 */

import { isDeepStrictEqual } from 'node:util';
import type { ElementType } from '../core/types.js';
import { Constant, type Value } from '../ir/ir.js';
import type { FloatType, Type } from '../ir/types.js';
import { type ArraysShape, arraysShape, flattenArrays, isSameArraysShape, rebuildArrays } from './arrays/merged.js';
import { type BigShape, bigShape, flattenBig, rebuildBig, recallGrowth } from './bigints/form.js';
import { wordShape } from './bigints/wrapping.js';
import { categoryOfType, isRealType, storedBig } from './elements.js';
import type { Flow } from './flow.js';
import { makeLiteral } from './literals.js';
import { isMixed, tagOf, withTag } from './mixed.js';
import { divide } from './numbers/arithmetic.js';
import {
  classOf,
  commonOrigin,
  exactOf,
  realTypeOf,
  toCondition,
  toNumber,
  toReal,
  toWhole,
} from './numbers/convert.js';
import { getMember } from './objects.js';
import type { Original } from './sharing.js';
import type { State } from './state.js';
import {
  boolean,
  type Category,
  type Cell,
  categoryOf,
  describe,
  FALSE,
  type Identity,
  type Integer,
  integer,
  isLiteral,
  isThing,
  isUndefined,
  known,
  type Literal,
  type Num,
  type Quotient,
  type Reference,
  real,
  type Thing,
  type Val,
  type Whole,
} from './values.js';

export type Shape =
  | { kind: 'same'; value: Val }
  | { kind: 'boolean' }
  | { kind: 'integer' }
  | { kind: 'whole'; origin: Whole['origin'] }
  | { kind: 'quotient'; parts: Shape[] }
  | { kind: 'mixed'; parts: [Shape] }
  | { kind: 'real'; type: FloatType; rounded: boolean }
  | BigShape
  | { kind: 'choice'; options: Thing[] }
  | { kind: 'reference'; like: Reference }
  | ArraysShape
  | Copy;

/** A new literal, with the properties of whichever original the path brought. */
interface Copy {
  kind: 'object' | 'list';
  keys: string[];
  parts: Shape[];
  originals: Original[];
  /** Something else may still reach an original. */
  shared: boolean;
  /** An original is a constant or is in memory, where a change to the copy would not reach it. */
  frozen: boolean;
  holesFrom?: Literal['holesFrom'];
}

export interface Candidate {
  value: Val;
  state: State;
}

/** Whether a thing exists on every path to the join. */
type Lasts = (thing: Identity) => boolean;

const FROZEN =
  'on one path this object is a constant or a struct in an array, and on another it is not, so it cannot be changed. Copy it on that path, as in { ...p }';

function isCopy(shape: Shape): shape is Copy {
  return 'originals' in shape;
}

export function isSame(a: Val, b: Val): boolean {
  if (a.kind === 'conflict' && b.kind === 'conflict') return true;
  return a === b || (a.kind === 'known' && b.kind === 'known' && Object.is(a.value, b.value));
}

export function isScalar(value: Val): boolean {
  return value.kind !== 'conflict' && ['number', 'bigint', 'boolean'].includes(categoryOf(value));
}

export function sameShape(a: Shape, b: Shape): boolean {
  if (a.kind === 'same' && b.kind === 'same') return isSame(a.value, b.value);
  if ('parts' in a && 'parts' in b) {
    const alike = a.kind === b.kind && a.parts.length === b.parts.length && (a as Copy).frozen === (b as Copy).frozen;
    return alike && a.parts.every((part, at) => sameShape(part, b.parts[at]));
  }
  if (a.kind === 'arrays' && b.kind === 'arrays') return isSameArraysShape(a, b);
  if (a.kind === 'bigint' && b.kind === 'bigint') return isDeepStrictEqual(a, b);
  if (a.kind === 'choice' && b.kind === 'choice') return a.options.length === b.options.length;
  if (a.kind === 'reference' && b.kind === 'reference') return a.like.arrays.length === b.like.arrays.length;
  return a.kind === b.kind && JSON.stringify(a) === JSON.stringify(b);
}

function conflict(reason: string): Shape {
  return { kind: 'same', value: { kind: 'conflict', reason } };
}

/** A boolean among numbers counts as 0 or 1, and `undefined` as NaN. */
function asNumber(value: Val): Num {
  if (isUndefined(value)) return known(NaN);
  return categoryOf(value) === 'boolean' ? known(0) : (value as Num);
}

function numberShape(flow: Flow, numbers: Num[]): Shape {
  const classes = numbers.map((number) => classOf(flow, number));
  if (classes.includes('real') || classes.every((name) => name === 'rounded')) {
    return { kind: 'real', type: realTypeOf(flow, ...numbers), rounded: !classes.includes('real') };
  }
  if (classes.includes('quotient')) {
    const dividends = numbers.map((number) => (number.kind === 'quotient' ? number.dividend : number));
    const divisors = numbers.map((number) => (number.kind === 'quotient' ? number.divisor : known(1)));
    return { kind: 'quotient', parts: [numberShape(flow, dividends), numberShape(flow, divisors)] };
  }
  if (classes.every((name) => name === 'integer')) return { kind: 'integer' };
  const origins = numbers.map((number) => (number.kind === 'whole' ? number.origin : 'quotient'));
  return { kind: 'whole', origin: classes.includes('rounded') ? 'real' : commonOrigin(...origins) };
}

function scalarShape(flow: Flow, values: Val[], categories: ReadonlySet<Category>, varying: boolean): Shape {
  if (categories.has('number')) return numberShape(flow, values.map(asNumber));
  if (categories.has('boolean')) return { kind: 'boolean' };
  return flow.mixesReals ? wordShape(values) : bigShape(values, varying);
}

/** Stands for any value that a field of a struct in memory can have. */
function placeholder(flow: Flow, type: ElementType, owner: Reference): Val {
  if (type.kind === 'struct') return { ...owner, type };
  const category = categoryOfType(type);
  if (category === 'boolean') return boolean(FALSE);
  if (category === 'bigint') return storedBig(type, FALSE);
  return isRealType(type) ? real(new Constant(flow.real, 0)) : integer(FALSE);
}

function membersOf(flow: Flow, { value, state }: Candidate): Map<string, Val> | undefined {
  if (isLiteral(value)) return new Map([...value.cells].map(([key, cell]) => [key, cell.fixed ?? state.get(cell)!]));
  if (value.kind !== 'reference') return undefined;
  return new Map(Object.entries(value.type.fields).map(([key, field]) => [key, placeholder(flow, field, value)]));
}

function isHeldTwice({ value, state }: Candidate): boolean {
  const holds = (held: Val): boolean =>
    held === value || (held.kind === 'choice' && held.options.includes(value as Thing));
  return state.values().filter(holds).length > 1;
}

function whyNoCopy(values: Val[]): string {
  if (values.some(({ kind }) => kind === 'static' || kind === 'array')) {
    return `this may be ${describe(values[0])} that was made inside a branch or a loop, which it cannot outlast. Make it beforehand, and choose it there`;
  }
  const differing = values[0].kind === 'list' ? 'length' : 'properties';
  return `this is ${describe(values[0])} whose ${differing} would depend on the path taken. Give it the same ${differing} on every path`;
}

function copyShape(flow: Flow, candidates: Candidate[], lasts: Lasts): Shape {
  const members = candidates.map((candidate) => membersOf(flow, candidate));
  const keys = [...(members[0]?.keys() ?? [])];
  const kind = categoryOf(candidates[0].value) === 'array' ? 'list' : 'object';
  if (!members.every((map) => map?.size === keys.length && keys.every((key) => map.has(key)))) {
    return conflict(whyNoCopy(candidates.map(({ value }) => value)));
  }
  const parts = keys.map((key) => {
    const fields = candidates.map(({ state }, at) => ({ value: members[at]!.get(key)!, state }));
    return commonShape(flow, fields, lasts, true);
  });
  const originals = candidates.flatMap(({ value }) => flow.sharing.originalsOf(value));
  const frozen = candidates.some(({ value }) => !isLiteral(value) || value.frozen);
  const [holesFrom] = candidates.flatMap(({ value }) => (value.kind === 'list' && value.holesFrom) || []);
  return { kind, keys, parts, originals, holesFrom, shared: frozen || candidates.some(isHeldTwice), frozen };
}

/** Links the originals of each copy that is shared. That can make other copies of them shared, and so on. */
export function linkOriginals({ sharing }: Flow, shapes: Iterable<Shape>): void {
  const copies = [...shapes].filter(isCopy);
  const link = (copy: Copy, ownerIsShared: boolean): void => {
    copy.shared ||= ownerIsShared || copy.originals.some((original) => sharing.isShared(original));
    if (copy.shared) sharing.link(copy.originals);
    for (const part of copy.parts.filter(isCopy)) link(part, copy.shared);
  };
  for (let merges = -1; merges < sharing.merges.length; ) {
    merges = sharing.merges.length;
    for (const copy of copies) link(copy, false);
  }
}

/** One pointer serves for structs of one type in one kind of memory. */
function referenceShape(values: Val[], lasts: Lasts): Shape | undefined {
  if (!values.every((value) => value.kind === 'reference')) return undefined;
  const [first] = values;
  const arrays = [...new Set(values.flatMap((value) => value.arrays))];
  const alike = values.every(
    ({ type, pointer }) => type.name === first.type.name && pointer.type === first.pointer.type,
  );
  if (!alike || !arrays.every(lasts)) return undefined;
  return { kind: 'reference', like: { ...first, arrays, takenAt: Math.min(...values.map(({ takenAt }) => takenAt)) } };
}

function thingShape(flow: Flow, given: Candidate[], lasts: Lasts): Shape {
  const candidates = given.flatMap(({ value, state }) => {
    return (value.kind === 'choice' ? value.options : [value]).map((option): Candidate => ({ value: option, state }));
  });
  const values = [...new Set(candidates.map(({ value }) => value))];
  const [first] = values;
  if (values.every(isThing) && values.every(lasts)) {
    return values.length === 1 ? { kind: 'same', value: first } : { kind: 'choice', options: values };
  }
  return referenceShape(values, lasts) ?? arraysShape(flow, values, lasts) ?? copyShape(flow, candidates, lasts);
}

/** With `varying`, even a scalar that is the same everywhere gets a run-time shape. */
export function commonShape(flow: Flow, candidates: Candidate[], lasts: Lasts, varying = false): Shape {
  flow.spend();
  const values = candidates.map(({ value }) => value);
  const [first] = values;
  const earlier = values.find((value) => value.kind === 'conflict');
  if (earlier) return { kind: 'same', value: earlier };
  const isFixed = !isThing(first) && !(varying && isScalar(first));
  if (isFixed && values.every((value) => isSame(value, first))) return { kind: 'same', value: first };
  const categories = new Set(values.map(categoryOf));
  const defined = values.filter((value) => !isUndefined(value));
  const mixesBigints = categories.has('bigint') && (categories.has('number') || categories.has('boolean'));
  if (defined.every(isScalar) && !mixesBigints) {
    const shape = scalarShape(flow, values, categories, varying);
    return categories.size > 1 || values.some(isMixed) ? { kind: 'mixed', parts: [shape] } : shape;
  }
  if (categories.size > 1) {
    const kinds = [...new Set(values.map(describe))].join(' or ');
    return conflict(`this may be ${kinds}, depending on the path taken. Give it the same type on every path`);
  }
  if (categories.has('string'))
    return conflict('a string must be the same on every path. Use a number for it, or put the print inside the branch');
  return thingShape(flow, candidates, lasts);
}

/** The shape of a variable that a loop changes. */
export function loopShape(flow: Flow, { binding }: Cell, candidates: Candidate[], lasts: Lasts): Shape {
  const shape = commonShape(flow, candidates, lasts, true);
  return shape.kind === 'bigint' && binding ? recallGrowth(flow, binding, shape) : shape;
}

export function flatten(flow: Flow, value: Val, shape: Shape): Value[] {
  const number = (): Num => toNumber(flow, isUndefined(value) ? known(NaN) : value);
  switch (shape.kind) {
    case 'same':
      return [];
    case 'boolean':
      return [toCondition(flow, value)];
    case 'integer':
      return [exactOf(number())];
    case 'real':
      return [toReal(flow, number(), shape.type)];
    case 'bigint':
      return flattenBig(flow, value, shape);
    case 'whole': {
      const { exact, valid, shadow, origin } = toWhole(flow, number());
      return [exact, valid, shape.origin === 'real' && origin !== 'real' ? toReal(flow, number()) : shadow];
    }
    case 'quotient': {
      const { dividend, divisor } = value.kind === 'quotient' ? value : (divide(flow, number(), known(1)) as Quotient);
      return [...flatten(flow, dividend, shape.parts[0]), ...flatten(flow, divisor, shape.parts[1])];
    }
    case 'mixed':
      return [...flatten(flow, value, shape.parts[0]), tagOf(value)];
    case 'choice':
      return [value.kind === 'choice' ? value.selector : new Constant('i32', (value as Thing).id)];
    case 'reference':
      return [(value as Reference).pointer];
    case 'arrays':
      return flattenArrays(flow, value, shape);
    default:
      return shape.parts.flatMap((part, at) => {
        return part.kind === 'same' ? [] : flatten(flow, getMember(flow, value, known(shape.keys[at])), part);
      });
  }
}

export function rebuild(flow: Flow, shape: Shape, next: (type: Type) => Value): Val {
  switch (shape.kind) {
    case 'same':
      return shape.value;
    case 'boolean':
      return boolean(next('bool'));
    case 'integer':
      return integer(next('i64'));
    case 'real':
      return { kind: 'real', value: next(shape.type), rounded: shape.rounded };
    case 'bigint':
      return rebuildBig(shape, next);
    case 'whole':
      return { ...shape, exact: next('i64'), valid: next('bool'), shadow: next('f32') };
    case 'quotient': {
      const [dividend, divisor] = shape.parts.map((part) => rebuild(flow, part, next) as Integer | Whole);
      return { kind: 'quotient', dividend, divisor };
    }
    case 'mixed':
      return withTag(rebuild(flow, shape.parts[0], next), next('i32'));
    case 'choice':
      return { ...shape, selector: next('i32') };
    case 'reference':
      return { ...shape.like, pointer: next(shape.like.pointer.type) };
    case 'arrays':
      return rebuildArrays(flow, shape, next);
    default: {
      const entries = shape.keys.map((key, at) => [key, rebuild(flow, shape.parts[at], next)] as const);
      const copy = {
        ...makeLiteral(flow, shape.kind, entries),
        frozen: shape.frozen ? FROZEN : undefined,
        holesFrom: shape.holesFrom,
      };
      if (shape.shared) flow.sharing.link([copy, ...shape.originals]);
      return copy;
    }
  }
}
