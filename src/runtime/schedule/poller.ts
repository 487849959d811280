/**
 * The one loop that watches every busy stream. While somebody waits it polls on each turn of the event loop, and after a
 * while on a timer, unless the device will say when it is done. Otherwise it sweeps slowly, to send held commands, free
 * memory and report faults. Its timer is what keeps the process alive.
 */
import type { Command } from './command.js';
import type { StreamEvent } from './events.js';
import type { ErrorHandler } from './faults.js';
import type { Stream } from './stream.js';

/** Polling on a timer adds up to a millisecond, which is then a small share of the wait. */
const EAGER_MS = 30;
const AWAITED_PERIOD_MS = 1;
const SWEEP_PERIOD_MS = 4;
/** Weak references clear, and timers fire, only between real turns of the event loop. */
const TURN_EVERY_MS = 1;
/** The CPU's steps pause after this long, so that the event loop can turn. */
const STEPS_MS = 2;

export const RESOLVED = Promise.resolve();

/** One pass over streams, in which each is polled once at most. */
export const round = { number: 0, hasRetired: false, stepsEndAt: 0 };

/** Each with its `onError`, which must outlast the work even if the user drops the queue. */
const watched = new Map<Stream, ErrorHandler | undefined>();
let immediate: NodeJS.Immediate | undefined;
let timer: NodeJS.Timeout | undefined;
let isTimerRetained = false;
/** The commands and waits that keep the process alive. */
let retainers = 0;
let eagerUntil = 0;
let lastTurn = 0;
let lastTick = 0;

export function beginRound(): void {
  round.number++;
  round.stepsEndAt = 0;
}

export function hasTimeForStep(): boolean {
  const now = performance.now();
  round.stepsEndAt ||= now + STEPS_MS;
  return now < round.stepsEndAt;
}

/** Says whether the poller will be woken when an obstacle is gone. */
function subscribe(obstacle: StreamEvent | Command): boolean {
  if (!('native' in obstacle) || obstacle.isSubscribed) return true;
  const done = obstacle.native?.whenDone?.();
  const wake = () => {
    obstacle.isSubscribed = false;
    tick();
  };
  obstacle.isSubscribed = done !== undefined;
  done?.then(wake, () => {});
  return obstacle.isSubscribed;
}

function tick(): void {
  clearImmediate(immediate);
  clearTimeout(timer);
  immediate = timer = undefined;
  lastTurn = lastTick = performance.now();
  beginRound();
  round.hasRetired = false;
  for (const stream of watched.keys()) stream.poll();
  let canGoOn = false;
  let needsPolling = false;
  for (const stream of watched.keys()) {
    stream.isWatched = stream.isBusy;
    if (!stream.isBusy) {
      watched.delete(stream);
      continue;
    }
    const obstacle = stream.obstacle();
    canGoOn ||= !obstacle || (round.hasRetired && stream.firstHeld !== undefined);
    if (obstacle && stream.waiters.length > 0 && !subscribe(obstacle)) needsPolling = true;
  }
  if (canGoOn || (needsPolling && lastTurn < eagerUntil)) immediate ??= setImmediate(tick);
  else if (watched.size > 0) startTimer(needsPolling ? AWAITED_PERIOD_MS : SWEEP_PERIOD_MS, retainers > 0);
}

function startTimer(periodMs: number, isRetained: boolean): void {
  timer ??= setTimeout(tick, periodMs);
  isTimerRetained = isRetained;
  timer[isRetained ? 'ref' : 'unref']();
}

/** Polls a stream until it falls idle. */
export function watch(stream: Stream): void {
  if (watched.size === 0) lastTick = performance.now();
  stream.isWatched = true;
  watched.set(stream, stream.findOnError());
  startTimer(SWEEP_PERIOD_MS, true);
}

/** Keeps the process alive until the sweep after `releaseProcess`. */
export function retainProcess(): void {
  retainers++;
  if (timer && !isTimerRetained) startTimer(SWEEP_PERIOD_MS, true);
}

export function releaseProcess(): void {
  retainers--;
}

/** Somebody has begun to wait for a stream. */
export function pollUntilWoken(stream: Stream): void {
  const obstacle = stream.obstacle();
  if (!obstacle || !subscribe(obstacle)) pollSoon();
}

/** Polls on each turn of the event loop for a while. */
export function pollSoon(): void {
  eagerUntil = performance.now() + EAGER_MS;
  immediate ??= setImmediate(tick);
}

/** How long the event loop has been kept from turning while there was work. */
export function msSinceTick(): number {
  return performance.now() - lastTick;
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
