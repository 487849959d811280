/**
 * Arrays where paths meet. One whose address and length hold on every path is an option of a choice. The others are merged
 * with their like into one array, whose address and length come from the path that was taken.
 */

import { isDeepStrictEqual } from 'node:util';
import { Constant, type Value } from '../../ir/ir.js';
import type { Type } from '../../ir/types.js';
import type { Flow } from '../flow.js';
import { exactOf, i64 } from '../numbers/convert.js';
import { type ArrayValue, basesOf, type Choice, type Identity, integer, type Thing, type Val } from '../values.js';
import { requireFilled } from './scratch.js';

/** An array without what depends on the path. It has a length if all of its originals have that one. */
type Merged = Omit<ArrayValue, 'id' | 'pointer' | 'length'> & { space: Type; length?: number };

export interface ArraysShape {
  kind: 'arrays';
  kept: Thing[];
  merged: Merged[];
}

/** Equal for arrays that the same code can read and write. */
function likeness({ element, access, clamping, slots, isPlain }: Merged | ArrayValue, space: Type): string {
  return JSON.stringify([space, element.name, access, clamping, slots?.shape, isPlain]);
}

function likenessOf(thing: Thing): string | undefined {
  return thing.kind === 'array' ? likeness(thing, thing.pointer.type) : undefined;
}

function merge(flow: Flow, arrays: readonly ArrayValue[]): Merged {
  const [{ element, access, clamping, slots, isPlain, pointer, length }] = arrays;
  const isAlike = length.kind === 'known' && arrays.every((each) => isDeepStrictEqual(each.length, length));
  const sites = new Set(arrays.flatMap((each) => [...(each.sites ?? [])]));
  for (const each of sites) flow.mergedSites.add(each);
  for (const each of arrays) requireFilled(flow, each);
  const known = isAlike ? { length: length.value } : {};
  return {
    ...{ kind: 'array', element, access, clamping, slots, isPlain, space: pointer.type, sites, ...known },
    site: { array: [...new Set(arrays.flatMap((each) => each.site.array.split(' or ')))].join(' or '), ...known },
    bases: [...new Set(arrays.flatMap(basesOf))].filter(holdsStructs),
    holesFrom: arrays.find(({ holesFrom }) => holesFrom)?.holesFrom,
    isView: arrays.some(({ isView }) => isView),
  };
}

function holdsStructs({ element, slots }: ArrayValue): boolean {
  return element.kind === 'struct' && !slots;
}

/** Undefined unless merging arrays makes all the values last. */
export function arraysShape(
  flow: Flow,
  values: readonly Val[],
  lasts: (thing: Identity) => boolean,
): ArraysShape | undefined {
  const canLast = (value: Val): value is Thing => {
    if (value.kind !== 'array') return value.kind === 'list' && lasts(value);
    return !holdsStructs(value) || basesOf(value).every(lasts);
  };
  if (!values.every(canLast)) return undefined;
  const likenesses = [...new Set(values.filter((value) => !lasts(value)).map(likenessOf))].sort();
  return {
    kind: 'arrays',
    kept: values.filter((value) => !likenesses.includes(likenessOf(value))),
    merged: likenesses.map((like) => merge(flow, values.filter((value) => likenessOf(value) === like) as ArrayValue[])),
  };
}

export function isSameArraysShape(a: ArraysShape, b: ArraysShape): boolean {
  const outline = ({ kept, merged }: ArraysShape) => [
    kept.length,
    merged.map((each) => [
      likeness(each, each.space),
      each.length,
      each.sites!.size,
      each.bases!.length,
      each.isView,
      !each.holesFrom,
    ]),
  ];
  return isDeepStrictEqual(outline(a), outline(b));
}

/** The address of each merged array, and its length unless that is known. Then which of them all the value is. */
export function flattenArrays(flow: Flow, value: Val, { kept, merged }: ArraysShape): Value[] {
  const options = value.kind === 'choice' ? value.options : [value as Thing];
  const pick = (values: (Value | undefined)[], otherwise: Value): Value => {
    const present = values.flatMap((each, at) => (each ? [[each, options[at].id] as const] : []));
    const isChosen = (id: number): Value => flow.op('eq', (value as Choice).selector, id);
    return present
      .slice(1)
      .reduce((rest, [each, id]) => flow.op('select', isChosen(id), each, rest), present[0]?.[0] ?? otherwise);
  };
  const likenesses = merged.map((each) => likeness(each, each.space));
  const parts = merged.flatMap(({ space, length }, at) => {
    const arrays = options.map((option) =>
      likenessOf(option) === likenesses[at] ? (option as ArrayValue) : undefined,
    );
    const pointer = pick(
      arrays.map((array) => array?.pointer),
      new Constant(space, 0),
    );
    return length === undefined
      ? [
          pointer,
          pick(
            arrays.map((array) => array && exactOf(array.length)),
            i64(0),
          ),
        ]
      : [pointer];
  });
  if (kept.length + merged.length === 1) return parts;
  const placeOf = (option: Thing): number =>
    kept.includes(option) ? merged.length + kept.indexOf(option) : likenesses.indexOf(likenessOf(option)!);
  const places = options.map((option) => new Constant('i32', placeOf(option)));
  return [...parts, pick(places, places[0])];
}

export function rebuildArrays(flow: Flow, { kept, merged }: ArraysShape, next: (type: Type) => Value): Val {
  const arrays = merged.map(({ space, length, ...like }): ArrayValue => {
    const pointer = next(space);
    return {
      ...like,
      ...flow.newIdentity(),
      pointer,
      length: length === undefined ? integer(next('i64')) : { kind: 'known', value: length },
    };
  });
  const options = [...arrays, ...kept];
  if (options.length === 1) return options[0];
  const place = next('i32');
  const ids = options.map(({ id }): Value => new Constant('i32', id));
  return {
    kind: 'choice',
    options,
    selector: ids.reduce((rest, id, at) => flow.op('select', flow.op('eq', place, at), id, rest)),
  };
}

/** Whether two arrays are the same object. Undefined if a kernel cannot tell. */
export function isSameArray(flow: Flow, a: ArrayValue, b: ArrayValue): Value | undefined {
  if (!(a.bases || b.bases) || likenessOf(a) !== likenessOf(b)) return new Constant('bool', false);
  if (a.isView || b.isView) return undefined;
  return flow.op('eq', flow.op('pointerToInt', a.pointer), flow.op('pointerToInt', b.pointer));
}
