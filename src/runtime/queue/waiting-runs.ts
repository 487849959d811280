/**
 * Calls of `device.run` whose kernel is still being built. They have no place in a queue yet, so their place among the
 * uses of their memory is kept here: what a program computes must not depend on whether its kernels were prepared.
 * Memory is named by blocks, and by the buffers of plain typed arrays.
 */
import { aborted } from '../checks.js';

/** For each piece of memory, the runs that use it, in the order of the calls. */
const lines = new Map<object, Set<WaitingRun>>();

class WaitingRun {
  readonly #memory: readonly object[];
  readonly #start: () => void;
  #isBuilt = false;
  #isWaiting = true;

  constructor(memory: readonly object[], start: () => void) {
    this.#memory = memory;
    this.#start = start;
    for (const each of memory) lines.set(each, (lines.get(each) ?? new Set<WaitingRun>()).add(this));
  }

  noteBuilt(): void {
    this.#isBuilt = true;
    this.#launchIfDue();
  }

  /** Launches it now, after those ahead of it. */
  force(): void {
    for (let ahead = this.#ahead(); ahead; ahead = this.#ahead()) ahead.force();
    if (this.leave()) this.#start();
  }

  /** Says whether it was still waiting. Those behind it move up once the caller has launched it. */
  leave(): boolean {
    if (!this.#isWaiting) return false;
    this.#isWaiting = false;
    for (const each of this.#memory) {
      lines.get(each)?.delete(this);
      const next = firstInLine(each);
      if (next) queueMicrotask(() => next.#launchIfDue());
      else lines.delete(each);
    }
    return true;
  }

  #ahead(): WaitingRun | undefined {
    return this.#isWaiting ? this.#memory.map(firstInLine).find((run) => run !== this) : undefined;
  }

  #launchIfDue(): void {
    if (this.#isBuilt && !this.#ahead()) this.force();
  }
}

function firstInLine(memory: object): WaitingRun | undefined {
  return lines.get(memory)?.values().next().value;
}

export function areRunsWaiting(): boolean {
  return lines.size > 0;
}

/** For a call that cannot wait. It blocks while their kernels are built. */
export function launchRunsUsing(memory: object): void {
  for (const run of lines.get(memory) ?? []) run.force();
}

/** Calls `launch` once the build is over and earlier runs on the same memory have been launched, and gives its result. */
export function runInTurn(
  building: Promise<void> | undefined,
  memory: readonly object[],
  signal: AbortSignal | undefined,
  launch: () => Promise<void>,
): Promise<void> {
  if (!building && !memory.some((each) => lines.has(each))) return launch();
  return new Promise((resolve, reject) => {
    const run = new WaitingRun(memory, () => {
      signal?.removeEventListener('abort', abort);
      resolve(new Promise((settle) => settle(launch())));
    });
    const fail = (error: unknown): void => {
      signal?.removeEventListener('abort', abort);
      if (run.leave()) reject(error);
    };
    const abort = () => fail(aborted(signal!));
    signal?.addEventListener('abort', abort);
    Promise.resolve(building).then(() => run.noteBuilt(), fail);
  });
}
