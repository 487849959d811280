/**
 * Commands that the CPU carries out: reading memory, writing it, and relaying a copy that no driver can make.
 *
 * Such a task moves on only as it is polled, so a command that depends on it needs the event loop. `flush` must do without
 * that. It therefore detaches the task: a copy on the device stands in for it, to or from a snapshot of its data.
 */

import type { Command as DriverCommand } from '../../plugins/contract.js';
import { bytesOf, MiB } from '../bytes.js';
import type { Call } from '../schedule/call.js';
import type { Fence, Steps, Work } from '../schedule/command.js';
import { Command } from '../schedule/command.js';
import { sending } from '../schedule/send.js';
import type { Access } from '../schedule/storage.js';
import { submit } from '../schedule/submit.js';
import type { Region } from './block.js';
import type { DeviceMemory } from './device-memory.js';
import type { End } from './surface.js';
import { accessOf, blockOf, copyCommands, isBox, sizeOf } from './surface.js';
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

function download(from: End, sink: Sink): Steps {
  const { transfers } = blockOf(from).memory;
  if (!isBox(from)) return transfers.download(from, sink);
  return withPacked(from, function* (packed) {
    yield transfers.move(copyCommands(packed, from));
    yield* transfers.download(packed, sink);
  });
}

/** `produce` gives its sink all the bytes of the destination. */
function upload(to: End, produce: (sink: Sink) => Steps): Steps {
  const { transfers } = blockOf(to).memory;
  function* fill(region: Region): Steps {
    let last: Command | undefined;
    yield* produce((piece, offset) => {
      last = transfers.upload(region.part(offset), piece, 'task');
    });
    if (last) yield last;
  }
  if (!isBox(to)) return fill(to);
  return withPacked(to, function* (packed) {
    yield* fill(packed);
    yield transfers.move(copyCommands(to, packed));
  });
}

/** Turns a task into a command of the device, which frees the snapshot when it retires. */
function standIn(command: Command, snapshot: Region, parts: readonly DriverCommand[], steps?: Steps): void {
  command.stream.after(command.position, () => snapshot.block.release());
  command.stream.native ??= snapshot.block.memory.createNativeQueue();
  command.moveToDevice(sending(parts), steps);
}

/** Gives a sink the contents of memory, unless they are spoiled. This completes `work`, which may have the sink's access. */
export function submitRead(from: End, sink: Sink, work: Work, call?: Call): Command {
  const block = blockOf(from);
  const detach = (command: Command) => {
    const snapshot = block.memory.allocateScratch('device', sizeOf(from));
    standIn(command, snapshot, copyCommands(snapshot, from), download(snapshot, sink));
  };
  work.accesses = [accessOf(from, 'read'), work.accesses?.[0]];
  work.steps = download(from, sink);
  work.delivers = true;
  work.detach = detach;
  return block.submitTask(work, call);
}

/** `source` gives the data, and throws if that is gone. With `accesses`, it is not ready before the task's turn. */
export function submitWrite(to: End, source: () => ArrayBufferView, accesses: Access[], call?: Call): Command {
  const block = blockOf(to);
  const bytes = sizeOf(to);
  const steps = upload(to, function* (sink) {
    for (let offset = 0; offset < bytes; offset += AT_ONCE_BYTES) {
      if (offset > 0) yield;
      sink(bytesOf(source(), offset, Math.min(AT_ONCE_BYTES, bytes - offset)), offset);
    }
  });
  const detach = (command: Command) => {
    if (accesses.length > 0) return;
    const snapshot = block.memory.allocateScratch('host', bytes);
    standIn(command, snapshot, copyCommands(to, snapshot));
    try {
      block.memory.transfers.upload(snapshot, source());
    } catch (error) {
      command.fail(error as Error);
    }
  };
  return block.submitTask(
    { accesses: [accessOf(to, 'replace'), ...accesses], steps, detach, isCall: call !== undefined },
    call,
  );
}

/** Runs copies on a stream of a device's own, and gives their end. */
function sendAside(memory: DeviceMemory, parts: readonly DriverCommand[], after: readonly Fence[]): Command {
  const stream = memory.createSideStream(memory.createNativeQueue());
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
