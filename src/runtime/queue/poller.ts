/**
 * The one loop that watches every busy queue. While somebody waits it polls on each turn of the event loop, and after a
 * while on a timer. While nobody waits it sweeps slowly, to free memory and report faults, and lets the process exit.
 */

/** Polling on a timer adds up to a millisecond, which is then a small share of the wait. */
const EAGER_MS = 30;
const AWAITED_PERIOD_MS = 1;
const SWEEP_PERIOD_MS = 4;
/** Weak references clear, and timers fire, only between real turns of the event loop. */
const TURN_EVERY_MS = 1;
/** How long the process is kept from exiting for output and faults that nobody awaits. */
const LINGER_MS = 1000;

/** What a queue needs next: nothing; a sweep; a sweep, and the process alive for it; or polling for a waiter. */
export const Need = { nothing: 0, sweep: 1, linger: 2, poll: 3 } as const;
export type Need = (typeof Need)[keyof typeof Need];

export const RESOLVED = Promise.resolve();

const watched = new Set<Watch>();
let immediate: NodeJS.Immediate | undefined;
let timer: NodeJS.Timeout | undefined;
let eagerUntil = 0;
let lastTurn = 0;

function tick(): void {
  clearImmediate(immediate);
  clearTimeout(timer);
  immediate = timer = undefined;
  const now = performance.now();
  lastTurn = now;
  let greatest: number = Need.nothing;
  for (const watch of watched) greatest = Math.max(greatest, watch.tend(now));
  if (greatest === Need.poll && now < eagerUntil) immediate ??= setImmediate(tick);
  else if (greatest !== Need.nothing && !timer) {
    timer = setTimeout(tick, greatest === Need.poll ? AWAITED_PERIOD_MS : SWEEP_PERIOD_MS);
    if (greatest === Need.sweep) timer.unref();
  }
}

/** One queue's place in the loop. */
export class Watch {
  readonly #tendQueue: () => Need;
  #isOn = false;
  #wantsLinger = false;
  #lingerUntil = 0;

  constructor(tendQueue: () => Need) {
    this.#tendQueue = tendQueue;
  }

  /** Tends the queue until it needs nothing. */
  start(): void {
    if (!this.#isOn) this.#join();
  }

  /** As `start`, and keeps the process alive for a while, counted from the next sweep. */
  linger(): void {
    if (!this.#wantsLinger) this.#join();
    this.#wantsLinger = true;
  }

  tend(now: number): Need {
    const need = this.#tendQueue();
    if (this.#wantsLinger) this.#lingerUntil = now + LINGER_MS;
    this.#wantsLinger = false;
    if (need === Need.nothing) {
      watched.delete(this);
      this.#isOn = false;
      this.#lingerUntil = 0;
    }
    return need === Need.sweep && now < this.#lingerUntil ? Need.linger : need;
  }

  /** The process lives at least until the next sweep. */
  #join(): void {
    this.#isOn = true;
    watched.add(this);
    timer ??= setTimeout(tick, SWEEP_PERIOD_MS);
    timer.ref();
  }
}

/** Somebody has begun to wait. */
export function hurry(): void {
  eagerUntil = performance.now() + EAGER_MS;
  immediate ??= setImmediate(tick);
}

/** Makes the next wait give the event loop a real turn. */
export function askForTurn(): void {
  lastTurn = -Infinity;
}

/** Resolves at once, unless waits that ended at once have kept the event loop from turning for a while. */
export function turnIfDue(now = performance.now()): Promise<void> {
  if (now - lastTurn < TURN_EVERY_MS) return RESOLVED;
  return new Promise((resolve) => {
    setImmediate(() => {
      lastTurn = performance.now();
      resolve();
    });
  });
}
