/**
 * Arguments that have a rank. To a body, such an array is nested: indexing it gives a row, which is an array of one axis
 * fewer. A row only notes where it starts, so `x[i][j]` is one offset from the argument's pointer, as an index by hand is.
 */
import type { Value } from '../ir/ir.js';
import type { Flow } from './flow.js';
import { makeList } from './literals.js';
import { refuse } from './syntax/source.js';
import { type ArrayValue, basesOf, integer, type Val } from './values.js';

export function rankOf({ axes }: Pick<ArrayValue, 'axes'>): number {
  return axes?.strides.length ?? 1;
}

/** How many elements after the array's pointer an entry lies. `index` is an i64. */
function placeOf(flow: Flow, { axes, start }: ArrayValue, index: Value): Value {
  const distance = axes ? flow.op('mul', index, axes.strides[0]) : index;
  return start ? flow.op('add', start, distance) : distance;
}

/** The address of an entry, whose index is not checked. Without an index, that of the first. */
export function addressAt(flow: Flow, array: ArrayValue, index?: Value): Value {
  const place = index ? placeOf(flow, array, index) : array.start;
  return place ? flow.op('offset', array.pointer, flow.op('mul', place, array.element.size)) : array.pointer;
}

/** `index` has been checked. */
export function rowAt(flow: Flow, array: ArrayValue, index: Value): ArrayValue {
  const { element, access, clamping, pointer, site } = array;
  const { innerSizes, strides } = array.axes!;
  const length = typeof site.length === 'object' ? { ...site.length, axis: site.length.axis! + 1 } : undefined;
  return {
    ...{ kind: 'array', element, access, clamping, pointer, bases: basesOf(array) },
    ...flow.newIdentity(),
    start: placeOf(flow, array, index),
    length: integer(innerSizes[0]),
    axes: { innerSizes: innerSizes.slice(1), strides: strides.slice(1) },
    site: { array: site.array, ...(length && { length }) },
  };
}

export function shapeOf(flow: Flow, { axes, length, site }: ArrayValue): Val {
  if (!axes) refuse(`${site.array} is flat, so it has no shape. Declare a rank, as in input(f32, 2)`);
  const shape = makeList(flow, [length, ...axes.innerSizes.map(integer)]);
  return { ...shape, frozen: 'the shape of an array cannot be changed' };
}

export function requireElements(array: ArrayValue): void {
  if (rankOf(array) === 1) return;
  refuse(`the entries of ${array.site.array} are rows here, and not elements. Index each of its axes, as in x[i][j]`);
}
