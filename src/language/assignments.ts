import type { Slots } from './arrays/slots.js';
import type { Binding } from './syntax/scopes.js';

/** The kinds of run-time number that a variable has been given. */
export interface Assigned {
  integer: boolean;
  real: boolean;
}

/** A place in the source, as one chain of calls reaches it, with what is known of the `Array`s that it makes. */
export interface Site {
  /** That of each element. */
  shape?: Slots;
  /** Their length changes. */
  grows?: boolean;
  /** They are too long to index as lists. */
  isIndexed?: boolean;
  /** The loops that were unrolled to keep them lists. */
  builtBy?: Site[];
  /** Of a `for` loop. False once that has failed, or has not helped. */
  unrolls?: boolean;
  /** They hold what memory cannot, and so are lists. */
  isListed?: boolean;
  /** They are used before they are filled. */
  hasHoles?: boolean;
}

/** Ends a compilation that has learnt something which it should have known from the start. */
export class Restart extends Error {}

interface Call extends Site {
  variables: Map<Binding, Assigned>;
  inner: Map<object, Call>;
}

function newCall(): Call {
  return { variables: new Map(), inner: new Map() };
}

/** The value for a key, which is made and added if the map has none. */
export function entryOf<K, V>(
  map: Pick<Map<K, V>, 'has' | 'get'> & { set(key: K, value: V): unknown },
  key: K,
  make: () => V,
): V {
  if (!map.has(key)) map.set(key, make());
  return map.get(key)!;
}

/**
 * In an f32 kernel, a variable that is ever assigned a real holds its integers as reals too, so that they cannot overflow.
 * The real may come last, so this record outlives a compilation, which is run again when it turns out to be stale. Each chain of calls has
 * its own variables, as one function may be given integers here and reals there.
 *
 * It also records each array whose structs are replaced after a barrier, while a variable still refers to one of them.
 */
export class Assignments {
  stale = false;
  readonly #root = newCall();
  #call = this.#root;
  readonly #replaced = new Set<string>();

  /** The innermost call that is being compiled. */
  get site(): Site {
    return this.#call;
  }

  restart(): never {
    this.stale = true;
    this.#call = this.#root;
    throw new Restart();
  }

  within<T>(call: object, work: () => T): T {
    const outer = this.#call;
    this.#call = entryOf(outer.inner, call, newCall);
    const result = work();
    this.#call = outer;
    return result;
  }

  of(binding: Binding): Assigned {
    return entryOf(this.#call.variables, binding, () => ({ integer: false, real: false }));
  }

  note(assigned: Assigned, kind: keyof Assigned): void {
    if (kind === 'real' && assigned.integer && !assigned.real) this.stale = true;
    assigned[kind] = true;
  }

  isReplaced(place: string): boolean {
    return this.#replaced.has(place);
  }

  noteReplaced(place: string): void {
    if (!this.#replaced.has(place)) this.stale = true;
    this.#replaced.add(place);
  }
}
