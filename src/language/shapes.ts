/**
 * Where paths meet, a variable takes the most exact form that can hold all of its values: its shape. A value is
 * flattened to IR values on each path, and rebuilt from them after the join.
 */
import type { ElementType } from '../core/types.js';
import { Constant, type Value } from '../ir/ir.js';
import type { FloatType, Type } from '../ir/types.js';
import { categoryOfType, isRealType, signOf } from './elements.js';
import type { Flow, State } from './flow.js';
import { isMixed, tagOf, withTag } from './mixed.js';
import { divide } from './numbers/arithmetic.js';
import { grownSign } from './numbers/bigints.js';
import {
  classOf,
  commonOrigin,
  exactOf,
  realTypeOf,
  toBig,
  toCondition,
  toNumber,
  toReal,
  toWhole,
} from './numbers/convert.js';
import { getMember, makeLiteral } from './objects.js';
import {
  big,
  boolean,
  type Category,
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
  type Sign,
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
  | { kind: 'bigint'; sign: Sign }
  | { kind: 'choice'; options: Thing[] }
  | { kind: 'reference'; like: Reference }
  /** A new literal. `shared` are the originals that something else may still reach. */
  | { kind: 'object' | 'list'; keys: string[]; parts: Shape[]; shared?: Literal[] };

export interface Candidate {
  value: Val;
  state: State;
}

/** Whether a thing exists on every path to the join. */
type Lasts = (thing: Identity) => boolean;

const SHARED =
  'this object may be one that another variable or an array also holds, and a kernel cannot follow that across a branch or a loop. Assign a new object instead of changing this one';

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
    const alike = a.kind === b.kind && 'shared' in a === 'shared' in b && a.parts.length === b.parts.length;
    return alike && a.parts.every((part, at) => sameShape(part, b.parts[at]));
  }
  if (a.kind === 'choice' && b.kind === 'choice') return a.options.length === b.options.length;
  return a.kind === b.kind && (a.kind === 'reference' || JSON.stringify(a) === JSON.stringify(b));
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

function scalarShape(flow: Flow, values: Val[], categories: ReadonlySet<Category>): Shape {
  if (categories.has('number')) return numberShape(flow, values.map(asNumber));
  if (categories.has('boolean')) return { kind: 'boolean' };
  const bigs = values.filter((value) => !isUndefined(value));
  // A negative constant is there to be compared with, as in `let best = -1n`.
  const negative = bigs.some((value) => value.kind === 'known' && (value.value as bigint) < 0n);
  return { kind: 'bigint', sign: negative ? 'signed' : grownSign(...bigs.map((value) => toBig(value).sign)) };
}

/** Stands for any value that a field of a struct in memory can have. */
function placeholder(flow: Flow, type: ElementType, owner: Reference): Val {
  if (type.kind === 'struct') return { ...owner, type };
  const category = categoryOfType(type);
  if (category === 'boolean') return boolean(FALSE);
  if (category === 'bigint') return big(FALSE, signOf(type));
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
  return [...state.values()].filter(holds).length > 1;
}

function copyShape(flow: Flow, candidates: Candidate[], lasts: Lasts): Shape {
  const members = candidates.map((candidate) => membersOf(flow, candidate));
  const keys = [...(members[0]?.keys() ?? [])];
  const kind = candidates[0].value.kind === 'list' ? 'list' : 'object';
  if (!members.every((map) => map?.size === keys.length && keys.every((key) => map.has(key)))) {
    return conflict(
      `${describe(candidates[0].value)} that is made inside a branch or a loop can replace only one with the same properties or length, and only a literal can be made there`,
    );
  }
  const parts = keys.map((key) => {
    const fields = candidates.map(({ state }, at) => ({ value: members[at]!.get(key)!, state }));
    return commonShape(flow, fields, lasts, true);
  });
  const shared = candidates.filter((each) => !isLiteral(each.value) || each.value.frozen || isHeldTwice(each));
  if (shared.length === 0) return { kind, keys, parts };
  return { kind, keys, parts, shared: shared.map(({ value }) => value).filter(isLiteral) };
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
  if (first.kind === 'reference' && lasts(first.array)) {
    const alike = (value: Val) =>
      value.kind === 'reference' && value.array === first.array && value.type === first.type;
    if (values.every(alike)) return { kind: 'reference', like: first };
  }
  return copyShape(flow, candidates, lasts);
}

/** With `varying`, even a scalar that is the same everywhere gets a run-time shape. */
export function commonShape(flow: Flow, candidates: Candidate[], lasts: Lasts, varying = false): Shape {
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
    const shape = scalarShape(flow, values, categories);
    return categories.size > 1 || values.some(isMixed) ? { kind: 'mixed', parts: [shape] } : shape;
  }
  if (categories.size > 1) {
    const kinds = [...new Set(values.map(describe))].join(' or ');
    return conflict(`this may be ${kinds}, depending on the path taken. Give it the same type on every path`);
  }
  if (categories.has('string'))
    return conflict('a string must be the same on every path. Put the print inside the branch');
  return thingShape(flow, candidates, lasts);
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
      return [toBig(isUndefined(value) ? known(0n) : value).value];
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
    default:
      for (const original of shape.shared ?? []) original.frozen ??= SHARED;
      return shape.keys.flatMap((key, at) => flatten(flow, getMember(flow, value, known(key)), shape.parts[at]));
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
      return big(next('i64'), shape.sign);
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
    default: {
      const entries = shape.keys.map((key, at) => [key, rebuild(flow, shape.parts[at], next)] as const);
      return { ...makeLiteral(flow, shape.kind, entries), frozen: shape.shared && SHARED };
    }
  }
}
