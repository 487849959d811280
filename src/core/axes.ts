/** Shapes and strides. Both count elements, and the last axis varies fastest. */

/** The most axes that an array may have. */
export const MAX_RANK = 8;

export interface Axes {
  readonly shape: readonly number[];
  /** How far apart the neighbours along each axis lie. */
  readonly strides: readonly number[];
}

export function countOf(shape: readonly number[]): number {
  return shape.includes(0) ? 0 : shape.reduce((count, size) => count * size, 1);
}

/** Those of elements that lie in order, with no gaps. */
export function contiguousAxes(shape: readonly number[]): Axes {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 1; axis > 0; axis--) strides[axis - 1] = strides[axis] * shape[axis];
  return { shape, strides };
}

export function isContiguous({ shape, strides }: Axes): boolean {
  const wanted = contiguousAxes(shape).strides;
  return shape.includes(0) || shape.every((size, axis) => size === 1 || strides[axis] === wanted[axis]);
}

/** The elements from the first to the last, gaps included. */
export function spanOfAxes({ shape, strides }: Axes): number {
  return shape.includes(0) ? 0 : shape.reduce((span, size, axis) => span + (size - 1) * strides[axis], 1);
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
