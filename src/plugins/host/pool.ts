import { OffloadError } from '../../core/error.js';
import type { Fault } from '../contract.js';
import { DeferredFrees } from '../deferred-frees.js';
import { CommandStream } from './command-stream.js';
import type { Heap, Span } from './heap.js';
import { Control, type Executable, Kind, runningMark, Word } from './protocol.js';
import { Threads } from './threads.js';

/** Enough that threads finish close together, and few enough that taking a chunk costs nothing beside running it. */
const CHUNKS_PER_THREAD = 32;
/** A chunk's groups are counted in an i32. */
const MOST_PER_CHUNK = 2 ** 30;
const NO_FAULTS: readonly Fault[] = [];

/** Runs the commands of all host queues, one after another, each on all threads. See `protocol.ts`. */
export class Pool {
  readonly heap: Heap;
  readonly stream: CommandStream;
  /** The sequence number of the last command in the stream. */
  submitted = 0;
  /** Set once a thread has died. Its chunk will never finish, so the pool is of no more use. */
  loss: OffloadError | undefined;
  private readonly threads: Threads;
  private readonly control: Int32Array;
  private readonly kernelNames = new Map<number, string>();
  private nextCode = 0;
  private scratch: Span | undefined;
  private readonly frees = new DeferredFrees();
  private readonly faults = new Map<number, Fault[]>();
  private reportsSeen = 0;
  private openedAtLastWake: number | undefined;
  private waiters: { sequence: number; resolve: () => void }[] = [];
  private watching = false;
  private readonly cancelAll = () => this.cancel(() => true);

  constructor(heap: Heap, threadLimit: number) {
    this.heap = heap;
    this.threads = new Threads(heap, threadLimit, (cause) => this.lose(cause));
    this.control = this.threads.control;
    this.stream = new CommandStream(
      (message) => this.threads.post(message),
      () => this.completed,
    );
    // Node waits for its workers as it exits, and cannot interrupt one that is in native code.
    process.on('exit', this.cancelAll);
  }

  get threadLimit(): number {
    return this.threads.limit;
  }

  /** Starts the first thread, so that it is ready by the time there is work. */
  warmUp(): void {
    if (this.loss) throw this.loss;
    this.threads.ensure(1);
  }

  load(executable: Executable, kernelName: string): number {
    const id = this.nextCode++;
    this.kernelNames.set(id, kernelName);
    this.threads.post({ kind: 'load', id, executable });
    return id;
  }

  unload(id: number): void {
    this.collectReports();
    this.kernelNames.delete(id);
    this.threads.post({ kind: 'unload', id });
  }

  /** The address of scratch memory with this many bytes for each thread, for the next command. */
  scratchFor(bytesPerThread: number): number {
    if (this.loss) throw this.loss;
    const bytes = bytesPerThread * this.threads.limit;
    if (!this.scratch || this.scratch.bytes < bytes) {
      const larger = this.heap.allocate(bytes);
      if (this.scratch) this.freeAfterWork(this.scratch);
      this.scratch = larger;
    }
    return this.scratch.start;
  }

  /** Frees memory once the commands submitted so far are done with it. */
  freeAfterWork(span: Span): void {
    if (this.loss) this.heap.free(span);
    else this.frees.add(() => this.heap.free(span), this.submitted);
    this.freeUnused();
  }

  freeUnused(): void {
    this.frees.complete(this.completed);
  }

  /**
   * Starts a command of `total` groups or bytes, cut into chunks that are multiples of `grain`. `steps` bounds the
   * instructions that it runs. The caller writes the rest of it at `stream.at`, and then calls `submit`.
   */
  begin(kind: number, length: number, queue: number, total: number, grain: number, steps: number): void {
    if (this.loss) throw this.loss;
    const { stream, threads } = this;
    const evenShare = Math.min(total / (threads.limit * CHUNKS_PER_THREAD), MOST_PER_CHUNK);
    const perChunk = Math.ceil(evenShare / grain) * grain;
    const chunks = Math.ceil(total / perChunk);
    threads.prepareFor(chunks, steps);
    stream.begin(length, this.submitted + 1);
    const { page, at } = stream;
    page.words[at + Word.kind] = kind;
    page.words[at + Word.chunks] = chunks;
    page.words[at + Word.cancelled] = 0;
    page.words[at + Word.queue] = queue;
    page.numbers[(at + Word.total) / 2] = total;
    page.numbers[(at + Word.perChunk) / 2] = perChunk;
  }

  /** Gives the command's sequence number. */
  submit(): number {
    Atomics.store(this.control, Control.submitted, ++this.submitted);
    this.threads.runInline();
    this.wakeOneThread();
    return this.submitted;
  }

  isDone(sequence: number): boolean {
    const done = sequence <= this.completed;
    this.collectReports();
    if (this.loss) throw this.loss;
    return done;
  }

