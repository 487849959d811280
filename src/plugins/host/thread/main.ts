/** A thread of the pool. It never returns to its event loop: it runs chunks, spins briefly, or sleeps on the bell. */
import { availableParallelism } from 'node:os';
import { receiveMessageOnPort, workerData } from 'node:worker_threads';
import { Control, type ThreadData } from '../protocol.js';
import { Mailbox } from './mailbox.js';
import { Member } from './member.js';

/** Waking a thread takes tens of microseconds, so it is worth waiting about that long for more work. */
const SPIN_MS = 0.15;
/** On the only core, spinning would keep the application from hearing of the end, and from sending more. */
const MAY_SPIN = availableParallelism() > 1;
const LOOKS_BETWEEN_CLOCKS = 32;

const { seat, port } = workerData as ThreadData;
const { control } = seat;
const mailbox = new Mailbox(seat, {
  receive: () => receiveMessageOnPort(port)?.message,
  send: (report) => port.postMessage(report),
});

/** Once all work is done only the thread that finished it spins, so the others leave their cores to the application. */
function spinForWork(member: Member, finishedLast: boolean): boolean {
  const deadline = performance.now() + SPIN_MS;
  do {
    for (let look = 0; look < LOOKS_BETWEEN_CLOCKS; look++) {
      if (member.canClaim() || member.canOpen()) return true;
    }
    const isAllDone = Atomics.load(control, Control.completed) === Atomics.load(control, Control.submitted);
    if (isAllDone && !finishedLast) return false;
  } while (performance.now() < deadline);
  return false;
}

function sleep(member: Member): void {
  mailbox.drain();
  const bell = Atomics.load(control, Control.bell);
  Atomics.add(control, Control.sleeping, 1);
  if (!member.canClaim() && !member.canOpen()) Atomics.wait(control, Control.bell, bell);
  Atomics.sub(control, Control.sleeping, 1);
}

function serve(member: Member): never {
  for (let finishedLast = false; ; ) {
    if (member.canClaim()) {
      finishedLast = member.runChunk();
    } else if (member.canOpen()) {
      member.openNext();
    } else if (!MAY_SPIN || !spinForWork(member, finishedLast)) {
      finishedLast = false;
      sleep(member);
    }
  }
}

try {
  serve(new Member(seat, mailbox));
} catch (error) {
  // The pool's own thread may be blocked in a wait, and would not hear of this through the worker's events.
  mailbox.report({ kind: 'crash', cause: String(error) });
  Atomics.notify(control, Control.completed);
}
