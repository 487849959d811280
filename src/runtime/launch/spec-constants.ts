/** Turns the values that `loadProgram` is given for specialization constants into bytes. */
import { readableName } from '../../image/demangle.js';
import type { Image } from '../../image/image.js';
import { reflect, type SpecConstant } from '../../spirv/reflect.js';
import { invalid, plural, show } from '../checks.js';
import { describeEncoding, tryCopyBytes, tryEncode, untypedEncoding } from '../values.js';
import { findSymbol } from './names.js';

type Declared = [id: number, constant: SpecConstant];

function encodeConstant(key: string, { type, size }: SpecConstant, value: unknown): Uint8Array {
  const bytes = new Uint8Array(size);
  const encoding = untypedEncoding(type, size);
  if (tryEncode(encoding, new DataView(bytes.buffer), 0, value) || tryCopyBytes(size, bytes, 0, value)) return bytes;
  throw invalid(`loadProgram: specialization constant ${key} is ${show(value)}, not ${describeEncoding(encoding)}`);
}

/** The scalars of a struct have one name, and rising ids. */
function findScalars(declared: readonly Declared[], key: unknown): Declared[] {
  const byId = declared.find(([id]) => String(id) === String(key));
  if (byId) return [byId];
  const symbol = findSymbol(
    'loadProgram: specConstants',
    [...new Set(declared.flatMap(([, { name }]) => name ?? []))],
    key,
  );
  if (symbol !== undefined)
    return [...new Map(declared.filter(([, { name }]) => name === symbol))].sort(([a], [b]) => a - b);
  const known = new Set(declared.map(([id, { name }]) => (name ? `${id} (${readableName(name)})` : id)));
  throw invalid(
    `loadProgram: there is no specialization constant ${key}; the image has ${[...known].join(', ') || 'none'}`,
  );
}

export function encodeConstants(images: readonly Image[], given: unknown = {}): Map<number, Uint8Array> {
  if (typeof given !== 'object' || given === null) {
    throw invalid(`loadProgram: specConstants is ${show(given)}, not an object`);
  }
  const declared = images.flatMap(({ format, bytes }) => (format === 'spirv' ? [...reflect(bytes).specConstants] : []));
  const encoded = new Map<number, Uint8Array>();
  for (const [key, value] of given instanceof Map ? given : Object.entries(given)) {
    const scalars = findScalars(declared, key);
    const values: unknown[] = Array.isArray(value) ? value : [value];
    if (values.length !== scalars.length) {
      const wanted = scalars.length > 1 ? `a list of ${plural(scalars.length, 'field')}` : 'one value';
      throw invalid(`loadProgram: specialization constant ${key} is ${show(value)}, not ${wanted}`);
    }
    for (const [at, [id, constant]] of scalars.entries()) {
      if (declared.some(([other, { size }]) => other === id && size !== constant.size)) {
        throw invalid(`loadProgram: the images give specialization constant ${id} different sizes`);
      }
      encoded.set(id, encodeConstant(scalars.length > 1 ? `${key}[${at}]` : key, constant, values[at]));
    }
  }
  return encoded;
}
