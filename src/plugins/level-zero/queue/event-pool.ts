/** Host-visible events, made a pool at a time and reused. */
import * as c from '../api/generated/bindings.js';
import { ze } from '../api/library.js';
import { optionally } from '../api/result.js';
import { chain, type Handle, pack, wordArray } from '../api/struct.js';
import { create, type Resource } from '../lifetime.js';

const EVENTS_PER_POOL = 64;

export class EventPool {
  readonly #context: Handle;
  readonly #devices: BigUint64Array;
  /** A counter-based event reports on the last command that signalled it, and must not be reset. */
  readonly #counterBased: boolean;
  /** Each pool comes before its events. */
  readonly #resources: Resource[] = [];
  readonly #free: Handle[] = [];

  constructor(context: Handle, devices: readonly Handle[], counterBased: boolean) {
    this.#context = context;
    this.#devices = wordArray(devices);
    this.#counterBased = counterBased;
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
    const isReset = this.#counterBased || optionally(() => ze.zeEventHostReset(event)) !== undefined;
    if (isReset) this.#free.push(event);
  }

  #grow(): void {
    const parts = [pack(c.ze_event_pool_desc_t, { flags: c.ZE_EVENT_POOL_FLAG_HOST_VISIBLE, count: EVENTS_PER_POOL })];
    if (this.#counterBased) {
      const flags = c.ZE_EVENT_POOL_COUNTER_BASED_EXP_FLAG_IMMEDIATE;
      parts.push(pack(c.ze_event_pool_counter_based_exp_desc_t, { flags }));
    }
    const devices = this.#devices;
    const pool = create('eventPool', (out) =>
      ze.zeEventPoolCreate(this.#context, chain(parts), devices.length, devices, out),
    );
    this.#resources.push(pool);
    for (let index = 0; index < EVENTS_PER_POOL; index++) {
      const description = pack(c.ze_event_desc_t, { index, signal: c.ZE_EVENT_SCOPE_FLAG_HOST });
      const event = create('event', (out) => ze.zeEventCreate(pool.handle, description, out));
      this.#resources.push(event);
      this.#free.push(event.handle);
    }
  }
}
