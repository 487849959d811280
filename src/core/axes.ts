/** Shapes and strides. Both count elements, and the last axis varies fastest. */

/** The most axes that an array may have. */
export const MAX_RANK = 8;

export interface Axes {
  readonly shape: readonly number[];
  /** How far apart the neighbours along each axis lie. */
  readonly strides: readonly number[];
}

// These run for every new array and subarray, so they keep to plain loops.

export function countOf(shape: readonly number[]): number {
  let count = 1;
  for (let axis = 0; axis < shape.length; axis++) {
    if (shape[axis] === 0) return 0;
    count *= shape[axis];
  }
  return count;
}

/** Those of elements that lie in order, with no gaps. */
export function contiguousAxes(shape: readonly number[]): Axes {
  const strides = shape.length === 1 ? [1] : shape.map(() => 1);
  for (let axis = shape.length - 1; axis > 0; axis--) strides[axis - 1] = strides[axis] * shape[axis];
  return { shape, strides };
}

export function isContiguous({ shape, strides }: Axes): boolean {
  for (let axis = shape.length - 1, wanted = 1; axis >= 0; wanted *= shape[axis--]) {
    if (shape[axis] !== 1 && strides[axis] !== wanted) return shape.includes(0);
  }
  return true;
}

/** The elements from the first to the last, gaps included. */
export function spanOfAxes({ shape, strides }: Axes): number {
  let span = 1;
  for (let axis = 0; axis < shape.length; axis++) {
    if (shape[axis] === 0) return 0;
    span += (shape[axis] - 1) * strides[axis];
  }
  return span;
}

export function isSameShape(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((size, axis) => size === b[axis]);
}

/** Such as `[2, 3]`. */
export function showShape(shape: readonly number[]): string {
  return `[${shape.join(', ')}]`;
}

/**
 * Code is fastest where it knows which axis of an array has a stride of 1. A launch tells that in its `unitAxes`: two bits for
 * each of its first few arguments that have a rank, which choose among `unitAxisChoices`. With 3, nothing is known.
 */
export const UNIT_AXES_BITS = 16;

function unitAxisChoices(rank: number): number[] {
  return [rank - 1, rank - 2, 0];
}

/** The bits of an array, which is the argument at `place` among those that have a rank. */
export function unitAxisBits({ shape, strides }: Axes, place: number): number {
  if (2 * place >= UNIT_AXES_BITS) return 0;
  const choices = unitAxisChoices(shape.length);
  const found = choices.findIndex((axis) => strides[axis] === 1 && shape[axis] > 1);
  // No index but 0 lies within an axis of one element, so its stride may be taken for anything.
  const choice = found < 0 && shape.at(-1)! <= 1 ? 0 : found;
  return (choice & 3) << (2 * place);
}

export function unitAxisOf(unitAxes: number, place: number, rank: number): number | undefined {
  return 2 * place < UNIT_AXES_BITS ? unitAxisChoices(rank)[(unitAxes >> (2 * place)) & 3] : undefined;
}
