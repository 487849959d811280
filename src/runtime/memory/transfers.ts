/**
 * Moves data between the CPU and a device's memory. Memory that the CPU can map is touched directly; the rest goes
 * through pinned staging, in pieces that overlap. Either way, no driver holds a pointer into the user's buffer.
 * The caller has waited for the memory's earlier uses.
 */

import type { BufferOffset, Command } from '../../plugins/contract.js';
import { activeRecording } from '../profiler/recording.js';
import type { Point, Steps } from '../queue/points.js';
import { Timeline } from '../queue/timeline.js';
import type { Region } from './block.js';
import { placeOf } from './block.js';
import { bytesOf, copyBytes, KiB, MiB, zeroBytes } from './bytes.js';
import type { DeviceMemory } from './device-memory.js';
import type { Chunk } from './pool.js';
import { placeIn } from './pool.js';

const PIECE_BYTES = 4 * MiB;
const MAX_PIECE_BYTES = 256 * MiB;
/** One piece is copied by the CPU while the device moves others. */
const PIECES_IN_FLIGHT = 3;
/** Smaller uploads are held back only by the depth of the queue. */
const PACED_BYTES = 64 * KiB;
/** The device zeroes its own memory from this size, even where the CPU could, to leave the event loop running. */
const LONG_ZERO_BYTES = 16 * MiB;
const ZERO = new Uint8Array(1);

/** Takes a piece of a download, which is valid only during the call. */
export type Sink = (piece: Uint8Array, offset: number) => void;

interface StagedPiece {
  staging: Chunk;
  offset: number;
  bytes: number;
  ticket: number;
}

export class Transfers {
  /** The last upload or zero fill that went through the device. */
  lastUpload: Point | undefined;
  readonly #memory: DeviceMemory;
  readonly #pieceBytes: number;
  readonly #pacedTickets: number[] = [];
  #ownTimeline: Timeline | undefined;
  #closed: (() => void) | undefined;

  constructor(memory: DeviceMemory) {
    this.#memory = memory;
    this.#pieceBytes = (memory.device.native.tuning?.stagingBytes ?? PIECE_BYTES) || MAX_PIECE_BYTES;
  }

  zero(region: Region): void {
    const { block, offset, bytes } = region;
    const { zeroed, mapped } = block.chunk;
    if (zeroed || bytes === 0) return;
    if (mapped && (bytes < LONG_ZERO_BYTES || block.kind !== 'device')) {
      zeroBytes(mapped.subarray(offset, offset + bytes));
      return;
    }
    // Reads and writes of mapped memory do not pass through this timeline.
    if (mapped) block.useOn(this.#begin());
    this.move([{ kind: 'fill', to: placeOf(region), pattern: ZERO, bytes }]);
  }

  /** Writes `data` at `offset` in the region. It has read all of `data` when it returns. */
  upload(region: Region, data: ArrayBufferView, offset = 0): void {
    const { mapped } = region.block.chunk;
    const pieceBytes = mapped ? MAX_PIECE_BYTES : this.#pieceBytes;
    for (let done = 0; done < data.byteLength; done += pieceBytes) {
      const piece = bytesOf(data, done, Math.min(pieceBytes, data.byteLength - done));
      if (!mapped) {
        this.#uploadPiece(placeOf(region, offset + done), piece);
        continue;
      }
      const start = activeRecording && performance.now();
      copyBytes(bytesOf(mapped, region.offset + offset + done, piece.length), piece);
      if (start) activeRecording?.addHostSpan('copy', 'write', start, { bytes: piece.length });
    }
  }

  download(region: Region, sink: Sink): Steps {
    const { mapped } = region.block.chunk;
    return mapped
      ? this.#readMapped(bytesOf(mapped, region.offset, region.bytes), sink)
      : this.#readStaged(region, sink);
  }

  /** Runs copies within the device, after the uploads so far and before all later work. */
  move(commands: readonly Command[]): Point {
    const timeline = this.#begin();
    try {
      timeline.run(commands);
    } finally {
      this.#noteUpload(timeline.submitted);
    }
    return timeline.end();
  }

  /** Calls back once the transfers are over and their queue is destroyed. */
  close(closed: () => void): void {
    this.#closed = closed;
    if (this.#ownTimeline) this.#ownTimeline.close();
    else closed();
  }

  /** The timeline of transfers, with room for one more. */
  #begin(): Timeline {
    if (!this.#ownTimeline) {
      const { context, device } = this.#memory;
      const native = context.native.createQueue(device.native, { inOrder: true, profiling: false });
      this.#ownTimeline = new Timeline(context, native, `${device.id} transfers`, {
        destroyed: () => this.#closed?.(),
      });
    }
    this.#ownTimeline.makeRoom();
    return this.#ownTimeline;
  }

  #noteUpload(ticket: number): void {
    this.lastUpload = { timeline: this.#ownTimeline!, ticket };
    this.#memory.context.uploadCount++;
  }

  #uploadPiece(to: BufferOffset, piece: Uint8Array): void {
    const timeline = this.#begin();
    const isPaced = piece.length >= PACED_BYTES;
    if (isPaced && this.#pacedTickets.length >= PIECES_IN_FLIGHT) timeline.waitSync(this.#pacedTickets.shift()!);
    const staging = this.#memory.allocateChunk('host', piece.length);
    try {
      copyBytes(staging.mapped!.subarray(0, piece.length), piece);
      this.move([{ kind: 'copy', to, from: placeIn(staging), bytes: piece.length }]);
    } finally {
      timeline.after(timeline.submitted, () => staging.free());
    }
    // The marker lets this piece be waited for alone, and starts it moving.
    if (isPaced) this.#pacedTickets.push(timeline.mark(timeline.submitted).ticket);
  }

  *#readMapped(source: Uint8Array, sink: Sink): Steps {
    for (let offset = 0; offset < source.length; offset += PIECE_BYTES) {
      if (offset > 0) yield;
      const piece = source.subarray(offset, offset + PIECE_BYTES);
      const start = activeRecording && performance.now();
      sink(piece, offset);
      if (start) activeRecording?.addHostSpan('copy', 'read', start, { bytes: piece.length });
    }
  }

  *#readStaged(region: Region, sink: Sink): Steps {
    const inFlight: StagedPiece[] = [];
    let requested = 0;
    try {
      while (requested < region.bytes || inFlight.length > 0) {
        while (requested < region.bytes && inFlight.length < PIECES_IN_FLIGHT) {
          requested += this.#requestPiece(region, requested, inFlight);
        }
        const [{ staging, offset, bytes, ticket }] = inFlight;
        yield { timeline: this.#ownTimeline!, ticket };
        sink(staging.mapped!.subarray(0, bytes), offset);
        inFlight.shift();
        staging.free();
      }
    } finally {
      for (const { staging } of inFlight) this.#ownTimeline!.after(this.#ownTimeline!.submitted, () => staging.free());
    }
  }

  /** Starts the piece at `offset` on its way to the CPU, and gives its size. */
  #requestPiece(region: Region, offset: number, inFlight: StagedPiece[]): number {
    const timeline = this.#begin();
    const bytes = Math.min(this.#pieceBytes, region.bytes - offset);
    const staging = this.#memory.allocateChunk('host', bytes);
    inFlight.push({ staging, offset, bytes, ticket: timeline.submitted + 1 });
    timeline.run([{ kind: 'copy', to: placeIn(staging), from: placeOf(region, offset), bytes }]);
    if (offset + bytes < region.bytes) timeline.mark(timeline.submitted);
    return bytes;
  }
}
