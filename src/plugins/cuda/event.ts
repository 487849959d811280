import type { DriverEvent } from '../contract.js';
import { EventFlag, type Handle } from './generated/api.js';
import { cu, slot } from './library.js';
import type { PrimaryContext } from './primary-context.js';

/** The driver has no wait with a timeout. A wait spins for this long, and then sleeps between looks. */
const SPIN_MS = 1;
const SLEEP_MS = 0.05;
const sleeper = new Int32Array(new SharedArrayBuffer(4));

/** Destroying an event would lie between the end of the work and the caller's hearing of it, so some are kept. */
const MOST_SPARES = 64;

function createEvent(context: PrimaryContext, timed: boolean): Handle {
  context.check(cu.cuEventCreate(slot.words, timed ? EventFlag.DEFAULT : EventFlag.DISABLE_TIMING), 'create an event');
  return slot.number;
}

export class CudaEvent implements DriverEvent {
  readonly handle: Handle;
  private readonly context: PrimaryContext;
  /** Where it goes when it is destroyed. */
  private readonly spares: Handle[];

  /** The context must be current. */
  constructor(context: PrimaryContext, timed: boolean) {
    this.context = context;
    this.spares = timed ? context.spareTimedEvents : context.spareEvents;
    this.handle = this.spares.pop() ?? createEvent(context, timed);
  }

  isDone(): boolean {
    const displaced = this.context.enter();
    const status = cu.cuEventQuery(this.handle);
    this.context.leave(displaced);
    return this.context.isReady(status);
  }

  waitSync(timeoutMs: number): boolean {
    const start = performance.now();
    while (!this.isDone()) {
      const waited = performance.now() - start;
      if (waited >= timeoutMs) return false;
      if (waited > SPIN_MS) Atomics.wait(sleeper, 0, 0, SLEEP_MS);
    }
    return true;
  }

  msSince(earlier: DriverEvent): number {
    this.context.call('time two events', () =>
      cu.cuEventElapsedTime(slot.words, (earlier as CudaEvent).handle, this.handle),
    );
    return slot.float;
  }

  destroy(): void {
    if (this.spares.length < MOST_SPARES) this.spares.push(this.handle);
    else this.context.within(() => cu.cuEventDestroy(this.handle));
  }
}
