/**
 * Moves data between the CPU and a device's memory. Memory that the CPU can map is touched directly; the rest goes
 * through pinned staging, in pieces that overlap. Either way, no driver holds a pointer into the user's buffer.
 *
 * All of a device's transfers share one stream, which must never wait. So the memory is new or idle, or else the caller
 * is a task that has claimed it.
 */

import { bytesOf, copyBytes, KiB, MiB, zeroBytes } from '../bytes.js';
import type { Batch } from '../schedule/batch.js';
import type { Fence, Steps } from '../schedule/command.js';
import { Command } from '../schedule/command.js';
import { activeRecording } from '../schedule/recording.js';
import { type Part, sending } from '../schedule/send.js';
import type { Accesses } from '../schedule/storage.js';
import { Stream } from '../schedule/stream.js';
import { submit } from '../schedule/submit.js';
import { blockUntil } from '../schedule/waits.js';
import type { Region } from './block.js';
import type { DeviceMemory } from './device-memory.js';
import type { Chunk } from './pool.js';

const PIECE_BYTES = 4 * MiB;
const MAX_PIECE_BYTES = 256 * MiB;
/** One piece is copied by the CPU while the device moves others. */
const PIECES_IN_FLIGHT = 3;
/** Smaller uploads are held back only by the depth of the stream. */
const PACED_BYTES = 64 * KiB;
/** The device zeroes its own memory from this size, even where the CPU could, to leave the event loop running. */
const LONG_ZERO_BYTES = 16 * MiB;
export const ZERO = new Uint8Array(1);

/** Takes a piece of a download, which is valid only during the call. */
export type Sink = (piece: Uint8Array, offset: number) => void;

function copyOnHost(name: 'read' | 'write', bytes: number, copy: () => void): void {
  const start = activeRecording && performance.now();
  copy();
  if (start) activeRecording?.addHostSpan('copy', name, start, { bytes });
}

export class Transfers {
  readonly #memory: DeviceMemory;
  readonly #pieceBytes: number;
  readonly #paced: Fence[] = [];
  #stream: Stream | undefined;
  #closed: (() => void) | undefined;

  constructor(memory: DeviceMemory) {
    this.#memory = memory;
    this.#pieceBytes = (memory.device.native.tuning?.stagingBytes ?? PIECE_BYTES) || MAX_PIECE_BYTES;
  }

  /** The memory is new. */
  zero(region: Region): void {
    const { block, bytes, mapped } = region;
    if (block.chunk.zeroed || bytes === 0) return;
    if (mapped && (bytes < LONG_ZERO_BYTES || block.kind !== 'device')) zeroBytes(mapped);
    else this.move([{ kind: 'fill', to: region, pattern: ZERO, bytes }], [region.access('replace')]);
  }

  /**
   * Writes `data` at `start` in a region, and has read all of it when it returns. It gives the last of its commands, if
   * it needs any. Those belong to a batch or to none, and claim the memory; or they belong to a task, which has claimed it.
   */
  upload(region: Region, data: ArrayBufferView, owner?: Batch | 'task', start = 0): Command | undefined {
    const isMapped = region.isTouchable;
    const pieceBytes = isMapped ? MAX_PIECE_BYTES : this.#pieceBytes;
    let last: Command | undefined;
    for (let done = 0; done < data.byteLength; done += pieceBytes) {
      const piece = bytesOf(data, done, Math.min(pieceBytes, data.byteLength - done));
      const to = region.part(start + done, piece.length);
      if (isMapped) copyOnHost('write', piece.length, () => copyBytes(to.mapped!, piece));
      else last = this.#uploadPiece(to, piece, owner);
    }
    return last;
  }

  download(region: Region, sink: Sink): Steps {
    return region.isTouchable ? this.#readMapped(region, sink) : this.#readStaged(region, sink);
  }

  /** Runs copies or fills within the device, after the transfers so far. */
  move(parts: readonly Part[], accesses?: Accesses, batch?: Batch): Command {
    return submit(this.#open(), new Command({ accesses, send: sending(parts), isCall: true }), batch);
  }

  /** Calls back once the transfers are over and their queue is destroyed. */
  close(closed: () => void): void {
    this.#closed = closed;
    if (this.#stream) this.#stream.close();
    else closed();
  }

  #open(): Stream {
    const { context, device } = this.#memory;
    this.#stream ??= new Stream(context, {
      role: 'transfers',
      name: `${device.id} transfers`,
      native: this.#memory.createNativeQueue(),
      canBlock: device.native.capabilities.blocking,
      onDestroy: () => this.#closed?.(),
    });
    return this.#stream;
  }

  #freeWhenDone(staging: Chunk): void {
    const stream = this.#stream!;
    stream.after(stream.submitted, () => staging.free());
  }

  #uploadPiece(to: Region, piece: Uint8Array, owner: Batch | 'task' | undefined): Command {
    const stream = this.#open();
    const isPaced = piece.length >= PACED_BYTES && stream.canBlock;
    if (isPaced && this.#paced.length >= PIECES_IN_FLIGHT) blockUntil(this.#paced.shift()!);
    const staging = this.#memory.allocateChunk('host', piece.length);
    try {
      copyBytes(staging.mapped!.subarray(0, piece.length), piece);
      const parts = [{ kind: 'copy', to, from: staging, bytes: piece.length } as const];
      const command = owner === 'task' ? this.move(parts) : this.move(parts, [to.access('replace')], owner);
      // The event lets this piece be waited for alone, and starts it moving.
      if (isPaced) this.#paced.push(stream.eventAt(command.position));
      return command;
    } finally {
      this.#freeWhenDone(staging);
    }
  }

  *#readMapped(region: Region, sink: Sink): Steps {
    for (let offset = 0; offset < region.bytes; offset += PIECE_BYTES) {
      if (offset > 0) yield;
      const piece = (
        region.bytes <= PIECE_BYTES ? region : region.part(offset, Math.min(PIECE_BYTES, region.bytes - offset))
      ).mapped!;
      copyOnHost('read', piece.length, () => sink(piece, offset));
    }
  }

  *#readStaged(region: Region, sink: Sink): Steps {
    const stream = this.#open();
    const inFlight: { staging: Chunk; offset: number; bytes: number; command?: Command }[] = [];
    try {
      for (let requested = 0; requested < region.bytes || inFlight.length > 0; ) {
        while (requested < region.bytes && inFlight.length < PIECES_IN_FLIGHT) {
          const bytes = Math.min(this.#pieceBytes, region.bytes - requested);
          const staging = this.#memory.allocateChunk('host', bytes);
          const piece = inFlight[inFlight.push({ staging, offset: requested, bytes }) - 1];
          piece.command = this.move([{ kind: 'copy', to: staging, from: region.part(requested, bytes), bytes }]);
          requested += bytes;
          if (requested < region.bytes) stream.eventAt(piece.command.position);
        }
        const [{ staging, offset, bytes, command }] = inFlight;
        yield command;
        sink(staging.mapped!.subarray(0, bytes), offset);
        inFlight.shift();
        staging.free();
      }
    } finally {
      for (const { staging } of inFlight) this.#freeWhenDone(staging);
    }
  }
}
