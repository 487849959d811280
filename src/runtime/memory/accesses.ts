/**
 * The CPU's reads and writes of one block that have not ended, in the order of the calls. They move on as the event loop
 * turns, and also as a queue that is held back for them is polled, so that a blocking wait for that queue ends.
 */
import type { Point, Steps } from '../queue/points.js';
import { turnIfDue } from '../queue/poller.js';
import type { Timeline } from '../queue/timeline.js';
import type { Transfers } from './transfers.js';

interface Access {
  readonly steps: Steps;
  /** The queues that are held back until it is over. */
  readonly followers: Timeline[];
  blockedOn: Point | undefined;
  resolve(): void;
  reject(error: unknown): void;
}

export class Accesses {
  /** Only the first has begun. */
  readonly #line: Access[] = [];
  readonly #ended: () => void;
  #isStepping = false;

  /** Once the line is empty, `ended` is called and this object is not used again. */
  constructor(ended: () => void) {
    this.#ended = ended;
  }

  add(steps: Steps): Promise<void> {
    return new Promise((resolve, reject) => {
      const access: Access = { steps, followers: [], blockedOn: undefined, resolve, reject };
      if (this.#line.push(access) > 1) return;
      this.#resume(access, undefined);
      void this.#drive();
    });
  }

  /** Blocks until all are over. */
  finish(): void {
    while (this.#line.length > 0) {
      const [access] = this.#line;
      const { blockedOn } = access;
      let failure: unknown;
      try {
        blockedOn?.timeline.waitSync(blockedOn.ticket);
      } catch (error) {
        failure = error;
      }
      this.#resume(access, blockedOn, failure);
    }
  }

  /** Makes a queue's next command follow all of them. Native code's commands cannot be held back, so then it blocks. */
  putBefore(timeline: Timeline, transfers: Transfers): void {
    const last = this.#line.at(-1)!;
    if (timeline.isShared) this.finish();
    else if (!last.followers.includes(timeline)) {
      last.followers.push(timeline);
      timeline.feed.hold(this.#stepsUpTo(last, transfers));
    }
  }

  *#stepsUpTo(last: Access, transfers: Transfers): Steps {
    while (this.#line.includes(last)) {
      const [access] = this.#line;
      const { blockedOn } = access;
      let failure: unknown;
      try {
        yield blockedOn;
      } catch (error) {
        failure = error;
      }
      this.#resume(access, blockedOn, failure);
    }
    // A write is over once its last piece is on its way.
    const { lastUpload } = transfers;
    if (lastUpload && (lastUpload.timeline.lostWith || !lastUpload.timeline.hasReached(lastUpload.ticket)))
      yield lastUpload;
  }

  async #drive(): Promise<void> {
    while (this.#line.length > 0) {
      const [access] = this.#line;
      const { blockedOn } = access;
      const failure = await (blockedOn?.timeline.wait(blockedOn.ticket) ?? turnIfDue()).catch((error) => error);
      this.#resume(access, blockedOn, failure);
    }
  }

  /** Takes the step that follows a wait, unless somebody else who waited has taken it, or is taking it. */
  #resume(access: Access, awaited: Point | undefined, failure?: unknown): void {
    if (this.#isStepping || this.#line[0] !== access || access.blockedOn !== awaited) return;
    this.#isStepping = true;
    try {
      const { done, value } = failure ? access.steps.throw(failure) : access.steps.next();
      access.blockedOn = value ?? undefined;
      if (!done) return;
      access.resolve();
    } catch (error) {
      access.reject(error);
    } finally {
      this.#isStepping = false;
    }
    this.#line.shift();
    if (this.#line.length === 0) this.#ended();
    for (const timeline of access.followers) timeline.poll();
  }
}
