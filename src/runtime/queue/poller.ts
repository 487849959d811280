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

/** What a queue needs next: nothing; a sweep; a sweep, and the process alive for it; or polling for a waiter. */
export const Need = { nothing: 0, sweep: 1, linger: 2, poll: 3 } as const;
export type Need = (typeof Need)[keyof typeof Need];

export interface Watched {
  tend(now: number): Need;
}

export const RESOLVED = Promise.resolve();

const watched = new Set<Watched>();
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
  for (const queue of watched) {
    const need = queue.tend(now);
    if (need === Need.nothing) watched.delete(queue);
    greatest = Math.max(greatest, need);
  }
  if (greatest === Need.poll && now < eagerUntil) immediate ??= setImmediate(tick);
  else if (greatest !== Need.nothing && !timer) {
    timer = setTimeout(tick, greatest === Need.poll ? AWAITED_PERIOD_MS : SWEEP_PERIOD_MS);
    if (greatest === Need.sweep) timer.unref();
  }
}

/** Tends a queue until it needs nothing. The process lives at least until the next sweep. */
export function watch(queue: Watched): void {
  watched.add(queue);
  timer ??= setTimeout(tick, SWEEP_PERIOD_MS);
  timer.ref();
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
