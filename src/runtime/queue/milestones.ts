import type { Marker } from './points.js';

/** What lies ahead of a timeline: the markers that will show its progress, and the callbacks that wait for it. */
export class Milestones {
  /** The ticket of the latest marker, done or not. */
  markedAt = 0;
  /** Both are in order of ticket. */
  readonly #markers: Marker[] = [];
  readonly #callbacks: { ticket: number; callback: () => void }[] = [];

  get nextMarker(): Marker | undefined {
    return this.#markers[0];
  }

  markerFrom(ticket: number): Marker | undefined {
    return this.#markers.find((marker) => marker.ticket >= ticket);
  }

  /** Takes over one hold on it. */
  addMarker(marker: Marker): void {
    this.#markers.push(marker);
    this.markedAt = marker.ticket;
  }

  addCallback(ticket: number, callback: () => void): void {
    const index = this.#callbacks.findLastIndex((entry) => entry.ticket <= ticket) + 1;
    this.#callbacks.splice(index, 0, { ticket, callback });
  }

  hasCallbackAfter(ticket: number): boolean {
    return this.#callbacks.some((entry) => entry.ticket > ticket);
  }

  /** Asks the driver for the ticket of the last marker that is done. */
  lastDone(): number | undefined {
    let reached: number | undefined;
    for (const { event, ticket } of this.#markers) {
      if (!event?.isDone()) break;
      reached = ticket;
    }
    return reached;
  }

  pass(ticket: number): void {
    while (this.#markers.length > 0 && this.#markers[0].ticket <= ticket) this.#markers.shift()!.release();
    while (this.#callbacks.length > 0 && this.#callbacks[0].ticket <= ticket) this.#callbacks.shift()!.callback();
  }
}
