import { attempt } from '../../core/attempt.js';
import type { DriverQueue } from '../../plugins/contract.js';
import { aborted } from '../checks.js';
import type { LoadedKernel } from '../launch/kernel.js';
import type { Launcher } from '../launch/launcher.js';
import { Launches } from '../launch/launches.js';
import { plainArrays } from '../launch/lists.js';
import { inputsToCopy } from '../launch/overlaps.js';
import { KernelTable } from '../launch/resolve.js';
import { standInFor } from '../launch/stand-ins.js';
import { Resource } from '../lifetime.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { withMirrors } from '../memory/mirrors.js';
import { sealWriteBacks } from '../memory/write-backs.js';
import { Batch } from '../schedule/batch.js';
import type { Fence, Work } from '../schedule/command.js';
import { Command, NONE } from '../schedule/command.js';
import type { StreamEvent } from '../schedule/events.js';
import type { ErrorHandler } from '../schedule/faults.js';
import { Stream } from '../schedule/stream.js';
import { flush, noteNativeWork, submit, submitEvent } from '../schedule/submit.js';
import { finishAll, finishSync, wait, waitBriefly } from '../schedule/waits.js';
import { InputCopies } from './input-copies.js';
import { Overtaking } from './overtaking.js';

export interface QueueSettings {
  inOrder: boolean;
  profiling: boolean;
  onError: ErrorHandler | undefined;
}

let queuesMade = 0;

/** Node warns of a leak if one signal has more than ten listeners. */
async function waitInTurn(fences: readonly Fence[], signal: AbortSignal | undefined): Promise<void> {
  for (const fence of fences) if (!fence.stream.isPast(fence.position)) await wait(fence, undefined, signal);
}

/** A user's queue. It outlives its public object until its work is over. */
export class QueueState extends Resource {
  readonly memory: DeviceMemory;
  readonly stream: Stream;
  readonly launches: Launches;
  readonly profiling: boolean;
  /** The `run` or `batch` whose commands are being submitted. */
  batch: Batch | undefined = undefined;
  /** Where the commands of `runPassing` go, while they are being submitted. */
  passing: QueueState | undefined = undefined;
  /** It is its device's default queue. */
  isDefault = false;
  readonly #kernels: KernelTable;
  /** Made by the first `run`. */
  #overtaking: Overtaking | undefined = undefined;
  /** Set while this queue takes the commands of a run. */
  #placedBy: Overtaking | undefined = undefined;
  readonly #inputCopies = new InputCopies(this);

  constructor(memory: DeviceMemory, native: DriverQueue, { inOrder, profiling, onError }: QueueSettings) {
    super();
    const { context, device } = memory;
    const name = `${device.id} queue ${queuesMade++}`;
    const canBlock = device.native.capabilities.blocking;
    const onDestroy = () => {
      this.launches.destroy();
      context.release();
    };
    this.memory = memory;
    this.stream = new Stream(context.retain(), { role: 'queue', name, native, inOrder, canBlock, onError, onDestroy });
    this.launches = new Launches(memory, this.stream);
    this.profiling = profiling;
    this.#kernels = KernelTable.of(memory);
  }

  /** Submits one call of the user's, or with `isCall: false` a further part of one. */
  submit(work: Work): Command {
    const command = new Command(work);
    command.isCall = work.isCall ?? true;
    submit(this.stream, command, this.batch);
    if (command.isCall && work.after) this.stream.lastWait = command.position;
    return command;
  }

  launch(operation: string, kernel: unknown, range: unknown, args: unknown): void {
    this.#launch(operation, this.#kernels.find(operation, kernel).launcher, range, args);
  }

  #launch(operation: string, launcher: Launcher, range: unknown, args: unknown): void {
    launcher.bind(operation, range, args);
    if (launcher.isEmpty) return;
    if (launcher.kernel.writesOutput && this.#placedBy) this.#launchInPrintOrder(operation, launcher, args);
    else this.#launchBound(operation, launcher, args);
  }

