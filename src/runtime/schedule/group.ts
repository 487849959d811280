import { Resource } from '../lifetime.js';
import type { Fence } from './command.js';
import { usesOfExposed } from './exposed.js';
import type { ErrorHandler } from './faults.js';
import type { Access } from './storage.js';
import { Storage } from './storage.js';
import type { Stream } from './stream.js';

/** A context as the scheduler knows it: streams whose drivers can wait for each other's events. */
export abstract class StreamGroup extends Resource {
  /** The public object keeps the function, which may refer to that object. */
  readonly onError: WeakRef<ErrorHandler> | undefined;
  /** The user has disposed of it. */
  closed = false;
  /** The user has been told that the device is lost. */
  isLossKnown = false;
  readonly streams = new Set<Stream>();
  /** Those on which native code may put work too. */
  readonly sharedStreams = new Set<Stream>();
  /** The memory whose address is known outside the runtime, and since when on the scheduler's clock. */
  readonly exposed = new Map<Access, number>();
  /** Orders the uses of exposed memory against the kernels that may reach it through stored pointers. */
  readonly indirect = new Storage();
  /** It has adopted memory of native code, so two exposed blocks may be the same bytes. */
  mayAlias = false;
  /** One of its kernels may store the address of an argument, which need not be exposed. */
  mayHoldPointers = false;

  constructor(onError: ErrorHandler | undefined) {
    super();
    this.onError = onError && new WeakRef(onError);
  }

  /** The end of each busy stream. */
  pendingWork(): Fence[] {
    const fences: Fence[] = [];
    for (const stream of this.streams) if (stream.isBusy) fences.push(stream.end());
    return fences;
  }

  /** The work that may use memory without naming it. The runtime's own copies do, and they never take long. */
  unnamedUses(isExposed: boolean): Fence[] {
    const fences = isExposed ? usesOfExposed(this.indirect, this.mayAlias) : [];
    for (const stream of this.streams) {
      const isAny = stream.role === 'transfers' || (isExposed && stream.isShared);
      const last = Math.max(stream.lastUnbounded, isExposed ? stream.lastWait : 0);
      if (stream.isBusy) fences.push({ stream, position: isAny ? stream.submitted : last });
    }
    return fences;
  }

  poll(): void {
    for (const stream of this.streams) stream.refresh();
  }
}