  waitSync(sequence: number, timeoutMs: number): boolean {
    const { control } = this;
    const deadline = performance.now() + timeoutMs;
    Atomics.store(control, Control.wanted, sequence);
    try {
      for (;;) {
        const seen = Atomics.load(control, Control.completed);
        const left = deadline - performance.now();
        if (this.isDone(sequence)) return true;
        if (left <= 0) return false;
        Atomics.wait(control, Control.completed, seen, left);
      }
    } finally {
      this.rewatch();
    }
  }

  /** Resolves when the command is done or the pool is lost. */
  whenDone(sequence: number): Promise<void> {
    return new Promise((resolve) => {
      this.waiters.push({ sequence, resolve });
      if (this.watching) this.rewatch();
      else void this.watch();
    });
  }

  takeFaults(queue: number): readonly Fault[] {
    this.collectReports();
    const faults = this.faults.get(queue);
    if (faults) this.faults.delete(queue);
    return faults ?? NO_FAULTS;
  }

  /** Stops the launches that `chosen` picks, running or not, and says whether any had yet to end. */
  cancel(chosen: (queue: number, launchId: number) => boolean): boolean {
    const { completed } = this;
    const marks = new Set<number>();
    this.stream.forEach(({ words, numbers }, at) => {
      if (words[at + Word.kind] !== Kind.launch || ((words[at + Word.sequence] - completed) | 0) <= 0) return;
      if (!chosen(words[at + Word.queue], numbers[(at + Word.launchId) / 2])) return;
      Atomics.store(words, at + Word.cancelled, 1);
      marks.add(runningMark(words[at + Word.sequence]));
    });
    // A command that opens after this read will see that it is cancelled.
    const running = runningMark(Atomics.load(this.control, Control.opened));
    if (marks.has(running)) this.threads.interrupt(running);
    return marks.size > 0;
  }

  private addFault(queue: number, fault: Fault): void {
    this.faults.set(queue, [...(this.faults.get(queue) ?? []), fault]);
  }

  private get completed(): number {
    return this.submitted - ((this.submitted - Atomics.load(this.control, Control.completed)) | 0);
  }

  /**
   * Does nothing if some thread is awake, or has been woken and has opened no command yet. Such a thread looks for work
   * before it sleeps again.
   */
  private wakeOneThread(): void {
    const { control } = this;
    if (Atomics.load(control, Control.sleeping) !== this.threads.count) return;
    const opened = Atomics.load(control, Control.opened);
    // If the work is over already, a woken thread would open nothing, and the next call would take it to be still waking.
    if (opened === this.openedAtLastWake || opened === (this.submitted | 0)) return;
    this.openedAtLastWake = opened;
    Atomics.add(control, Control.wakeUps, 1);
    Atomics.notify(control, Control.wakeUps, 1);
  }

  /** Wakes the loop in `watch`, so that it works out again which command to wait for. */
  private rewatch(): void {
    if (this.watching) Atomics.notify(this.control, Control.completed);
  }

  private async watch(): Promise<void> {
    const { control } = this;
    this.watching = true;
    while (this.waiters.length > 0) {
      const earliest = this.waiters.reduce((least, { sequence }) => Math.min(least, sequence), Infinity);
      Atomics.store(control, Control.wanted, earliest);
      const { completed } = this;
      if (completed < earliest && !this.loss) {
        await Atomics.waitAsync(control, Control.completed, completed | 0).value;
        this.collectReports();
        continue;
      }
      const isReady = ({ sequence }: { sequence: number }) => sequence <= completed || this.loss !== undefined;
      for (const { resolve } of this.waiters.filter(isReady)) resolve();
      this.waiters = this.waiters.filter((waiter) => !isReady(waiter));
    }
    this.watching = false;
  }

  private collectReports(): void {
    const reports = Atomics.load(this.control, Control.reports);
    if (reports === this.reportsSeen) return;
    this.reportsSeen = reports;
    for (const report of this.threads.takeReports()) {
      if (report.kind === 'crash') {
        this.lose(report.cause);
        continue;
      }
      const { queue, launchId, code, cause, finding } = report;
      const name = this.kernelNames.get(code);
      const message = finding ? `${name}: ${cause}` : `Kernel "${name}" was stopped on the host: ${cause}.`;
      this.addFault(queue, { launchId, error: new OffloadError(finding ?? 'KERNEL_FAULT', message) });
    }
  }

  private lose(cause: string): void {
    if (this.loss) return;
    this.loss = new OffloadError(
      'DEVICE_LOST',
      `The host device lost one of its threads (${cause}). To go on, dispose of the context and use the device again, or call createContext.`,
    );
    this.cancelAll();
    process.off('exit', this.cancelAll);
    void this.heap.quarantineUntil(this.threads.terminate());
    this.frees.freeAll();
    if (this.scratch) this.heap.free(this.scratch);
    this.rewatch();
  }
}
