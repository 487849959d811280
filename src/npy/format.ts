/** NumPy's file of one array: a magic string, a version, a header that is a Python dictionary, and the elements. */
import { countOf } from '../core/axes.js';
import { messageOf } from '../core/error.js';
import { FileError } from '../core/files.js';
import { alignUp } from '../core/numbers.js';
import { SCALAR_TYPES, type ScalarType, type TypedArray } from '../core/types.js';
import { bytesOf } from '../runtime/bytes.js';
import { show } from '../runtime/checks.js';
import { type Literal, parseLiteral } from './literal.js';

/** An array on the host. The elements are in C order, in which the last index moves fastest. An empty shape holds one element. */
export interface NdArray {
  type: ScalarType;
  shape: number[];
  data: TypedArray;
}

const MAGIC = Buffer.from('\x93NUMPY', 'latin1');
const VERSION_END = MAGIC.length + 2;
/** NumPy's own limit. */
export const MOST_AXES = 64;
const DATA_ALIGNMENT = 64;
/** NumPy's own limit is lower. Only a structured type, which is refused, needs more than a line. */
const MOST_HEADER_BYTES = 2 ** 20;

/** NumPy's kinds of element that no kernel has. */
const FOREIGN_KINDS: Partial<Record<string, string>> = {
  c: 'complex numbers',
  f: 'long doubles',
  m: 'time spans',
  M: 'dates',
  O: 'Python objects',
  S: 'strings',
  U: 'strings',
  V: 'raw records',
};

type Refuse = (problem: string) => never;

function codeOf(type: ScalarType): string {
  return `${type.name[0]}${type.size}`;
}

function readHeader(file: Buffer, refuse: Refuse): { fields: Map<Literal, Literal>; end: number } {
  if (file.toString('latin1', 0, 2) === 'PK')
    refuse('this is a .npz archive; unzip it, or save one array with numpy.save');
  if (!MAGIC.equals(file.subarray(0, MAGIC.length))) refuse('this is not a .npy file; write one with numpy.save');
  const [major, minor] = file.subarray(MAGIC.length);
  const start = VERSION_END + (major === 1 ? 2 : 4);
  if (file.length < start) refuse('the file ends within its header');
  if (major < 1 || major > 3 || minor !== 0) refuse(`its format is version ${major}.${minor}, not 1.0, 2.0 or 3.0`);
  const length = file.readUIntLE(VERSION_END, start - VERSION_END);
  if (length > MOST_HEADER_BYTES) refuse(`its header has ${length} bytes, and the limit is ${MOST_HEADER_BYTES}`);
  if (file.length < start + length) refuse('the file ends within its header');
  let fields: Literal;
  try {
    fields = parseLiteral(file.toString(major === 3 ? 'utf8' : 'latin1', start, start + length));
  } catch (error) {
    refuse(`its header is damaged: ${messageOf(error)}`);
  }
  if (!(fields instanceof Map) || fields.size !== 3)
    refuse('its header is not a dictionary of descr, fortran_order and shape');
  return { fields, end: start + length };
}

function readType(descr: Literal | undefined, refuse: Refuse): { type: ScalarType; isBigEndian: boolean } {
  if (Array.isArray(descr)) refuse('structured arrays are not supported; save each field as an array of its own');
  const [, order, code = ''] = (typeof descr === 'string' && /^([<>|=]?)(.*)$/.exec(descr)) || [];
  const type = Object.values(SCALAR_TYPES).find((each) => codeOf(each) === code);
  if (type) return { type, isBigEndian: order === '>' };
  const kind = FOREIGN_KINDS[code[0]] ?? 'an unknown type';
  return refuse(
    `it holds ${kind} (${show(descr)}); convert it with astype to bool, integers, or floats of up to 64 bits`,
  );
}

/** In Fortran order the first index moves fastest. */
function fromFortranOrder(elements: Uint8Array, shape: number[], size: number): Uint8Array {
  const reordered = new Uint8Array(elements.length);
  const strides = shape.map((_, axis) => size * countOf(shape.slice(axis + 1)));
  const index = shape.map(() => 0);
  for (let from = 0, to = 0; from < elements.length; from += size) {
    for (let byte = 0; byte < size; byte++) reordered[to + byte] = elements[from + byte];
    for (let axis = 0; axis < shape.length; axis++) {
      to += strides[axis];
      if (++index[axis] < shape[axis]) break;
      to -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return reordered;
}

/** `path` names the file in errors. */
export function decodeNpy(path: string, bytes: Uint8Array): NdArray {
  const refuse: Refuse = (problem) => {
    throw new FileError(path, problem);
  };
  const { fields, end } = readHeader(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), refuse);
  const { type, isBigEndian } = readType(fields.get('descr'), refuse);
  const [shape, isFortran] = [fields.get('shape') as number[], fields.get('fortran_order')];
  if (!Array.isArray(shape) || shape.length > MOST_AXES || !shape.every(Number.isSafeInteger)) {
    refuse(`its shape is ${show(shape)}, not up to ${MOST_AXES} whole numbers`);
  }
  if (typeof isFortran !== 'boolean') refuse(`its fortran_order is ${show(isFortran)}, not True or False`);
  const [wanted, held] = [countOf(shape) * type.size, bytes.length - end];
  if (held !== wanted) {
    const cause = held < wanted ? 'it is cut short' : 'it is damaged, or holds several arrays';
    refuse(`${type.name} of shape (${shape.join(', ')}) takes ${wanted} bytes, but the file has ${held}: ${cause}`);
  }
  const stored = bytes.subarray(end);
  const { buffer } = isFortran ? fromFortranOrder(stored, shape, type.size) : new Uint8Array(stored);
  if (isBigEndian && type.size > 1) Buffer.from(buffer)[`swap${(8 * type.size) as 16 | 32 | 64}`]();
  return { type, shape, data: new type.arrayClass(buffer) };
}

/** Version 1.0, little-endian, in C order. */
export function encodeNpy({ type, shape, data }: NdArray): Uint8Array {
  const descr = (type.size === 1 ? '|' : '<') + codeOf(type);
  const tuple = shape.length === 1 ? `(${shape[0]},)` : `(${shape.join(', ')})`;
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const start = VERSION_END + 2;
  const length = alignUp(start + fields.length + 1, DATA_ALIGNMENT) - start;
  const header = Buffer.from(`${fields.padEnd(length - 1)}\n`, 'latin1');
  return Buffer.concat([MAGIC, Uint8Array.of(1, 0, length, length >> 8), header, bytesOf(data)]);
}
