/** Reads and writes NumPy's `.npy` files. */
import { fileURLToPath } from 'node:url';
import { countOf, showShape } from '../core/axes.js';
import { readFile, writeFile } from '../core/files.js';
import { isElementType, type ScalarType, type TypedArray } from '../core/types.js';
import { DeviceArray } from '../runtime/api/array.js';
import { bytesOf, isTypedArray, lengthAs, typeOfTypedArray } from '../runtime/bytes.js';
import { invalid, isCount, plural, show } from '../runtime/checks.js';
import { decodeNpy, encodeNpy, MOST_AXES, type NdArray } from './format.js';

function pathOf(operation: string, file: unknown): string {
  if (typeof file === 'string') return file;
  if (file instanceof URL && file.protocol === 'file:') return fileURLToPath(file);
  throw invalid(`${operation}: ${show(file)} is not a path or a file's URL`);
}

/** The array in a file, or in the bytes of one. `device.alloc(array.type, array)` puts it on a device, with its shape. */
export function readNpy(file: string | URL | ArrayBufferView | ArrayBuffer): NdArray {
  if (file instanceof ArrayBuffer) return decodeNpy('readNpy', new Uint8Array(file));
  if (ArrayBuffer.isView(file)) return decodeNpy('readNpy', bytesOf(file));
  const path = pathOf('readNpy', file);
  return decodeNpy(path, readFile(path));
}

/** An array on the host. By default it has one axis, and the type that its class suggests. */
interface HostArray {
  readonly data: TypedArray;
  readonly shape?: readonly number[];
  readonly type?: ScalarType;
}

function checkScalar(type: unknown): ScalarType {
  if (isElementType(type) && type.kind === 'scalar') return type;
  const name = isElementType(type) ? type.name : show(type);
  throw invalid(`writeNpy: the type is ${name}, but a .npy file holds numbers or booleans`);
}

function checkHostArray(given: unknown): NdArray {
  const array = (isTypedArray(given) ? { data: given } : given) as HostArray | undefined;
  if (!isTypedArray(array?.data)) {
    throw invalid(`writeNpy: ${show(given)} is not a DeviceArray, a typed array or { data, shape }`);
  }
  const type = checkScalar(array.type ?? typeOfTypedArray(array.data));
  const length = lengthAs('writeNpy: the data', array.data, type);
  const { data, shape = [length] } = array;
  if (!Array.isArray(shape) || shape.length > MOST_AXES || ![...shape].every(isCount)) {
    throw invalid(`writeNpy: the shape is ${show(shape)}, not up to ${MOST_AXES} whole numbers`);
  }
  if (countOf(shape) !== length)
    throw invalid(`writeNpy: ${plural(length, 'element')} cannot take the shape ${showShape(shape)}`);
  return { type, shape, data };
}

/** Saves an array or a view, with its shape, as the calls so far leave it. If that fails, an old file stays as it was. */
export async function writeNpy(file: string | URL, array: DeviceArray | TypedArray | HostArray): Promise<void> {
  const path = pathOf('writeNpy', file);
  const contents =
    array instanceof DeviceArray
      ? { type: checkScalar(array.type), shape: [...array.shape], data: await array.read() }
      : checkHostArray(array);
  writeFile(path, encodeNpy(contents));
}
