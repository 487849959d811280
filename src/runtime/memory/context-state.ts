import type { DriverContext } from '../../plugins/contract.js';
import type { DeviceState } from '../device-state.js';
import type { Loan } from '../lifetime.js';
import { destroyQuietly } from '../lifetime.js';
import type { Fence } from '../schedule/command.js';
import { afterAll } from '../schedule/events.js';
import type { ErrorHandler } from '../schedule/faults.js';
import { StreamGroup } from '../schedule/group.js';
import type { Stream } from '../schedule/stream.js';
import { DeviceMemory } from './device-memory.js';
import { reclaimable } from './reclaim.js';

/** Blocks, modules, queues and graphs each retain their context, so the driver's context is destroyed after them all. */
export class ContextState extends StreamGroup {
  readonly native: DriverContext;
  readonly loans = new Set<Loan>();
  readonly memories = new Map<DeviceState, DeviceMemory>();
  /** The streams of tasks, which `pendingWork` leaves out, as each keeps to the memory that it names. */
  readonly taskStreams = new Set<Stream>();
  /** For the driver's objects that last as long as the context does. */
  readonly lastDestructors: (() => void)[] = [];
  /** It is its device's default context, or was until it was disposed of. */
  isDefault = false;
  isShutDown = false;
  /** Takes what its kernels write with printf, in place of the standard output. */
  print: ((text: string) => void) | undefined;

  constructor(native: DriverContext, onError: ErrorHandler | undefined) {
    super(onError);
    this.native = native;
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

  /** The ends of the uploads that are under way. */
  pendingTransfers(): Fence[] {
    return this.pendingWork().filter(({ stream }) => stream.role === 'transfers');
  }

  /** As `pendingWork`, with the reads, writes and write-backs too. */
  allPendingWork(): Fence[] {
    return [...this.taskStreams, ...this.streams].filter(({ isBusy }) => isBusy).map((stream) => stream.end());
  }

  /** Calls a driver's destructor once no work that is now enqueued can touch its object, then lets the context go. */
  destroyAfterWork(destroy: () => void, work = this.pendingWork()): void {
    afterAll(work, () => {
      destroyQuietly(destroy);
      this.release();
    });
  }

  trim(): void {
    this.poll();
    for (const memory of this.memories.values()) memory.trim();
    if (!this.isShutDown) this.native.trim?.();
  }

  protected destroy(): void {
    this.shutDown();
  }

  /** Runs once: after the last release, or sooner if native code is about to destroy a context that it keeps. */
  shutDown(): void {
    if (this.isShutDown) return;
    this.isShutDown = true;
    let open = this.memories.size + 1;
    const closed = () => {
      if (--open > 0) return;
      reclaimable.delete(this);
      for (const memory of this.memories.values()) memory.trim();
      for (const destroy of this.lastDestructors) destroyQuietly(destroy);
      destroyQuietly(() => this.native.destroy());
    };
    for (const { transfers } of this.memories.values()) transfers.close(closed);
    closed();
  }
}
