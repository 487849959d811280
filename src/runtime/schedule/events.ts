import { OffloadError } from '../../core/error.js';
import type { DriverEvent, DriverQueue } from '../../plugins/contract.js';
import { destroyQuietly, Resource } from '../lifetime.js';
import type { Fence } from './command.js';
import type { Stream } from './stream.js';

/** A fence that a driver can wait for, and that shows progress before its stream falls idle. */
export class StreamEvent extends Resource implements Fence {
  readonly stream: Stream;
  readonly position: number;
  /** Absent until the commands before it have been sent, and for good if they were done by then. */
  native: DriverEvent | undefined = undefined;
  /** The poller will be woken when it is done. */
  isSubscribed = false;
  readonly #retained: Stream | undefined;

  constructor(stream: Stream, position: number) {
    super();
    this.stream = stream;
    this.position = position;
    // A stream that has reached the position may be destroyed already.
    this.#retained = position > stream.completed ? stream.retain() : undefined;
  }

  protected destroy(): void {
    destroyQuietly(() => this.native?.destroy());
    this.#retained?.release();
  }
}

/** What lies ahead in a stream: its events, and the callbacks that wait for it. Both are in order of position. */
export class Agenda {
  /** No event lies past this. */
  lastPosition = 0;
  readonly #events: StreamEvent[] = [];
  readonly #callbacks: { position: number; callback: () => void }[] = [];

  /** The first event from one position up to and including another. */
  find(first: number, last: number): StreamEvent | undefined {
    const events = this.#events;
    let found: StreamEvent | undefined;
    for (let index = events.length - 1; index >= 0 && events[index].position >= first; index--) found = events[index];
    return found && found.position <= last ? found : undefined;
  }

  /** It is retained until its position is passed. */
  addEvent(event: StreamEvent): StreamEvent {
    this.#events.splice(this.#events.findLastIndex(({ position }) => position <= event.position) + 1, 0, event);
    this.lastPosition = Math.max(this.lastPosition, event.position);
    return event;
  }

  addCallback(position: number, callback: () => void): void {
    const index = this.#callbacks.findLastIndex((entry) => entry.position <= position) + 1;
    this.#callbacks.splice(index, 0, { position, callback });
  }

  /** Asks the driver how far past `done` the events have got. */
  lastDone(done: number): number {
    let last = done;
    for (const { native, position } of this.#events) {
      if (!native || position <= done) continue;
      if (!native.isDone()) break;
      last = position;
    }
    return last;
  }

  pass(position: number): void {
    const events = this.#events;
    const callbacks = this.#callbacks;
    while (events.length > 0 && events[0].position <= position) events.shift()!.release();
    while (callbacks.length > 0 && callbacks[0].position <= position) callbacks.shift()!.callback();
  }
}

function ignore(): void {}

function refuse(): never {
  throw new OffloadError('UNSUPPORTED', 'an event takes no commands');
}

/** A driver's queue that takes no commands, and is done when the event is. */
export function queueEndingIn(event: DriverEvent): DriverQueue {
  return {
    record: () => event,
    isIdle: () => event.isDone(),
    flush: ignore,
    destroy: ignore,
    launch: refuse,
    copy: refuse,
    fill: refuse,
    wait: refuse,
    barrier: refuse,
  };
}

/** Calls back once every fence is reached. */
export function afterAll(fences: readonly Fence[], callback: () => void): void {
  let left = fences.length + 1;
  const reached = () => {
    if (--left === 0) callback();
  };
  for (const { stream, position } of fences) stream.after(position, reached);
  reached();
}
