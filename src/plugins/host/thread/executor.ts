import {
  ChannelWord,
  Control,
  canClaim,
  canOpen,
  Kind,
  type Page,
  type Seat,
  type ThreadSetup,
  Word,
} from '../protocol.js';
import type { Mailbox } from './mailbox.js';
import { Runner } from './runner.js';

/** One thread's side of `protocol.ts`: it opens commands, and claims and runs their chunks. It never waits. */
export class Executor {
  /** One for each channel. */
  readonly seats: readonly Seat[];
  private readonly control: Int32Array;
  private readonly channels: readonly Int32Array[];
  private readonly mailbox: Mailbox;
  private readonly runner: Runner;

  constructor(setup: ThreadSetup, mailbox: Mailbox) {
    this.control = setup.control;
    this.channels = setup.channels;
    this.seats = setup.channels.map((words, channel) => ({ words, channel, place: setup.place }));
    this.mailbox = mailbox;
    this.runner = new Runner(setup, mailbox);
  }

  /** Takes the channel's next step, if it has one, and says whether that completed a command. */
  step(seat: Seat): boolean {
    if (canClaim(seat.words, this.channels)) return this.runChunk(seat);
    if (canOpen(seat.words)) this.openNext(seat);
    return false;
  }

  /** Moves on to the next command and lets its chunks be claimed, unless another thread gets there first. */
  openNext({ words }: Seat): void {
    const { mailbox } = this;
    const completed = Atomics.load(words, ChannelWord.completed);
    if (completed === Atomics.load(words, ChannelWord.submitted)) return;
    if (Atomics.compareExchange(words, ChannelWord.opened, completed, completed + 1) !== completed) return;
    let page: Page = mailbox.page(words[ChannelWord.page]);
    let offset = words[ChannelWord.offset];
    offset += page.words[offset + Word.length];
    if (page.words[offset + Word.kind] === Kind.nextPage) {
      page = mailbox.page(page.words[offset + Word.length]);
      offset = 0;
    }
    const chunks = page.words[offset + Word.chunks];
    words[ChannelWord.page] = page.id;
    words[ChannelWord.offset] = offset;
    words[ChannelWord.awaitedSequence] = page.words[offset + Word.awaited + 1];
    words[ChannelWord.awaitedChannel] =
      page.words[offset + Word.kind] === Kind.wait ? page.words[offset + Word.awaited] + 1 : 0;
    words[ChannelWord.firstChunk] = words[ChannelWord.endChunk];
    Atomics.add(words, ChannelWord.endChunk, chunks);
    if (chunks > 1) this.wake(chunks - 1);
  }

  /** Runs a chunk if one can be claimed, and says whether that completed its command. */
  runChunk(seat: Seat): boolean {
    const { words } = seat;
    const claimed = Atomics.load(words, ChannelWord.claimed);
    const endChunk = Atomics.load(words, ChannelWord.endChunk);
    // If the count has not moved by the time of the claim, all that was read in between is of this chunk's command.
    if (claimed === endChunk || !canClaim(words, this.channels)) return false;
    if (Atomics.compareExchange(words, ChannelWord.claimed, claimed, claimed + 1) !== claimed) return false;
    const chunk = (claimed - words[ChannelWord.firstChunk]) | 0;
    const page = this.mailbox.page(words[ChannelWord.page]);
    const at = words[ChannelWord.offset];
    if (words[ChannelWord.awaitedChannel] === 0) this.runner.run(page, at, chunk, seat);
    if (((Atomics.add(words, ChannelWord.finished, 1) + 1) | 0) !== endChunk) return false;
    this.runner.finish(page, at, seat);
    const completed = (Atomics.add(words, ChannelWord.completed, 1) + 1) | 0;
    if (completed === Atomics.load(words, ChannelWord.wanted)) {
      Atomics.add(this.control, Control.news, 1);
      Atomics.notify(this.control, Control.news);
    }
    if (((Atomics.load(words, ChannelWord.followedUpTo) - completed) | 0) >= 0) this.wake(1);
    return true;
  }

  private wake(threads: number): void {
    const { control } = this;
    if (Atomics.load(control, Control.sleeping) === 0) return;
    Atomics.add(control, Control.wakeUps, 1);
    Atomics.notify(control, Control.wakeUps, threads);
  }
}
