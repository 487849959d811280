/**
 * The pending writes to the user's typed arrays: results on their way back from a mirror, and reads with a target.
 *
 * A write-back is not submitted at once, so that a run of launches on one array needs only one. It is sealed, and so
 * becomes a command, as soon as anybody could tell the difference, and at the latest in the next microtask.
 */

import type { TypedArray } from '../../core/types.js';
import { bytesOf, copyBytes, copyChanged } from '../bytes.js';
import { invalid } from '../checks.js';
import type { Batch } from '../schedule/batch.js';
import type { Work } from '../schedule/command.js';
import { Command } from '../schedule/command.js';
import { afterAll } from '../schedule/events.js';
import { clock, Fault } from '../schedule/faults.js';
import type { Access, ByteRange } from '../schedule/storage.js';
import { covers, overlap, Storage } from '../schedule/storage.js';
import type { Stream } from '../schedule/stream.js';
import { submit } from '../schedule/submit.js';
import type { Region } from './block.js';
import { usage } from './reclaim.js';
import { type Read, submitRead } from './tasks.js';
import type { Sink } from './transfers.js';

/** Bytes of a user's buffer. */
export interface Span extends ByteRange {
  readonly buffer: ArrayBufferLike;
}

export function spanOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Span {
  return { buffer, from: byteOffset, to: byteOffset + byteLength };
}

/** The device's copy of a span. */
export class Mirror {
  readonly region: Region;
  /** The place in the buffer that the region's first byte stands for. */
  readonly origin: number;
  /** Of a SharedArrayBuffer: what the device last had from it or gave to it, from `origin` on. */
  original: ArrayBufferView | undefined;

  constructor(region: Region, origin: number) {
    this.region = region;
    this.origin = origin;
  }

  /** Other threads may be writing to a shared array, so only the elements that the device has changed are stored. */
  store(array: TypedArray, piece: Uint8Array, offset: number): void {
    const to = bytesOf(array, offset, piece.length);
    const start = array.byteOffset + offset - this.origin;
    const before = this.original && bytesOf(this.original, start, piece.length);
    if (before) copyChanged(to, piece, before, array.BYTES_PER_ELEMENT);
    else copyBytes(to, piece);
  }
}

export function regionIn({ region, origin }: Mirror, { from, to }: ByteRange): Region {
  return region.part(from - origin, to - from);
}

export interface PendingWrite {
  readonly access: Access;
  /** Where later commands can find the result. Without one, they must wait until the array has it. */
  mirror: Mirror | undefined;
  /** Absent until it is sealed. */
  read?: Read;
}

/** Only what is sealed can retire, so a long loop of launches must not gather write-backs without end. */
const MOST_UNSEALED = 256;

/** The pending writes to each buffer, oldest first. */
const buffers = new WeakMap<ArrayBufferLike, { storage: Storage; writes: PendingWrite[] }>();
/** These are all of one stream. */
let unsealed: { stream: Stream; previous: PendingWrite | undefined; seal(follows: Read | undefined): void }[] = [];

/** The writes that decide what a span will hold, oldest first. */
export function pendingWrites(span: Span): PendingWrite[] {
  const found: PendingWrite[] = [];
  buffers.get(span.buffer)?.writes.findLast((write) => {
    if (overlap(write.access, span)) found.push(write);
    return covers(write.access, span);
  });
  return found.reverse();
}

export function isBeingWritten(array: ArrayBufferView): boolean {
  return pendingWrites(spanOf(array)).length > 0;
}

/** Gives the write, and the part of its command's work that keeps the record of it. */
function beginWrite(array: TypedArray, mirror: Mirror | undefined): [PendingWrite, Work] {
  const { buffer, from, to } = spanOf(array);
  const record = buffers.get(buffer) ?? { storage: new Storage(true), writes: [] };
  const { storage, writes } = record;
  const write: PendingWrite = { access: { storage, from, to, mode: 'replace' }, mirror };
  buffers.set(buffer, record);
  writes.push(write);
  const end = (isLost: boolean) => {
    if (!writes.includes(write)) return;
    writes.splice(writes.indexOf(write), 1);
    // The mirrors have what this write's command did, and the array never will.
    if (isLost) for (const other of writes) if (overlap(other.access, write.access)) other.mirror = undefined;
  };
  const onRetire = ({ fault }: Command) => {
    end(fault !== undefined);
    if (writes.length === 0 && storage.pendingUses().length === 0 && buffers.get(buffer) === record)
      buffers.delete(buffer);
    mirror?.region.block.release();
  };
  mirror?.region.block.retain();
  return [write, { accesses: [write.access], keepsAlive: true, onStop: () => end(true), onRetire }];
}

/** Reads memory into a typed array of the user's, which later calls may already use. */
export function submitReadInto(array: TypedArray, from: Region, sink: Sink, batch: Batch): void {
  sealWriteBacks();
  const previous = pendingWrites(spanOf(array)).at(-1);
  const [write, work] = beginWrite(array, undefined);
  work.isCall = true;
  write.read = submitRead(from, sink, work, batch, previous?.read);
}

/**
 * A lost write-back is for the queue's `finish` to report, unless the queue has that fault already, from this very write.
 * It is news for `onError` only if the fault had been heard before the write was asked for.
 */
function reportLoss(join: Command, since: number): void {
  const { fault } = join.joins!;
  if (!fault || join.isStopped || join.batch?.mayReject) return;
  if (fault.stream === join.joins!.stream) join.fail(fault.error);
  else if (fault.stream !== join.stream || fault.sequence < since) {
    join.stream.faults!.add(Object.assign(new Fault(fault.error, join), { isQuiet: fault.heardAt >= since }));
  }
}

/** The command that was submitted last has written to an array's mirror. */
export function addWriteBack(array: TypedArray, mirror: Mirror, stream: Stream, batch: Batch | undefined): void {
  const span = spanOf(array);
  const newest = pendingWrites(span).at(-1);
  if (newest?.mirror === mirror && !newest.read && covers(newest.access, span)) return;
  const [write, work] = beginWrite(array, mirror);
  const since = clock.now;
  const sink: Sink = (piece, offset) => {
    if (array.byteLength < span.to - span.from) {
      throw invalid('a typed array was detached or shrunk before the results of a launch could be written back to it');
    }
    mirror.store(array, piece, offset);
  };
  const seal = (follows: Read | undefined) => {
    write.read = submitRead(regionIn(mirror, span), sink, work, batch, follows);
    usage.retiringBytes += mirror.region.bytes;
    afterAll([write.read.command], () => {
      usage.retiringBytes -= mirror.region.bytes;
    });
    if (stream.loss) return;
    submit(stream, new Command({ joins: write.read.command, conclude: (join) => reportLoss(join, since) }), batch);
  };
  // The closures must not hold the write before, or an unbroken run of writes would retain them all.
  if (unsealed.push({ stream, previous: newest, seal }) === 1) queueMicrotask(sealWriteBacks);
  if (unsealed.length >= MOST_UNSEALED) sealWriteBacks();
}

/** Says whether there were any. */
export function sealWriteBacks(): boolean {
  if (unsealed.length === 0) return false;
  const writes = unsealed;
  unsealed = [];
  for (const { seal, previous } of writes) seal(previous?.read);
  return true;
}

/** A command of one queue must not cost another queue its write-back. */
export function sealWriteBacksExcept(stream: Stream): void {
  if (unsealed[0]?.stream !== stream) sealWriteBacks();
}
