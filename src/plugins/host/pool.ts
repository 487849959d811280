import { OffloadError } from '../../core/error.js';
import type { Fault } from '../contract.js';
import { Channel, type LaunchTest } from './channel.js';
import { Fairness, WATCH_MS } from './fairness.js';
import type { Heap } from './heap.js';
import { ChannelWord, Control, type Executable, MOST_CHANNELS, type Page, pageOver } from './protocol.js';
import { Threads } from './threads.js';

const NO_FAULTS: readonly Fault[] = [];

/** The threads that all host queues share, and the channels through which they get work. See `protocol.ts`. */
export class Pool {
  readonly heap: Heap;
  readonly firstChannel: Channel;
  /** Set once a thread has died. Its chunk will never finish, so the pool is of no more use. */
  loss: OffloadError | undefined;
  private readonly threads: Threads;
  private readonly control: Int32Array;
  private readonly kernelNames = new Map<number, string>();
  private nextCode = 0;
  private nextPage = 0;
  private readonly channels: Channel[] = [];
  private readonly fairness: Fairness;
  private readonly faults = new Map<number, Fault[]>();
  private reportsSeen = 0;
  private waiters: { channel: Channel; sequence: number; resolve: () => void }[] = [];
  private watching = false;
  private readonly cancelAll = () => this.cancel(() => true);

  constructor(heap: Heap, threadLimit: number) {
    this.heap = heap;
    this.threads = new Threads(heap, threadLimit, (cause) => this.lose(cause));
    this.control = this.threads.control;
    this.fairness = new Fairness(this.threads, this.channels);
    this.firstChannel = this.channelFor(this);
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

  addPage(buffer: SharedArrayBuffer): Page {
    const id = this.nextPage++;
    this.threads.post({ kind: 'page', id, buffer });
    return pageOver(id, buffer);
  }

  /** An idle channel, if there can be one. Sharing one cannot deadlock, since a command waits only for earlier ones. */
  channelFor(owner: object): Channel {
    const { channels } = this;
    let channel = channels.find(({ isBusy }) => !isBusy);
    if (!channel && channels.length < MOST_CHANNELS) {
      channel = new Channel(this, channels.length, this.threads.channelWords[channels.length]);
      Atomics.store(this.control, Control.channels, channels.push(channel));
    }
    channel ??= channels[MOST_CHANNELS - 1];
    channel.owner = owner;
    return channel;
  }

  freeUnused(): void {
    for (const channel of this.channels) channel.freeUnused();
  }

  /** As `Channel.afterWork`, for all channels. */
  afterWork(free: () => void): void {
    let left = this.channels.length;
    if (left === 0) free();
    for (const channel of this.channels) channel.afterWork(() => --left === 0 && free());
  }

  trim(): void {
    for (const channel of this.channels) channel[channel.isBusy ? 'freeUnused' : 'freeAll']();
    this.heap.trim();
  }

  prepareFor(chunks: number, steps: number): void {
    if (this.loss) throw this.loss;
    this.threads.prepareFor(chunks, steps);
  }

  /** A command has just been submitted. */
  findThreadFor(channel: Channel): void {
    const { channels } = this;
    this.threads.runInline();
    for (let index = 0; index < channels.length; index++) {
      if (channels[index] === channel || !channels[index].isBusy) continue;
      this.fairness.serve(channel);
      return;
    }
    this.wakeOneThread(channel);
  }

  isDone(channel: Channel, sequence: number): boolean {
    const done = sequence <= channel.completed;
    this.collectReports();
    if (this.loss) throw this.loss;
    // A caller that polls may never let the event loop turn.
    if (!done && this.fairness.isWatching) this.fairness.look();
    return done;
  }

  waitSync(channel: Channel, sequence: number, timeoutMs: number): boolean {
    const { control, fairness } = this;
    const deadline = performance.now() + timeoutMs;
    Atomics.store(channel.words, ChannelWord.wanted, sequence);
    try {
      for (;;) {
        const seen = Atomics.load(control, Control.news);
        const left = deadline - performance.now();
        if (this.isDone(channel, sequence)) return true;
        if (left <= 0) return false;
        Atomics.wait(control, Control.news, seen, fairness.isWatching ? Math.min(left, WATCH_MS) : left);
      }
    } finally {
      this.rewatch();
    }
  }

  /** Resolves when the command is done or the pool is lost. */
  whenDone(channel: Channel, sequence: number): Promise<void> {
    return new Promise((resolve) => {
      this.waiters.push({ channel, sequence, resolve });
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
  cancel(chosen: LaunchTest): boolean {
    const interrupt = (mark: number) => this.threads.interrupt(mark);
    return this.channels.filter((channel) => channel.cancel(chosen, interrupt)).length > 0;
  }

  private addFault(queue: number, fault: Fault): void {
    this.faults.set(queue, [...(this.faults.get(queue) ?? []), fault]);
  }

  /**
   * Does nothing if some thread is awake, or has been woken and has opened no command yet. Such a thread looks for work
   * before it sleeps again.
   */
  private wakeOneThread(channel: Channel): void {
    const { control } = this;
    if (Atomics.load(control, Control.sleeping) !== this.threads.count) return;
    const opened = Atomics.load(channel.words, ChannelWord.opened);
    // If the work is over already, a woken thread would open nothing, and the next call would take it to be still waking.
    if (opened === channel.openedAtLastWake || opened === (channel.submitted | 0)) return;
    channel.openedAtLastWake = opened;
    this.threads.wakeAny();
  }

  /** Wakes the loop in `watch`, so that it works out again which command to wait for. */
  private rewatch(): void {
    if (this.watching) Atomics.notify(this.control, Control.news);
  }

  private async watch(): Promise<void> {
    const { control } = this;
    this.watching = true;
    while (this.waiters.length > 0) {
      const seen = Atomics.load(control, Control.news);
      const earliest = new Map<Channel, number>();
      for (const { channel, sequence } of this.waiters)
        earliest.set(channel, Math.min(sequence, earliest.get(channel) ?? Infinity));
      for (const [{ words }, sequence] of earliest) Atomics.store(words, ChannelWord.wanted, sequence);
      const ready = new Set(this.waiters.filter(({ channel, sequence }) => sequence <= channel.completed || this.loss));
      for (const { resolve } of ready) resolve();
      if (ready.size > 0) this.waiters = this.waiters.filter((waiter) => !ready.has(waiter));
      else await Atomics.waitAsync(control, Control.news, seen).value;
      this.collectReports();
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
    this.fairness.stop();
    for (const channel of this.channels) channel.freeAll();
    this.rewatch();
  }
}
