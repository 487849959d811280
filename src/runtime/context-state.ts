import type { OffloadError } from '../core/error.js';
import type { DriverContext } from '../plugins/contract.js';
import type { DeviceState } from './device-state.js';
import { destroyQuietly, type Loan, Resource } from './lifetime.js';
import type { Block } from './memory/block.js';
import { DeviceMemory } from './memory/device-memory.js';
import { reclaimable } from './memory/reclaim.js';
import { afterAll, finishAll, type Point } from './queue/points.js';
import type { Timeline } from './queue/timeline.js';

export type ErrorHandler = (error: OffloadError) => void;

/** Blocks, modules, queues and graphs each hold their context, so the driver's context is destroyed after them all. */
export class ContextState extends Resource {
  readonly native: DriverContext;
  readonly onError: ErrorHandler | undefined;
  /** The user has disposed of it. */
  closed = false;
  /** Those of the user's queues, and those on which the runtime moves data. */
  readonly timelines = new Set<Timeline>();
  /** Those on which native code may put work too. */
  readonly sharedTimelines = new Set<Timeline>();
  readonly loans = new Set<Loan>();
  /** Those with a read or write that has not ended. */
  readonly accessedBlocks = new Set<Block>();
  isShutDown = false;
  /** The user has been told that the device is lost. */
  isLossKnown = false;
  /** Counts the uploads and zero fills, which all later work of the context must follow. */
  uploadCount = 0;
  readonly memories = new Map<DeviceState, DeviceMemory>();

  constructor(native: DriverContext, onError: ErrorHandler | undefined) {
    super();
    this.native = native;
    this.onError = onError;
    reclaimable.add(this);
  }

  memoryOf(device: DeviceState): DeviceMemory {
    let memory = this.memories.get(device);
    if (!memory) {
      memory = new DeviceMemory(this, device);
      this.memories.set(device, memory);
    }
    return memory;
  }

  /** The end of the work on each queue that is not known to be idle. */
  pendingWork(): Point[] {
    const points: Point[] = [];
    for (const timeline of this.timelines) if (timeline.pending > 0) points.push(timeline.end());
    return points;
  }

  /** Makes `pendingWork` cover what native code has enqueued. Never call it while a command is being enqueued. */
  noteNativeWork(): void {
    for (const timeline of this.sharedTimelines) timeline.noteNativeWork();
  }

  /** Blocks until all reads, writes and commands are over. */
  finishWork(): void {
    for (const block of this.accessedBlocks) block.finishAccesses();
    finishAll(this.pendingWork());
  }

  /** Calls a driver's destructor once no work that is now enqueued can touch its object, then lets the context go. */
  destroyAfterWork(destroy: () => void): void {
    afterAll(this.pendingWork(), () => {
      destroyQuietly(destroy);
      this.release();
    });
  }

  poll(): void {
    for (const timeline of this.timelines) timeline.poll();
  }

  trim(): void {
    this.poll();
    for (const memory of this.memories.values()) memory.trim();
  }

  protected destroy(): void {
    this.shutDown();
  }

  /** Runs once: after the last hold, or sooner if native code is about to destroy a context that it keeps. */
  shutDown(): void {
    if (this.isShutDown) return;
    this.isShutDown = true;
    let open = this.memories.size + 1;
    const closed = () => {
      if (--open > 0) return;
      reclaimable.delete(this);
      for (const memory of this.memories.values()) memory.trim();
      destroyQuietly(() => this.native.destroy());
    };
    for (const { transfers } of this.memories.values()) transfers.close(closed);
    closed();
  }
}
