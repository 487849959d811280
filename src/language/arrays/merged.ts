/**
 * Arrays where paths meet. One that does not exist on every path is merged with its like into one array, whose address and
 * length come from the path that was taken.
 */

import { isDeepStrictEqual } from 'node:util';
import { Constant, type Value } from '../../ir/ir.js';
import type { Type } from '../../ir/types.js';
import { addressAt } from '../axes.js';
import type { Flow } from '../flow.js';
import { exactOf } from '../numbers/convert.js';
import { optionsOf } from '../selectors.js';
import { type ArrayValue, basesOf, type Choice, type Identity, integer, type Val } from '../values.js';
import { requireFilled } from './scratch.js';

/**
 * An array without what depends on the path. It has a length if all of its originals have that one. Of its `axes`, only
 * their number counts.
 */
type Merged = Omit<ArrayValue, 'id' | 'pointer' | 'length'> & { space: Type; length?: number };

export interface ArraysShape {
  kind: 'arrays';
  merged: Merged;
}

/** Equal for arrays that the same code can read and write. */
function likeness({ element, access, clamping, slots, isPlain, axes }: Merged | ArrayValue, space: Type): string {
  return JSON.stringify([
    space,
    element.name,
    access,
    clamping,
    slots?.shape,
    slots?.capacity,
    isPlain,
    axes?.strides.length,
  ]);
}

export function likenessOf(array: ArrayValue): string {
  return likeness(array, array.pointer.type);
}

function merge(flow: Flow, arrays: readonly ArrayValue[]): Merged {
  const [{ element, access, clamping, slots, isPlain, axes, pointer, length }] = arrays;
  const isAlike = length.kind === 'known' && !axes && arrays.every((each) => isDeepStrictEqual(each.length, length));
  const sites = new Set(arrays.flatMap((each) => [...(each.sites ?? [])]));
  for (const each of sites) flow.mergedSites.add(each);
  for (const each of arrays) requireFilled(flow, each);
  const known = isAlike ? { length: length.value } : {};
  return {
    ...{ kind: 'array', element, access, clamping, slots, isPlain, axes, space: pointer.type, sites, ...known },
    site: { array: [...new Set(arrays.flatMap((each) => each.site.array.split(' or ')))].join(' or '), ...known },
    bases: [...new Set(arrays.flatMap(basesOf))].filter(holdsStructs),
    holesFrom: arrays.find(({ holesFrom }) => holesFrom)?.holesFrom,
    isView: arrays.some(({ isView }) => isView),
  };
}

function holdsStructs({ element, slots }: ArrayValue): boolean {
  return element.kind === 'struct' && !slots;
}

/** Takes arrays that are alike. Undefined unless merging makes them last. */
export function arraysShape(
  flow: Flow,
  arrays: readonly ArrayValue[],
  lasts: (thing: Identity) => boolean,
): ArraysShape | undefined {
  const canLast = (array: ArrayValue): boolean => !holdsStructs(array) || basesOf(array).every(lasts);
  return arrays.every(canLast) ? { kind: 'arrays', merged: merge(flow, arrays) } : undefined;
}

export function isSameArraysShape(a: ArraysShape, b: ArraysShape): boolean {
  const outline = ({ merged }: ArraysShape) => {
    const { space, length, sites, bases, isView, holesFrom } = merged;
    return [likeness(merged, space), length, sites!.size, bases!.length, isView, !holesFrom];
  };
  return isDeepStrictEqual(outline(a), outline(b));
}

/** The address, the length unless that is known, and the sizes and strides of any axes. */
export function flattenArrays(flow: Flow, value: Val, { merged }: ArraysShape): Value[] {
  const pick = (partOf: (array: ArrayValue) => Value): Value => {
    const choose = (rest: Value, part: Value, at: number): Value =>
      flow.op('select', flow.op('eq', (value as Choice).selector, at), part, rest);
    return (optionsOf(value) as ArrayValue[]).map(partOf).reduce(choose);
  };
  const countsOf = ({ axes }: Pick<ArrayValue, 'axes'>) => (axes ? [...axes.innerSizes, ...axes.strides] : []);
  return [
    pick((array) => addressAt(flow, array)),
    ...(merged.length === undefined ? [pick((array) => exactOf(array.length))] : []),
    ...countsOf(merged).map((_, at) => pick((array) => countsOf(array)[at])),
  ];
}

export function rebuildArrays(flow: Flow, { merged }: ArraysShape, next: (type: Type) => Value): Val {
  const { space, length, axes, ...like } = merged;
  const pointer = next(space);
  return {
    ...like,
    ...flow.newIdentity(),
    pointer,
    length: length === undefined ? integer(next('i64')) : { kind: 'known', value: length },
    axes: axes && { innerSizes: axes.innerSizes.map(() => next('i64')), strides: axes.strides.map(() => next('i64')) },
  };
}

/** Whether two arrays are the same object. Undefined if a kernel cannot tell. */
export function isSameArray(flow: Flow, a: ArrayValue, b: ArrayValue): Value | undefined {
  if (!(a.bases || b.bases) || likenessOf(a) !== likenessOf(b)) return new Constant('bool', false);
  if (a.isView || b.isView) return undefined;
  return flow.op('eq', flow.op('pointerToInt', addressAt(flow, a)), flow.op('pointerToInt', addressAt(flow, b)));
}
