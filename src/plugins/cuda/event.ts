import type { DriverEvent } from '../contract.js';
import { type Foreign, ownedHandles } from '../ownership.js';
import { CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING, type Handle, Status } from './generated/api.js';
import { cu, slot } from './library.js';
import type { PrimaryContext } from './primary-context.js';

/** The driver has no wait with a timeout. A wait spins for this long, and then sleeps between looks. */
const SPIN_MS = 1;
const SLEEP_MS = 0.05;
const sleeper = new Int32Array(new SharedArrayBuffer(4));

/** Destroying an event would delay the caller who waited for it, so some are kept for reuse. */
const MOST_SPARES = 64;

function createEvent(context: PrimaryContext, timed: boolean): Handle {
  context.check(cu.cuEventCreate(slot.words, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING), 'create an event');
  ownedHandles.add(slot.address);
  return slot.number;
}

export class CudaEvent implements DriverEvent {
  readonly handle: Handle;
  private readonly context: PrimaryContext;
  /** Where it goes when it is destroyed: among the spares, or back to native code. */
  private readonly origin: Handle[] | Foreign;

  static record(context: PrimaryContext, stream: Handle, timed: boolean): CudaEvent {
    return context.within(() => {
      const spares = timed ? context.spareTimedEvents : context.spareEvents;
      const event = new CudaEvent(context, spares.pop() ?? createEvent(context, timed), spares);
      const status = cu.cuEventRecord(event.handle, stream);
      if (status !== Status.SUCCESS) event.destroy();
      context.check(status, 'record an event');
      return event;
    });
  }

  constructor(context: PrimaryContext, handle: Handle, origin: Handle[] | Foreign) {
    this.context = context;
    this.handle = handle;
    this.origin = origin;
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
    const { origin } = this;
    if (!Array.isArray(origin)) origin.release(() => this.destroyHandle());
    else if (origin.length < MOST_SPARES) origin.push(this.handle);
    else this.destroyHandle();
  }

  private destroyHandle(): void {
    ownedHandles.delete(BigInt(this.handle));
    this.context.within(() => cu.cuEventDestroy(this.handle));
  }
}
