/** A point in a queue's work, and the device's time there. */
import type { DriverEvent } from '../../contract.js';
import type { DeferredFrees } from '../../deferred-frees.js';
import * as c from '../api/generated/bindings.js';
import { ze } from '../api/library.js';
import type { Handle } from '../api/struct.js';
import type { LevelZeroDevice } from '../device.js';
import { type Resource, waitInSlices } from '../lifetime.js';
import type { HostSlot } from '../memory.js';

export interface Timestamp {
  slot: HostSlot;
  device: LevelZeroDevice;
}

export class LevelZeroEvent implements DriverEvent {
  readonly handle: Handle;
  /** Its number among its queue's commands. */
  readonly position: number;
  readonly #resource: Resource;
  /** Its queue's record of what has completed. An event that is not a command of ours has none. */
  readonly #progress: DeferredFrees | undefined;
  readonly #timestamp: Timestamp | undefined;

  constructor(resource: Resource, progress?: DeferredFrees, position = 0, timestamp?: Timestamp) {
    this.handle = resource.handle;
    this.position = position;
    this.#resource = resource;
    this.#progress = progress;
    this.#timestamp = timestamp;
  }

  isDone(): boolean {
    // Unlike a status query, a wait of no length also makes Intel's driver write out what kernels have printed.
    return this.#note(ze.zeEventHostSynchronize(this.handle, 0) === c.ZE_RESULT_SUCCESS);
  }

  waitSync(timeoutMs: number): boolean {
    return this.#note(waitInSlices(timeoutMs, (nanoseconds) => ze.zeEventHostSynchronize(this.handle, nanoseconds)));
  }

  /** The counter wraps. Along one queue time runs forward; between queues, the shorter way round is taken. */
  msSince(earlier: DriverEvent): number {
    const start = earlier as LevelZeroEvent;
    const { timestampValidBits, ticksPerSecond } = this.#timestamp!.device.properties.core;
    const isLater = start.#progress === this.#progress && start.position <= this.position;
    const wrap = isLater ? BigInt.asUintN : BigInt.asIntN;
    return (Number(wrap(timestampValidBits || 64, this.#ticks() - start.#ticks())) * 1e3) / ticksPerSecond;
  }

  destroy(): void {
    this.#progress?.complete(this.position);
    this.#resource.release();
    this.#timestamp?.slot.release();
  }

  #ticks(): bigint {
    return this.#timestamp!.slot.bytes.readBigUInt64LE();
  }

  #note(done: boolean): boolean {
    if (done) this.#progress?.complete(this.position);
    return done;
  }
}