  /** It stands apart because its closure would make every launch allocate. */
  #launchInPrintOrder(operation: string, launcher: Launcher, args: unknown): void {
    this.#placedBy!.inPrintOrder(this, () => this.#launchBound(operation, launcher, args));
  }

  #launchBound(operation: string, launcher: Launcher, args: unknown): void {
    if (launcher.hasPlainArrays) this.#launchWithMirrors(operation, launcher, args as unknown[]);
    else this.#submitLaunch(operation, launcher);
  }

  /** One launch as a batch, which may pass earlier ones. */
  run(kernel: unknown, range: unknown, args: unknown, signal: AbortSignal | undefined): Promise<void> {
    const loaded = this.#kernels.find('run', kernel);
    const enqueue = (queue: QueueState) => queue.#launch('run', loaded.launcher, range, args);
    return this.runPassing(loaded, Array.isArray(args) ? args : NONE, enqueue, signal);
  }

  /** As `runBatch`, on a queue where the batch may pass others of its kind. See `Overtaking.place`. */
  runPassing(
    kernel: LoadedKernel | undefined,
    args: readonly unknown[],
    enqueue: (queue: QueueState) => void,
    signal: AbortSignal | undefined,
    spinMs?: number,
  ): Promise<void> {
    this.#overtaking ??= this.#createOvertaking();
    sealWriteBacks();
    return this.#overtaking.place(kernel, args, (queue) => {
      this.passing = queue;
      queue.#placedBy = this.#overtaking;
      try {
        return queue.runBatch(() => enqueue(queue), signal, spinMs);
      } finally {
        this.passing = queue.#placedBy = undefined;
      }
    });
  }

  /** Its own, and those on which its `run`s have passed others. */
  get streams(): Stream[] {
    return [this, ...this.#sides].map(({ stream }) => stream);
  }

  /** Call this before any command but a `run`. */
  followRuns(): void {
    if (this.#overtaking?.hasRunAside) this.#overtaking.rejoin();
  }

  /** Makes one batch of the commands that `enqueue` submits, and waits for it. */
  runBatch(enqueue: () => void, signal: AbortSignal | undefined, spinMs?: number): Promise<void> {
    if (signal?.aborted) throw aborted(signal, 'the work');
    const [outer, batch] = [this.batch, new Batch()];
    // Its fault must not cost earlier launches their write-backs, nor a later one's fault cost it its own.
    sealWriteBacks();
    this.batch = batch;
    try {
      enqueue();
    } catch (error) {
      batch.mayReject = false;
      throw error;
    } finally {
      this.batch = outer;
      sealWriteBacks();
    }
    return batch.finish(signal, spinMs);
  }

  /** An event after the commands so far and their write-backs. The caller releases it. */
  record(isCall: boolean): StreamEvent {
    sealWriteBacks();
    return submitEvent(this.stream, isCall);
  }

  /** The end of all that has been asked of the queue, by native code too. */
  end(): Fence {
    sealWriteBacks();
    if (this.stream.isShared) noteNativeWork([this.stream]);
    return this.stream.end();
  }

  /**
   * Waits for the queue's commands, and for the reads and writes of its context. A queue that is not the default one leaves
   * out those that wait only for other queues, so that their kernels do not hold it up.
   */
  finish(signal: AbortSignal | undefined): Promise<void> {
    const tasks = this.memory.context.taskStreams.size > 0 ? this.#pendingTasks() : NONE;
    const sides = this.#sides.length > 0 ? this.#sideEnds() : NONE;
    const finished = sides.length > 0 ? finishAll([this.end(), ...sides], signal) : wait(this.end(), 'queue', signal);
    if (tasks.length === 0) return finished;
    const waits = [finished, waitInTurn(tasks, signal)];
    return Promise.allSettled(waits).then(() => Promise.all(waits).then(() => {}));
  }

  finishSync(): void {
    finishSync([this.end(), ...this.#sideEnds()], this.#pendingTasks());
  }

  /** Sends the commands so far. Native code may enqueue next on a shared queue, so there it blocks until all are sent. */
  flush(): void {
    const { stream } = this;
    for (const each of this.streams) flush(each);
    while (stream.isShared && stream.firstHeld) waitBriefly(stream);
  }

  /** From now on native code may put work on the driver's queue. That comes after every command and upload so far. */
  share(): void {
    const { stream, memory } = this;
    const after = memory.context.pendingTransfers();
    stream.isShared = true;
    memory.context.sharedStreams.add(stream);
    if (after.length > 0 && !stream.loss) this.submit({ after, isCall: false });
    this.flush();
  }

  protected destroy(): void {
    this.end();
    this.stream.close();
    for (const side of this.#sides) side.release();
  }

  get #sides(): readonly QueueState[] {
    return this.#overtaking?.sides ?? NONE;
  }

  #sideEnds(): Fence[] {
    return this.#sides.filter(({ stream }) => stream.isBusy || stream.faults!.hasFaults).map((side) => side.end());
  }

  /** It stands apart because its closure would keep the first run's arguments alive. */
  #createOvertaking(): Overtaking {
    return new Overtaking(this, () => attempt(() => this.#createSide()));
  }

  #createSide(): QueueState {
    return new QueueState(this.memory, this.memory.createNativeQueue(), {
      inOrder: true,
      profiling: false,
      onError: undefined,
    });
  }

  #pendingTasks(): readonly Fence[] {
    const streams = [...this.memory.context.taskStreams];
    return streams.filter((stream) => stream.calls > 0 && this.#covers(stream)).map((stream) => stream.end());
  }

  #covers(tasks: Stream): boolean {
    if (this.isDefault) return true;
    let awaitsOthers = false;
    for (const { dependencies } of tasks.pendingCommands()) {
      for (const { stream, position } of dependencies) {
        if (stream.role !== 'queue' || stream.isPast(position)) continue;
        if (stream === this.stream) return true;
        awaitsOthers = true;
      }
    }
    return !awaitsOthers;
  }

  #launchWithMirrors(operation: string, launcher: Launcher, args: unknown[]): void {
    const plain = plainArrays(launcher, args);
    withMirrors(`${operation} of ${launcher.kernel.name}`, this, plain, (regions) => {
      for (const [at, { index, slice }] of plain.entries())
        launcher.place(index, slice ? standInFor(slice, regions[at]) : regions[at]);
      this.#submitLaunch(operation, launcher);
    });
  }

  #submitLaunch(operation: string, launcher: Launcher): void {
    const inputs = launcher.mayOverlap ? inputsToCopy(launcher) : NONE;
    if (inputs.length > 0) this.#inputCopies.launch(operation, launcher, inputs);
    else this.launches.submit(launcher, this.batch);
  }
}
