/** A thread of the pool. It never returns to its event loop: it runs chunks, spins briefly, or sleeps until it is woken. */
import { availableParallelism } from 'node:os';
import { receiveMessageOnPort, workerData } from 'node:worker_threads';
import { ChannelWord, Control, hasWork, lineOf, type ThreadData } from '../protocol.js';
import { Executor } from './executor.js';
import { Mailbox } from './mailbox.js';
import { Turns } from './turns.js';

/** Waking a thread takes tens of microseconds, so it is worth waiting about that long for more work. */
const SPIN_MS = 0.15;
/** On the only core, spinning would keep the application from hearing of the end, and from sending more. */
const MAY_SPIN = availableParallelism() > 1;
const LOOKS_BETWEEN_CLOCKS = 32;

const { setup, port } = workerData as ThreadData;
const { control, channels } = setup;
const mailbox = new Mailbox(setup, {
  receive: () => receiveMessageOnPort(port)?.message,
  send: (report) => port.postMessage(report),
});

const channelCount = () => Atomics.load(control, Control.channels);

function someChannel(test: (words: Int32Array, all: readonly Int32Array[]) => boolean): boolean {
  for (let channel = channelCount() - 1; channel >= 0; channel--) if (test(channels[channel], channels)) return true;
  return false;
}

const isBusy = (words: Int32Array) =>
  Atomics.load(words, ChannelWord.completed) !== Atomics.load(words, ChannelWord.submitted);

/** Once all work is done only the thread that finished it spins, so the others leave their cores to the application. */
function spinForWork(finishedLast: boolean): boolean {
  const deadline = performance.now() + SPIN_MS;
  do {
    for (let look = 0; look < LOOKS_BETWEEN_CLOCKS; look++) if (someChannel(hasWork)) return true;
    if (!finishedLast && !someChannel(isBusy)) return false;
  } while (performance.now() < deadline);
  return false;
}

function sleep(): void {
  mailbox.drain();
  const wakeUps = Atomics.load(control, Control.wakeUps);
  Atomics.add(control, Control.sleeping, 1);
  if (!someChannel(hasWork)) Atomics.wait(control, Control.wakeUps, wakeUps);
  Atomics.sub(control, Control.sleeping, 1);
}

function serve(executor: Executor): never {
  const turns = new Turns(executor.seats);
  for (let finishedLast = false; ; ) {
    const seat = turns.next(channelCount());
    if (seat) finishedLast = executor.step(seat);
    else if (!MAY_SPIN || !spinForWork(finishedLast)) {
      finishedLast = false;
      sleep();
    }
  }
}

/** A spare thread serves the channel that it is called to, for as long as that has work. */
function serveWhenCalled(executor: Executor): never {
  for (const call = lineOf(setup.index) + Control.calledTo; ; Atomics.store(control, call, 0)) {
    mailbox.drain();
    while (Atomics.load(control, call) === 0) Atomics.wait(control, call, 0);
    const seat = executor.seats[control[call] - 1];
    while (hasWork(seat.words, channels)) executor.step(seat);
  }
}

try {
  const executor = new Executor(setup, mailbox);
  Atomics.add(control, Control.started, 1);
  (setup.isSpare ? serveWhenCalled : serve)(executor);
} catch (error) {
  // The pool's own thread may be blocked in a wait, and would not hear of this through the worker's events.
  mailbox.report({ kind: 'crash', cause: String(error) });
  Atomics.add(control, Control.news, 1);
  Atomics.notify(control, Control.news);
}
