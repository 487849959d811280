/**
 * Who keeps what alive. A public object is a thin shell with a `Handle`, which retains a `Resource`. Resources
 * retain each other and never a shell, so the garbage collector can find a shell that the user has dropped.
 */

import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { hasCode } from './checks.js';

/** The use of a handle that native code keeps. Once the loan has ended, Offlane never touches that handle again. */
export class Loan {
  isOver = false;
  readonly #loans: Set<Loan>;
  readonly #letGo: () => void;

  /** Disposing of the context ends its loans too. `letGo` blocks for as long as the handle is in use. */
  constructor(context: { readonly loans: Set<Loan> }, letGo: () => void) {
    this.#loans = context.loans.add(this);
    this.#letGo = letGo;
  }

  end(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.forget();
    this.#letGo();
  }

  forget(): void {
    this.#loans.delete(this);
  }
}

/** Counts its references, of which its maker has the first. */
export abstract class Resource {
  /** Set where native code keeps the driver's object. */
  loan: Loan | undefined = undefined;
  #references = 1;

  retain(): this {
    this.#references++;
    return this;
  }

  release(): void {
    if (--this.#references > 0) return;
    this.loan?.forget();
    this.destroy();
  }

  protected abstract destroy(): void;
}

const openHandles = new Set<Handle>();
/**
 * Making a weak reference pins its target until the event loop turns. So a handle gets one only if it outlasts the code
 * that is running, and a loop that never yields keeps nothing of what it has disposed of.
 */
const newOwners = new Map<Handle, object>();
let isWeakeningDue = false;
const finaliser = new FinalizationRegistry<Handle>((handle) => handle.close());

/** Takes over one reference to a resource, until it is closed or its owner is collected. */
export class Handle {
  closed = false;
  #owner: WeakRef<object> | undefined;
  readonly #resource: Resource;
  readonly #scope: object | undefined;

  constructor(owner: object, resource: Resource, scope?: object) {
    this.#resource = resource;
    this.#scope = scope;
    openHandles.add(this);
    newOwners.set(this, owner);
    if (!isWeakeningDue) queueMicrotask(Handle.#weaken);
    isWeakeningDue = true;
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    openHandles.delete(this);
    if (!newOwners.delete(this)) finaliser.unregister(this);
    this.#resource.release();
  }

  /** Closes at the user's request, which unlike the collector may block, to end a loan. */
  dispose(): void {
    if (this.closed) return;
    this.close();
    this.#resource.loan?.end();
  }

  static closeScope(scope: object): void {
    for (const handle of openHandles) if (handle.#scope === scope) handle.close();
  }

  /** Collects garbage and closes the handles of what was dropped, without waiting for the finaliser's turn. */
  static closeDropped(): void {
    collectGarbage();
    for (const handle of openHandles) if (handle.#owner && !handle.#owner.deref()) handle.close();
  }

  static #weaken(): void {
    for (const [handle, owner] of newOwners) {
      handle.#owner = new WeakRef(owner);
      finaliser.register(owner, handle, handle);
    }
    newOwners.clear();
    isWeakeningDue = false;
  }
}

let collect: (() => void) | undefined = globalThis.gc;

function collectGarbage(): void {
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as () => void;
    setFlagsFromString('--no-expose-gc');
  }
  collect();
}

/** Runs a driver's destructor. It often runs long after the call that asked for it, so a failure is only a warning. */
export function destroyQuietly(destroy: () => void): void {
  try {
    destroy();
  } catch (error) {
    if (!hasCode(error, 'DEVICE_LOST')) process.emitWarning(error as Error);
  }
}
