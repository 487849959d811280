/** Reads an Apache Arrow vector by the layout of its chunks, so that nothing here depends on Arrow's package. */
import { countOf } from '../core/axes.js';
import type { ScalarName } from '../core/signature.js';
import { SCALAR_TYPES, type ScalarType } from '../core/types.js';
import { bytesOf, copyOf } from './bytes.js';
import { invalid } from './checks.js';
import { encodeValue } from './values.js';

/** A `Vector` of the package `apache-arrow`, such as a table's column. */
export interface ArrowVector {
  readonly type: { readonly typeId: number };
  readonly length: number;
  readonly data: readonly { readonly length: number; readonly offset: number }[];
}

interface ArrowType {
  typeId: number;
  bitWidth?: number;
  isSigned?: boolean;
  precision?: number;
  unit?: number;
  listSize?: number;
  valueType?: ArrowType;
  indices?: ArrowType;
  dictionary?: ArrowType;
}

/** A slice cuts `values` and `children`, but not bitmaps, in which it begins at the bit `offset`. */
interface Chunk {
  length: number;
  offset: number;
  nullCount: number;
  nullBitmap: Uint8Array;
  values: ArrayBufferView;
  children: Chunk[];
  dictionary?: { data: Chunk[] };
}

const TYPE_IDS = {
  dictionary: -1,
  int: 2,
  float: 3,
  bool: 6,
  date: 8,
  time: 9,
  timestamp: 10,
  fixedSizeList: 16,
  duration: 18,
};

export function isArrowVector(value: unknown): value is ArrowVector {
  const vector = value as Partial<ArrowVector> | null | undefined;
  return typeof vector?.type?.typeId === 'number' && typeof vector.length === 'number' && Array.isArray(vector.data);
}

/** Dates and times are the integers that Arrow stores for them. */
function scalarOf(type: ArrowType): ScalarType | undefined {
  const named = (name: string): ScalarType | undefined => SCALAR_TYPES[name as ScalarName];
  switch (type.typeId) {
    case TYPE_IDS.int:
      return named(`${type.isSigned ? 'i' : 'u'}${type.bitWidth}`);
    case TYPE_IDS.float:
      return named(`f${16 << type.precision!}`);
    case TYPE_IDS.bool:
      return named('bool');
    case TYPE_IDS.date:
      return named(type.unit === 0 ? 'i32' : 'i64');
    case TYPE_IDS.time:
      return named(`i${type.bitWidth}`);
    case TYPE_IDS.timestamp:
    case TYPE_IDS.duration:
      return named('i64');
    case TYPE_IDS.fixedSizeList:
      return scalarOf(type.valueType!);
    case TYPE_IDS.dictionary:
      return scalarOf(type.dictionary!);
    default:
      return undefined;
  }
}

/** The type of a vector's elements. It refuses a vector of anything but numbers, booleans and lists of a fixed size. */
export function typeOfArrow(subject: string, { type }: ArrowVector): ScalarType {
  const scalar = scalarOf(type);
  if (scalar) return scalar;
  const remedy = 'give each value a number first';
  throw invalid(`${subject} is an Arrow vector of ${type}, not of numbers, booleans or fixed-size lists; ${remedy}`);
}

function shapeOfEntry(type: ArrowType): number[] {
  if (type.typeId === TYPE_IDS.dictionary) return shapeOfEntry(type.dictionary!);
  return type.typeId === TYPE_IDS.fixedSizeList ? [type.listSize!, ...shapeOfEntry(type.valueType!)] : [];
}

function bitAt(bitmap: Uint8Array, at: number): number {
  return (bitmap[at >>> 3] >> (at & 7)) & 1;
}

/** Gives the bytes that stand for one null, or throws. */
type Filler = () => Uint8Array;

function decodeDictionary(type: ArrowType, chunk: Chunk, entryBytes: number, filler: Filler): Uint8Array {
  const { values, length } = chunk;
  const table = Buffer.concat(chunk.dictionary!.data.map((each) => bytesOfChunk(type.dictionary!, each, filler)));
  const indices = new (scalarOf(type.indices!)!.arrayClass)(values.buffer, values.byteOffset, length);
  const bytes = new Uint8Array(length * entryBytes);
  for (let row = 0; row < length; row++) {
    const from = Number(indices[row]) * entryBytes;
    for (let at = 0; at < entryBytes; at++) bytes[row * entryBytes + at] = table[from + at];
  }
  return bytes;
}

/** They are the chunk's own wherever those need no change. */
function bytesOfChunk(type: ArrowType, chunk: Chunk, filler: Filler): Uint8Array {
  const { length, offset, values, nullBitmap } = chunk;
  const entryBytes = countOf(shapeOfEntry(type)) * scalarOf(type)!.size;
  if (length * entryBytes === 0) return new Uint8Array(0);
  const fill = chunk.nullCount > 0 ? filler() : undefined;
  let bytes: Uint8Array;
  if (type.typeId === TYPE_IDS.bool) {
    bytes = new Uint8Array(length);
    for (let row = 0; row < length; row++) bytes[row] = bitAt(values as Uint8Array, offset + row);
  } else if (type.typeId === TYPE_IDS.dictionary) bytes = decodeDictionary(type, chunk, entryBytes, filler);
  else if (type.typeId === TYPE_IDS.fixedSizeList) bytes = bytesOfChunk(type.valueType!, chunk.children[0], filler);
  else bytes = bytesOf(values);
  bytes = bytes.subarray(0, length * entryBytes);
  if (!fill) return bytes;
  // A builder leaves out the values of the nulls at the end.
  const filled = bytes.length === length * entryBytes ? copyOf(bytes) : Buffer.concat([bytes], length * entryBytes);
  for (let row = 0; row < length; row++) {
    if (bitAt(nullBitmap, offset + row)) continue;
    for (let at = 0; at < entryBytes; at++) filled[row * entryBytes + at] = fill[at % fill.length];
  }
  return filled;
}

/** The bytes of each chunk. `nulls` is the value that takes the place of a null. */
export function readArrow(
  operation: string,
  vector: ArrowVector,
  nulls: unknown,
): { type: ScalarType; shape: number[]; parts: Uint8Array[] } {
  const subject = `${operation}: the data`;
  const type = typeOfArrow(subject, vector);
  const fill = new Uint8Array(type.size);
  const filler = () => {
    if (nulls === undefined) {
      throw invalid(`${operation}: the Arrow vector has nulls; say what takes their place, as in { nulls: 0 }`);
    }
    const value = type.name === 'bool' && (nulls === 0 || nulls === 1) ? nulls === 1 : nulls;
    encodeValue(`${operation}: nulls`, type, new DataView(fill.buffer), 0, value);
    return fill;
  };
  const shape = [vector.length, ...shapeOfEntry(vector.type)];
  const parts = vector.data.map((chunk) => bytesOfChunk(vector.type, chunk as Chunk, filler));
  if (parts.reduce((sum, { length }) => sum + length, 0) !== countOf(shape) * type.size) {
    throw invalid(`${subject} is an Arrow vector whose chunks do not hold its ${vector.length} values`);
  }
  return { type, shape, parts };
}
