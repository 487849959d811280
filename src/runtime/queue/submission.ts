import type { Command } from '../../plugins/contract.js';
import { activeRecording } from '../profiler/recording.js';
import { send } from './commands.js';
import { noteHeldForBuild } from './one-order.js';
import type { Timeline } from './timeline.js';

/** A caller that polls for this long without a turn of the event loop will never hear that a build is done. */
const MOST_POLLING_MS = 250;

/** A command on its way to the driver, which may put a launch off while it builds its code in the background. */
export class Submission {
  readonly command: Command;
  readonly #timeline: Timeline;
  readonly #ticket: number;
  readonly #recording = activeRecording;
  #isBuilding = false;
  #buildFailure: Error | undefined;
  #pollingSince: number | undefined;

  constructor(timeline: Timeline, ticket: number, command: Command) {
    this.#timeline = timeline;
    this.#ticket = ticket;
    this.command = command;
  }

  /** Says whether the driver has taken it. If not, the timeline is polled when the build ends. */
  trySend(mayDefer: boolean): boolean {
    if (this.#buildFailure) throw this.#buildFailure;
    if (this.#isBuilding && mayDefer && !this.#isEventLoopStuck()) return false;
    const mayDeferNow = mayDefer && !this.#isBuilding;
    this.#isBuilding = false;
    const build = this.#recording
      ? this.#recording.time(this.#timeline, this.#ticket, this.command, mayDeferNow)
      : send(this.#timeline.native, this.command, mayDeferNow);
    if (build) void this.#resumeAfter(build);
    return !build;
  }

  async #resumeAfter(build: Promise<void>): Promise<void> {
    this.#isBuilding = true;
    noteHeldForBuild(this.#timeline);
    await build.catch((error) => {
      this.#buildFailure = error;
    });
    if (!this.#isBuilding) return;
    this.#isBuilding = false;
    this.#timeline.poll();
    // The build has used up the time for which the process would have waited for the launch's output or fault.
    this.#timeline.linger();
  }

  #isEventLoopStuck(): boolean {
    if (this.#pollingSince === undefined) {
      this.#pollingSince = performance.now();
      setImmediate(() => {
        this.#pollingSince = undefined;
      });
    }
    return performance.now() - this.#pollingSince > MOST_POLLING_MS;
  }
}
