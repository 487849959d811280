/** A queue's copy between any two arrays, of any devices or one of them a plain typed array, and to or from a picture. */

import type { TypedArray } from '../../core/types.js';
import type { Command } from '../../plugins/contract.js';
import { invalid } from '../checks.js';
import type { Slice } from '../memory/array.js';
import { Block, placeOf, type Region, regionOf } from '../memory/block.js';
import { isTypedArray } from '../memory/bytes.js';
import { checkPlainChannels, endsOfPictureCopy, isAt, isPictureCopy, openBox } from '../picture/operands.js';
import { type Box, blockOf, bytesIn, copyCommands, type End, isBox } from '../picture/surface.js';
import { checkCopy, checkPlainOperand, checkSameSize, openSlice } from './operands.js';
import { follow, followUploads } from './ordering.js';
import type { Point, Steps } from './points.js';
import type { QueueState } from './queue-state.js';

function reaches({ memory }: QueueState, { block }: Region): boolean {
  const { context, device } = memory;
  if (block.context === context) {
    if (block.isReachableFrom(device)) return true;
    if (block.kind === 'device' && device.native.hasPeer?.(block.memory.device.native)) return true;
  }
  return block.memory.device.backend === device.backend && (context.native.reaches?.(block.context.native) ?? false);
}

/** Undefined where the queue's own device cannot make the copy. */
function directCommands(queue: QueueState, to: End, from: End): Command[] | undefined {
  if (![to, from].every((end) => (isBox(end) ? isAt(end, queue.memory) : reaches(queue, end)))) return undefined;
  if (isBox(to) || isBox(from)) return copyCommands(to, from);
  return [{ kind: 'copy', to: placeOf(to), from: placeOf(from), bytes: to.bytes }];
}

/** Lends memory of a box's device, through which its texels pass. */
function* withPacked({ surface, size }: Box, use: (packed: Region) => Steps): Steps {
  const { memory } = surface.block;
  const bytes = bytesIn(surface.format, size);
  const block = new Block(memory, 'device', memory.allocateChunk('device', bytes));
  try {
    yield* use(regionOf(block, 0, bytes));
  } finally {
    block.release();
  }
}

/** The owners' own queues do the moving, so this works between any two back ends. */
function* relay(to: End, from: End): Steps {
  const [target, source] = [blockOf(to).memory.transfers, blockOf(from).memory.transfers];
  if (isBox(from)) {
    yield* withPacked(from, function* (packed) {
      yield source.move(copyCommands(packed, from));
      yield* relay(to, packed);
    });
  } else if (isBox(to)) {
    yield* withPacked(to, function* (packed) {
      yield* relay(packed, from);
      yield target.move(copyCommands(to, packed));
    });
  } else {
    yield* source.download(from, (piece, offset) => target.upload(to, piece, offset));
    yield target.lastUpload;
  }
}

function* relayAfter(ready: Point, to: End, from: End): Steps {
  yield ready;
  yield* relay(to, from);
}

/** A copy that crosses contexts also follows the arrays' earlier uses, since it is their only meeting place. */
function foreignWork(queue: QueueState, blocks: Block[]): Point[] {
  return blocks
    .filter((block) => block.context !== queue.memory.context)
    .flatMap((block) => [...block.uses(), block.memory.transfers.lastUpload ?? []].flat())
    .filter(({ timeline }) => timeline !== queue.timeline);
}

function copyEnds(queue: QueueState, to: End, from: End): void {
  const { timeline } = queue;
  const blocks = [blockOf(to), blockOf(from)];
  const earlier = foreignWork(queue, blocks);
  for (const block of blocks) block.useOn(timeline);
  followUploads(timeline);
  for (const point of earlier) follow(timeline, point);
  const commands = directCommands(queue, to, from);
  if (commands) {
    timeline.run(commands);
    return;
  }
  // What has been enqueued for this copy so far must be over before the CPU begins, so it is a command of its own.
  const ready = timeline.record();
  for (const block of blocks) block.useOn(timeline);
  timeline.feed.hold(relayAfter(ready, to, from));
  timeline.commit();
}

function copyPlain(queue: QueueState, array: TypedArray, slice: Slice, writable: boolean): void {
  checkPlainOperand(writable ? 'the destination' : 'the source', array, slice);
  checkSameSize(writable ? array.byteLength : slice.bytes, writable ? slice.bytes : array.byteLength);
  if (slice.bytes === 0) return;
  queue.timeline.makeRoom();
  queue.mirrors.use('copy', [{ array, writable }], ([mirror]) => {
    if (writable) copyEnds(queue, mirror, slice);
    else copyEnds(queue, slice, mirror);
  });
}

function copyTexels(queue: QueueState, to: unknown, from: unknown): void {
  queue.timeline.makeRoom();
  const array = [to, from].find(isTypedArray);
  if (!array) {
    copyEnds(queue, ...endsOfPictureCopy(to, from));
    return;
  }
  const writable = array === to;
  const box = writable ? openBox('the source', from) : openBox('the destination', to);
  checkPlainChannels(writable ? 'the destination' : 'the source', array, box);
  queue.mirrors.use('copy', [{ array, writable }], ([mirror]) => {
    if (writable) copyEnds(queue, mirror, box);
    else copyEnds(queue, box, mirror);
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
    copyEnds(queue, destination, source);
  }
}
