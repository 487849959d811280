/** The one way in which work enters the scheduler, and the calls that act on all of a stream's work. */

import type { DriverQueue } from '../../plugins/contract.js';
import type { Batch } from './batch.js';
import { Command } from './command.js';
import type { StreamEvent } from './events.js';
import { claimExposed, claimUnnamed } from './exposed.js';
import { clock } from './faults.js';
import { stop } from './lifecycle.js';
import { retainProcess } from './poller.js';
import { activeRecording } from './recording.js';
import type { Stream } from './stream.js';
import { waitBriefly } from './waits.js';

/** The most calls that a queue holds before one blocks. */
export const QUEUE_DEPTH = 1024;

/** Blocks while a stream is full. A batch is held instead, since a timer may be about to abort the work that is in its way. */
export function makeRoom(stream: Stream, batch: Batch | undefined): void {
  if (!stream.canBlock || stream.role === 'tasks' || (batch && stream.role === 'queue')) return;
  while (stream.calls >= QUEUE_DEPTH) waitBriefly(stream);
}

/**
 * Gives a command its place: after the earlier commands of its stream, and after those of any stream whose memory it
 * shares. It is sent at once if it can be. If the driver then refuses it, that is thrown.
 */
export function submit(stream: Stream, command: Command, batch?: Batch): Command {
  if (stream.calls >= QUEUE_DEPTH && command.isCall) makeRoom(stream, batch);
  if (stream.loss) throw stream.loss.hear();
  command.stream = stream;
  command.position = ++stream.submitted;
  command.sequence = ++clock.now;
  command.batch = batch;
  command.recording = activeRecording;
  if (activeRecording) {
    // A trace that is written at the exit needs the command's time.
    command.keepsAlive ||= command.accesses.length > 0;
    activeRecording.expect(command);
  }
  if (command.keepsAlive) retainProcess();
  batch?.add(command);
  const { accesses, reach, after, joins } = command;
  for (let index = 0; index < accesses.length; index++) {
    const access = accesses[index];
    if (!access) continue;
    access.storage.claim(command, access.from, access.to, access.mode !== 'read');
    if (access.storage.indirect) claimExposed(access.storage.indirect, command);
  }
  if (reach !== 'arguments') claimUnnamed(command);
  for (let index = 0; index < after.length; index++) command.dependOn(after[index].stream, after[index].position);
  if (joins) command.dependOn(joins.stream, joins.position);
  stream.append(command);
  // Native code's next command comes without warning, and must not overtake this one.
  if (stream.isShared && stream.firstHeld) flush(stream);
  return command;
}

/** Submits a command that records an event, and gives that. The caller releases it. */
export function submitEvent(stream: Stream, isCall: boolean): StreamEvent {
  let event: StreamEvent | undefined;
  const send = (native: DriverQueue, { position }: Command) => {
    const recorded = native.record();
    event ??= stream.retainEvent(position);
    event.native = recorded;
    return undefined;
  };
  const { position } = submit(stream, new Command({ send, isCall }));
  event ??= stream.retainEvent(position);
  return event;
}

/** Gives a place to whatever native code has enqueued, so that a wait for the end of each stream covers it. */
export function noteNativeWork(streams: Iterable<Stream>): void {
  for (const stream of streams) {
    try {
      if (stream.isShared && !stream.loss) submitEvent(stream, false).release();
    } catch (error) {
      stream.failPoll(error as Error);
    }
  }
}

/**
 * Sends the commands up to a position, so that they run with no help from the event loop. It builds what they lack, and
 * finishes or detaches the CPU's work that they depend on. It stops at work of another context, and waits for no kernel.
 */
export function flush(stream: Stream, position = stream.submitted): void {
  for (let command = stream.firstHeld; command && command.position <= position; command = stream.firstHeld) {
    for (const event of command.dependencies)
      if (event.stream.group === stream.group) flush(event.stream, event.position);
    command.buildNow();
    stream.refresh();
    while (stream.firstHeld === command && command.hasBegunSteps && stream.canBlock) waitBriefly(stream);
    if (stream.firstHeld === command && command.isTask && !command.hasBegunSteps && !command.fault) {
      command.work.detach?.(command);
      stream.refresh();
    }
    if (stream.firstHeld === command) break;
  }
  stream.flushDriver();
}

/** Stops the streams' commands. Those of a batch reject it, and the next `finish` reports the others. */
export function cancel(streams: readonly Stream[], error: Error): void {
  for (const stream of streams) stream.refresh();
  const pending = streams.flatMap((stream) => [...stream.pendingCommands()]);
  // The last goes first, so that stopping one does not start the next.
  const faults = pending
    .sort((a, b) => b.sequence - a.sequence)
    .flatMap((command) => {
      if (!command.batch?.mayReject) return stop(command, error) ?? [];
      command.batch.abort(error);
      return [];
    });
  for (const fault of faults.reverse()) fault.stream.faults!.add(Object.assign(fault, { isQuiet: true }));
  for (const stream of streams) stream.refresh();
}
