import { setTimeout as sleep } from 'node:timers/promises';
import { OffloadError } from '../../core/error.js';
import { DeferredFrees } from '../deferred-frees.js';
import { ownedHandles } from '../ownership.js';
import { CudaEvent } from './event.js';
import { type Handle, Status } from './generated/api.js';
import { cu, Slot } from './library.js';
import { check, errorFor } from './status.js';

const RETRY_MS = 20;
const current = new Slot();

export interface Stream {
  readonly handle: Handle;
  /** The last build for which a launch on this stream was deferred. */
  readonly awaitedBuild: Promise<void> | undefined;
}

/**
 * A device's primary context, which all libraries in the process share. Each thread has a current context, and any
 * library may change it, so calls to the driver lie between `enter` and `leave`.
 */
export class PrimaryContext {
  /** Valid between `retain` and `release`. */
  handle: Handle = 0;
  /** The streams of our queues, which tell whether a free would block. */
  readonly streams = new Set<Stream>();
  readonly spareEvents: Handle[] = [];
  readonly spareTimedEvents: Handle[] = [];
  /** Runs once, with the context current, just before it is released. */
  beforeRelease: (() => void) | undefined;
  protected readonly device: number;
  private users = 0;
  /** The contexts that have been asked to let this one reach their memory. */
  private readonly peers = new Set<Handle>();
  /** We made it current on a thread that had none, and have left it so to save time. */
  private wasLeftCurrent = false;
  private loss: OffloadError | undefined;
  private readonly frees = new DeferredFrees();
  private retry: NodeJS.Timeout | undefined;

  constructor(device: number) {
    this.device = device;
  }

  retain(): void {
    if (this.users === 0) {
      this.handle = this.open();
      this.peers.clear();
      this.loss = undefined;
    }
    this.users++;
  }

  release(): void {
    if (--this.users > 0) return;
    if (this.beforeRelease) this.frees.add(this.beforeRelease);
    this.beforeRelease = undefined;
    for (const event of [...this.spareEvents.splice(0), ...this.spareTimedEvents.splice(0)]) {
      ownedHandles.delete(BigInt(event));
      this.frees.add(() => cu.cuEventDestroy(event));
    }
    this.freeAll();
    cu.cuCtxGetCurrent(current.words);
    if (this.wasLeftCurrent && current.number === this.handle) cu.cuCtxSetCurrent(0);
    this.wasLeftCurrent = false;
    this.close();
  }

  /** Without this, the driver copies between two devices through the host. It is no failure if it cannot. */
  linkTo(peer: PrimaryContext): void {
    if (peer.device === this.device || this.peers.has(peer.handle)) return;
    this.peers.add(peer.handle);
    const status = cu.cuDeviceCanAccessPeer(current.words, this.device, peer.device);
    if (status === Status.SUCCESS && current.int) this.within(() => cu.cuCtxEnablePeerAccess(peer.handle, 0));
  }

  /** Makes the context current. Gives true if it displaced another, which `leave` then puts back. */
  enter(): boolean {
    cu.cuCtxGetCurrent(current.words);
    if (current.number === this.handle) return false;
    const displaces = current.number !== 0;
    this.check(displaces ? cu.cuCtxPushCurrent(this.handle) : cu.cuCtxSetCurrent(this.handle), 'use the device');
    this.wasLeftCurrent ||= !displaces;
    return displaces;
  }

  leave(displaced: boolean): void {
    if (displaced) cu.cuCtxPopCurrent(current.words);
  }

  within<Result>(body: () => Result): Result {
    const displaced = this.enter();
    try {
      return body();
    } finally {
      this.leave(displaced);
    }
  }

  /** Makes one call in the context, and checks its status. */
  call(action: string, body: () => number): void {
    this.check(this.within(body), action);
  }

  /** After a kernel's fault every call fails in the same way. The first error is the fault, and the rest a loss. */
  check(status: number, action: string, log?: string): void {
    if (status === Status.SUCCESS) return;
    if (this.loss) {
      throw new OffloadError(
        'DEVICE_LOST',
        `CUDA could not ${action}, because the device was lost. ${this.loss.message}`,
        { cause: this.loss },
      );
    }
    const error = errorFor(status, action, log);
    if (error.code === 'KERNEL_FAULT' || error.code === 'DEVICE_LOST') this.loss = error;
    throw error;
  }

  /** The answer to a query of a stream or an event. */
  isReady(status: number): boolean {
    if (status === Status.NOT_READY) return false;
    this.check(status, 'finish its work');
    return true;
  }

  /** The driver blocks a free of memory or of a module until the device is idle, so the free waits here instead. */
  freeWhenIdle(free: () => void): void {
    // With no users, this is memory that stayed mapped after native code took its context back. That may be gone now.
    if (this.users === 0) return;
    this.frees.add(free);
    this.freeIfIdle();
  }

  /** Says whether there was anything to free. Nobody could mend a free that fails, so that is not reported. */
  freeAll(): boolean {
    clearTimeout(this.retry);
    this.retry = undefined;
    if (this.frees.isEmpty) return false;
    this.within(() => this.frees.freeAll());
    return true;
  }

  /**
   * Loading a module may block until all of the device's work is done, so a background build waits here first. Once some
   * streams wait for that build, only their work counts, since the others may never fall idle. This wait does not keep the
   * process alive.
   */
  async whenIdle(variant: { readonly building: Promise<void> | undefined }): Promise<void> {
    while (this.users > 0) {
      const waiting = [...this.streams].filter(({ awaitedBuild }) => awaitedBuild === variant.building);
      if (!this.isBusy(waiting.length > 0 ? waiting : [...this.streams])) return;
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  }

  /** As `whenIdle`, for a build that somebody awaits. Work that is submitted meanwhile must not put it off for ever. */
  async afterWorkSoFar(): Promise<void> {
    const busy = [...this.streams].filter((stream) => this.isBusy([stream]));
    const events = busy.map(({ handle }) => CudaEvent.record(this, handle, false));
    try {
      while (!events.every((event) => event.isDone())) await sleep(1);
    } finally {
      for (const event of events) event.destroy();
    }
  }

  protected open(): Handle {
    check(cu.cuDevicePrimaryCtxRetain(current.words, this.device), 'open the device');
    return current.number;
  }

  protected close(): void {
    cu.cuDevicePrimaryCtxRelease(this.device);
  }

  private isBusy(streams = [...this.streams]): boolean {
    return this.within(() => streams.some(({ handle }) => cu.cuStreamQuery(handle) === Status.NOT_READY));
  }

  private freeIfIdle(): void {
    if (!this.isBusy()) {
      this.freeAll();
      return;
    }
    this.retry ??= setTimeout(() => {
      this.retry = undefined;
      this.freeIfIdle();
    }, RETRY_MS).unref();
  }
}
