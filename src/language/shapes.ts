/**
 * Where paths meet, a variable takes the most exact form that can hold all of its values: its shape. A value is
 * flattened to IR values on each path, and rebuilt from them after the join.
 */

import { isDeepStrictEqual } from 'node:util';
import type { Value } from '../ir/ir.js';
import type { FloatType, Type } from '../ir/types.js';
import { type ArraysShape, arraysShape, flattenArrays, isSameArraysShape, rebuildArrays } from './arrays/merged.js';
import { type BigShape, bigShape, flattenBig, rebuildBig, recallGrowth } from './bigints/form.js';
import { wordShape } from './bigints/wrapping.js';
import { type ChoiceShape, flattenChoice, isSameChoiceShape, layoutOf, rebuildChoice } from './choice-shapes.js';
import { type Copy, isHeldTwice, membersOf } from './copies.js';
import type { Flow } from './flow.js';
import { SOURCE_LIMITS } from './limits.js';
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
import { isAccessor } from './prototypes.js';
import { holds, identityOf, optionsOf } from './selectors.js';
import type { State } from './state.js';
import {
  type ArrayValue,
  boolean,
  type Category,
  type Cell,
  categoryOf,
  describe,
  type Identity,
  type Integer,
  integer,
  isAbsent,
  isLiteral,
  isNullish,
  isThing,
  isUndefined,
  known,
  type Literal,
  type Num,
  type Option,
  type Quotient,
  type Reference,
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
  | ChoiceShape
  | { kind: 'reference'; like: Reference }
  | ArraysShape
  | Copy;

export interface Candidate {
  value: Val;
  state: State;
  /** How many merged options of choices it lies within. */
  nesting?: number;
}

/** Whether a thing exists on every path to the join. */
type Lasts = (thing: Identity) => boolean;

const SHAPES = { sameShape, flatten, rebuild };

const FROZEN =
  'on one path this object is a constant or a struct in an array, and on another it is not, so it cannot be changed. Copy it on that path, as in { ...p } or with its constructor';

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
    return (
      alike &&
      isDeepStrictEqual((a as Copy).keys, (b as Copy).keys) &&
      a.parts.every((part, at) => sameShape(part, b.parts[at]))
    );
  }
  if (a.kind === 'arrays' && b.kind === 'arrays') return isSameArraysShape(a, b);
  if (a.kind === 'bigint' && b.kind === 'bigint') return isDeepStrictEqual(a, b);
  if (a.kind === 'choice' && b.kind === 'choice') return isSameChoiceShape(a, b, SHAPES);
  if (a.kind === 'reference' && b.kind === 'reference') return a.like.arrays.length === b.like.arrays.length;
  return a.kind === b.kind && JSON.stringify(a) === JSON.stringify(b);
}

function conflict(reason: string): Shape {
  return { kind: 'same', value: { kind: 'conflict', reason } };
}

function cannotOutlast(what: string): Shape {
  return conflict(
    `this may be ${what} that was made inside a branch or a loop, which it cannot outlast. Make it beforehand, and choose it there`,
  );
}

/** A boolean among numbers counts as 0 or 1, `null` as 0 and `undefined` as NaN. */
function asNumber(value: Val): Num {
  if (isNullish(value)) return known(Number(value.value));
  return categoryOf(value) === 'boolean' ? known(isMixed(value) ? NaN : 0) : (value as Num);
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
  if (categories.has('bigint')) return flow.mixesReals ? wordShape(values) : bigShape(values, varying);
  if (categories.has('boolean') && !categories.has('number')) return { kind: 'boolean' };
  return numberShape(flow, values.map(asNumber));
}

