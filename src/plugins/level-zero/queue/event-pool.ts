/**
 * Host-visible events, made a pool at a time and reused.
 *
 * None is counter-based. Where a GPU must flush a cache for the host, Intel's releases 24.52 to 25.48 drop that flush
 * from a barrier that signals such an event, and in later ones a poll of it waits for all of the engine's work. On
 * other GPUs the driver makes plain events counter-based by itself.
 */
import * as c from '../api/generated/bindings.js';
import { ze } from '../api/library.js';
import { optionally } from '../api/result.js';
import { type Handle, pack, wordArray } from '../api/struct.js';
import { create, type Resource } from '../lifetime.js';

const EVENTS_PER_POOL = 64;

export class EventPool {
  readonly #context: Handle;
  readonly #devices: BigUint64Array;
  readonly #flags: number;
  /** Each pool comes before its events. */
  readonly #resources: Resource[] = [];
  readonly #free: Handle[] = [];

  constructor(context: Handle, devices: readonly Handle[], flags = 0) {
    this.#context = context;
    this.#devices = wordArray(devices);
    this.#flags = c.ZE_EVENT_POOL_FLAG_HOST_VISIBLE | flags;
  }

  /** An unsignalled event. Release it only once it is done, and so is all that waits for it. */
  take(): Resource {
    if (this.#free.length === 0) this.#grow();
    const handle = this.#free.pop()!;
    return { handle, release: () => this.#recycle(handle) };
  }

  destroy(): void {
    for (const resource of this.#resources.splice(0).reverse()) resource.release();
  }

  /** An event that cannot be reset would end its next wait too soon, so it is set aside. */
  #recycle(event: Handle): void {
    if (this.#resources.length === 0) return;
    if (optionally(() => ze.zeEventHostReset(event)) !== undefined) this.#free.push(event);
  }

  #grow(): void {
    const description = pack(c.ze_event_pool_desc_t, { flags: this.#flags, count: EVENTS_PER_POOL });
    const devices = this.#devices;
    const pool = create('eventPool', (out) =>
      ze.zeEventPoolCreate(this.#context, description, devices.length, devices, out),
    );
    this.#resources.push(pool);
    for (let index = 0; index < EVENTS_PER_POOL; index++) {
      const slot = pack(c.ze_event_desc_t, { index, signal: c.ZE_EVENT_SCOPE_FLAG_HOST });
      const event = create('event', (out) => ze.zeEventCreate(pool.handle, slot, out));
      this.#resources.push(event);
      this.#free.push(event.handle);
    }
  }
}
