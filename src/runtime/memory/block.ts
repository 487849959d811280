import type { BufferOffset, MemoryKind } from '../../plugins/contract.js';
import type { ContextState } from '../context-state.js';
import { type DeviceState, sharesMemory } from '../device-state.js';
import { Resource } from '../lifetime.js';
import { follow } from '../queue/ordering.js';
import { afterAll, finishAll, type Point, type Steps } from '../queue/points.js';
import type { Timeline } from '../queue/timeline.js';
import { Accesses } from './accesses.js';
import type { DeviceMemory } from './device-memory.js';
import { type Chunk, placeIn } from './pool.js';
import { usage } from './reclaim.js';

/** A stretch of a block. */
export interface Region {
  readonly block: Block;
  readonly offset: number;
  readonly bytes: number;
  readonly address: bigint;
}

export function regionOf(block: Block, offset: number, bytes: number): Region {
  return { block, offset, bytes, address: block.chunk.address + BigInt(offset) };
}

export function placeOf(region: Region, offset = 0): BufferOffset {
  return placeIn(region.block.chunk, region.offset + offset);
}

/** The memory behind an array, and the record of who uses it. The array, its views and graphs each hold it. */
export class Block extends Resource {
  readonly memory: DeviceMemory;
  readonly context: ContextState;
  readonly kind: MemoryKind;
  readonly chunk: Chunk;
  /** Its address is known outside the runtime, so any launch of the context may use it. */
  exposed = false;
  /** Nothing may use the memory before this. */
  #gate: Point | undefined;
  #lastTimeline: Timeline | undefined;
  #lastTicket = 0;
  #earlierUses: Point[] = [];
  /** Present while a read or write has not ended. */
  #accesses: Accesses | undefined;

  constructor(memory: DeviceMemory, kind: MemoryKind, chunk: Chunk) {
    super();
    this.memory = memory;
    this.context = memory.context.retain();
    this.kind = kind;
    this.chunk = chunk;
    usage.heldBytes += chunk.bytes;
  }

  /** Whether a device of the block's own context can use it. One card cannot count on reaching another's memory. */
  isReachableFrom(device: DeviceState): boolean {
    const owner = this.memory.device;
    return owner === device || this.kind === 'host' || sharesMemory(owner, device);
  }

  gateOn({ timeline, ticket }: Point): void {
    this.#gate = { timeline, ticket };
    timeline.isFollowed = true;
    timeline.after(ticket, () => {
      if (!timeline.lostWith) this.#gate = undefined;
    });
  }

  /** Notes that the command being enqueued uses the block. It is held back until earlier accesses are over. */
  useOn(timeline: Timeline): void {
    this.#accesses?.putBefore(timeline, this.memory.transfers);
    if (this.#gate) follow(timeline, this.#gate);
    if (this.#lastTimeline !== timeline) {
      this.#earlierUses = this.#directUses().filter((use) => use.timeline !== timeline && !use.timeline.isSettled(use));
      this.#lastTimeline = timeline;
    }
    this.#lastTicket = timeline.submitted + 1;
  }

  /** The last use on each queue, which may be over. */
  uses(): Point[] {
    const uses = this.exposed ? [...this.#directUses(), ...this.context.pendingWork()] : this.#directUses();
    return this.#gate ? [this.#gate, ...uses] : uses;
  }

  /** Whether `uses` has nothing of any other queue. */
  isUsedOnlyOn(timeline: Timeline): boolean {
    return this.#lastTimeline === timeline && this.#earlierUses.length === 0 && !this.exposed && !this.#gate;
  }

  /** Blocks until nothing that Offlane has begun can touch the memory. */
  finishUses(): void {
    this.finishAccesses();
    finishAll([...this.#directUses(), ...this.context.pendingWork()]);
  }

  get isBeingAccessed(): boolean {
    return this.#accesses !== undefined;
  }

  /** Runs the steps of a read or write after earlier ones, and as far as it can at once. */
  access(steps: Steps): Promise<void> {
    if (!this.#accesses) {
      this.context.accessedBlocks.add(this.retain());
      this.#accesses = new Accesses(() => {
        this.#accesses = undefined;
        this.context.accessedBlocks.delete(this);
        this.release();
      });
    }
    return this.#accesses.add(steps);
  }

  /** Blocks until the reads and writes that have been asked for are over. */
  finishAccesses(): void {
    this.#accesses?.finish();
  }

  /** A kernel may reach memory through a stored pointer, so all work of the context is waited for. */
  protected destroy(): void {
    const { chunk, context } = this;
    usage.heldBytes -= chunk.bytes;
    usage.retiringBytes += chunk.bytes;
    afterAll([...this.#directUses(), ...context.pendingWork(), ...(this.#gate ? [this.#gate] : [])], () => {
      usage.retiringBytes -= chunk.bytes;
      chunk.free();
      context.release();
    });
  }

  #directUses(): Point[] {
    const timeline = this.#lastTimeline;
    if (!timeline) return [];
    // A command that failed to enqueue never took its ticket.
    return [...this.#earlierUses, { timeline, ticket: Math.min(this.#lastTicket, timeline.submitted) }];
  }
}
