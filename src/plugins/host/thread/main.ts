/** A thread of the pool. It never returns to its event loop: it runs chunks, spins briefly, or sleeps until it is woken. */
import { availableParallelism } from 'node:os';
import { receiveMessageOnPort, workerData } from 'node:worker_threads';
import { Control, type ThreadData } from '../protocol.js';
import { Executor } from './executor.js';
import { Mailbox } from './mailbox.js';

/** Waking a thread takes tens of microseconds, so it is worth waiting about that long for more work. */
const SPIN_MS = 0.15;
/** On the only core, spinning would keep the application from hearing of the end, and from sending more. */
const MAY_SPIN = availableParallelism() > 1;
const LOOKS_BETWEEN_CLOCKS = 32;

const { setup, port } = workerData as ThreadData;
const { control } = setup;
const mailbox = new Mailbox(setup, {
  receive: () => receiveMessageOnPort(port)?.message,
  send: (report) => port.postMessage(report),
});

/** Once all work is done only the thread that finished it spins, so the others leave their cores to the application. */
function spinForWork(executor: Executor, finishedLast: boolean): boolean {
  const deadline = performance.now() + SPIN_MS;
  do {
    for (let look = 0; look < LOOKS_BETWEEN_CLOCKS; look++) {
      if (executor.canClaim() || executor.canOpen()) return true;
    }
    const isAllDone = Atomics.load(control, Control.completed) === Atomics.load(control, Control.submitted);
    if (isAllDone && !finishedLast) return false;
  } while (performance.now() < deadline);
  return false;
}

function sleep(executor: Executor): void {
  mailbox.drain();
  const wakeUps = Atomics.load(control, Control.wakeUps);
  Atomics.add(control, Control.sleeping, 1);
  if (!executor.canClaim() && !executor.canOpen()) Atomics.wait(control, Control.wakeUps, wakeUps);
  Atomics.sub(control, Control.sleeping, 1);
}

function serve(executor: Executor): never {
  for (let finishedLast = false; ; ) {
    if (executor.canClaim()) {
      finishedLast = executor.runChunk();
    } else if (executor.canOpen()) {
      executor.openNext();
    } else if (!MAY_SPIN || !spinForWork(executor, finishedLast)) {
      finishedLast = false;
      sleep(executor);
    }
  }
}

try {
  serve(new Executor(setup, mailbox));
} catch (error) {
  // The pool's own thread may be blocked in a wait, and would not hear of this through the worker's events.
  mailbox.report({ kind: 'crash', cause: String(error) });
  Atomics.notify(control, Control.completed);
}
