/**
 * Copies between the program's memory and a device's, in the order of the queue that runs the regions. Memory that the CPU
 * can reach takes one copy. Other memory takes one into pinned staging, of which the device moves one half while the CPU
 * fills or empties the other. A small region's copies and kernel thus need a single wait.
 */
import { alignUp } from '../../core/numbers.js';
import type { Command } from '../../plugins/contract.js';
import { copyBytes, MiB } from '../../runtime/bytes.js';
import type { Region } from '../../runtime/memory/block.js';
import type { Chunk } from '../../runtime/memory/pool.js';
import type { QueueState } from '../../runtime/queue/queue-state.js';
import { turnIfDue } from '../../runtime/schedule/poller.js';
import { activeRecording } from '../../runtime/schedule/recording.js';
import { sending } from '../../runtime/schedule/send.js';
import { wait } from '../../runtime/schedule/waits.js';
import type { Direction, ProgramMemory } from '../server/program-memory.js';

const HALF_BYTES = 16 * MiB;
const ALIGNMENT = 64;
/** Polling between turns of the event loop would add several per cent to a region that is shorter than this. */
const GPU_SPIN_MS = 0.6;

/** An address in the program, or bytes of our own. */
export type HostPlace = number | Uint8Array;

interface Half {
  chunk?: Chunk;
  used: number;
  /** The position in the queue of the last copy that uses it. */
  position: number;
  /** What the device is to leave for the CPU to pass on. */
  arrivals: { from: Uint8Array; to: HostPlace }[];
}

const emptyHalf = (): Half => ({ used: 0, position: 0, arrivals: [] });

function partOf(place: HostPlace, start: number, bytes: number): HostPlace {
  return typeof place === 'number' ? place + start : place.subarray(start, start + bytes);
}

/** The queue is idle when a caller begins, and the caller ends with `finish`. */
export class Copier {
  readonly #queue: QueueState;
  readonly #memory: ProgramMemory;
  #current = emptyHalf();
  #other = emptyHalf();

  constructor(queue: QueueState, memory: ProgramMemory) {
    this.#queue = queue;
    this.#memory = memory;
  }

  /** The source has been read once this resolves. No kernel may be pending. */
  async send(to: Region, from: HostPlace): Promise<void> {
    const { mapped } = to;
    if (mapped) return this.#copyOnCpu('read', from, mapped);
    for (let start = 0; start < to.bytes; start += HALF_BYTES) {
      const bytes = Math.min(HALF_BYTES, to.bytes - start);
      if (this.#current.used + bytes > HALF_BYTES) await this.#swap();
      const staging = this.#stage(bytes);
      await this.#copyOnCpu('read', partOf(from, start, bytes), staging.mapped);
      this.submit({ kind: 'copy', to: to.part(start, bytes), from: staging, bytes });
    }
  }

  /** The data has arrived once `finish` resolves. */
  async fetch(from: Region, to: HostPlace): Promise<void> {
    const { mapped } = from;
    if (mapped) return void this.#current.arrivals.push({ from: mapped, to });
    for (let start = 0; start < from.bytes; start += HALF_BYTES) {
      const bytes = Math.min(HALF_BYTES, from.bytes - start);
      if (this.#current.used + bytes > HALF_BYTES) await this.#swap();
      const staging = this.#stage(bytes);
      this.submit({ kind: 'copy', to: staging, from: from.part(start, bytes), bytes });
      this.#current.arrivals.push({ from: staging.mapped, to: partOf(to, start, bytes) });
    }
  }

  submit(command: Command): void {
    // It names no memory to the scheduler, so every free must wait for it.
    this.#current.position = this.#queue.submit({ send: sending([command]), reach: 'unknown' }).position;
  }

  /** Waits for the queue, and rejects with a region's fault before it delivers what is still to arrive. */
  async finish(): Promise<void> {
    const { stream, memory } = this.#queue;
    // A turn of the event loop costs nothing while the device is at work, and would delay the answer afterwards.
    if (stream.isBusy) await turnIfDue();
    await wait(
      this.#queue.end(),
      'queue',
      undefined,
      memory.device.native.info.type === 'gpu' ? GPU_SPIN_MS : undefined,
    );
    if (this.#other.arrivals.length > 0) await this.#deliver(this.#other);
    if (this.#current.arrivals.length > 0) await this.#deliver(this.#current);
    this.#current.used = this.#other.used = 0;
  }

  /** After a failure, drops what was still to arrive. */
  abandon(): void {
    this.#current.arrivals = [];
    this.#other.arrivals = [];
  }

  dispose(): void {
    this.#queue.stream.after(this.#queue.stream.submitted, () => {
      for (const { chunk } of [this.#current, this.#other]) chunk?.free();
    });
  }

  #stage(bytes: number) {
    const half = this.#current;
    half.chunk ??= this.#queue.memory.allocateChunk('host', HALF_BYTES);
    const { chunk, used } = half;
    half.used += alignUp(bytes, ALIGNMENT);
    return { buffer: chunk.buffer, offset: chunk.offset + used, mapped: chunk.mapped!.subarray(used, used + bytes) };
  }

  async #swap(): Promise<void> {
    const { stream } = this.#queue;
    [this.#current, this.#other] = [this.#other, this.#current];
    // The event lets the full half be waited for alone, and starts it moving.
    if (!stream.isPast(this.#other.position)) stream.eventAt(this.#other.position);
    await wait({ stream, position: this.#current.position }, 'queue');
    await this.#deliver(this.#current);
    this.#current.used = 0;
  }

  async #deliver(half: Half): Promise<void> {
    for (const { from, to } of half.arrivals.splice(0)) await this.#copyOnCpu('write', to, from);
  }

  async #copyOnCpu(direction: Direction, place: HostPlace, own: Uint8Array): Promise<void> {
    if (typeof place !== 'number') return direction === 'read' ? copyBytes(own, place) : copyBytes(place, own);
    const start = activeRecording && performance.now();
    await this.#memory.copy(direction, place, own);
    // A trace names a copy by what it does to the device.
    if (start)
      activeRecording?.addHostSpan('copy', direction === 'read' ? 'write' : 'read', start, { bytes: own.length });
  }
}
