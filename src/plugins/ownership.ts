/** Which of the drivers' handles this thread must destroy. Handles carry no count, so each has one owner at most. */

/** With `transfer` Offlane destroys the handle, after its last use. With `keep` it never does. */
export type Ownership = 'transfer' | 'keep';

/** The handles that plugins made or were given to own. One is removed as it is destroyed, since drivers reuse them. */
export const ownedHandles = new Set<bigint>();

/** A handle that native code made. It stays the caller's until `accept`, so a failed adoption destroys nothing. */
export class Foreign {
  readonly handle: bigint;
  readonly isKept: boolean;
  #isOwned = false;

  constructor(handle: bigint, ownership: Ownership) {
    this.handle = handle;
    this.isKept = ownership === 'keep';
  }

  accept(): void {
    if (this.isKept) return;
    this.#isOwned = true;
    ownedHandles.add(this.handle);
  }

  /** Call it after the last use. It runs `destroy` once at most, and only for a handle that is ours. */
  release(destroy?: () => void): void {
    if (!this.#isOwned) return;
    this.#isOwned = false;
    ownedHandles.delete(this.handle);
    destroy?.();
  }
}
