/** Constant strings. A character that a kernel reads from one as it runs is a choice among those that the string has. */

import { attempt } from '../core/attempt.js';
import { NUMBER_FORMATS } from '../core/signature.js';
import { u16 } from '../core/types.js';
import { Constant, type Value } from '../ir/ir.js';
import { fromEnd, toCount, within } from './arrays/counts.js';
import type { Sequence } from './arrays/sequences.js';
import { entryOf } from './assignments.js';
import { dispatch, pick, present, renumber } from './choices.js';
import type { Flow } from './flow.js';
import { SOURCE_LIMITS } from './limits.js';
import { makeList } from './literals.js';
import { checkIndex, loadElement, makeTable } from './memory.js';
import { i64, toNumber } from './numbers/convert.js';
import { optionsOf } from './selectors.js';
import { refuse } from './syntax/source.js';
import type { Known } from './values.js';
import {
  type ArrayValue,
  categoryOf,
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

function isString(value: Val): value is Known<string> {
  return value.kind === 'known' && typeof value.value === 'string';
}

function characterAt(flow: Flow, text: string, index: Val): Val {
  if (index.kind === 'known') return known(text[index.value as number]);
  const exact = checkIndex(flow, toNumber(flow, index), i64(text.length), { array: 'a string', length: text.length });
  if (text === '') return known('');
  const places = new Map<string, number>();
  const numbers = text.split('').map((each) => entryOf(places, each, () => places.size));
  return pick(flow, renumber(flow, flow.resize(exact, 'i32', false), numbers), [...places.keys()].map(known));
}

/** The code of a string that has one character at most, as an i32. They sort as the strings do. */
export function codeOf(flow: Flow, value: Val): Value | undefined {
  const options = optionsOf(value);
  if (!options.every(isString) || options.some(({ value }) => value.length > 1)) return undefined;
  const codes = options.map(({ value }) => (value === '' ? NO_CHARACTER : value.charCodeAt(0)));
  return value.kind === 'choice' ? renumber(flow, value.selector, codes) : new Constant('i32', codes[0]);
}

/** What `answer` gives for a constant, or for whichever of several is picked. Undefined for any other value. */
export function forEachConstant(flow: Flow, value: Val, answer: (constant: Primitive) => Val): Val | undefined {
  if (value.kind === 'known') return answer(value.value);
  if (value.kind !== 'choice' || !value.options.every((option) => option.kind === 'known')) return undefined;
  return pick(
    flow,
    value.selector,
    value.options.map((option) => answer(option.value)),
  );
}

function textOf(string: Val): string {
  return isString(string) ? string.value : refuse('a string with values in it can only be printed');
}

/** Goes by code points, as `for...of` does. */
export function charactersOf(flow: Flow, given: Val): Sequence {
  const string = present(flow, given);
  if (optionsOf(string).some((option) => SURROGATE.test(textOf(option)))) {
    const points = isString(string)
      ? [...string.value]
      : refuse('only one constant string can have characters past U+FFFF');
    return {
      length: known(points.length),
      at: (index) => known(points[(index as Known<number>).value]),
      isUnrolled: true,
    };
  }
  const length = toCount(
    flow,
    forEachConstant(flow, string, (text) => known((text as string).length)),
  );
  const at = (index: Val): Val => {
    const read = (option: Val): Val => characterAt(flow, textOf(option), index);
    return string.kind === 'choice' ? dispatch(flow, string, read) : read(string);
  };
  return { length, at, isUnrolled: false };
}

/** `string.length` or `string[index]`. */
export function stringMember(flow: Flow, string: Val, key: Val, index: Num | undefined): Val {
  if (index) return characterAt(flow, textOf(string), index);
  const name = key.kind === 'known' ? key.value : '';
  return name === 'length' ? known(textOf(string).length) : refuse(`a string in a kernel has no \`${name}\``);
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

function callMethod(flow: Flow, string: Val, name: string, args: Val[]): Val {
  const constants = args.flatMap((each) => (each.kind === 'known' ? [each.value] : []));
  const foldWith = (text: Val, values: Primitive[]): Val => fold(flow, textOf(text), name, values);
  if (constants.length === args.length) {
    return (
      forEachConstant(flow, present(flow, string), (text) => foldWith(known(text), constants)) ?? foldWith(string, [])
    );
  }
  if (string.kind === 'choice') return dispatch(flow, string, (option) => callMethod(flow, option, name, args));
  const [first] = args;
  const byChoice = args.length === 1 && forEachConstant(flow, first, (value) => foldWith(string, [value]));
  if (byChoice) return byChoice;
  const text = textOf(string);
  const length = known(text.length);
  const [code, character] = [codeAt, characterAt].map((read) => (index: Val) => read(flow, text, index));
  if (name === 'charCodeAt') return within(flow, toCount(flow, first), length, code, known(NaN));
  if (name === 'codePointAt' && !SURROGATE.test(text))
    return within(flow, toCount(flow, first), length, code, UNDEFINED);
  if (name === 'charAt') return within(flow, toCount(flow, first), length, character, known(''));
  if (name === 'at') return within(flow, fromEnd(flow, toCount(flow, first), length), length, character, UNDEFINED);
  return refuse(`\`${name}\` needs constant arguments. As a kernel runs, it can read a string with charCodeAt`);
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

/** A string as the number that it spells. Any other value stays as it is. */
export function parsed(flow: Flow, value: Val): Val {
  return (categoryOf(value) === 'string' && forEachConstant(flow, value, (text) => known(Number(text)))) || value;
}
