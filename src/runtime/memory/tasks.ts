/**
 * Commands that the CPU carries out: reading memory, writing it, and relaying a copy that no driver can make.
 *
 * Such a task moves on only as it is polled, so a command that depends on it needs the event loop. `flush` must do without
 * that. It therefore detaches the task: a copy on the device stands in for it, to or from a snapshot of its data.
 */

import { bytesOf, copyBytes, MiB } from '../bytes.js';
import type { Batch } from '../schedule/batch.js';
import type { Fence, Steps, Work } from '../schedule/command.js';
import { Command } from '../schedule/command.js';
import { type Part, sending } from '../schedule/send.js';
import type { Access } from '../schedule/storage.js';
import { submit } from '../schedule/submit.js';
import type { Block, Region } from './block.js';
import type { DeviceMemory } from './device-memory.js';
import type { End } from './surface.js';
import { accessOf, blockOf, copyCommands, isBox, isPacked, sizeOf } from './surface.js';
import type { Sink } from './transfers.js';

/** A write of this much holds up the event loop for a few milliseconds. */
export const AT_ONCE_BYTES = 8 * MiB;

/** Lends device memory that fits one end of a copy. */
function* withPacked(end: End, use: (packed: Region) => Steps): Steps {
  const packed = blockOf(end).memory.allocateScratch('device', sizeOf(end));
  try {
    yield* use(packed);
  } finally {
    packed.block.release();
  }
}

/** The copy of a view may have to wait for a build, which the stream of transfers must never do. */
function repack(to: End, from: End): Command {
  const { memory } = blockOf(to);
  const parts = copyCommands(to, from);
  return isBox(to) || isBox(from) ? memory.transfers.move(parts) : sendAside(memory, parts, []);
}

/** The kernel that copies a view must be able to reach the other end. */
function canUseHostMemory(end: End): boolean {
  return isPacked(end) || isBox(end) || blockOf(end).memory.device.native.capabilities.mapping;
}

function download(from: End, sink: Sink): Steps {
  const { transfers } = blockOf(from).memory;
  if (isPacked(from)) return transfers.download(from, sink);
  return withPacked(from, function* (packed) {
    yield repack(packed, from);
    yield* transfers.download(packed, sink);
  });
}

/** `produce` gives its sink all the bytes of the destination. */
function upload(to: End, produce: (sink: Sink) => Steps): Steps {
  const { transfers } = blockOf(to).memory;
  function* fill(region: Region): Steps {
    let last: Command | undefined;
    yield* produce((piece, offset) => {
      last = transfers.upload(region, piece, 'task', offset);
    });
    if (last) yield last;
  }
  if (isPacked(to)) return fill(to);
  return withPacked(to, function* (packed) {
    yield* fill(packed);
    yield repack(to, packed);
  });
}

/** Turns a task into a command of the device, which frees the snapshot when it retires. */
function standIn(command: Command, snapshot: Region, parts: readonly Part[], steps?: Steps): void {
  command.stream.after(command.position, () => snapshot.block.release());
  command.stream.native ??= snapshot.block.memory.createNativeQueue();
  command.moveToDevice(sending(parts), steps);
}

/** A task that gives a sink the contents of memory. */
export interface Read {
  readonly memory: DeviceMemory;
  readonly command: Command;
  /** Where the data is, once it has been detached. */
  snapshot?: Region;
}

/** A part of a write's data that an earlier read has yet to bring into the user's array. */
export interface Arrival {
  readonly read: Read;
  /** Its place in the user's buffer. */
  readonly access: Access;
  readonly offsetInRead: number;
  readonly offsetInWrite: number;
}

function taskOn({ memory }: Block, read: Read | undefined): Command | undefined {
  return read?.memory === memory ? read.command : undefined;
}

