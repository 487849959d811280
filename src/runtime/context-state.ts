import type { OffloadError } from '../core/error.js';
import type { DriverContext } from '../plugins/contract.js';
import type { DeviceState } from './device-state.js';
import { destroyQuietly, Resource } from './lifetime.js';
import { DeviceMemory } from './memory/device-memory.js';
import { reclaimable } from './memory/reclaim.js';
import { afterAll, type Point } from './queue/points.js';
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
