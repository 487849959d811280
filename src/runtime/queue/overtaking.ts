/**
 * Lets a `run` pass earlier `run`s of the default queue. It then goes on a _side queue_, where the scheduler orders it only
 * against the commands whose memory it shares. Every other call on the default queue comes after all the `run`s so far.
 */
import { isTypedArray } from '../bytes.js';
import type { LoadedKernel } from '../launch/kernel.js';
import { sliceOf } from '../memory/slice.js';
import { pendingWrites, spanOf } from '../memory/write-backs.js';
import type { Fence } from '../schedule/command.js';
import type { Stream } from '../schedule/stream.js';
import type { QueueState } from './queue-state.js';

/** With more under way, a `run` joins the queue whose work began last, which is the least likely to be long. */
const MOST_SIDE_QUEUES = 31;

/** The last commands that a launch must follow. It may miss some, which costs only a wait between two queues. */
function conflictsOf({ layout }: LoadedKernel, args: unknown): Fence[] {
  if (!Array.isArray(args)) return [];
  return layout.bindings.flatMap(({ mode }, index) => {
    const value: unknown = args[index];
    const regions = isTypedArray(value)
      ? pendingWrites(spanOf(value)).map(({ mirror }) => mirror?.region)
      : [sliceOf(value)];
    return regions.flatMap((region) => region?.block.storage.pendingUses(region.access(mode), mode === 'read') ?? []);
  });
}

export class Overtaking {
  readonly sides: QueueState[] = [];
  /** Whether a `run` may be pending that the default queue's later commands do not follow. */
  hasRunAside = false;
  readonly #main: QueueState;
  readonly #createSide: () => QueueState | undefined;
  /** For each stream, the position from which its last `run` starts. */
  readonly #lastRuns = new Map<Stream, number>();
  /** The default queue's commands from here on, up to `#runsEnd`, are all `run`s. */
  #runsStart = 0;
  #runsEnd = 0;
  #lastPrint: Fence | undefined;

  constructor(main: QueueState, createSide: () => QueueState | undefined) {
    this.#main = main;
    this.#createSide = createSide;
  }

  /** Call `noteRun` once its commands are submitted. */
  queueFor(kernel: LoadedKernel, args: unknown): QueueState {
    const main = this.#main;
    const { stream } = main;
    if (stream.submitted !== this.#runsEnd) this.#runsStart = stream.submitted;
    const staysBehind =
      stream.isShared || kernel.reach === 'unknown' || (stream.isBusy && !stream.hasReached(this.#runsStart));
    if (staysBehind) this.rejoin();
    const queue = staysBehind || !stream.isBusy ? main : this.#choose(kernel, args);
    const print = kernel.prints ? this.#lastPrint : undefined;
    if (print && print.stream !== queue.stream && !print.stream.isPast(print.position))
      queue.submit({ after: [print], isCall: false });
    this.#lastRuns.set(queue.stream, queue.stream.submitted + 1);
    this.hasRunAside ||= queue !== main;
    return queue;
  }

  noteRun(kernel: LoadedKernel, { stream }: QueueState): void {
    if (kernel.prints) this.#lastPrint = stream.end();
    // Nothing is known of what native code touches, so nothing passes it.
    if (stream === this.#main.stream && kernel.reach !== 'unknown') this.#runsEnd = stream.submitted;
  }

  /** Makes the default queue's later commands follow the side queues' work. */
  rejoin(): void {
    if (!this.hasRunAside) return;
    this.hasRunAside = false;
    const after = this.sides.filter(({ stream }) => stream.isBusy).map((side) => side.end());
    if (after.length > 0 && !this.#main.stream.loss) this.#main.submit({ after, isCall: false });
  }

  #choose(kernel: LoadedKernel, args: unknown): QueueState {
    const queues = [this.#main, ...this.sides];
    const conflicts = conflictsOf(kernel, args);
    if (kernel.prints && this.#lastPrint) conflicts.push(this.#lastPrint);
    const endsInConflict = ({ stream }: QueueState) =>
      stream.isBusy &&
      conflicts.some((fence) => fence.stream === stream && fence.position >= this.#lastRuns.get(stream)!);
    const chosen = queues.find(endsInConflict) ?? queues.find(({ stream }) => !stream.isBusy);
    if (chosen) return chosen;
    const side = this.sides.length < MOST_SIDE_QUEUES ? this.#createSide() : undefined;
    if (side) return this.sides[this.sides.push(side) - 1];
    const startOf = ({ stream }: QueueState) => stream.pendingCommands().next().value?.sequence ?? Infinity;
    return queues.reduce((best, queue) => (startOf(queue) > startOf(best) ? queue : best));
  }
}
