/** Checks the arguments of `reshape`, `transpose` and `slice`, and works out the axes of their views. */
import { type Axes, countOf, MAX_RANK, showShape } from '../../core/axes.js';
import { invalid, isCount, plural, show } from '../checks.js';

/** The start and the end along one axis. A negative one counts from the end, and a missing one is the axis's own. */
export type AxisRange = readonly [from?: number | undefined, to?: number | undefined];

/** A checked copy of a shape. Given the `length` that it must hold, one size may be -1, and is worked out. */
export function checkShape(operation: string, given: unknown, length?: number): number[] {
  if (Array.isArray(given) && given.length > MAX_RANK) {
    throw invalid(`${operation}: the shape has ${given.length} axes, and the limit is ${MAX_RANK}`);
  }
  const shape: number[] = Array.isArray(given) ? Array.from(given, (size) => (size === 0 ? 0 : size)) : [Number.NaN];
  const free = length === undefined ? -1 : shape.indexOf(-1);
  const stated = shape.filter((_, axis) => axis !== free);
  if (!stated.every(isCount)) {
    const wanted = `a list of whole numbers from 0${length === undefined ? '' : ', of which one may be -1'}`;
    throw invalid(`${operation}: the shape is ${show(given)}, not ${wanted}`);
  }
  if (!isCount(countOf(stated.filter((size) => size > 0)))) {
    throw invalid(`${operation}: the sizes of the shape ${showShape(shape)} multiply to 2^53 or more`);
  }
  if (length === undefined) return shape;
  const count = countOf(stated);
  if (free < 0 ? count !== length : length % count !== 0) {
    throw invalid(`${operation}: ${plural(length, 'element')} cannot take the shape ${showShape(shape)}`);
  }
  return free < 0 ? shape : shape.with(free, length / count);
}

export function transposed({ shape, strides }: Axes, given: unknown = [...shape.keys()].reverse()): Axes {
  const rank = shape.length;
  const isList = Array.isArray(given) && given.length === rank && given.every(Number.isInteger);
  const order: number[] = isList ? given.map((axis) => (axis < 0 ? axis + rank : axis)) : [];
  if (!isList || !shape.every((_, axis) => order.includes(axis))) {
    throw invalid(`transpose: ${show(given)} is not a list that names each axis of the shape ${showShape(shape)} once`);
  }
  return { shape: order.map((axis) => shape[axis]), strides: order.map((axis) => strides[axis]) };
}

function readRange(axis: number, size: number, range: unknown = []): [from: number, to: number] {
  const isEnd = (end: unknown) => end === undefined || Number.isInteger(end) || end === Infinity;
  if (!Array.isArray(range) || range.length > 2 || !range.every(isEnd)) {
    const remedy = 'give one pair of whole numbers for each axis, as in slice([0, 2], [1, 3])';
    throw invalid(`slice: the range of axis ${axis} is ${show(range)}, not [from, to]; ${remedy}`);
  }
  const [from = 0, to = size] = range as (number | undefined)[];
  const clamp = (end: number) => Math.max(0, Math.min(end < 0 ? end + size : end, size));
  return [clamp(from), Math.max(clamp(from), clamp(to))];
}

/** `first` is how many elements after the array's start the view's is. */
export function sliced({ shape, strides }: Axes, given: readonly unknown[]): Axes & { first: number } {
  const ranges = shape.map((size, axis) => readRange(axis, size, given[axis]));
  if (given.length > shape.length) {
    throw invalid(`slice: ${plural(given.length, 'range')} are too many for the shape ${showShape(shape)}`);
  }
  const sizes = ranges.map(([from, to]) => to - from);
  const first = sizes.includes(0) ? 0 : ranges.reduce((sum, [from], axis) => sum + from * strides[axis], 0);
  return { shape: sizes, strides, first };
}
