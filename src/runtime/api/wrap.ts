/** Makes an array over a typed array of a SharedArrayBuffer. */
import { types } from 'node:util';
import { isClamped, isTypedArray, typeOfTypedArray } from '../bytes.js';
import { invalid, show } from '../checks.js';
import { Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { checkShape } from '../memory/views.js';
import { wrapBuffer } from '../memory/wrapped.js';
import { DeviceArray } from './array.js';
import type { Home } from './context.js';

/** The options of `wrap`. */
export interface WrapOptions {
  /** The size of each axis. One may be -1, and is then worked out from the number of elements. */
  shape?: readonly number[];
}

export function wrapArray(home: Home, memory: DeviceMemory, data: unknown, { shape }: WrapOptions): DeviceArray {
  if (!isTypedArray(data)) throw invalid(`wrap: ${show(data)} is not a typed array`);
  const { buffer, byteOffset, byteLength, length } = data;
  if (!types.isSharedArrayBuffer(buffer)) {
    const remedy = `make it with new ${data[Symbol.toStringTag]}(new SharedArrayBuffer(bytes)), or copy it with device.alloc`;
    throw invalid(
      `wrap: the typed array is not over a SharedArrayBuffer, so it could be detached while in use; ${remedy}`,
    );
  }
  const size = shape === undefined ? length : checkShape('wrap', shape, length);
  const region = new Region(wrapBuffer(memory, buffer), byteOffset, byteLength);
  return new DeviceArray(home, region, typeOfTypedArray(data), size, isClamped(data));
}
