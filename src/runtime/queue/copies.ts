/** A queue's copy between any two arrays, of any devices or one of them a plain typed array, and to or from a picture. */
import type { TypedArray } from '../../core/types.js';
import { invalid } from '../checks.js';
import type { Slice } from '../memory/array.js';
import type { Region } from '../memory/block.js';
import { isTypedArray } from '../memory/bytes.js';
import {
  checkPlainChannels,
  copyBetween,
  isPictureCopy,
  localBox,
  type PictureCopy,
  planPictureCopy,
} from '../picture/operands.js';
import { checkCopy, checkPlainOperand, checkSameSize, openSlice } from './operands.js';
import { type Point, type Steps, waitingFor } from './points.js';
import type { QueueState } from './queue-state.js';

function isDirect({ memory }: QueueState, { block }: Region): boolean {
  const { context, device } = memory;
  if (block.context === context) {
    if (block.isReachableFrom(device)) return true;
    if (block.kind === 'device' && device.native.hasPeer?.(block.memory.device.native)) return true;
  }
  return block.memory.device.backend === device.backend && (context.native.reaches?.(block.context.native) ?? false);
}

/** The owners' own queues do the moving, so this works between any two back ends. */
function* relay(to: Region, from: Region, earlier: Point[]): Steps {
  const { transfers } = to.block.memory;
  yield* waitingFor(earlier);
  yield* from.block.memory.transfers.download(from, (piece, offset) => transfers.upload(to, piece, offset));
  yield transfers.lastUpload;
}

/** A copy that crosses contexts also follows the arrays' earlier uses, since it is their only meeting place. */
function foreignWork(queue: QueueState, regions: Region[]): Point[] {
  return regions
    .filter(({ block }) => block.context !== queue.memory.context)
    .flatMap(({ block }) => [...block.uses(), block.memory.transfers.lastUpload ?? []].flat())
    .filter(({ timeline }) => timeline !== queue.timeline);
}

function copyRegions(queue: QueueState, to: Region, from: Region): void {
  const { timeline } = queue;
  to.block.finishAccesses();
  from.block.finishAccesses();
  const earlier = foreignWork(queue, [to, from]);
  to.block.useOn(timeline);
  from.block.useOn(timeline);
  timeline.followUploads();
  for (const point of earlier) timeline.waitFor(point);
  if (isDirect(queue, to) && isDirect(queue, from)) {
    timeline.submit({ kind: 'copy', to: to.address, from: from.address, bytes: to.bytes });
    timeline.commit();
    return;
  }
  // What has been enqueued for this copy so far must be over before the CPU begins, so it is a command of its own.
  const ready = timeline.record();
  to.block.useOn(timeline);
  from.block.useOn(timeline);
  timeline.hold(relay(to, from, [ready]));
  timeline.commit();
}

function copyPlain(queue: QueueState, array: TypedArray, slice: Slice, writable: boolean): void {
  checkPlainOperand(writable ? 'the destination' : 'the source', array, slice);
  checkSameSize(writable ? array.byteLength : slice.bytes, writable ? slice.bytes : array.byteLength);
  if (slice.bytes === 0) return;
  queue.timeline.makeRoom();
  slice.block.finishAccesses();
  queue.mirrors.use('copy', [{ array, writable }], ([mirror]) => {
    if (writable) copyRegions(queue, mirror, slice);
    else copyRegions(queue, slice, mirror);
  });
}

function submitTexels({ timeline }: QueueState, { commands, blocks }: PictureCopy): void {
  for (const block of blocks) block.useOn(timeline);
  timeline.followUploads();
  try {
    for (const command of commands) timeline.submit(command);
  } finally {
    // Some rows may be under way even if a later one failed.
    timeline.commit();
  }
}

function copyTexels(queue: QueueState, to: unknown, from: unknown): void {
  queue.timeline.makeRoom();
  const array = [to, from].find(isTypedArray);
  if (!array) {
    submitTexels(queue, planPictureCopy(to, from, queue.memory));
    return;
  }
  const writable = array === to;
  const box = writable ? localBox('the source', from, queue.memory) : localBox('the destination', to, queue.memory);
  checkPlainChannels(writable ? 'the destination' : 'the source', array, box);
  box.surface.block.finishAccesses();
  queue.mirrors.use('copy', [{ array, writable }], ([mirror]) => {
    submitTexels(queue, writable ? copyBetween(mirror, box) : copyBetween(box, mirror));
  });
}

export function enqueueCopy(queue: QueueState, to: unknown, from: unknown): void {
  if (isTypedArray(to) && isTypedArray(from)) throw invalid('copy: at least one of the arrays must be a DeviceArray');
  if (isPictureCopy(to, from)) copyTexels(queue, to, from);
  else if (isTypedArray(to)) copyPlain(queue, to, openSlice('copy', 'the source', from), true);
  else if (isTypedArray(from)) copyPlain(queue, from, openSlice('copy', 'the destination', to), false);
  else {
    const destination = openSlice('copy', 'the destination', to);
    const source = openSlice('copy', 'the source', from);
    checkCopy(destination, source);
    if (source.bytes === 0) return;
    queue.timeline.makeRoom();
    copyRegions(queue, destination, source);
  }
}
