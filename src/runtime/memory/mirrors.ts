/**
 * Plain typed arrays as operands. A command works on a mirror: a copy in the device's memory, taken when the call is made.
 * While a command that writes to it is pending, later calls use that mirror too, on any queue.
 */

import { types } from 'node:util';
import type { TypedArray } from '../../core/types.js';
import { bytesOf, copyBytes, copyOf } from '../bytes.js';
import { invalid } from '../checks.js';
import type { Call } from '../schedule/call.js';
import { Command } from '../schedule/command.js';
import { afterAll } from '../schedule/events.js';
import { sending } from '../schedule/send.js';
import { within } from '../schedule/spoils.js';
import type { Access, Mode } from '../schedule/storage.js';
import { covers, overlap } from '../schedule/storage.js';
import type { Stream } from '../schedule/stream.js';
import { submit } from '../schedule/submit.js';
import type { Block, Region } from './block.js';
import type { DeviceMemory } from './device-memory.js';
import type { End } from './surface.js';
import { copyCommands } from './surface.js';
import { submitWrite } from './tasks.js';
import type { PendingWrite, Span } from './write-backs.js';
import {
  addWriteBack,
  Mirror,
  pendingWrites,
  regionIn,
  sealWriteBacks,
  sealWriteBacksExcept,
  spanOf,
} from './write-backs.js';

const MAX_ELEMENT_BYTES = 8;

export interface PlainArgument {
  array: TypedArray;
  mode: Mode;
}

/** Arguments of one command that overlap in the user's memory, and so must overlap on the device too. */
interface Group extends Span {
  members: PlainArgument[];
}

function groupOverlapping(args: readonly PlainArgument[]): Group[] {
  const groups: { buffer: ArrayBufferLike; from: number; to: number; members: PlainArgument[] }[] = [];
  for (const member of args.toSorted((a, b) => a.array.byteOffset - b.array.byteOffset)) {
    const span = spanOf(member.array);
    const group = groups.find((each) => each.buffer === span.buffer && overlap(each, span));
    if (group) {
      group.to = Math.max(group.to, span.to);
      group.members.push(member);
    } else groups.push({ ...span, members: [member] });
  }
  return groups;
}

function isUsable(mirror: Mirror | undefined, { context, device }: DeviceMemory): mirror is Mirror {
  return mirror?.region.block.context === context && mirror.region.block.isReachableFrom(device);
}

/** Writes a typed array to memory, as it will be once the pending commands that write to it are over. */
export function submitPlainWrite(
  to: End,
  array: ArrayBufferView,
  call?: Call,
  onTaken?: (bytes: Uint8Array) => void,
): void {
  sealWriteBacks();
  const span = spanOf(array);
  const bytes = copyOf(array);
  const pending = pendingWrites(span);
  let isTaken = false;
  const take = () => {
    if (isTaken) return bytes;
    if (array.byteLength < bytes.length) throw invalid('a typed array was detached or shrunk before it could be read');
    for (const { from, to } of pending.map((write) => within(write.access, span))) {
      copyBytes(bytes.subarray(from - span.from, to - span.from), bytesOf(array, from - span.from, to - from));
    }
    isTaken = true;
    onTaken?.(bytes);
    return bytes;
  };
  // Once those commands are over the array is the user's again, so it is read at that very moment.
  afterAll(
    pending.map(({ command }) => command!),
    () => array.byteLength >= bytes.length && take(),
  );
  const reads = pending.map(({ access }): Access => ({ ...within(access, span), mode: 'read' }));
  submitWrite(to, take, reads, call);
}

/** Gives a new mirror its contents: the user's bytes, and over them the results that are not written back yet. */
function initialise(mirror: Mirror, { buffer, to }: Span, pending: PendingWrite[], stream: Stream): void {
  const { region, origin } = mirror;
  const { memory } = region.block;
  const span = { buffer, from: origin, to };
  const view = new DataView(buffer, origin, to - origin);
  const isShared = types.isSharedArrayBuffer(buffer);
  if (pending.some((write) => isShared || !isUsable(write.mirror, memory))) {
    submitPlainWrite(region, view, undefined, (bytes) => {
      if (isShared) mirror.original = bytes;
    });
    return;
  }
  if (isShared) mirror.original = copyOf(view);
  memory.transfers.upload(region, mirror.original ?? view);
  for (const write of pending) {
    const common = within(write.access, span);
    const [to, from] = [regionIn(mirror, common), regionIn(write.mirror!, common)];
    const accesses = [to.access('replace'), from.access('read')];
    submit(stream, new Command({ accesses, send: sending(copyCommands(to, from)) }));
  }
}

/** The mirror of the newest pending write, if that has all of the group, at addresses that suit its elements. */
function sharedMirror(group: Group, newest: PendingWrite | undefined, memory: DeviceMemory): Mirror | undefined {
  if (!newest || !covers(newest.access, group) || !isUsable(newest.mirror, memory)) return undefined;
  const { origin, original } = newest.mirror;
  if (!original && types.isSharedArrayBuffer(group.buffer)) return undefined;
  const isAligned = group.members.every(({ array }) => (array.byteOffset - origin) % array.BYTES_PER_ELEMENT === 0);
  return isAligned ? newest.mirror : undefined;
}

/** Gives each typed array a place on the device, and calls `enqueue` to submit the one command that uses them. */
export function withMirrors(
  operation: string,
  target: { memory: DeviceMemory; stream: Stream; call: Call | undefined },
  args: readonly PlainArgument[],
  enqueue: (regions: Region[]) => void,
): void {
  const { memory, stream, call } = target;
  sealWriteBacksExcept(stream);
  const mirrors = new Map<PlainArgument, Mirror>();
  // Any allocation may poll, and so end a write-back, which releases its mirror.
  const retained: Block[] = [];
  try {
    for (const group of groupOverlapping(args)) {
      const isReplaced = group.members.every(({ mode }) => mode === 'replace');
      let mirror = isReplaced ? undefined : sharedMirror(group, pendingWrites(group).at(-1), memory);
      if (mirror) retained.push(mirror.region.block.retain());
      else {
        const origin = group.members.length > 1 ? group.from - (group.from % MAX_ELEMENT_BYTES) : group.from;
        mirror = new Mirror(memory.allocate(operation, 'device', group.to - origin), origin);
        retained.push(mirror.region.block);
        const pending = pendingWrites(group);
        for (const write of pending) if (write.mirror) retained.push(write.mirror.region.block.retain());
        const sources = pending.map((write) => ({ ...write }));
        if (!isReplaced) initialise(mirror, group, sources, stream);
      }
      for (const member of group.members) mirrors.set(member, mirror);
    }
    enqueue(args.map((arg) => regionIn(mirrors.get(arg)!, spanOf(arg.array))));
    for (const [{ array, mode }, mirror] of mirrors) {
      if (mode !== 'read' && array.byteLength > 0) addWriteBack(array, mirror, stream, call);
    }
  } finally {
    for (const block of retained) block.release();
  }
}
