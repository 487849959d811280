import { disposed, invalid, show, signalOf, type WaitOptions } from '../checks.js';
import type { Context } from '../context.js';
import { Handle } from '../lifetime.js';
import type { Marker } from './points.js';

export let markerOf: (operation: string, event: unknown) => Marker;

/** A point in a queue's work. Other queues can wait for it, on any device. */
export class QueueEvent {
  readonly #marker: Marker;
  readonly #handle: Handle;
  readonly #holdsTime: boolean;
  readonly #context: Context;

  static {
    markerOf = (operation, event) => {
      if (!(event instanceof QueueEvent))
        throw invalid(`${operation}: ${show(event)} is not an event of queue.record()`);
      if (event.#handle.closed) throw disposed(operation, 'the event');
      return event.#marker;
    };
  }

  /** Takes over one hold on the marker. */
  constructor(marker: Marker, context: Context, holdsTime: boolean) {
    this.#marker = marker;
    this.#handle = new Handle(this, marker, marker.timeline.context);
    this.#holdsTime = holdsTime;
    this.#context = context;
  }

  get context(): Context {
    return this.#context;
  }

  /** Whether the work before it is over. */
  get done(): boolean {
    const { timeline, ticket } = markerOf('done', this);
    return timeline.hasReached(ticket);
  }

  /** Waits for the work before it, and rejects with the first fault in that work. A signal acts as in `queue.finish`. */
  async finish(options?: WaitOptions): Promise<void> {
    const { timeline, ticket } = markerOf('finish', this);
    return timeline.finish(ticket, signalOf('finish', options));
  }

  /** The device's time from an earlier event to this one. Both are done, and are of profiling queues of one context. */
  msSince(earlier: QueueEvent): number {
    const [start, end] = [markerOf('msSince', earlier), markerOf('msSince', this)];
    if (!this.#holdsTime || !earlier.#holdsTime) {
      throw invalid('msSince: an event holds a time only if its queue was made by createQueue({ profiling: true })');
    }
    if (start.timeline.context !== end.timeline.context) throw invalid('msSince: the events are of different contexts');
    if (!earlier.done || !this.done) throw invalid('msSince: an event is not done yet; await event.finish() first');
    if (!start.event || !end.event || end.timeline.lostWith) {
      throw end.timeline.lostWith ?? start.timeline.lostWith ?? invalid('msSince: an event could not be recorded');
    }
    return end.event.msSince(start.event);
  }

  dispose(): void {
    this.#handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
