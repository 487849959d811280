/**
 * Who keeps what alive. A public object is a thin shell with a `Handle`, which is one hold on a `Resource`. Resources
 * hold each other and never a shell, so the garbage collector can find a shell that the user has dropped.
 */
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { OffloadError } from '../core/error.js';

/** Counts its holds, of which its maker has the first. */
export abstract class Resource {
  #holds = 1;

  retain(): this {
    this.#holds++;
    return this;
  }

  release(): void {
    if (--this.#holds === 0) this.destroy();
  }

  protected abstract destroy(): void;
}

const openHandles = new Set<Handle>();
const finaliser = new FinalizationRegistry<Handle>((handle) => handle.close());

/** Takes over one hold on a resource, until it is closed or its owner is collected. */
export class Handle {
  closed = false;
  readonly #owner: WeakRef<object>;
  readonly #resource: Resource;
  readonly #scope: object | undefined;

  constructor(owner: object, resource: Resource, scope?: object) {
    this.#owner = new WeakRef(owner);
    this.#resource = resource;
    this.#scope = scope;
    openHandles.add(this);
    finaliser.register(owner, this, this);
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    openHandles.delete(this);
    finaliser.unregister(this);
    this.#resource.release();
  }

  static closeScope(scope: object): void {
    for (const handle of openHandles) if (handle.#scope === scope) handle.close();
  }

  /** Collects garbage and closes the handles of what was dropped, without waiting for the finaliser's turn. */
  static closeDropped(): void {
    collectGarbage();
    for (const handle of openHandles) if (handle.#owner.deref() === undefined) handle.close();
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
    if (!(error instanceof OffloadError && error.code === 'DEVICE_LOST')) process.emitWarning(error as Error);
  }
}
