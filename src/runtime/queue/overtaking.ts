/**
 * Lets a _run_, which is a call of `run` or of an algorithm, pass earlier runs of the default queue. It then goes on a _side
 * queue_, where the scheduler orders it only against the commands whose memory it shares. Every other call on the default queue
 * comes after all the runs so far, and before all later ones.
 */
import { isTypedArray } from '../bytes.js';
import type { LoadedKernel } from '../launch/kernel.js';
import { sliceOf } from '../memory/slice.js';
import { pendingWrites, spanOf } from '../memory/write-backs.js';
import type { Fence } from '../schedule/command.js';
import type { Stream } from '../schedule/stream.js';
import type { QueueState } from './queue-state.js';

/** With more under way, a run joins the queue whose work began last, which is the least likely to be long. */
const MOST_SIDE_QUEUES = 31;

/** The last commands that a run must follow. It may miss some, which costs only a wait between two queues. */
function conflictsOf(args: readonly unknown[], kernel: LoadedKernel | undefined): Fence[] {
  return args.flatMap((value, index) => {
    const mode = kernel?.layout.bindings[index]?.mode ?? 'read';
    const regions = isTypedArray(value)
      ? pendingWrites(spanOf(value)).map(({ mirror }) => mirror?.region)
      : [sliceOf(value)];
    return regions.flatMap((region) => region?.block.storage.pendingUses(region.access(mode), mode === 'read') ?? []);
  });
}

export class Overtaking {
  readonly sides: QueueState[] = [];
  /** Whether a run may be pending that the default queue's later commands do not follow. */
  hasRunAside = false;
  readonly #main: QueueState;
  readonly #createSide: () => QueueState | undefined;
  /** For each stream, the position from which its last run starts. */
  readonly #lastRuns = new Map<Stream, number>();
  /** The default queue's commands after this one, up to `#runsEnd`, are all of runs that may be passed. */
  #runsStart = 0;
  #runsEnd = 0;
  #lastPrint: Fence | undefined;

  constructor(main: QueueState, createSide: () => QueueState | undefined) {
    this.#main = main;
    this.#createSide = createSide;
  }

  /** Calls `enqueue` with the queue for a run. An algorithm has no `kernel`, and its operands are the `args`. */
  place<T>(kernel: LoadedKernel | undefined, args: readonly unknown[], enqueue: (queue: QueueState) => T): T {
    const main = this.#main;
    const { stream } = main;
    if (stream.isShared || this.#hidesUses(kernel, args)) {
      this.rejoin();
      return enqueue(main);
    }
    if (stream.submitted !== this.#runsEnd) {
      this.#runsStart = this.#runsEnd = stream.submitted;
      // Once this run has been sent, a driver could show the end of the earlier calls only together with its own.
      if (stream.isBusy) stream.eventAt(stream.submitted);
    }
    const isFirst = this.#runsEnd === this.#runsStart || !stream.isBusy;
    const queue = isFirst ? main : this.#choose(kernel, args);
    this.#follow(queue, { stream, position: this.#runsStart });
    this.#lastRuns.set(queue.stream, queue.stream.submitted + 1);
    this.hasRunAside ||= queue !== main;
    try {
      return enqueue(queue);
    } finally {
      if (queue === main) this.#runsEnd = stream.submitted;
    }
  }

  /** Calls `enqueue`, which submits a launch that prints, so that it follows the last such launch of a run. */
  inPrintOrder(queue: QueueState, enqueue: () => void): void {
    if (this.#lastPrint) this.#follow(queue, this.#lastPrint);
    enqueue();
    this.#lastPrint = queue.stream.end();
  }

  /** Makes the default queue's later commands follow the side queues' work. */
  rejoin(): void {
    if (!this.hasRunAside) return;
    this.hasRunAside = false;
    const after = this.sides.filter(({ stream }) => stream.isBusy).map((side) => side.end());
    if (after.length > 0 && !this.#main.stream.loss) this.#main.submit({ after, isCall: false });
  }

  #follow(queue: QueueState, fence: Fence): void {
    if (fence.stream !== queue.stream && !fence.stream.isPast(fence.position))
      queue.submit({ after: [fence], isCall: false });
  }

  /** Whether a run may share memory with another in a way that the scheduler cannot see. It neither passes nor is passed. */
  #hidesUses(kernel: LoadedKernel | undefined, args: readonly unknown[]): boolean {
    const { context } = this.#main.memory;
    if (kernel?.reach === 'unknown' || (kernel?.reach === 'indirect' && context.mayHoldPointers)) return true;
    return context.mayAlias && args.some((value) => sliceOf(value)?.block.isExposed);
  }

  #choose(kernel: LoadedKernel | undefined, args: readonly unknown[]): QueueState {
    const queues = [this.#main, ...this.sides];
    const conflicts = conflictsOf(args, kernel);
    if (kernel?.writesOutput && this.#lastPrint) conflicts.push(this.#lastPrint);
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
