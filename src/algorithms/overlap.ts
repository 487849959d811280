/** Tells whether two arrays share a byte. Views may interleave without doing so, as two columns of a table do. */
import { isTypedArray } from '../runtime/bytes.js';
import { type Slice, sliceOf } from '../runtime/memory/slice.js';

/** Up to `most` steps of `stride` bytes. */
type Steps = readonly [stride: number, most: number];

/** Whether some of the steps add up to a distance. The longest come first, and so leave few counts to try. */
function canCover(distance: number, [first, ...rest]: readonly Steps[]): boolean {
  if (!first) return distance === 0;
  const [stride, most] = first;
  const reach = rest.reduce((sum, [each, count]) => sum + each * count, 0);
  const greatest = Math.min(most, Math.floor(distance / stride));
  for (let count = Math.max(0, Math.ceil((distance - reach) / stride)); count <= greatest; count++) {
    if (canCover(distance - count * stride, rest)) return true;
  }
  return false;
}

/** They do if a walk up from the first byte of one can meet a walk down from the last byte of the other. */
function shareBytes(one: Slice, other: Slice): boolean {
  const steps = new Map<number, number>();
  const add = (stride: number, size: number) => steps.set(stride, (steps.get(stride) ?? 0) + size - 1);
  for (const { type, shape, strides } of [one, other]) {
    add(1, type.size);
    for (const [axis, size] of shape.entries()) if (size > 1) add(strides[axis] * type.size, size);
  }
  const longestFirst = [...steps].sort(([a], [b]) => b - a);
  return canCover(other.start + other.bytes - 1 - one.start, longestFirst);
}

export function overlap(one: unknown, other: unknown): boolean {
  if (isTypedArray(one) && isTypedArray(other)) {
    const [first, second] = one.byteOffset < other.byteOffset ? [one, other] : [other, one];
    return one.buffer === other.buffer && second.byteOffset < first.byteOffset + first.byteLength;
  }
  const [a, b] = [sliceOf(one), sliceOf(other)];
  return !!a && !!b && a.length > 0 && b.length > 0 && a.overlaps(b) && shareBytes(a, b);
}