/** Takes literals and structs of one layout. */
function copyShape(flow: Flow, candidates: Candidate[], lasts: Lasts): Shape {
  const members = candidates.map((candidate) => membersOf(flow, candidate));
  const keys = [...members[0].keys()];
  const [{ value: first }] = candidates;
  const kind = categoryOf(first) === 'array' ? 'list' : 'object';
  const prototype = isLiteral(first) ? first.prototype : undefined;
  if (prototype && !lasts(prototype)) return cannotOutlast('an instance of a class');
  const parts = keys.map((key) => {
    const fields = candidates.map((candidate, at) => ({ ...candidate, value: members[at].get(key)! }));
    return commonShape(flow, fields, lasts, true);
  });
  const originals = candidates.flatMap(({ value }) => flow.sharing.originalsOf(value));
  const reasons = new Set(candidates.map(({ value }) => (isLiteral(value) ? value.frozen : FROZEN)));
  const frozen = reasons.size > 1 || candidates.some(({ value }) => 'name' in value) ? FROZEN : [...reasons][0];
  const [holesFrom] = candidates.flatMap(({ value }) => (value.kind === 'list' && value.holesFrom) || []);
  const sites = frozen ? undefined : new Set(candidates.flatMap(({ value }) => [...((value as Literal).sites ?? [])]));
  return {
    kind,
    keys,
    prototype,
    parts,
    originals,
    holesFrom,
    sites,
    shared: frozen !== undefined || candidates.some(isHeldTwice),
    frozen,
  };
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

/** Makes one value of several that have one layout. */
function mergedShape(flow: Flow, candidates: Candidate[], lasts: Lasts): Shape {
  const values = [...new Set(candidates.map(({ value }) => value))];
  const [first] = values;
  if (first.kind !== 'array' && first.kind !== 'static')
    return referenceShape(values, lasts) ?? copyShape(flow, candidates, lasts);
  return (first.kind === 'array' && arraysShape(flow, values as ArrayValue[], lasts)) || cannotOutlast(describe(first));
}

function thingShape(flow: Flow, given: Candidate[], lasts: Lasts): Shape {
  const candidates = given.flatMap((candidate) => {
    return [...new Set(optionsOf(candidate.value))].map((value): Candidate => ({ ...candidate, value }));
  });
  const values = [...new Map(candidates.map(({ value }) => [identityOf(value), value])).values()];
  const stays = (value: Val): boolean => value.kind === 'known' || (isThing(value) && lasts(value));
  if (values.length === 1 && stays(values[0])) return { kind: 'same', value: values[0] };
  if (values.some(isAccessor))
    return conflict('a getter or a setter must be the same on every path. Put it in a class');
  const reference = referenceShape(values, lasts);
  if (reference) return reference;
  const groups = new Map(
    values.filter((value) => !stays(value)).map((value): [string, Candidate[]] => [layoutOf(value), []]),
  );
  const kept = values.filter((value) => groups.size === 0 || !groups.has(layoutOf(value))) as Option[];
  const isChoice = kept.length + groups.size > 1;
  const nesting = (given[0].nesting ?? 0) + Number(isChoice);
  if (Math.max(groups.size, nesting) > SOURCE_LIMITS.layouts) {
    return conflict(
      'this object or array grows with each round of a loop. Make an array at its full length, and count its elements in a variable',
    );
  }
  if (groups.size > 0) for (const each of candidates) groups.get(layoutOf(each.value))?.push({ ...each, nesting });
  const merged = new Map([...groups].map(([layout, group]) => [layout, mergedShape(flow, group, lasts)]));
  const alone = [...merged.values()].find((shape) => !isChoice || shape.kind === 'same');
  return alone ?? { kind: 'choice', kept, merged };
}

/** With `varying`, even a scalar that is the same everywhere gets a run-time shape. */
export function commonShape(flow: Flow, candidates: Candidate[], lasts: Lasts, varying = false): Shape {
  flow.spend();
  let values = candidates.map(({ value }) => value);
  const [first] = values;
  const earlier = values.find((value) => value.kind === 'conflict');
  if (earlier) return { kind: 'same', value: earlier };
  // A property may come from one path alone, so what it computed there must be passed on.
  const isFixed = varying ? first.kind === 'known' && !isScalar(first) : !isThing(first);
  if (isFixed && values.every((value) => isSame(value, first))) return { kind: 'same', value: first };
  if (values.every(isAbsent)) return thingShape(flow, candidates, lasts);
  values = values.flatMap((value) => (isAbsent(value) ? optionsOf(value) : value));
  const categories = new Set(values.map(categoryOf));
  const defined = values.filter((value) => !isNullish(value));
  const mixesBigints = categories.has('bigint') && (categories.has('number') || categories.has('boolean'));
  if (defined.every(isScalar) && !mixesBigints) {
    const shape = scalarShape(flow, values, categories, varying);
    return categories.size > 1 || values.some(isMixed) ? { kind: 'mixed', parts: [shape] } : shape;
  }
  // `found && object` gives false or an object.
  const others = defined.filter((value) => value.kind !== 'known' || typeof value.value !== 'boolean');
  if (new Set(others.map(categoryOf)).size > 1 || others.some(isScalar)) {
    const kinds = [...new Set(values.map(describe))].join(' or ');
    return conflict(`this may be ${kinds}, depending on the path taken. Give it the same type on every path`);
  }
  if (values.some(({ kind }) => kind === 'text'))
    return conflict('a string with values in it must be the same on every path. Put the print inside the branch');
  return thingShape(flow, candidates, lasts);
}

/** The shape of a variable that a loop changes. */
export function loopShape(flow: Flow, { binding }: Cell, candidates: Candidate[], lasts: Lasts): Shape {
  const shape = commonShape(flow, candidates, lasts, true);
  return shape.kind === 'bigint' && binding ? recallGrowth(flow, binding, shape) : shape;
}

export function flatten(flow: Flow, value: Val, shape: Shape): Value[] {
  const number = (): Num => toNumber(flow, isNullish(value) ? asNumber(value) : value);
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
      if (value.kind === 'choice') {
        const [ofNull, ofUndefined] = [null, undefined].map((each) => flatten(flow, known(each), shape));
        return ofNull.map((part, at) => flow.op('select', holds(flow, value, isUndefined), ofUndefined[at], part));
      }
      return [...flatten(flow, value, shape.parts[0]), tagOf(value)];
    case 'choice':
      return flattenChoice(flow, value, shape, SHAPES);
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
      return rebuildChoice(flow, shape, next, SHAPES);
    case 'reference':
      return { ...shape.like, pointer: next(shape.like.pointer.type) };
    case 'arrays':
      return rebuildArrays(flow, shape, next);
    default: {
      const entries = shape.keys.map((key, at) => [key, rebuild(flow, shape.parts[at], next)] as const);
      const copy = {
        ...makeLiteral(flow, shape.kind, entries),
        frozen: shape.frozen,
        prototype: shape.prototype,
        holesFrom: shape.holesFrom,
        sites: shape.sites,
      };
      if (shape.shared) flow.sharing.link([copy, ...shape.originals]);
      return copy;
    }
  }
}
