import { disposed, invalid, promising, show, signalOf, type WaitOptions } from '../checks.js';
import { Handle } from '../lifetime.js';
import type { StreamEvent } from '../schedule/events.js';
import { pollForUser, wait } from '../schedule/waits.js';
import type { Context } from './context.js';

export let eventOf: (operation: string, event: unknown) => StreamEvent;

/** A point in a queue's work. Other queues can wait for it, on any device. */
export class QueueEvent {
  readonly #event: StreamEvent;
  readonly #handle: Handle;
  readonly #holdsTime: boolean;
  readonly #context: Context;

  static {
    eventOf = (operation, event) => {
      if (!(event instanceof QueueEvent))
        throw invalid(`${operation}: ${show(event)} is not an event of queue.record()`);
      if (event.#handle.closed) throw disposed(operation, 'the event');
      return event.#event;
    };
  }

  /** Takes over one reference to the event. */
  constructor(event: StreamEvent, context: Context, holdsTime: boolean) {
    this.#event = event;
    this.#handle = new Handle(this, event, event.stream.group);
    this.#holdsTime = holdsTime;
    this.#context = context;
  }

  get context(): Context {
    return this.#context;
  }

  /** Whether the work before it is over. */
  get done(): boolean {
    const { stream, position } = eventOf('done', this);
    pollForUser(stream);
    return stream.completed >= position;
  }

  /** Waits for the work before it, and rejects with its first unreported fault. A signal ends only the wait. */
  finish(options?: WaitOptions): Promise<void> {
    return promising(() => wait(eventOf('finish', this), 'event', signalOf('finish', options)));
  }

  /** The device's time from an earlier event to this one. Both are done, and are of profiling queues of one context. */
  msSince(earlier: QueueEvent): number {
    const [start, end] = [eventOf('msSince', earlier), eventOf('msSince', this)];
    if (!this.#holdsTime || !earlier.#holdsTime) {
      throw invalid('msSince: an event holds a time only if its queue was made by createQueue({ profiling: true })');
    }
    if (start.stream.group !== end.stream.group) throw invalid('msSince: the events are of different contexts');
    if (!earlier.done || !this.done) throw invalid('msSince: an event is not done yet; await event.finish() first');
    if (!start.native || !end.native || end.stream.loss) {
      throw (end.stream.loss ?? start.stream.loss)?.hear() ?? invalid('msSince: an event could not be recorded');
    }
    return end.native.msSince(start.native);
  }

  dispose(): void {
    this.#handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