/** Nothing is read if it is spoiled. This completes `work`, which may have the sink's access, and then follow another read. */
export function submitRead(from: End, sink: Sink, work: Work, batch?: Batch, follows?: Read): Read {
  const block = blockOf(from);
  work.accesses = [accessOf(from, 'read'), work.accesses?.[0]];
  work.steps = download(from, sink);
  work.delivers = true;
  work.detach = (command) => {
    const snapshot = block.memory.allocateScratch('device', sizeOf(from));
    standIn(command, snapshot, copyCommands(snapshot, from), download(snapshot, sink));
    read.snapshot = snapshot;
  };
  const read: Read = { memory: block.memory, command: block.submitTask(work, batch, taskOn(block, follows)) };
  return read;
}

/** `source` gives the data, and throws if that is gone. It has the `arrivals` only once their reads have retired. */
export function submitWrite(to: End, source: () => ArrayBufferView, arrivals: readonly Arrival[], batch?: Batch): void {
  const block = blockOf(to);
  const { memory } = block;
  const bytes = sizeOf(to);
  const steps = upload(to, function* (sink) {
    for (let offset = 0; offset < bytes; offset += AT_ONCE_BYTES) {
      if (offset > 0) yield;
      sink(bytesOf(source(), offset, Math.min(AT_ONCE_BYTES, bytes - offset)), offset);
    }
  });
  // The reads have been detached first, so the device can take what is still to arrive from their snapshots.
  const detach = (command: Command) => {
    const due = arrivals.filter(
      ({ read }) => !read.command.fault && !read.command.stream.isPast(read.command.position),
    );
    if (!canUseHostMemory(to) || due.some(({ read }) => !read.snapshot || read.memory !== memory)) return;
    const snapshot = memory.allocateScratch('host', bytes);
    const patches = due.flatMap(({ read, access, offsetInRead, offsetInWrite }) => {
      const length = access.to - access.from;
      return copyCommands(snapshot.part(offsetInWrite, length), read.snapshot!.part(offsetInRead, length));
    });
    standIn(command, snapshot, [...patches, ...copyCommands(to, snapshot)]);
    try {
      memory.transfers.upload(snapshot, source());
    } catch (error) {
      command.fail(error as Error);
    }
    for (const { read } of due) read.snapshot!.block.retain();
    command.work.conclude = () => {
      for (const { read } of due) {
        command.fault ??= read.command.fault;
        read.snapshot!.block.release();
      }
      if (due.length === 0 || command.fault) return;
      for (let offset = 0; offset < bytes; offset += AT_ONCE_BYTES) {
        const piece = snapshot.part(offset, Math.min(AT_ONCE_BYTES, bytes - offset));
        copyBytes(bytesOf(source(), offset, piece.bytes), piece.mapped!);
      }
    };
  };
  const accesses = [accessOf(to, 'replace'), ...arrivals.map(({ access }) => access)];
  block.submitTask(
    { accesses, steps, detach, isCall: batch !== undefined },
    batch,
    taskOn(block, arrivals.at(-1)?.read),
  );
}

/** Runs copies on a stream of a device's own, and gives their end. */
function sendAside(memory: DeviceMemory, parts: readonly Part[], after: readonly Fence[]): Command {
  const stream = memory.createTaskStream(memory.createNativeQueue());
  try {
    return submit(stream, new Command({ after, send: sending(parts) }));
  } finally {
    stream.close();
  }
}

/** A copy between any two devices. Their own streams do the moving, through the CPU's memory. */
export function relaying(to: End, from: End): Work {
  const [target, source] = [blockOf(to).memory, blockOf(from).memory];
  const halves: Command[] = [];
  const detach = (command: Command) => {
    const { stream, position, dependencies } = command;
    if (target.context !== stream.group || source.context !== stream.group) return;
    if (![to, from].every(canUseHostMemory)) return;
    const staging = source.allocateScratch('host', sizeOf(from));
    stream.after(position, () => staging.block.release());
    halves[0] = sendAside(source, copyCommands(staging, from), [...dependencies, { stream, position: position - 1 }]);
    halves[1] = sendAside(target, copyCommands(to, staging), [halves[0]]);
    command.dependOn(halves[1].stream, halves[1].position);
    command.moveToDevice(undefined);
  };
  const conclude = (command: Command) => {
    for (const { fault } of halves) if (fault) command.fail(fault.error);
  };
  return { steps: upload(to, (sink) => download(from, sink)), detach, conclude };
}
