import type { LateVariant } from './variant.js';

/** A command that has its place in the order, but is not in the stream yet. */
export interface Held {
  readonly queue: number;
  /** Of a launch. */
  readonly launchId?: number;
  /** The code that a launch waits for. */
  readonly awaits?: LateVariant;
  submit(): void;
}

/** A caller that polls for this long without a turn of the event loop will never hear that a build is done. */
const MOST_POLLING_MS = 250;

export interface BacklogOwner {
  /** Fills the place of a command that will not run. */
  skip(command: Held, error?: Error): void;
  /** A build has ended, and let commands through. */
  resumed(): void;
}

/** Holds a launch whose code is being built in the background, and all commands after it. */
export class Backlog {
  private readonly held: Held[] = [];
  private readonly cancelled = new Set<Held>();
  private readonly owner: BacklogOwner;
  private pollingSince: number | undefined;

  constructor(owner: BacklogOwner) {
    this.owner = owner;
  }

  get length(): number {
    return this.held.length;
  }

  add(command: Held): void {
    this.held.push(command);
    void command.awaits?.settled.then(() => {
      if (this.held.length === 0) return;
      this.advance();
      this.owner.resumed();
    });
  }

  /** Submits so many commands, building on this thread whatever they still wait for. */
  force(count = this.length): void {
    for (const command of this.held.slice(0, count)) {
      if (!this.cancelled.has(command)) command.awaits?.buildNow();
    }
    this.advance();
  }

  notePoll(): void {
    if (this.pollingSince === undefined) {
      this.pollingSince = performance.now();
      setImmediate(() => {
        this.pollingSince = undefined;
      });
    } else if (performance.now() - this.pollingSince > MOST_POLLING_MS) {
      this.force();
    }
  }

  cancel(chosen: (queue: number, launchId: number) => boolean): void {
    for (const command of this.held) {
      if (command.launchId !== undefined && chosen(command.queue, command.launchId)) this.cancelled.add(command);
    }
    this.advance();
  }

  clear(): void {
    this.held.length = 0;
    this.cancelled.clear();
  }

  private advance(): void {
    const isDue = (command: Held): boolean => !command.awaits?.isBuilding || this.cancelled.has(command);
    while (this.held.length > 0 && isDue(this.held[0])) {
      const [command] = this.held;
      try {
        if (this.cancelled.delete(command)) this.owner.skip(command);
        else command.submit();
      } catch (error) {
        this.owner.skip(command, error as Error);
      }
      this.held.shift();
    }
  }
}
