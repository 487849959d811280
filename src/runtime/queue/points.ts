/** Points in the work of queues, and ways to wait for them. */
import type { DriverEvent } from '../../plugins/contract.js';
import { destroyQuietly, Resource } from '../lifetime.js';
import type { Timeline } from './timeline.js';

export interface Point {
  readonly timeline: Timeline;
  readonly ticket: number;
}

/** Work of the CPU that yields each point that it must wait for, or nothing where it can pause. */
export type Steps = Generator<Point | undefined, void, void>;

export function* waitingFor(points: readonly Point[]): Steps {
  for (const point of points) yield point;
}

/** Blocks until the points are reached. Faults are left for those who wait, and a lost device runs nothing more. */
export function finishAll(points: readonly Point[]): void {
  for (const { timeline, ticket } of points) while (!timeline.hasReached(ticket)) timeline.waitBriefly(ticket);
}

export function afterAll(points: readonly Point[], callback: () => void): void {
  let left = points.length + 1;
  const reached = () => {
    if (--left === 0) callback();
  };
  for (const { timeline, ticket } of points) timeline.after(ticket, reached);
  reached();
}

/** Its timeline holds it until it is done. */
export class Marker extends Resource implements Point {
  readonly timeline: Timeline;
  readonly ticket: number;
  /** Absent while the marker is held back from the driver. */
  event: DriverEvent | undefined;

  constructor(timeline: Timeline, ticket: number, event: DriverEvent | undefined) {
    super();
    this.timeline = timeline.retain();
    this.ticket = ticket;
    this.event = event;
  }

  protected destroy(): void {
    destroyQuietly(() => this.event?.destroy());
    this.timeline.release();
  }
}
