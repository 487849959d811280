/** Hands an algorithm's result to its caller. A result is a value, an array, or a list or an object of arrays. */
import { f16, type TypedArray } from '../core/types.js';
import { DeviceArray } from '../runtime/api/array.js';
import { isTypedArray, typeOfTypedArray } from '../runtime/bytes.js';

/** Replaces the arrays of a result. Any other value stays, such as a struct that a reduction gives. */
export function mapArrays(result: unknown, replace: (array: DeviceArray) => unknown): unknown {
  if (typeof result !== 'object' || result === null) return result;
  if (result instanceof DeviceArray) return replace(result);
  if (Array.isArray(result)) return result.map((each) => mapArrays(each, replace));
  return Object.fromEntries(Object.entries(result).map(([key, each]) => [key, mapArrays(each, replace)]));
}

/** Halves come back as they were given: in a `Float16Array`, or else as bits. */
async function readLike(array: DeviceArray, operands: readonly unknown[]): Promise<TypedArray> {
  const isHalves = (each: unknown): each is TypedArray => isTypedArray(each) && typeOfTypedArray(each) === f16;
  const halves = array.type === f16 && operands.find(isHalves);
  const elements = await array.read();
  return halves ? new (halves.constructor as Uint16ArrayConstructor)(elements.buffer) : elements;
}

/** The result with a typed array in place of each array, but for those whose elements are already in one of `targets`. */
export async function download(
  result: unknown,
  operands: readonly unknown[],
  targets: ReadonlyMap<DeviceArray, unknown> | undefined,
): Promise<unknown> {
  const reads: unknown[] = [];
  mapArrays(result, (array) => reads.push(targets?.get(array) ?? readLike(array, operands)));
  const held = await Promise.all(reads);
  return mapArrays(result, () => held.shift());
}
