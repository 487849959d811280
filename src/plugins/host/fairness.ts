/**
 * Sees to it that every busy channel has a thread. The pool's own threads share themselves out between chunks, but a chunk may
 * take seconds, or never end. A channel that would wait for that gets a _spare_ thread, and the system shares the cores.
 */
import type { Channel } from './channel.js';
import { ChannelWord, hasWork } from './protocol.js';
import type { Threads } from './threads.js';

export const WATCH_MS = 1;
/** Chunks that finish elsewhere may all be those of spares, which keep to their own channels. */
const LONGEST_NEGLECT_MS = 20;

export class Fairness {
  readonly #threads: Threads;
  readonly #channels: readonly Channel[];
  readonly #words: readonly Int32Array[];
  /** The channels that nobody was serving at the last look, with the count of their chunks then, and since when. */
  #neglected = new Map<Channel, { claimed: number; since: number }>();
  #chunksFinished = 0;
  #lastLook = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(threads: Threads, channels: readonly Channel[]) {
    this.#threads = threads;
    this.#channels = channels;
    this.#words = threads.channelWords;
  }

  get isWatching(): boolean {
    return this.#timer !== undefined;
  }

  /** A command has been submitted beside other work. A thread that is awake may be too busy to see it. */
  serve(channel: Channel): void {
    if (!this.#threads.wakeAny() && this.#isUnserved(channel)) this.#threads.callSpare(channel.index, false);
    this.#timer ??= setInterval(() => this.look(), WATCH_MS).unref();
  }

  /** Starts threads, but only where the present ones are stuck in long chunks. */
  look(): void {
    const now = performance.now();
    if (now - this.#lastLook < WATCH_MS / 2) return;
    this.#lastLook = now;
    const busy = this.#channels.filter(({ isBusy }) => isBusy);
    const finished = this.#words.reduce((sum, words) => sum + Atomics.load(words, ChannelWord.finished), 0);
    const before = this.#neglected;
    this.#neglected = new Map();
    for (const channel of busy.filter((each) => this.#isUnserved(each))) {
      const [last, claimed] = [before.get(channel), Atomics.load(channel.words, ChannelWord.claimed)];
      this.#neglected.set(channel, last?.claimed === claimed ? last : { claimed, since: now });
      if (last?.claimed !== claimed || this.#threads.wakeAny()) continue;
      const isStuck = finished === this.#chunksFinished || now - last.since > LONGEST_NEGLECT_MS;
      this.#threads.callSpare(channel.index, isStuck);
    }
    this.#chunksFinished = finished;
    if (busy.length < 2) this.stop();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #isUnserved({ words }: Channel): boolean {
    const isRunning = Atomics.load(words, ChannelWord.claimed) !== Atomics.load(words, ChannelWord.finished);
    return !isRunning && hasWork(words, this.#words);
  }
}
