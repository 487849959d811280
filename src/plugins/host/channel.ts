import { DeferredFrees } from '../deferred-frees.js';
import { CommandStream } from './command-stream.js';
import type { Span } from './heap.js';
import type { Pool } from './pool.js';
import { ChannelWord, Kind, runningMark, Word } from './protocol.js';

/** Enough that threads finish close together, and few enough that taking a chunk costs nothing beside running it. */
const CHUNKS_PER_THREAD = 32;
/** A chunk's groups are counted in an i32. */
const MOST_PER_CHUNK = 2 ** 30;

export type LaunchTest = (queue: number, launchId: number) => boolean;

/** A line of commands that run one after another, each on as many threads as can be had. A queue has one while it is busy. */
export class Channel {
  readonly index: number;
  readonly words: Int32Array;
  readonly stream: CommandStream;
  /** The queue that took it last. */
  owner: object | undefined = undefined;
  /** The sequence number of the last command in the stream. */
  submitted = 0;
  /** The last command that had been opened when a thread was last woken for this channel. */
  openedAtLastWake: number | undefined = undefined;
  private readonly pool: Pool;
  private scratch: Span | undefined;
  private readonly frees = new DeferredFrees();

  constructor(pool: Pool, index: number, words: Int32Array) {
    this.pool = pool;
    this.index = index;
    this.words = words;
    this.stream = new CommandStream(
      (buffer) => pool.addPage(buffer),
      () => this.completed,
    );
    words[ChannelWord.page] = this.stream.page.id;
  }

  get completed(): number {
    return this.submitted - ((this.submitted - Atomics.load(this.words, ChannelWord.completed)) | 0);
  }

  get isBusy(): boolean {
    return Atomics.load(this.words, ChannelWord.completed) !== (this.submitted | 0);
  }

  /** The address of scratch memory with this many bytes for each seat, for the next command. */
  scratchFor(bytesPerSeat: number): number {
    const { pool } = this;
    if (pool.loss) throw pool.loss;
    const bytes = bytesPerSeat * (pool.threadLimit + 1);
    if (!this.scratch || this.scratch.bytes < bytes) {
      const larger = pool.heap.allocate(bytes);
      if (this.scratch) this.freeAfterWork(this.scratch);
      this.scratch = larger;
    }
    return this.scratch.start;
  }

  /** Frees memory once the commands submitted so far are done with it. */
  freeAfterWork(span: Span): void {
    this.afterWork(() => this.pool.heap.free(span));
  }

  /** Calls back once the commands submitted so far have ended, or the pool is lost. */
  afterWork(free: () => void): void {
    if (this.pool.loss) free();
    else this.frees.add(free, this.submitted);
    this.freeUnused();
  }

  freeUnused(): void {
    this.frees.complete(this.completed);
  }

  /** No thread uses it now, or the heap is in quarantine. */
  freeAll(): void {
    this.frees.freeAll();
    if (this.scratch) this.pool.heap.free(this.scratch);
    this.scratch = undefined;
  }

  /**
   * Starts a command of `total` groups or bytes, cut into chunks that are multiples of `grain`. `steps` bounds the
   * instructions that it runs. The caller writes the rest of it at `stream.at`, and then calls `submit`.
   */
  begin(kind: number, length: number, queue: number, total: number, grain: number, steps: number): void {
    const { stream, pool } = this;
    const evenShare = Math.min(total / (pool.threadLimit * CHUNKS_PER_THREAD), MOST_PER_CHUNK);
    const perChunk = Math.ceil(evenShare / grain) * grain;
    const chunks = Math.ceil(total / perChunk);
    pool.prepareFor(chunks, steps);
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
    Atomics.store(this.words, ChannelWord.submitted, ++this.submitted);
    this.pool.findThreadFor(this);
    return this.submitted;
  }

  /** Submits a command that is done once another channel has got so far. It takes no thread until then. */
  follow(other: Channel, sequence: number, queue: number): number {
    this.begin(Kind.wait, Word.transferEnd, queue, 1, 1, Infinity);
    this.stream.page.words.set([other.index, sequence], this.stream.at + Word.awaited);
    Atomics.store(other.words, ChannelWord.followedUpTo, Math.max(sequence, other.submitted));
    return this.submit();
  }

  /** The launches that `chosen` picks and that have yet to end, in order. */
  pendingLaunches(chosen: LaunchTest): { words: Int32Array; at: number; sequence: number }[] {
    const { completed } = this;
    const found: ReturnType<Channel['pendingLaunches']> = [];
    this.stream.forEach(({ words, numbers }, at) => {
      const ahead = (words[at + Word.sequence] - completed) | 0;
      if (words[at + Word.kind] !== Kind.launch || ahead <= 0) return;
      if (chosen(words[at + Word.queue], numbers[(at + Word.launchId) / 2]))
        found.push({ words, at, sequence: completed + ahead });
    });
    return found;
  }

  /** Marks the pending launches that `chosen` picks. It says whether there were any, and interrupts one that is running. */
  cancel(chosen: LaunchTest, interrupt: (mark: number) => void): boolean {
    const { index } = this;
    const marks = new Set<number>();
    for (const { words, at } of this.pendingLaunches(chosen)) {
      Atomics.store(words, at + Word.cancelled, 1);
      marks.add(runningMark(index, words[at + Word.sequence]));
    }
    // A command that opens after this read will see that it is cancelled.
    const running = runningMark(index, Atomics.load(this.words, ChannelWord.opened));
    if (marks.has(running)) interrupt(running);
    return marks.size > 0;
  }
}
