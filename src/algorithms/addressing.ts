/** Broadcasting, and the arithmetic by which a kernel finds an element of a strided or broadcast array. */
import { type Axes, countOf, showShape } from '../core/axes.js';
import { invalid } from '../runtime/checks.js';

/** The axes of a shape in three groups. A kernel has one index for each, which counts through that group's axes. */
export type Grouping = readonly [outer: readonly number[], along: readonly number[], inner: readonly number[]];

/**
 * One part of an element's offset, or a view's index along one axis: `(floor(indices[group] / divisor) % modulus) * stride`. The three are places in a list
 * of numbers that comes with each launch, so one kernel serves all sizes. A step that would change nothing is -1.
 */
export interface Term {
  group: number;
  divisor: number;
  modulus: number;
  stride: number;
}

/** The whole numbers from `from` up to but not including `to`. */
export function axesBetween(from: number, to: number): number[] {
  const axes = [];
  for (let axis = from; axis < to; axis++) axes.push(axis);
  return axes;
}

/** As in NumPy, shapes are lined up at their last axes, and a size of 1 stretches to fit. */
export function broadcastShape(operation: string, arrays: readonly Axes[]): readonly number[] {
  return arrays
    .map(({ shape }) => shape)
    .reduce((one, other) => {
      const [longer, shorter] = one.length < other.length ? [other, one] : [one, other];
      return longer.map((size, axis) => {
        const partner = shorter[axis - longer.length + shorter.length] ?? 1;
        if (size === partner || size === 1 || partner === 1) return size === 1 ? partner : size;
        const rule = 'from the last axis on, their sizes must be equal or 1';
        throw invalid(`${operation}: the shapes ${showShape(one)} and ${showShape(other)} do not broadcast; ${rule}`);
      });
    });
}

/** An array's strides along the axes of a shape that it broadcasts to. */
export function broadcastStrides({ shape, strides }: Axes, whole: readonly number[]): number[] {
  const added = whole.length - shape.length;
  return whole.map((_, axis) => (axis < added || shape[axis - added] === 1 ? 0 : strides[axis - added]));
}

/** Joins neighbouring axes wherever one stride serves both, and leaves out those of size 1. The last axis comes first. */
export function mergeAxes({ shape, strides }: Axes, axes: readonly number[]): { size: number; stride: number }[] {
  const merged: { size: number; stride: number }[] = [];
  for (const axis of axes.toReversed()) {
    const last = merged.at(-1);
    if (shape[axis] === 1) continue;
    if (last && strides[axis] === last.stride * last.size) last.size *= shape[axis];
    else merged.push({ size: shape[axis], stride: strides[axis] });
  }
  return merged;
}

function placer(numbers: number[]): (number: number, isNeeded: boolean) => number {
  return (number, isNeeded) => (isNeeded ? numbers.push(number) - 1 : -1);
}

/** The index along each axis of a view that broadcasts to `whole`. Where the view's size is 1, the group is -1. */
export function indicesOf(view: Axes, whole: readonly number[], grouping: Grouping, numbers: number[]): Term[] {
  const place = placer(numbers);
  return view.shape.map((size, own) => {
    const axis = own + whole.length - view.shape.length;
    const group = size === 1 ? -1 : grouping.findIndex((axes) => axes.includes(axis));
    const sizes = grouping[group]?.map((each) => whole[each]) ?? [];
    const at = grouping[group]?.indexOf(axis) ?? 0;
    const [before, after] = [countOf(sizes.slice(0, at)), countOf(sizes.slice(at + 1))];
    return { group, divisor: place(after, after > 1), modulus: place(size, before > 1), stride: -1 };
  });
}

/** The terms of a contiguous array's offset. It adds the numbers that they need to `numbers`. */
export function termsOf(array: Axes, grouping: Grouping, numbers: number[]): Term[] {
  const terms: Term[] = [];
  const place = placer(numbers);
  for (let group = 0; group < grouping.length; group++) {
    const merged = mergeAxes(array, grouping[group]);
    for (let at = 0, divisor = 1; at < merged.length; divisor *= merged[at++].size) {
      const { size, stride } = merged[at];
      if (stride === 0) continue;
      terms.push({
        group,
        divisor: place(divisor, at > 0),
        modulus: place(size, at < merged.length - 1),
        stride: place(stride, stride !== 1),
      });
    }
  }
  return terms;
}
