/** Constant strings, and the single characters that a kernel reads from them as it runs. */
import { attempt } from '../core/attempt.js';
import { NUMBER_FORMATS } from '../core/signature.js';
import { u16 } from '../core/types.js';
import type { Value } from '../ir/ir.js';
import { type Count, fromEnd, toCount, within } from './arrays/counts.js';
import type { Sequence } from './arrays/sequences.js';
import { entryOf } from './assignments.js';
import type { Flow } from './flow.js';
import { SOURCE_LIMITS } from './limits.js';
import { makeList } from './literals.js';
import { loadElement, makeTable } from './memory.js';
import { exactOf, i64, toNumber } from './numbers/convert.js';
import { refuse } from './syntax/source.js';
import {
  type ArrayValue,
  boolean,
  categoryOf,
  integer,
  known,
  type Num,
  type Primitive,
  type Static,
  UNDEFINED,
  type Val,
} from './values.js';

const FOLDED =
  `at charAt charCodeAt codePointAt concat endsWith includes indexOf lastIndexOf padEnd padStart repeat replace
  replaceAll slice split startsWith substring toLowerCase toUpperCase trim trimEnd trimStart`.split(/\s+/);
const SURROGATE = /[\ud800-\udfff]/;
/** The code of the empty string, which `charAt` gives past the end. */
const NO_CHARACTER = -1;

const tables = new WeakMap<Flow, Map<string, ArrayValue>>();

function codeAt(flow: Flow, text: string, index: Val): Val {
  const byText = entryOf(tables, flow, () => new Map<string, ArrayValue>());
  const codes = () => Array.from({ length: text.length }, (_, at) => text.charCodeAt(at));
  const table = entryOf(byText, text, () => makeTable(flow, 'a string', u16, codes()));
  return loadElement(flow, table, toNumber(flow, index));
}

export function character(code: Val): Val {
  if (code.kind === 'known') return known(code.value === NO_CHARACTER ? '' : String.fromCharCode(code.value as number));
  return { kind: 'text', parts: [], code: exactOf(code as Num) };
}

/** The code of a string that has one character at most, as an i64. They sort as the strings do. */
export function codeOf(value: Val): Value | undefined {
  if (value.kind === 'text') return value.code;
  if (value.kind !== 'known' || typeof value.value !== 'string' || value.value.length > 1) return undefined;
  return i64(value.value === '' ? NO_CHARACTER : value.value.charCodeAt(0));
}

export function charactersOf(flow: Flow, text: string): Sequence {
  if (!SURROGATE.test(text))
    return { length: known(text.length), at: (index) => character(codeAt(flow, text, index)), isUnrolled: false };
  const points = [...text];
  return {
    length: known(points.length),
    at: (index) => known(points[(index as Count).value as number]),
    isUnrolled: true,
  };
}

function lengthOf(flow: Flow, string: Val): Count {
  if (string.kind === 'known') return known((string.value as string).length);
  return integer(flow.op('select', flow.op('eq', requireCode(string), NO_CHARACTER), i64(0), 1));
}

function requireCode(string: Val): Value {
  return codeOf(string) ?? refuse('a string with values in it can only be printed');
}

/** `string.length` or `string[index]`. */
export function stringMember(flow: Flow, string: Val, key: Val, index: Num | undefined): Val {
  if (key.kind === 'known' && key.value === 'length') return lengthOf(flow, string);
  if (!index || string.kind !== 'known')
    refuse(`a string in a kernel has no \`${key.kind === 'known' ? key.value : 'index'}\``);
  const text = string.value as string;
  return index.kind === 'known' ? known(text[index.value]) : character(codeAt(flow, text, index));
}

function fold(flow: Flow, text: string, name: string, args: Primitive[]): Val {
  const count = name === 'repeat' ? text.length * Number(args[0]) : name.startsWith('pad') ? Number(args[0]) : 0;
  const tooLong = `this constant has over ${SOURCE_LIMITS.constantSize} characters, which is the limit`;
  if (count > SOURCE_LIMITS.constantSize) refuse(tooLong);
  let result: Primitive | string[];
  try {
    result = (text[name as 'concat'] as (...args: Primitive[]) => Primitive | string[])(...args);
  } catch (error) {
    return refuse(`${name} throws: ${(error as Error).message}`);
  }
  if (String(result).length > SOURCE_LIMITS.constantSize) refuse(tooLong);
  return Array.isArray(result) ? makeList(flow, result.map(known)) : known(result);
}

function indexOf(flow: Flow, text: string, wanted: Val): Value {
  const code = codeOf(wanted) ?? refuse('a string can be searched for a constant, or for one character');
  const firsts = [...new Set(text.split(''))].map((each) => [each.charCodeAt(0), text.indexOf(each)]);
  const choose = (rest: Value, [each, at]: number[]): Value => flow.op('select', flow.op('eq', code, each), at, rest);
  return [...firsts, [NO_CHARACTER, 0]].reduce(choose, i64(-1));
}

function callMethod(flow: Flow, string: Val, name: string, args: Val[]): Val {
  const text = string.kind === 'known' ? (string.value as string) : undefined;
  if (text !== undefined && args.every((each) => each.kind === 'known')) {
    return fold(
      flow,
      text,
      name,
      args.map(({ value }) => value),
    );
  }
  if (text !== undefined && args.length === 1 && (name === 'indexOf' || name === 'includes')) {
    const index = indexOf(flow, text, args[0]);
    return name === 'indexOf' ? integer(index) : boolean(flow.op('ne', index, -1));
  }
  const length = lengthOf(flow, string);
  const code = (index: Val): Val => (text === undefined ? integer(requireCode(string)) : codeAt(flow, text, index));
  const codeOr = (missing: Val): Val => within(flow, toCount(flow, args[0]), length, code, missing);
  if (name === 'charCodeAt') return codeOr(known(NaN));
  if (name === 'codePointAt' && !SURROGATE.test(text ?? '')) return codeOr(UNDEFINED);
  if (name === 'charAt') return character(codeOr(known(NO_CHARACTER)));
  if (name === 'at' && text !== undefined) return character(code(fromEnd(flow, toCount(flow, args[0]), length)));
  return refuse(`\`${name}\` needs a constant string and constant arguments. As a kernel runs, it can use charCodeAt`);
}

export function stringMethodOf(flow: Flow, string: Val, name: string): Static | undefined {
  if (!FOLDED.includes(name)) return undefined;
  return { kind: 'static', name, call: (_, args) => callMethod(flow, string, name, args), ...flow.newIdentity() };
}

/** `toFixed` and its kin, of a number or a bigint. */
export function formatOf(flow: Flow, number: Val, name: string): Static | undefined {
  const format = NUMBER_FORMATS.find((each) => each === name);
  if (!format) return undefined;
  const call = (_: Flow, [digits = UNDEFINED]: Val[]): Val => {
    if (digits.kind !== 'known') refuse(`the argument of ${format} must be a constant`);
    const sample = number.kind === 'known' ? number.value : categoryOf(number) === 'bigint' ? 1n : 1;
    const text =
      attempt(() => (sample as number)[format](digits.value as number)) ??
      refuse(`${format}(${digits.value ?? ''}) throws`);
    return number.kind === 'known' ? known(text) : { kind: 'text', parts: [number, digits], format };
  };
  return { kind: 'static', name, call, ...flow.newIdentity() };
}
