/** The device's copies of the plain typed arrays that are passed to one queue. */

import type { TypedArray } from '../../core/types.js';
import { invalid } from '../checks.js';
import { followUploads } from '../queue/ordering.js';
import type { Steps } from '../queue/points.js';
import { hurry } from '../queue/poller.js';
import type { Timeline } from '../queue/timeline.js';
import { type Block, placeOf, type Region, regionOf } from './block.js';
import { bytesOf, copyBytes } from './bytes.js';
import type { DeviceMemory } from './device-memory.js';

const MAX_ELEMENT_BYTES = 8;
/** Write-backs pause after this long, so that the event loop can turn. */
const SLICE_MS = 2;

export interface PlainArgument {
  array: TypedArray;
  writable: boolean;
}

/** Bytes `start` to `end` of a buffer. */
interface Span {
  buffer: ArrayBufferLike;
  start: number;
  end: number;
}

interface Mirror extends Span {
  block: Block;
  /** The place in the buffer that the block's first byte stands for. */
  origin: number;
  /** What to write back. With none, the mirror serves one command, and the next reads the user's array again. */
  targets: (Span & { array: TypedArray })[];
  /** The tickets of the commands that write to it, oldest first. Those that are over may have been removed. */
  writes: number[];
  lastUse: number;
  /** Its contents are promised to a waiter, or passed on to a newer mirror. Later commands work on a copy. */
  sealed: boolean;
  /** Set once its write-back has begun. */
  writeBack: Steps | undefined;
}

function spanOf({ buffer, byteOffset, byteLength }: TypedArray): Span {
  return { buffer, start: byteOffset, end: byteOffset + byteLength };
}

function overlap(a: Span, b: Span): boolean {
  return a.buffer === b.buffer && a.start < b.end && b.start < a.end;
}

function regionIn(mirror: Mirror, { start, end }: Span): Region {
  return regionOf(mirror.block, start - mirror.origin, end - start);
}

/** Arguments of one command that overlap in the user's memory must overlap on the device too. */
function groupOverlapping(args: readonly PlainArgument[]): (Span & { members: PlainArgument[] })[] {
  const groups: (Span & { members: PlainArgument[] })[] = [];
  for (const member of args.toSorted((a, b) => a.array.byteOffset - b.array.byteOffset)) {
    const span = spanOf(member.array);
    const group = groups.find((each) => overlap(each, span));
    if (!group) {
      groups.push({ ...span, members: [member] });
      continue;
    }
    group.end = Math.max(group.end, span.end);
    group.members.push(member);
  }
  return groups;
}

export class Mirrors {
  readonly #memory: DeviceMemory;
  readonly #timeline: Timeline;
  readonly #inOrder: boolean;
  /** Those that await their write-back, oldest first. Where they overlap, that is also the order of their last uses. */
  readonly #dirty = new Set<Mirror>();
  readonly #dirtyByBuffer = new Map<ArrayBufferLike, Mirror[]>();
  readonly #unsealed = new Set<Mirror>();

  constructor(memory: DeviceMemory, timeline: Timeline, inOrder: boolean) {
    this.#memory = memory;
    this.#timeline = timeline;
    this.#inOrder = inOrder;
  }

  /** Gives each typed array a place on the device, and calls `enqueue` to submit the one command that uses them. */
  use(operation: string, args: readonly PlainArgument[], enqueue: (regions: Region[]) => void): void {
    const placed = new Map<PlainArgument, Mirror>();
    // Any allocation may poll this queue, which drops a mirror as it is written back or abandoned.
    const held: Block[] = [];
    const timeline = this.#timeline;
    const ticket = timeline.submitted + 1;
    try {
      for (const group of groupOverlapping(args)) {
        const mirror = this.#share(group, group.members, held) ?? this.#create(operation, group, group.members, held);
        mirror.lastUse = ticket;
        for (const member of group.members) placed.set(member, mirror);
      }
      enqueue(args.map((arg) => regionIn(placed.get(arg)!, spanOf(arg.array))));
      for (const [{ array, writable }, mirror] of placed) {
        // A copy between contexts takes more than one ticket.
        mirror.lastUse = timeline.submitted;
        if (writable && array.byteLength > 0) this.#addTarget(mirror, array, timeline.submitted);
      }
    } finally {
      // Mirrors wait for this ticket, and copies into them may be under way, even if the command itself failed.
      if (timeline.submitted < ticket) timeline.commit();
      for (const block of held) block.release();
    }
  }

