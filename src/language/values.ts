/**
 * What an expression is, to the compiler. A function is compiled by running it on these: what is known is computed at
 * once, in JavaScript, and the rest becomes IR. So the result depends only on what the code does, however a build tool
 * has rewritten it.
 */

import type { Access, IndexSite, NumberFormat, ParameterRole } from '../core/signature.js';
import type { ElementType, StructType } from '../core/types.js';
import { type Block, Constant, type Range, type Value } from '../ir/ir.js';
import type { Sequence } from './arrays/sequences.js';
import type { Slots } from './arrays/slots.js';
import type { Assigned, Site } from './assignments.js';
import type { Flow } from './flow.js';
import type { Binding } from './syntax/scopes.js';
import { refuse } from './syntax/source.js';

export type Primitive = number | bigint | boolean | string | undefined | null;

export interface Known<T extends Primitive = Primitive> {
  kind: 'known';
  value: T;
  /** Why it is undefined, where that is likely a slip. Code that tests it may, and any other is refused with this. */
  cause?: string;
}

export interface Bool {
  kind: 'boolean';
  value: Value;
}

/** An i64. */
export interface Integer {
  kind: 'integer';
  value: Value;
}

/**
 * A number that is an integer as a rule, but may not be. It is computed both ways, and the optimiser drops the way that
 * nothing reads.
 * - `quotient`: it comes of rounding a quotient of integers, so only a division by zero makes it anything else. Its
 *   shadow is an f32 in any kernel, which is enough to tell infinities and NaN apart.
 * - `integer`: an f32 kernel made a real of an integer.
 * - `real`: an f32 kernel rounded a real. As a real it is its shadow; as an index it is exact.
 */
export interface Whole {
  kind: 'whole';
  origin: 'quotient' | 'integer' | 'real';
  /** An i64. It counts only where `valid` holds. */
  exact: Value;
  valid: Value;
  /** The same number in f32 arithmetic. */
  shadow: Value;
}

/** A division that has not been done yet, so that rounding or comparing it can be exact. */
export interface Quotient {
  kind: 'quotient';
  dividend: Integer | Whole;
  divisor: Integer | Whole;
}

export interface Real {
  kind: 'real';
  value: Value;
  /** In an f32 kernel: it is known to have no fraction, so arithmetic with integers makes a `Whole` of it. */
  rounded?: boolean;
}

/** An integer in two's complement, in as many words as its range needs. */
export interface Big {
  kind: 'bigint';
  /** Each is an i64, and the lowest comes first. That one is right even if the bigint has overflowed. */
  words: readonly Value[];
  /** Holds unless it has overflowed. Even then, it can only be negative if this says so. */
  range: Range;
  /** A bool. */
  overflowed: Value;
  /** In the maths library: it is read as unsigned, but gives way to a signed operand. */
  yields?: boolean;
}

/** A variable, or a property of a literal. `Flow` holds its value, unless that can never change. */
export interface Cell {
  fixed?: Val;
  /** Of a property: a spread leaves it out. */
  hidden?: boolean;
  binding?: Binding;
  assigned?: Assigned;
  /** Its place in a `State`, given when it is first written. */
  number?: number;
}

/** Something that is passed by reference. */
export interface Identity {
  id: number;
  /** Is in the state of every path on which the thing has been made. Absent if it exists from the start. */
  birth?: Cell;
  /** It has no birth, as its memory is there on every path. But each round of a loop makes it anew in that memory. */
  isRemade?: boolean;
}

/** Elements in memory: an argument, a table, or a local or private array. */
export interface ArrayValue extends Identity {
  kind: 'array';
  element: ElementType;
  access: Access;
  pointer: Value;
  length: Known<number> | Integer;
  /** Names it in errors. A new array takes the name of the first variable that holds it. */
  site: Omit<IndexSite, 'index'>;
  unnamed?: boolean;
  /** It is a `Uint8ClampedArray`, or an argument of u8 of which the launch says whether it is. */
  clamping?: ParameterRole | true;
  /** In JavaScript it is an `Array`, and not a typed array. */
  isPlain?: boolean;
  /** How an `Array` that the kernel made holds each element. */
  slots?: {
    shape: Slots;
    /** Present if its length changes, which `lengthNow` then gives. */
    capacity?: number;
    load(flow: Flow, array: ArrayValue, element: Value): Val;
    store(flow: Flow, array: ArrayValue, element: Value, value: Val): void;
  };
  /** Nothing has been stored in those yet. */
  isBlank?: boolean;
  /** It came from `new Array(n)` in this block, and may still have holes. */
  holesFrom?: Block;
  /** Where in the source the kernel may have made its memory. */
  sites?: ReadonlySet<Site>;
  /** Present if it has no memory of its own. If it holds structs, it lies within one of these. */
  bases?: readonly ArrayValue[];
  /** It may be a subarray. */
  isView?: boolean;
  /** Why a table may not be changed, if it is from outside the kernel. */
  frozen?: string;
  /** Of an argument that has a rank, and of its rows: i64s that count elements. The first axis's size is `length`. */
  axes?: { innerSizes: readonly Value[]; strides: readonly Value[] };
  /** Of a row: an i64 that says how many elements after `pointer` it begins. */
  start?: Value;
  /** The elements of a constant table. */
  table?: readonly (number | bigint)[];
  /** When a field of one of its structs was last assigned, as the latest id given out by then. */
  changedAt?: number;
}

/** An object or array literal, or an instance of a class. Its properties are variables, so it costs no memory. */
export interface Literal extends Identity {
  kind: 'object' | 'list';
  cells: Map<string, Cell>;
  prototype?: Literal;
  /** How the kernel came by it, if it is from outside. */
  name?: string;
  /** Why it may not be changed. */
  frozen?: string;
  /** These two are as an array's. */
  holesFrom?: Block;
  sites?: ReadonlySet<Site>;
}

