/** Reads what a kernel's arguments and range are spelt as on the command line. */

import { countOf } from '../core/axes.js';
import { messageOf, OffloadError } from '../core/error.js';
import { readFile } from '../core/files.js';
import { readValue, SCALAR_TYPES, type ScalarType } from '../core/types.js';
import { decodeNpy, type NdArray } from '../npy/format.js';
import { suitsFloats } from '../runtime/bytes.js';
import { invalid, plural } from '../runtime/checks.js';
import { localMemory } from '../runtime/launch/local-memory.js';
import { encodeElements } from '../runtime/values.js';
import type { Argument } from './images.js';

const WORDS = new Map<string, number | boolean>([
  ['true', true],
  ['false', false],
  ['nan', Number.NaN],
  ['inf', Infinity],
  ['infinity', Infinity],
  ['-inf', -Infinity],
  ['-infinity', -Infinity],
]);
const INTEGER = /^([+-]?\d+|0x[\da-f]+)$/i;
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const LIST = /^(bool|[iuf]\d+):(.*)$/s;

/** A whole number that a number cannot hold becomes a bigint, unless a float is wanted. */
export function parseScalar(subject: string, text: string, isFloat = false): number | bigint | boolean {
  if (INTEGER.test(text)) return isFloat || Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
  const value = DECIMAL.test(text) ? Number(text) : WORDS.get(text.toLowerCase());
  if (value === undefined) throw invalid(`${subject} is "${text}", not a number such as 2 or -1.5e3, true or false`);
  return value;
}

/** A bool may also be spelt 0 or 1, as NumPy's users do. */
function parseTyped(subject: string, text: string, type: string): number | bigint | boolean {
  if (type === 'bool' && /^[01]$/.test(text)) return text === '1';
  return parseScalar(subject, text, type.startsWith('f'));
}

/** Not split at commas, since 1,000 could mean either. */
export function parseSizes(subject: string, text: string): number[] {
  if (!/^\d+(x\d+)*$/.test(text)) throw invalid(`${subject} is "${text}", not a size such as 1000 or 640x480`);
  return text.split('x').map(Number);
}

function parseType(subject: string, name: string): ScalarType {
  if (Object.hasOwn(SCALAR_TYPES, name)) return SCALAR_TYPES[name as keyof typeof SCALAR_TYPES];
  throw invalid(`${subject}: "${name}" is not one of the types ${Object.keys(SCALAR_TYPES).join(', ')}`);
}

function parseZeros(subject: string, text: string): NdArray {
  const [, name, ...sizes] = text.split(':');
  const type = parseType(subject, name);
  const shape = parseSizes(`${subject}: the shape`, sizes.join(':'));
  try {
    return { type, shape, data: new type.arrayClass(countOf(shape)) };
  } catch (cause) {
    throw new OffloadError('OUT_OF_MEMORY', `${subject}: ${text} is too large for a typed array`, { cause });
  }
}

function parseArray(subject: string, text: string): NdArray {
  if (text.startsWith('zeros:')) return parseZeros(subject, text);
  const [, name, list] = LIST.exec(text) ?? [];
  if (!name) return decodeNpy(text, readFile(text));
  const type = parseType(subject, name);
  const values = (list ? list.split(',') : []).map((item) => parseTyped(subject, item.trim(), name));
  return { type, shape: [values.length], data: new type.arrayClass(encodeElements(subject, type, values).buffer) };
}

export function elementsOf({ type, data }: NdArray, count = data.length): unknown[] {
  const view = new DataView(data.buffer, data.byteOffset, data.byteLength);
  return Array.from({ length: Math.min(count, data.length) }, (_, index) => readValue(type, view, index * type.size));
}

function parseValue(subject: string, text: string, { type, fields }: Argument): unknown {
  if (LIST.test(text) || /\.npy$/i.test(text)) {
    const array = parseArray(subject, text);
    // A vector or a struct takes the bytes. A scalar takes the number, whose bytes may be of another type.
    if (fields || type.endsWith('bytes') || type.startsWith('{')) return array.data;
    if (array.data.length === 1) return elementsOf(array)[0];
    throw invalid(`${subject} is one ${type}, but ${text} holds ${array.data.length} elements`);
  }
  if (!text.startsWith('{')) return parseTyped(subject, text, type);
  try {
    // As --json prints them, a bigint, NaN and an infinity are strings.
    return JSON.parse(text, (key, value) => (typeof value === 'string' ? parseScalar(key, value) : value));
  } catch (error) {
    throw invalid(`${subject} is not a struct in JSON: ${messageOf(error)}`);
  }
}

/** The fields that a list gives, each with its text; undefined for other text. A comma within `f32:1,2` ends no item. */
export function splitFields(
  subject: string,
  text: string,
  { fields, type }: Argument,
): [Argument, string][] | undefined {
  const list = /^\[(.*)\]$/s.exec(text)?.[1].trim();
  if (!fields || list === undefined) return undefined;
  const items = list.split(/(^|[\s,])(bool|[iuf]\d+):/.test(list) ? /,?\s+/ : /\s*,\s*|\s+/).filter(Boolean);
  const unpadded = fields.filter(({ isPadding }) => !isPadding);
  const given = [unpadded, fields].find(({ length }) => length === items.length);
  if (given) return items.map((item, at) => [given[at], item]);
  throw invalid(`${subject} is ${type}, which has ${plural(unpadded.length, 'field')}, not ${items.length}`);
}

/** An array is still to be put on the device. Anything else is ready for the launch. */
export function parseArgument(subject: string, text: string, argument: Argument): { array?: NdArray; value?: unknown } {
  if (/^(sampler|image)$|picture\(/.test(argument.type))
    throw invalid(`${subject} is a picture or a sampler, which the command line cannot pass`);
  if (argument.kind === 'value') return { value: parseValue(subject, text, argument) };
  if (argument.kind === 'local') {
    const [, bytes] = /^local:(\d+)$/.exec(text) ?? [];
    if (!bytes) throw invalid(`${subject} is "${text}", but a local pointer takes local:BYTES`);
    return { value: localMemory(Number(bytes)) };
  }
  if (text === 'null') return { value: null };
  if (DECIMAL.test(text))
    throw invalid(`${subject} is ${text}, but it takes an array, such as x.npy or zeros:f32:${text}`);
  if (/^\[?[\d.-]+,[\d., -]*\]?$/.test(text)) {
    throw invalid(`${subject} is ${text}, but a list starts with its type, as in f32:1,2,3`);
  }
  const array = parseArray(subject, text);
  const { declared, pointee } = argument;
  const wanted =
    (declared?.kind === 'array' ? declared.type : undefined) ??
    (pointee && !suitsFloats(array.type, pointee) ? pointee : array.type.name);
  if (typeof wanted !== 'string')
    throw invalid(`${subject} is an array of structs, which the command line cannot pass`);
  if (wanted !== array.type.name) {
    throw invalid(
      `${subject} is ${argument.type}, but ${text} holds ${array.type.name}; convert it, as with NumPy's astype`,
    );
  }
  return { array };
}
