/** Checks the operands of copies and fills, for queues and graphs alike. */

import { isSameShape, showShape } from '../../core/axes.js';
import { type TypedArray, u8 } from '../../core/types.js';
import { bytesOf, holds, isTypedArray, lengthAs } from '../bytes.js';
import { invalid } from '../checks.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { encodeElements, encodeValue, numberFor } from '../values.js';
import type { Slice } from './slice.js';
import { openSlice } from './slice.js';

/** An array that a device's own commands can reach. */
export function localSlice(operation: string, role: string, array: unknown, { context, device }: DeviceMemory): Slice {
  const slice = openSlice(operation, role, array);
  const { block } = slice;
  const owner = block.memory.device;
  if (block.context !== context) throw invalid(`${operation}: ${role} is memory of another context, on ${owner.id}`);
  if (!block.isReachableFrom(device)) {
    throw invalid(`${operation}: ${role} is ${block.kind} memory of ${owner.id}, which ${device.id} cannot reach`);
  }
  return slice;
}

/** A view's elements go in order to or from an array of one axis. Otherwise the shapes must agree, but for sizes of 1. */
function checkShapes(to: Slice, from: Slice): void {
  if (to.type.name !== from.type.name) {
    if (to.isStrided && from.isStrided) throw invalid('copy: two strided views must have the same type');
    return;
  }
  const [wanted, given] = [to, from].map(({ shape }) => shape.filter((size) => size !== 1));
  if (wanted.length > 1 && given.length > 1 && !isSameShape(wanted, given)) {
    throw invalid(`copy: the destination has the shape ${showShape(to.shape)} and the source ${showShape(from.shape)}`);
  }
}

/** Bytes may be copied to and from any type. Between two other types, a copy would only reinterpret them. */
export function checkCopy(to: Slice, from: Slice): void {
  if (to.type.name !== from.type.name && to.type !== u8 && from.type !== u8) {
    throw invalid(
      `copy: the destination holds ${to.type.name} and the source ${from.type.name}; a copy does not convert`,
    );
  }
  if (to.isStrided || from.isStrided) checkShapes(to, from);
  checkSameSize(to.packedBytes, from.packedBytes);
  if (!to.isStrided && !from.isStrided && to.overlaps(from)) {
    throw invalid('copy: the destination and the source overlap; go through a second array');
  }
}

export function checkSameSize(toBytes: number, fromBytes: number): void {
  if (toBytes !== fromBytes) {
    throw invalid(
      `copy: the destination has ${toBytes} bytes and the source ${fromBytes}; use a subarray of the longer one`,
    );
  }
}

export function checkPlainOperand(role: string, array: TypedArray, other: Slice): void {
  lengthAs(`copy: ${role}`, array, holds(array, u8) ? u8 : other.type);
}

function patternBytes({ type, clamps }: Slice, value: unknown): Uint8Array {
  if (Array.isArray(value)) return encodeElements('fill: the pattern', type, value, clamps);
  if (isTypedArray(value)) {
    if (type !== u8 && !holds(value, u8)) lengthAs('fill: the pattern', value, type);
    return value.byteLength > 0 ? bytesOf(value).slice() : new Uint8Array();
  }
  if (clamps) return bytesOf(Uint8ClampedArray.of(numberFor('fill: the value', value)));
  const element = new Uint8Array(type.size);
  encodeValue('fill: the value', type, new DataView(element.buffer), 0, value);
  return element;
}

/** A copy of our own of the bytes to repeat. */
export function patternOf(slice: Slice, value: unknown): Uint8Array {
  const pattern = patternBytes(slice, value);
  if (pattern.length === 0 || slice.packedBytes % pattern.length !== 0) {
    throw invalid(`fill: a pattern of ${pattern.length} bytes does not divide the array's ${slice.packedBytes}`);
  }
  return pattern;
}