  /** Fixes what will be written back for the commands so far. */
  seal(): void {
    if (this.#unsealed.size === 0) return;
    for (const mirror of this.#unsealed) mirror.sealed = true;
    this.#unsealed.clear();
  }

  /** Nothing that these commands may have written is written back. */
  abandon(first: number, last: number): void {
    for (const mirror of this.#dirty) {
      if (mirror.writes.some((ticket) => first <= ticket && ticket <= last)) this.#drop(mirror);
    }
  }

  /** Writes back the results of the commands up to a ticket, or a slice of them. Gives the last that is then whole. */
  writeBackUpTo(ticket: number): number {
    if (this.#dirty.size === 0) return ticket;
    const deadline = this.#timeline.lostWith ? Infinity : performance.now() + SLICE_MS;
    let whole = ticket;
    for (const mirror of this.#dirty) {
      if (mirror.lastUse <= ticket && !this.#writeBack(mirror, deadline)) whole = Math.min(whole, mirror.lastUse - 1);
    }
    if (whole < ticket) {
      this.#timeline.linger();
      hurry();
    }
    return whole;
  }

  #overlapping(span: Span): Mirror[] {
    return this.#dirtyByBuffer.get(span.buffer)?.filter((mirror) => overlap(mirror, span)) ?? [];
  }

  #share(span: Span, members: PlainArgument[], held: Block[]): Mirror | undefined {
    const newest = this.#overlapping(span).at(-1);
    if (!newest || newest.sealed || span.start < newest.start || span.end > newest.end) return undefined;
    if (members.some(({ array }) => (array.byteOffset - newest.origin) % array.BYTES_PER_ELEMENT !== 0))
      return undefined;
    held.push(newest.block.retain());
    this.#orderAfterEarlierWork();
    return newest;
  }

  #create(operation: string, span: Span, members: PlainArgument[], held: Block[]): Mirror {
    const { buffer, start, end } = span;
    const origin = members.length > 1 ? start - (start % MAX_ELEMENT_BYTES) : start;
    const block = this.#memory.allocateBlock(operation, 'device', end - origin);
    held.push(block);
    const mirror: Mirror = {
      buffer,
      start,
      end,
      block,
      origin,
      targets: [],
      writes: [],
      lastUse: 0,
      sealed: false,
      writeBack: undefined,
    };
    // These are found first, since one that is written back during the upload may be in only a part of it.
    const older = this.#overlapping(span);
    for (const source of older) held.push(source.block.retain());
    this.#memory.transfers.upload(regionIn(mirror, span), new DataView(buffer, start, end - start));
    if (older.length > 0) this.#inherit(mirror, older);
    return mirror;
  }

  /** Results that have not been written back yet go over what was read from the user's array. */
  #inherit(mirror: Mirror, older: Mirror[]): void {
    followUploads(this.#timeline);
    for (const source of older) {
      source.sealed = true;
      const common = { ...mirror, start: Math.max(mirror.start, source.start), end: Math.min(mirror.end, source.end) };
      const from = regionIn(source, common);
      this.#orderAfterEarlierWork();
      this.#timeline.feed.submit({
        kind: 'copy',
        to: placeOf(regionIn(mirror, common)),
        from: placeOf(from),
        bytes: from.bytes,
      });
      source.block.useOn(this.#timeline);
    }
    this.#orderAfterEarlierWork();
  }

  #orderAfterEarlierWork(): void {
    if (!this.#inOrder) this.#timeline.feed.enqueue((native) => native.barrier());
  }

  #addTarget(mirror: Mirror, array: TypedArray, ticket: number): void {
    const span = spanOf(array);
    if (mirror.targets.length === 0) {
      mirror.block.retain();
      this.#dirty.add(mirror);
      this.#dirtyByBuffer.set(mirror.buffer, [...(this.#dirtyByBuffer.get(mirror.buffer) ?? []), mirror]);
      this.#unsealed.add(mirror);
    }
    this.#timeline.linger();
    while (mirror.writes[0] <= this.#timeline.completed) mirror.writes.shift();
    mirror.writes.push(ticket);
    const isCovered = mirror.targets.some(({ start, end }) => start <= span.start && span.end <= end);
    if (!isCovered) mirror.targets.push({ ...span, array });
  }

  /** Says whether it is over. */
  #writeBack(mirror: Mirror, deadline: number): boolean {
    let failure: Error | undefined;
    try {
      for (;;) {
        if (performance.now() > deadline) return false;
        mirror.sealed = true;
        mirror.writeBack ??= this.#writeBackSteps(mirror);
        const { done, value: point } = mirror.writeBack.next();
        if (done) break;
        point?.timeline.waitSync(point.ticket);
      }
    } catch (error) {
      failure = error as Error;
    }
    this.#drop(mirror);
    if (failure) this.#timeline.report({ ticket: mirror.writes.at(-1)!, error: failure });
    return true;
  }

  *#writeBackSteps(mirror: Mirror): Steps {
    for (const target of mirror.targets) {
      const region = regionIn(mirror, target);
      yield* this.#memory.transfers.download(region, (piece, offset) => {
        if (target.array.byteLength < region.bytes) {
          throw invalid(
            'a typed array was detached or shrunk before the results of a launch could be written back to it',
          );
        }
        copyBytes(bytesOf(target.array, offset, piece.length), piece);
      });
    }
  }

  #drop(mirror: Mirror): void {
    const others = this.#dirtyByBuffer.get(mirror.buffer)!.filter((each) => each !== mirror);
    if (others.length > 0) this.#dirtyByBuffer.set(mirror.buffer, others);
    else this.#dirtyByBuffer.delete(mirror.buffer);
    this.#dirty.delete(mirror);
    this.#unsealed.delete(mirror);
    mirror.writeBack?.return();
    mirror.block.release();
  }
}
