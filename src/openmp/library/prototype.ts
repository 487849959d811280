/** A C prototype, and the values that pass through it. koffi parses the text. */
import { loadKoffi } from '../../core/koffi.js';
import type { TypedArray } from '../../core/types.js';
import { checkAttached, isTypedArray } from '../../runtime/bytes.js';
import { invalid, show } from '../../runtime/checks.js';
import { CallSlots } from '../shim/protocol.js';
import type { Argument } from './process.js';

/** As much of koffi's description of a type as is used here. */
export interface CType {
  name: string;
  primitive: string;
  size: number;
  ref?: CType;
}

export interface Parameter {
  readonly type: CType;
  /** It points to `const`, so an array that it is given is not written back. */
  readonly isConst: boolean;
}

export interface Prototype {
  readonly name: string;
  readonly parameters: readonly Parameter[];
  readonly result: CType;
}

const PASSABLE = /^(U?Int(8|16|32|64)|Float(32|64)|Bool|Pointer|String)$/;

let parsed = 0;

export const isReal = ({ primitive }: CType): boolean => primitive.startsWith('Float');

/** As a header has it, with the C that koffi does not know put more simply. */
function simplified(text: string): string {
  return text
    .replace(/\/\*.*?\*\/|\b(extern|(__)?restrict(__)?|volatile)\b|;\s*$/gs, ' ')
    .replace(/\b(struct|union)\s+\w+(?=\s*(const\s*)?\*)/g, 'void')
    .replace(/(\w+)\s*(\[[^\]]*\]\s*)+/g, '*$1')
    .replace(/\s+/g, ' ');
}

export function parsePrototype(text: string): Prototype {
  if (typeof text !== 'string') throw invalid(`func: the prototype is ${show(text)}, not a string`);
  const [, head, name, list] = /^(.*?)(\w+) ?\((.*)\) ?$/.exec(simplified(text)) ?? [];
  if (!head) throw invalid(`func: ${show(text)} is not a C prototype, such as 'float sum(int n, const float *x)'`);
  let proto: { arguments: { type: CType }[]; result: CType };
  try {
    // koffi keeps the name of every prototype for good, and refuses it a second time.
    const koffi = loadKoffi();
    proto = (
      koffi.type(koffi.proto(`${head}offlane_prototype_${parsed++}(${list})`)) as unknown as { proto: typeof proto }
    ).proto;
  } catch (error) {
    throw invalid(`func: cannot read the prototype of ${name}: ${(error as Error).message}`);
  }
  const texts = list.split(',');
  const parameters = proto.arguments.map(({ type }, at) => ({
    type,
    isConst: /\bconst\b[^*]*\*[^*]*$/.test(texts[at]),
  }));
  const types = [...parameters.map(({ type }) => type), ...(proto.result.primitive === 'Void' ? [] : [proto.result])];
  const other = types.find(({ primitive }) => !PASSABLE.test(primitive));
  if (other)
    throw invalid(`func: ${name} passes a ${other.name}, but only numbers, pointers and strings can be passed`);
  const most = CallSlots.integers + CallSlots.stack;
  if (parameters.length > most) throw invalid(`func: ${name} has more than ${most} parameters`);
  return { name, parameters, result: proto.result };
}

function realBits({ size }: CType, value: number): bigint {
  const view = new DataView(new ArrayBuffer(8));
  view[size === 4 ? 'setFloat32' : 'setFloat64'](0, value, true);
  return view.getBigUint64(0, true);
}

function narrowed({ primitive, size }: CType, bits: bigint): bigint {
  return primitive.startsWith('Int') ? BigInt.asIntN(8 * size, bits) : BigInt.asUintN(8 * size, bits);
}

/** Bytes may stand for anything. Otherwise an array must hold what the pointer points to. */
function checkElements(subject: string, array: TypedArray, { primitive, ref }: CType): void {
  checkAttached(subject, array);
  const held = primitive === 'String' ? 'Int8' : ref!.primitive;
  if (array.BYTES_PER_ELEMENT === 1 || !/^(U?Int|Float|Bool)/.test(held)) return;
  const wanted = `${held
    .replace('Bool', 'UInt8')
    .replace('UInt', 'Uint')
    .replace(/^(Int|Uint)64/, 'Big$&')}Array`;
  const unsigned = (name: string) => name.replace('Int', 'Uint');
  if (unsigned(array[Symbol.toStringTag]) !== unsigned(wanted))
    throw invalid(`${subject} is ${show(array)}, not ${wanted}`);
}

/** An array or a string is given back as it is, since it has no address yet. */
export function checkArgument(subject: string, type: CType, value: unknown): Argument | TypedArray | string {
  const { primitive, name } = type;
  const wrong = (wanted: string) => invalid(`${subject} is ${show(value)}, but ${name} needs ${wanted}`);
  if (isReal(type)) {
    if (typeof value !== 'number') throw wrong('a number');
    return { bits: realBits(type, value), isReal: true };
  }
  if (primitive === 'Pointer' || primitive === 'String') {
    if (isTypedArray(value)) checkElements(subject, value, type);
    if (isTypedArray(value) || (typeof value === 'string' && primitive === 'String')) return value;
    if (value === null || typeof value === 'bigint') return { bits: value ?? 0n, isReal: false };
    throw wrong(`${primitive === 'String' ? 'a string, ' : ''}a typed array, a pointer that the library gave, or null`);
  }
  const isWhole = typeof value === 'bigint' || typeof value === 'boolean' || Number.isSafeInteger(value);
  const bits = isWhole ? BigInt(value as bigint) : undefined;
  if (bits === undefined || narrowed(type, bits) !== bits || (primitive === 'Bool' && bits > 1n))
    throw wrong(primitive === 'Bool' ? 'a boolean' : 'a whole number within its range');
  return { bits, isReal: false };
}

/** A string is given as its address, as any other pointer is. */
export function resultOf(type: CType, bits: bigint): number | bigint | boolean | null | undefined {
  if (type.primitive === 'Void') return undefined;
  if (type.primitive === 'Pointer' || type.primitive === 'String') return bits || null;
  if (isReal(type)) return new (type.size === 4 ? Float32Array : Float64Array)(BigUint64Array.of(bits).buffer)[0];
  const value = narrowed(type, bits);
  if (type.primitive === 'Bool') return value !== 0n;
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}
