import { receiveMessageOnPort } from 'node:worker_threads';
import {
  Control,
  type Executable,
  type Message,
  type Page,
  pageOver,
  type Report,
  type ThreadData,
} from '../protocol.js';
import { type Entry, link } from './link.js';

/** What the pool has posted to this thread. */
export class Mailbox {
  private readonly data: ThreadData;
  private readonly pages: Page[] = [];
  private readonly codes = new Map<number, { executable: Executable; entry?: Entry }>();

  constructor(data: ThreadData) {
    this.data = data;
  }

  page(id: number): Page {
    if (!this.pages[id]) this.drain();
    return this.pages[id];
  }

  entry(id: number): Entry {
    if (!this.codes.has(id)) this.drain();
    const code = this.codes.get(id)!;
    code.entry ??= link(code.executable, this.data);
    return code.entry;
  }

  drain(): void {
    for (let next = receiveMessageOnPort(this.data.port); next; next = receiveMessageOnPort(this.data.port)) {
      const message = next.message as Message;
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
    this.data.port.postMessage(report);
    Atomics.add(this.data.control, Control.reports, 1);
  }
}
