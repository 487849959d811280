/**
 * Plain typed arrays as operands. A command works on a mirror: a copy in the device's memory, taken when the call is made.
 * While a command that writes to it is pending, later calls use that mirror too, on any queue.
 */

import { types } from 'node:util';
import type { TypedArray } from '../../core/types.js';
import { bytesOf, copyBytes, copyOf } from '../bytes.js';
import { hasCode, invalid } from '../checks.js';
import type { Batch } from '../schedule/batch.js';
import { Command } from '../schedule/command.js';
import { afterAll } from '../schedule/events.js';
import { sending } from '../schedule/send.js';
import type { Access, Mode } from '../schedule/storage.js';
import { covers, overlap, within } from '../schedule/storage.js';
import type { Stream } from '../schedule/stream.js';
import { submit } from '../schedule/submit.js';
import type { Block, Region } from './block.js';
import type { DeviceMemory } from './device-memory.js';
import type { End } from './surface.js';
import { copyCommands } from './surface.js';
import { type Arrival, submitWrite } from './tasks.js';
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

/** Where a command is to be submitted. */
export interface Target {
  memory: DeviceMemory;
  stream: Stream;
  batch: Batch | undefined;
}

/** Arguments of one command that overlap in the user's memory, and so must overlap on the device too. */
interface Cluster extends Span {
  to: number;
  members: PlainArgument[];
}

function clustersOf(args: readonly PlainArgument[]): Cluster[] {
  const clusters: Cluster[] = [];
  for (const member of args.toSorted((a, b) => a.array.byteOffset - b.array.byteOffset)) {
    const span = spanOf(member.array);
    const cluster = clusters.find((each) => each.buffer === span.buffer && overlap(each, span));
    if (cluster) {
      cluster.to = Math.max(cluster.to, span.to);
      cluster.members.push(member);
    } else clusters.push({ ...span, members: [member] });
  }
  return clusters;
}

function isReplaced({ members }: Cluster): boolean {
  return members.every(({ mode }) => mode === 'replace');
}

/** Write-backs that are not sealed yet hold memory that no wait would free. */
function allocateMirror(operation: string, memory: DeviceMemory, bytes: number): Region {
  try {
    return memory.allocate(operation, 'device', bytes);
  } catch (error) {
    if (!hasCode(error, 'OUT_OF_MEMORY') || !sealWriteBacks()) throw error;
    return memory.allocate(operation, 'device', bytes);
  }
}

function isUsable(mirror: Mirror | undefined, { context, device }: DeviceMemory): mirror is Mirror {
  return mirror?.region.block.context === context && mirror.region.block.isReachableFrom(device);
}

/**
 * Writes a typed array to memory, as it will be once the pending commands that write to it are over. It gives bytes that
 * hold what was written by the time the write has retired.
 */
export function submitPlainWrite(to: End, array: ArrayBufferView, batch?: Batch): ArrayBufferView {
  sealWriteBacks();
  const span = spanOf(array);
  const bytes = copyOf(array);
  const arrivals = pendingWrites(span).map(({ access: written, read }): Arrival => {
    const access: Access = { ...within(written, span), mode: 'read' };
    return { read: read!, access, offsetInRead: access.from - written.from, offsetInWrite: access.from - span.from };
  });
  const missing = new Set(arrivals);
  const take = (arrival: Arrival) => {
    const { access, offsetInWrite } = arrival;
    if (span.buffer.byteLength < span.to || !missing.delete(arrival)) return;
    const length = access.to - access.from;
    copyBytes(bytesOf(bytes, offsetInWrite, length), new Uint8Array(span.buffer, access.from, length));
  };
  // Once a read is over its part of the array is the user's again, so that is taken at that very moment.
  for (const arrival of arrivals) afterAll([arrival.read.command], () => take(arrival));
  const source = () => {
    missing.forEach(take);
    if (missing.size > 0) throw invalid('a typed array was detached or shrunk before it could be read');
    return bytes;
  };
  submitWrite(to, source, arrivals, batch);
  return bytes;
}

/** Gives a new mirror its contents: the user's bytes, and over them the results that are not written back yet. */
function initialise(mirror: Mirror, { buffer, to }: Span, pending: PendingWrite[], { stream, batch }: Target): void {
  const { region, origin } = mirror;
  const { memory } = region.block;
  const span = { buffer, from: origin, to };
  const view = new DataView(buffer, origin, to - origin);
  const isShared = types.isSharedArrayBuffer(buffer);
  if (pending.some((write) => isShared || !isUsable(write.mirror, memory))) {
    const written = submitPlainWrite(region, view, batch);
    if (isShared) mirror.original = written;
    return;
  }
  if (isShared) mirror.original = copyOf(view);
  memory.transfers.upload(region, mirror.original ?? view);
  for (const write of pending) {
    const common = within(write.access, span);
    const [to, from] = [regionIn(mirror, common), regionIn(write.mirror!, common)];
    const accesses = [to.access('replace'), from.access('read')];
    submit(stream, new Command({ accesses, send: sending(copyCommands(to, from)) }), batch);
  }
}

/** The mirror of the newest pending write, if that has all of the cluster, at addresses that suit its elements. */
function sharedMirror(cluster: Cluster, newest: PendingWrite | undefined, memory: DeviceMemory): Mirror | undefined {
  if (!newest || !covers(newest.access, cluster) || !isUsable(newest.mirror, memory)) return undefined;
  const { origin, original } = newest.mirror;
  // A copy must store every element, and must neither wait for an earlier write-back nor share its fault.
  const isRepeat = !original && !newest.read && covers(cluster, newest.access);
  if (isReplaced(cluster) ? !isRepeat : !original && types.isSharedArrayBuffer(cluster.buffer)) return undefined;
  const isAligned = cluster.members.every(({ array }) => (array.byteOffset - origin) % array.BYTES_PER_ELEMENT === 0);
  return isAligned ? newest.mirror : undefined;
}

/** Gives each typed array a place on the device, and calls `enqueue` to submit the one command that uses them. */
export function withMirrors(
  operation: string,
  target: Target,
  args: readonly PlainArgument[],
  enqueue: (regions: Region[]) => void,
): void {
  const { memory, stream, batch } = target;
  sealWriteBacksExcept(stream);
  const mirrors = new Map<PlainArgument, Mirror>();
  // Any allocation may poll, and so end a write-back, which releases its mirror.
  const retained: Block[] = [];
  try {
    for (const cluster of clustersOf(args)) {
      let mirror = sharedMirror(cluster, pendingWrites(cluster).at(-1), memory);
      if (mirror) retained.push(mirror.region.block.retain());
      else {
        const origin = cluster.members.length > 1 ? cluster.from - (cluster.from % MAX_ELEMENT_BYTES) : cluster.from;
        mirror = new Mirror(allocateMirror(operation, memory, cluster.to - origin), origin);
        retained.push(mirror.region.block);
        const pending = pendingWrites(cluster);
        for (const write of pending) if (write.mirror) retained.push(write.mirror.region.block.retain());
        const sources = pending.map((write) => ({ ...write }));
        if (!isReplaced(cluster)) initialise(mirror, cluster, sources, target);
      }
      for (const member of cluster.members) mirrors.set(member, mirror);
    }
    enqueue(args.map((arg) => regionIn(mirrors.get(arg)!, spanOf(arg.array))));
    for (const [{ array, mode }, mirror] of mirrors) {
      if (mode !== 'read' && array.byteLength > 0) addWriteBack(array, mirror, stream, batch);
    }
  } finally {
    for (const block of retained) block.release();
  }
}
