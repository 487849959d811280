/** Checks on what the algorithms are given. */

import { showShape } from '../core/axes.js';
import { OffloadError } from '../core/error.js';
import { bool, type ElementType, f16, f32, f64, i64, u32 } from '../core/types.js';
import type { KernelOptions } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { invalid, isCount, show } from '../runtime/checks.js';
import { memoise } from './memoise.js';

/** What tsc is told that a generic kernel's numbers are. The body is compiled for the true type, a bigint's too. */
export type AnyNumber = typeof f32;

export type Settings = Pick<KernelOptions, 'real' | 'math' | 'checked'>;

/** Positions and counts are held as u32. */
const MOST_COUNTED = 2 ** 32 - 1;

const IN_SINGLES: Settings = { real: f32, math: 'fused', checked: false };
const IN_DOUBLES: Settings = { ...IN_SINGLES, real: f64 };

export function isFloat(type: ElementType): boolean {
  return type === f16 || type === f32 || type === f64;
}

/** The type in which to hold results on the way: f16 is for storage only. */
export function workingTypeOf<T extends ElementType>(type: T): T {
  return type === f16 ? (f32 as T) : type;
}

/**
 * The options of a kernel that calls no function of the user's. It computes in the precision of its elements, and its
 * integers wrap as stores do.
 */
export function ownSettings(type: ElementType): Settings {
  return type === f64 ? IN_DOUBLES : IN_SINGLES;
}

/** A user's function may index a table, so its kernels keep their checks. */
export const userSettings = memoise((real: Settings['real']): Settings => ({ real }));

/** For a kernel that joins two parts. Those of a user's function come first, and then the more precise. */
export function joinSettings(one: Settings, other: Settings): Settings {
  return one === IN_SINGLES || (one === IN_DOUBLES && other !== IN_SINGLES) ? other : one;
}

/** The type in which a kernel takes sizes of up to `most`. It reads them with `Number`. */
export function sizeTypeOf(most: number): typeof u32 {
  return (most > MOST_COUNTED ? i64 : u32) as typeof u32;
}

export function checkNumeric(operation: string, { type }: { type: ElementType }, role = 'the array'): void {
  if (type.kind === 'struct' || type === bool) {
    throw invalid(`${operation}: ${role} holds ${type.name}, which is not a numeric type`);
  }
}

export function checkInteger(operation: string, role: string, { type }: DeviceArray): void {
  if (type.kind === 'scalar' && type !== bool && !isFloat(type)) return;
  throw invalid(`${operation}: ${role} holds ${type.name}, not integers; map can convert it, with { type: i32 }`);
}

export function checkType(operation: string, role: string, array: DeviceArray, type: ElementType): void {
  if (array.type.name !== type.name) throw invalid(`${operation}: ${role} holds ${array.type.name}, not ${type.name}`);
}

export function checkCountable(operation: string, { length }: { length: number }): void {
  if (length > MOST_COUNTED) {
    throw new OffloadError(
      'UNSUPPORTED',
      `${operation}: ${length} elements are more than ${MOST_COUNTED}; use subarrays`,
    );
  }
}

export function checkCount(subject: string, value: unknown, least = 0): void {
  if (!isCount(value) || value < least) throw invalid(`${subject} is ${show(value)}, not a whole number from ${least}`);
}

export function checkReal(operation: string, real: unknown): void {
  if (real !== undefined && real !== f32 && real !== f64) {
    throw invalid(`${operation}: real is ${show(real)}, not the type f32 or f64`);
  }
}

/** An axis counted from 0. A negative one counts from the last. */
export function axisOf(operation: string, axis: unknown, shape: readonly number[]): number {
  const rank = shape.length;
  if (typeof axis === 'number' && Number.isInteger(axis) && axis >= -rank && axis < rank) return (axis + rank) % rank;
  throw invalid(`${operation}: axis is ${show(axis)}, not an axis of an array of shape ${showShape(shape)}`);
}

/** For an array whose elements go with those of another, one for one. */
export function checkShape(operation: string, role: string, given: readonly number[], wanted: readonly number[]): void {
  if (showShape(given) === showShape(wanted)) return;
  const sizes = `length ${given[0]}, not ${wanted[0]}`;
  const shapes = `the shape ${showShape(given)}, not ${showShape(wanted)}`;
  throw invalid(`${operation}: ${role} has ${given.length === 1 && wanted.length === 1 ? sizes : shapes}`);
}