/** A function, a class, a type or a namespace such as `Math`. */
export interface Static extends Identity {
  kind: 'static';
  name: string;
  call?(flow: Flow, args: Val[], receiver?: Val): Val;
  /** What `new` does with it. */
  construct?(flow: Flow, args: Val[]): Val;
  /** Runs its constructor on an instance of `target`, which is it or extends it, and gives what that returns. */
  initialise?(flow: Flow, instance: Literal, args: Val[], target: Static): Val;
  /** Of a built-in class. */
  isInstance?(value: Val): boolean;
  /** Those of a class or a plain function: its statics, and its `prototype`. */
  properties?(): Literal;
  /** The key of each private name in a class. */
  privateKeys?(): ReadonlyMap<string, string>;
  /** It is no value, but what a property with a getter or a setter holds. */
  accessor?: Record<'get' | 'set', Val | undefined>;
  /** Why it is no number, where it is often taken for one. */
  notANumber?: string;
  /** What an iterator gives. */
  sequence?: Sequence;
  /** Like `Math.max`, it gives the same for many arguments as for two at a time. */
  combines?: boolean;
  /** It refuses more arguments than this. */
  most?: number;
  member?(flow: Flow, key: string): Val | undefined;
  type?: ElementType;
}

/** A struct in an array, or an array in such a struct. */
export interface Reference {
  kind: 'reference';
  /** It is in one of these. */
  arrays: readonly ArrayValue[];
  /** When it was read from its array, as the latest id given out by then. */
  takenAt: number;
  type: StructType;
  pointer: Value;
}

/** One of several options, picked at run time. One may be listed many times. With no thing or string
 * among them, they are just null and undefined. */
export interface Choice {
  kind: 'choice';
  /** An i32, which is an index into the options. */
  selector: Value;
  options: Option[];
}

/** Paths gave a variable values that have no type in common. That is an error only if it is read. */
export interface Conflict {
  kind: 'conflict';
  reason: string;
}

/** A string with run-time values in it, which only `print` takes. */
export interface Text {
  kind: 'text';
  parts: Val[];
  /** Its first part is a number, and the rest are the arguments of this method of that. */
  format?: NumberFormat;
}

export type Thing = ArrayValue | Literal | Static;
/** What is known may be a string, a boolean, null or undefined. */
export type Option = Thing | Reference | Known;
export type Num = Known<number> | Integer | Whole | Quotient | Real;
export type Val = Known | Bool | Num | Big | Thing | Reference | Choice | Conflict | Text;

export const UNDEFINED: Known = { kind: 'known', value: undefined };
export const TRUE = new Constant('bool', true);
export const FALSE = new Constant('bool', false);

export function known<T extends Primitive>(value: T): Known<T> {
  return { kind: 'known', value };
}

export function boolean(value: Value): Bool {
  return { kind: 'boolean', value };
}

export function integer(value: Value): Integer {
  return { kind: 'integer', value };
}

export function real(value: Value): Real {
  return { kind: 'real', value };
}

export function isUndefined(value: Val): boolean {
  return value.kind === 'known' && value.value === undefined;
}

export function isNullish(value: Val): value is Known<null | undefined> {
  return value.kind === 'known' && (value.value ?? null) === null;
}

/** It is null or undefined on every path, though perhaps not the same one. */
export function isAbsent(value: Val): boolean {
  return value.kind === 'choice' ? value.options.every(isNullish) : isNullish(value);
}

export function isObject(value: Val): boolean {
  return ['object', 'array', 'function'].includes(categoryOf(value));
}

export function isThing(value: Val): value is Thing {
  return 'id' in value;
}

export function isByReference(value: Val): value is Thing | Reference {
  return isThing(value) || value.kind === 'reference';
}

export function isLiteral(value: Val): value is Literal {
  return value.kind === 'object' || value.kind === 'list';
}

export type Category =
  'number' | 'bigint' | 'boolean' | 'string' | 'undefined' | 'null' | 'object' | 'array' | 'function';

/** Much as `typeof`, but it tells arrays and null from objects. A choice is what its objects or strings are. */
export function categoryOf(value: Val): Category {
  switch (value.kind) {
    case 'known':
      return value.value === null ? 'null' : (typeof value.value as Category);
    case 'boolean':
    case 'bigint':
    case 'array':
    case 'object':
      return value.kind;
    case 'list':
      return 'array';
    case 'reference':
      return value.type.element ? 'array' : 'object';
    case 'static':
      return value.call ? 'function' : 'object';
    case 'choice':
      if (isAbsent(value)) return 'undefined';
      return value.options.some(isByReference) ? categoryOf(value.options.find(isByReference)!) : 'string';
    case 'text':
      return 'string';
    case 'conflict':
      return refuse(value.reason);
    default:
      return 'number';
  }
}

/** Such as "a number", for messages. */
export function describe(value: Val): string {
  const category = categoryOf(value);
  if (category === 'undefined' || category === 'null') return category;
  return `${category === 'object' || category === 'array' ? 'an' : 'a'} ${category}`;
}

export function basesOf(array: ArrayValue): readonly ArrayValue[] {
  return array.bases?.length ? array.bases : [array];
}

/** The class of a typed array. Undefined for what would be an `Array` in JavaScript. */
export function typedClassOf(value: Val): string | undefined {
  if (value.kind !== 'array' || value.isPlain || value.axes?.innerSizes.length) return undefined;
  const { element, clamping } = value;
  if (element.kind === 'struct' || element.name === 'bool') return undefined;
  if (element.name === 'f16') return 'Float16Array';
  return clamping === true ? 'Uint8ClampedArray' : element.arrayClass.name;
}
