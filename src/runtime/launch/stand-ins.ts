/** Gives a call that has a mirrored array another in its place, which lies in the device's memory. */
import { disposed } from '../checks.js';
import type { Region } from '../memory/block.js';
import { submitPlainWrite, type Target, withMirrors } from '../memory/mirrors.js';
import { type Slice, SliceOwner } from '../memory/slice.js';
import { mirroredSliceOf, plainArgumentOf } from '../memory/wrapped.js';
import { Mirror, submitReadInto } from '../memory/write-backs.js';
import { Batch } from '../schedule/batch.js';
import type { Mode } from '../schedule/storage.js';
import { createSlice } from './strided-copy.js';

/** The same view, of a copy of its span. */
export function standInFor(slice: Slice, { block, start }: Region): Slice {
  return createSlice(block, slice.handle, start, slice.type, slice, slice.clamps);
}

/** Calls `enqueue` with an operand of a queue's call, or with its stand-in if it is mirrored. */
export function withStandIn(
  operation: string,
  target: Target,
  operand: unknown,
  mode: Mode,
  enqueue: (operand: unknown) => void,
): void {
  const slice = mirroredSliceOf(operand);
  if (!slice) enqueue(operand);
  else if (!slice.isOpen) throw disposed(operation, 'the array');
  else {
    withMirrors(operation, target, [plainArgumentOf(slice, mode)], ([region]) =>
      enqueue(new SliceOwner(() => standInFor(slice, region))),
    );
  }
}

/** As `withMirrors`, for a call that belongs to no queue. It resolves once the changes have been written back. */
export function withCopyOfSpan<Result>(
  operation: string,
  slice: Slice,
  wanted: Mode,
  call: (copy: Region) => Promise<Result>,
): Promise<Result> {
  const { array, mode } = plainArgumentOf(slice, wanted);
  const mirror = new Mirror(slice.block.memory.allocate(operation, 'device', slice.bytes), slice.start);
  const { region } = mirror;
  try {
    if (mode !== 'replace' && slice.bytes > 0) mirror.original = submitPlainWrite(region, array);
    const result = call(region);
    if (mode === 'read' || slice.bytes === 0) return result;
    const batch = new Batch();
    submitReadInto(array, region, (piece, offset) => mirror.store(array, piece, offset), batch);
    return Promise.all([result, batch.finish()]).then(([value]) => value);
  } finally {
    region.block.release();
  }
}
