import { Kind, PAGE_WORDS, type Page, Word } from './protocol.js';

/** Room for the `nextPage` entry that ends a page. */
const LINK_WORDS = 2;

/**
 * The commands that threads have yet to complete, in a chain of shared pages. It grows and never blocks, and reuses a
 * page once the threads have moved past it.
 */
export class CommandStream {
  /** The page and the place of the command that was begun last. */
  page: Page;
  at = 0;
  /** Oldest first, each with the sequence number of the first command of the page after it. */
  private readonly filled: { page: Page; until: number }[] = [];
  private readonly addPage: (buffer: SharedArrayBuffer) => Page;
  private readonly completed: () => number;

  /** The threads keep writing the count that `completed` reads, so it is asked for only at the end of a page. */
  constructor(addPage: (buffer: SharedArrayBuffer) => Page, completed: () => number) {
    this.addPage = addPage;
    this.completed = completed;
    this.page = this.newPage();
    // Threads find a command by stepping over the one before, so the stream starts with one that counts as completed.
    this.page.words[Word.length] = Word.transferEnd;
  }

  /** Makes room for the next command, and fills in its length and sequence number. */
  begin(length: number, sequence: number): void {
    this.at += this.page.words[this.at + Word.length];
    if (this.at + length + LINK_WORDS > PAGE_WORDS) {
      const next = this.filled[0]?.until <= this.completed() ? this.filled.shift()!.page : this.newPage();
      this.page.words[this.at + Word.kind] = Kind.nextPage;
      this.page.words[this.at + Word.length] = next.id;
      this.filled.push({ page: this.page, until: sequence });
      this.page = next;
      this.at = 0;
    }
    this.page.words[this.at + Word.length] = length;
    this.page.words[this.at + Word.sequence] = sequence;
  }

  /** Visits every command that is still on a page, completed or not. */
  forEach(visit: (page: Page, at: number) => void): void {
    for (const page of [...this.filled.map((entry) => entry.page), this.page]) {
      const isPast = (at: number) => (page === this.page ? at > this.at : page.words[at + Word.kind] === Kind.nextPage);
      for (let at = 0; !isPast(at); at += page.words[at + Word.length]) visit(page, at);
    }
  }

  private newPage(): Page {
    return this.addPage(new SharedArrayBuffer(4 * PAGE_WORDS));
  }
}
