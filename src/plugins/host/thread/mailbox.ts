import {
  Control,
  type Executable,
  type Message,
  type Page,
  pageOver,
  type Report,
  type ThreadSetup,
} from '../protocol.js';
import { type Entry, link } from './link.js';

/** A thread's connection with its pool. */
export interface Channel {
  receive(): Message | undefined;
  send(report: Report): void;
}

/** What the pool has posted to this thread. */
export class Mailbox {
  private readonly setup: ThreadSetup;
  private readonly channel: Channel;
  private readonly pages: Page[] = [];
  private readonly codes = new Map<number, { executable: Executable; entry?: Entry }>();

  constructor(setup: ThreadSetup, channel: Channel) {
    this.setup = setup;
    this.channel = channel;
  }

  page(id: number): Page {
    if (!this.pages[id]) this.drain();
    return this.pages[id];
  }

  entry(id: number): Entry {
    if (!this.codes.has(id)) this.drain();
    const code = this.codes.get(id)!;
    code.entry ??= link(code.executable, this.setup);
    return code.entry;
  }

  drain(): void {
    for (let message = this.channel.receive(); message; message = this.channel.receive()) {
      if (message.kind === 'page') {
        this.pages[message.id] = pageOver(message.id, message.buffer);
      } else if (message.kind === 'load') {
        this.codes.set(message.id, { executable: message.executable });
      } else {
        this.codes.delete(message.id);
      }
    }
  }

  report(report: Report): void {
    this.channel.send(report);
    Atomics.add(this.setup.control, Control.reports, 1);
  }
}
