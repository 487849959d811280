/** A queue's copy between any two arrays, of any devices or one of them a plain typed array, and to or from a picture. */

import type { TypedArray } from '../../core/types.js';
import { isTypedArray } from '../bytes.js';
import { invalid } from '../checks.js';
import { standInFor, withStandIn } from '../launch/stand-ins.js';
import { Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { withMirrors } from '../memory/mirrors.js';
import { checkCopy, checkPlainOperand, checkSameSize, localSlice } from '../memory/operands.js';
import { checkPlainChannels, endsOfPictureCopy, isAt, openBox } from '../memory/picture-operands.js';
import { openSlice } from '../memory/slice.js';
import { StridedSlice } from '../memory/strided.js';
import type { End } from '../memory/surface.js';
import { accessOf, boxOf, isBox, sizeOf } from '../memory/surface.js';
import { relaying } from '../memory/tasks.js';
import { mirroredSliceOf } from '../memory/wrapped.js';
import type { QueueState } from './queue-state.js';
import { submitTransfer, takeCopy } from './transfer-steps.js';

function isLocal({ context, device }: DeviceMemory, { block }: Region): boolean {
  return block.context === context && block.isReachableFrom(device);
}

function reaches({ context, device }: DeviceMemory, { block }: Region): boolean {
  if (block.context === context) {
    if (block.isReachableFrom(device)) return true;
    if (block.kind === 'device' && device.native.hasPeer?.(block.memory.device.native)) return true;
  }
  return block.memory.device.backend === device.backend && (context.native.reaches?.(block.context.native) ?? false);
}

function copyEnds(queue: QueueState, to: End, from: End): void {
  const { memory } = queue;
  // A driver's copy can reach further than the kernel that copies a view.
  const needsKernel = to instanceof StridedSlice || from instanceof StridedSlice;
  const isNear = (end: End) =>
    isBox(end) ? isAt(end, memory) : needsKernel ? isLocal(memory, end) : reaches(memory, end);
  if (isNear(to) && isNear(from)) takeCopy(to, from, memory, (step, isFirst) => submitTransfer(queue, step, isFirst));
  else queue.submit({ ...relaying(to, from), accesses: [accessOf(to, 'replace'), accessOf(from, 'read')] });
}

function copyPlain(queue: QueueState, array: TypedArray, other: End, isDestination: boolean): void {
  withMirrors('copy', queue, [{ array, mode: isDestination ? 'replace' : 'read' }], ([mirror]) => {
    if (isDestination) copyEnds(queue, mirror, other);
    else copyEnds(queue, other, mirror);
  });
}

export function enqueueCopy(queue: QueueState, to: unknown, from: unknown): void {
  const [target, source] = [mirroredSliceOf(to), mirroredSliceOf(from)];
  if (!target && !source) {
    copyOperands(queue, to, from);
    return;
  }
  // Their mirrors would hide an overlap, which a device that works in place must refuse.
  if (target && source && target.block.wrapped === source.block.wrapped) {
    checkCopy(target, standInFor(source, new Region(target.block, source.start)));
  }
  withStandIn('copy', queue, from, 'read', (read) =>
    withStandIn('copy', queue, to, 'replace', (written) => copyOperands(queue, written, read)),
  );
}

function copyOperands(queue: QueueState, to: unknown, from: unknown): void {
  if (isTypedArray(to) && isTypedArray(from)) throw invalid('copy: at least one of the arrays must be a DeviceArray');
  const array = [to, from].find(isTypedArray);
  if (!array) {
    const ends = endsOfCopy(to, from);
    if (sizeOf(ends[0]) > 0) copyEnds(queue, ...ends);
    return;
  }
  const isDestination = array === to;
  const [role, otherRole] = isDestination ? ['the destination', 'the source'] : ['the source', 'the destination'];
  const given = isDestination ? from : to;
  const other = boxOf(given) ? openBox(otherRole, given) : openSlice('copy', otherRole, given);
  if (isBox(other)) checkPlainChannels(role, array, other);
  else {
    checkPlainOperand(role, array, other);
    checkSameSize(
      isDestination ? array.byteLength : other.packedBytes,
      isDestination ? other.packedBytes : array.byteLength,
    );
  }
  if (array.byteLength > 0) copyPlain(queue, array, other, isDestination);
}

/** Checks a copy between arrays or pictures. With `memory`, both must be within its device's reach. */
export function endsOfCopy(to: unknown, from: unknown, memory?: DeviceMemory): [to: End, from: End] {
  if (boxOf(to) || boxOf(from)) return endsOfPictureCopy(to, from, memory);
  const open = (role: string, array: unknown) =>
    memory ? localSlice('copy', role, array, memory) : openSlice('copy', role, array);
  const [destination, source] = [open('the destination', to), open('the source', from)];
  checkCopy(destination, source);
  return [destination, source];
}
