/** The fault records and print buffers of one queue's launches, which are read as the launches end. */

import { FaultRecord } from '../../core/signature.js';
import type { BufferOffset } from '../../plugins/contract.js';
import { boundsFault } from '../launch/bounds-fault.js';
import type { Launcher } from '../launch/launcher.js';
import { drainPrintBuffer, PRINT_BUFFER_BYTES, printBufferHeader } from '../launch/printing.js';
import type { Block } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import type { Chunk } from '../memory/pool.js';
import { placeIn } from '../memory/pool.js';
import type { LoadedKernel } from '../program/module.js';
import { QUEUE_DEPTH, type Timeline } from './timeline.js';

/** A cache line each, so that launches which overlap do not share one. */
export const RECORD_STRIDE = 64;
const MAX_PRINT_BUFFERS = 32;

/** A place in the ring. It keeps what a fault's message needs, since the launcher moves on. */
class Slot {
  ticket = 0;
  kernel: LoadedKernel | undefined = undefined;
  readonly lengths: number[] = [];
  readonly blocks: (Block | undefined)[] = [];
  readonly address: bigint;
  readonly record: DataView;

  constructor({ address, mapped }: Chunk, offset: number) {
    this.address = address + BigInt(offset);
    this.record = new DataView(mapped!.buffer, mapped!.byteOffset + offset, FaultRecord.bytes);
  }
}

export class Reports {
  readonly #memory: DeviceMemory;
  readonly #timeline: Timeline;
  readonly #recordsPerChunk: number;
  readonly #recordChunks: Chunk[] = [];
  /** A ring as deep as the queue. Slots `#first` to `#first + #count` belong to pending launches. */
  readonly #slots: Slot[] = [];
  #first = 0;
  #count = 0;
  readonly #freePrintBuffers: Chunk[] = [];
  readonly #printTickets: number[] = [];

  constructor(memory: DeviceMemory, timeline: Timeline) {
    this.#memory = memory;
    this.#timeline = timeline;
    // Where reading one record would take its neighbours from the launches that still run, each lies apart.
    const { reportMemory, sharedMovesWhole } = memory.device.native.tuning ?? {};
    this.#recordsPerChunk = reportMemory === 'shared' && sharedMovesWhole ? 1 : QUEUE_DEPTH;
  }

  /** Gives the launch that is being enqueued a fault record. */
  watchFaults(launcher: Launcher): void {
    // This may allocate, and so poll and move the ring, which is why it comes first.
    if (this.#slots.length === this.#first + this.#count && this.#slots.length < QUEUE_DEPTH) this.#addSlot();
    const ticket = this.#timeline.submitted + 1;
    // A launch that failed to enqueue leaves its slot to the next.
    if (this.#count === 0 || this.#slots[(this.#first + this.#count - 1) % QUEUE_DEPTH].ticket !== ticket)
      this.#count++;
    const slot = this.#slots[(this.#first + this.#count - 1) % QUEUE_DEPTH];
    const { kernel, blocks, lengths } = launcher;
    slot.ticket = ticket;
    slot.kernel = kernel;
    for (let argument = 0; argument < blocks.length; argument++) {
      slot.blocks[argument] = blocks[argument];
      slot.lengths[argument] = lengths[argument];
    }
    launcher.setAddress(kernel.layout.faultOffset, slot.address);
    this.#timeline.linger();
  }

  /** Blocks while too many launches that print are pending. */
  makeRoomToPrint(): void {
    if (this.#printTickets.length < MAX_PRINT_BUFFERS) return;
    this.#timeline.waitSync(Math.min(this.#printTickets[0], this.#timeline.submitted));
  }

  /** An empty buffer for the command that is being enqueued, which is printed when that ends. */
  printBufferFor(kernel: LoadedKernel): BufferOffset {
    const buffer = this.#freePrintBuffers.pop() ?? this.#createPrintBuffer();
    const ticket = this.#timeline.submitted + 1;
    this.#printTickets.push(ticket);
    this.#timeline.linger();
    this.#timeline.after(ticket, () => {
      this.#printTickets.shift();
      this.#freePrintBuffers.push(buffer);
      drainPrintBuffer(kernel, buffer.mapped!);
    });
    return placeIn(buffer);
  }

  retire(ticket: number): void {
    while (this.#count > 0 && this.#slots[this.#first].ticket <= ticket) {
      const slot = this.#slots[this.#first];
      if (slot.record.getUint32(FaultRecord.site, true) !== 0) this.#report(slot);
      this.#first = (this.#first + 1) % QUEUE_DEPTH;
      this.#count--;
    }
    // A queue that often falls idle then keeps to a few slots, which stay in the cache.
    if (this.#count === 0) this.#first = 0;
  }

  destroy(): void {
    for (const chunk of this.#recordChunks) chunk.free();
    for (const buffer of this.#freePrintBuffers) buffer.free();
  }

  #addSlot(): void {
    const place = this.#slots.length % this.#recordsPerChunk;
    if (place === 0) this.#recordChunks.push(this.#memory.allocateForReports(this.#recordsPerChunk * RECORD_STRIDE));
    this.#slots.push(new Slot(this.#recordChunks.at(-1)!, place * RECORD_STRIDE));
  }

  #createPrintBuffer(): Chunk {
    const buffer = this.#memory.allocateForReports(PRINT_BUFFER_BYTES);
    buffer.mapped!.set(printBufferHeader());
    return buffer;
  }

  #report({ ticket, kernel, lengths, blocks, record }: Slot): void {
    const error = boundsFault(kernel!, record, 0, lengths);
    new Uint8Array(record.buffer, record.byteOffset, record.byteLength).fill(0);
    this.#timeline.report({ ticket, error, blocks: blocks.slice(0, kernel!.layout.bindings.length) });
  }
}
