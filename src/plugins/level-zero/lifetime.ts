/**
 * Who destroys each of the driver's objects, and the shutdown that destroys those that are left.
 *
 * Shutdown runs in the thread's `exit` event, while the loader is still usable. From then on nothing calls the driver:
 * the process is about to unload it.
 */
import { type Foreign, ownedHandles } from '../ownership.js';
import * as c from './api/generated/bindings.js';
import { closeLibrary, hasCallsInFlight, ze } from './api/library.js';
import { optionally } from './api/result.js';
import { type Handle, queryHandle } from './api/struct.js';

/** In an order that destroys each object before those that it uses. */
const DESTROYERS = {
  list: 'zeCommandListDestroy',
  fence: 'zeFenceDestroy',
  commandQueue: 'zeCommandQueueDestroy',
  event: 'zeEventDestroy',
  eventPool: 'zeEventPoolDestroy',
  kernel: 'zeKernelDestroy',
  module: 'zeModuleDestroy',
  image: 'zeImageDestroy',
  sampler: 'zeSamplerDestroy',
  semaphore: undefined,
  memory: undefined,
  context: 'zeContextDestroy',
} as const;

type Kind = keyof typeof DESTROYERS;
type PlainKind = Exclude<Kind, 'memory' | 'semaphore'>;

export interface Releasable {
  release(): void;
}

/** An object of the driver's that this thread uses. */
export interface Resource extends Releasable {
  readonly handle: Handle;
}

/** Work that must end before anything is destroyed. */
export interface Activity {
  /** Blocks for about `timeoutMs` at most, and says whether the work has ended. */
  drain(timeoutMs: number): boolean;
}

/** How long an exit waits for running work. Past that, the system reclaims everything instead. */
const EXIT_WAIT_MS = 500;

/** How long one call waits inside the driver, where nothing can interrupt it. */
const WAIT_SLICE_MS = 20;

const live = new Map<Releasable, Kind>();
export const activities = new Set<Activity>();

/**
 * Makes `destroy` run once: at the first release, or else at shutdown. A lost device may refuse it, and that error is
 * dropped.
 */
export function own(kind: Kind, destroy: () => void): Releasable {
  const resource = {
    release(): void {
      if (live.delete(resource)) optionally(destroy);
    },
  };
  live.set(resource, kind);
  return resource;
}

export function adopt(kind: PlainKind, handle: Handle): Resource {
  ownedHandles.add(BigInt(handle));
  const destroy = () => {
    ownedHandles.delete(BigInt(handle));
    ze[DESTROYERS[kind]](handle);
  };
  return { handle, ...own(kind, destroy) };
}

/** A handle of native code's, which is destroyed only if it was transferred. */
export function adoptForeign(kind: PlainKind, foreign: Foreign): Resource {
  const handle = Number(foreign.handle);
  return { handle, ...own(kind, () => foreign.release(() => ze[DESTROYERS[kind]](handle))) };
}

/** Takes charge of the handle that `call` stores. */
export function create(kind: PlainKind, call: (out: BigUint64Array) => void): Resource {
  return adopt(kind, queryHandle(call));
}

/** Repeats a driver's timed wait, in short slices, until it succeeds or the time is up. */
export function waitInSlices(timeoutMs: number, wait: (nanoseconds: number) => number): boolean {
  const deadline = performance.now() + timeoutMs;
  for (let left = timeoutMs; ; left = deadline - performance.now()) {
    const slice = Math.min(Math.max(left, 0), WAIT_SLICE_MS);
    if (wait(Math.round(slice * 1e6)) === c.ZE_RESULT_SUCCESS) return true;
    if (left <= 0) return false;
  }
}

let hasUserHadViews = false;

export function noteUsersView(): void {
  hasUserHadViews = true;
}

/** A listener that was added just before the exit runs after ours, and may read a view. */
function mayViewsBeTouched(): boolean {
  return hasUserHadViews && process.listeners('exit').at(-1) !== shutDown;
}

function shutDown(): void {
  const deadline = performance.now() + EXIT_WAIT_MS;
  // A lost device runs nothing more.
  const drained = (activity: Activity) => optionally(() => activity.drain(deadline - performance.now())) ?? true;
  if (!hasCallsInFlight() && !mayViewsBeTouched() && [...activities].every(drained)) {
    const order = Object.keys(DESTROYERS);
    const resources = [...live].sort(([, first], [, second]) => order.indexOf(first) - order.indexOf(second));
    for (const [resource] of resources) resource.release();
  }
  live.clear();
  closeLibrary();
}

export function shutDownAtExit(): void {
  // Staying the last listener lets the application's own still use its devices.
  const moveLast = () => process.off('exit', shutDown).on('exit', shutDown);
  process.on('newListener', (event, listener) => {
    if (event === 'exit' && listener !== shutDown) queueMicrotask(moveLast);
  });
  moveLast();
}
