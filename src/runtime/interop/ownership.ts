/** The rules by which Offlane takes a handle from native code. */
import { Foreign, type Ownership, ownedHandles } from '../../plugins/ownership.js';
import { invalid, show } from '../checks.js';

export interface Owned {
  /** With `transfer` Offlane destroys the handle, after its last use. With `keep` it never does. */
  ownership: Ownership;
}

export function hex(handle: bigint): string {
  return `0x${handle.toString(16)}`;
}

export function checkHandle(subject: string, handle: unknown, least = 1n): asserts handle is bigint {
  if (typeof handle !== 'bigint' || handle < least || handle >= 2n ** 64n) {
    throw invalid(`${subject} is ${show(handle)}, not a bigint from ${least} to 2^64 - 1`);
  }
}

/** Gives what `wrap` makes of a handle. If that throws, the handle is still the caller's. */
export function adopting<T>(operation: string, handle: bigint, ownership: unknown, wrap: (foreign: Foreign) => T): T {
  if (ownership !== 'transfer' && ownership !== 'keep') {
    const choices = "'transfer' (Offlane destroys the handle) or 'keep' (you do)";
    throw invalid(`${operation}: ownership is ${show(ownership)}; it must be ${choices}`);
  }
  if (ownership === 'transfer' && ownedHandles.has(handle)) {
    const problem = `Offlane owns ${hex(handle)} already, and would destroy it twice`;
    throw invalid(`${operation}: ${problem}; transfer a handle once, or use ownership 'keep'`);
  }
  const foreign = new Foreign(handle, ownership);
  const wrapper = wrap(foreign);
  foreign.accept();
  return wrapper;
}
