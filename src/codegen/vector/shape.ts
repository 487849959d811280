import type { Range, Value } from '../../ir/ir.js';
import { isPointer, type Type } from '../../ir/types.js';
import type { Element } from '../lanes/code.js';
import { flatTypeOf } from './flatten-pointers.js';

/** How a value differs between the lanes of a vector. */
export interface Shape {
  /** Lane `k` holds `base + k * stride`, wrapping, for some scalar base. Undefined if there is no such pattern. */
  readonly stride: bigint | undefined;
  /** The pattern is only likely: scalar conditions tell at run time whether it holds. */
  readonly guarded: boolean;
  /** How many operations a slow path must repeat to get the lanes of a guarded value. */
  readonly depth: number;
}

export const UNIFORM: Shape = { stride: 0n, guarded: false, depth: 0 };
export const CONSECUTIVE: Shape = { stride: 1n, guarded: false, depth: 0 };
export const VARYING: Shape = { stride: undefined, guarded: false, depth: 0 };

export function isUniform({ stride, guarded }: Shape): boolean {
  return stride === 0n && !guarded;
}

/** Whether a scalar base says all there is to say. */
export function isExact({ stride, guarded }: Shape): boolean {
  return stride !== undefined && !guarded;
}

export function sameShape(a: Shape | undefined, b: Shape): boolean {
  return a !== undefined && a.stride === b.stride && a.guarded === b.guarded && a.depth === b.depth;
}

/** The shape of a variable that holds values of both shapes. Its lanes are stored, so nothing is repeated to get them. */
export function joinShapes(a: Shape | undefined, b: Shape): Shape {
  const { stride, guarded } = a ?? b;
  return stride === b.stride && stride !== undefined ? { stride, guarded: guarded || b.guarded, depth: 0 } : VARYING;
}

export interface Shapes {
  readonly width: number;
  /** As in `VariantOptions`. */
  readonly wide: boolean;
  shapeOf(value: Value): Shape;
  /** What an integer can be in any active lane. */
  rangeOf(value: Value): Range;
}

/** A small integer lies in an i32. Only a load leaves its upper bits zero. */
export function elementOf(type: Type, { wide }: Shapes): Element {
  if (isPointer(type)) return flatTypeOf(type, wide);
  return type === 'i8' || type === 'i16' ? 'i32' : (type as Element);
}
