/** A thread of the pool. It never returns to its event loop: it runs chunks, spins briefly, or sleeps on the bell. */
import { workerData } from 'node:worker_threads';
import { Control, Kind, type Page, type ThreadData, Word } from '../protocol.js';
import { Mailbox } from './mailbox.js';
import { Runner } from './runner.js';

/** Waking a thread takes tens of microseconds, so it is worth waiting about that long for more work. */
const SPIN_MS = 0.15;
const LOOKS_BETWEEN_CLOCKS = 32;

const data = workerData as ThreadData;
const { control } = data;
const mailbox = new Mailbox(data);
const read = (word: number): number => Atomics.load(control, word);

function canClaim(): boolean {
  return read(Control.claimed) !== read(Control.endTicket);
}

function canOpen(): boolean {
  const opened = read(Control.opened);
  return opened === read(Control.completed) && opened !== read(Control.submitted);
}

/** Moves on to the next command and lets its chunks be claimed, unless another thread gets there first. */
function openNext(): void {
  const completed = read(Control.completed);
  if (completed === read(Control.submitted)) return;
  if (Atomics.compareExchange(control, Control.opened, completed, completed + 1) !== completed) return;
  let page: Page = mailbox.page(control[Control.page]);
  let offset = control[Control.offset];
  offset += page.words[offset + Word.length];
  if (page.words[offset + Word.kind] === Kind.nextPage) {
    page = mailbox.page(page.words[offset + Word.length]);
    offset = 0;
  }
  const chunks = page.words[offset + Word.chunks];
  control[Control.page] = page.id;
  control[Control.offset] = offset;
  control[Control.firstTicket] = control[Control.endTicket];
  Atomics.add(control, Control.endTicket, chunks);
  if (chunks > 1 && read(Control.sleeping) > 0) {
    Atomics.add(control, Control.bell, 1);
    Atomics.notify(control, Control.bell, chunks - 1);
  }
}

/** Runs a chunk if one can be claimed, and says whether that completed its command. */
function runChunk(runner: Runner): boolean {
  const ticket = read(Control.claimed);
  const endTicket = read(Control.endTicket);
  if (ticket === endTicket || Atomics.compareExchange(control, Control.claimed, ticket, ticket + 1) !== ticket)
    return false;
  const chunk = (ticket - control[Control.firstTicket]) | 0;
  runner.run(mailbox.page(control[Control.page]), control[Control.offset], chunk);
  if (((Atomics.add(control, Control.finished, 1) + 1) | 0) !== endTicket) return false;
  const completed = (Atomics.add(control, Control.completed, 1) + 1) | 0;
  if (completed === read(Control.wanted)) Atomics.notify(control, Control.completed);
  return true;
}

/** Once all work is done only the thread that finished it spins, so the others leave their cores to the application. */
function spinForWork(finishedLast: boolean): boolean {
  const deadline = performance.now() + SPIN_MS;
  do {
    for (let look = 0; look < LOOKS_BETWEEN_CLOCKS; look++) {
      if (canClaim() || canOpen()) return true;
    }
    if (!finishedLast && read(Control.completed) === read(Control.submitted)) return false;
  } while (performance.now() < deadline);
  return false;
}

function sleep(): void {
  mailbox.drain();
  const bell = read(Control.bell);
  Atomics.add(control, Control.sleeping, 1);
  if (!canClaim() && !canOpen()) Atomics.wait(control, Control.bell, bell);
  Atomics.sub(control, Control.sleeping, 1);
}

function serve(): never {
  const runner = new Runner(data, mailbox);
  Atomics.add(control, Control.started, 1);
  for (let finishedLast = false; ; ) {
    if (canClaim()) {
      finishedLast = runChunk(runner);
    } else if (canOpen()) {
      openNext();
    } else if (!spinForWork(finishedLast)) {
      finishedLast = false;
      sleep();
    }
  }
}

try {
  serve();
} catch (error) {
  // The pool's own thread may be blocked in a wait, and would not hear of this through the worker's events.
  mailbox.report({ kind: 'crash', cause: String(error) });
  Atomics.notify(control, Control.completed);
}
