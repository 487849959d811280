/**
 * An object that is made in a branch or a loop cannot outlast it, so the join makes a copy. Where something else may
 * still reach an original, the copy and its originals join a group: literals, and structs in memory, that may be one
 * object at run time. A change to one member makes that property of the others unreadable.
 */
import { entryOf } from './assignments.js';
import type { State } from './state.js';
import { type ArrayValue, type Cell, type Conflict, isLiteral, type Reference, type Val } from './values.js';

/** A literal, or all the structs of one type in an array. */
export interface Original {
  id: number;
  cells?: ReadonlyMap<string, Cell>;
}

interface Group {
  /** The least id among the members. */
  oldest: number;
  members: Original[];
}

const STALE: Conflict = {
  kind: 'conflict',
  reason:
    'this property may have been changed through another variable or an array that holds the same object, and a kernel cannot follow that across a branch, a loop or a store. Copy the object first, as in { ...p } or with its constructor',
};

export class Sharing {
  /** For each merge of two groups, the `oldest` of the younger. It tells a loop if its body merged older objects. */
  readonly merges: number[] = [];
  /** Stands for the objects of which arrays in memory hold copies. */
  readonly stored: Original = { id: 0 };
  readonly #groups = new Map<Original, Group>();
  readonly #structs = new Map<ArrayValue, Map<string, Original>>();

  originalsOf(value: Val): Original[] {
    if (value.kind === 'reference') return value.arrays.map((array) => this.#structsIn(array, value));
    return isLiteral(value) ? [value] : [];
  }

  isShared(original: Original): boolean {
    return this.#groups.has(original);
  }

  mayBeSame(a: Val, b: Val): boolean {
    const [ofA, ofB] = [a, b].map((value) => this.originalsOf(value).map((original) => this.#groups.get(original)));
    return ofA.some((group) => group && ofB.includes(group));
  }

  link(originals: readonly Original[]): void {
    const groups = new Set([...new Set(originals)].map((original) => this.#groupOf(original)));
    const [kept, ...younger] = [...groups].sort((a, b) => a.oldest - b.oldest);
    for (const { oldest, members } of younger) {
      this.merges.push(oldest);
      kept.members.push(...members);
      for (const member of members) this.#groups.set(member, kept);
    }
  }

  /** Notes in `state` that `key` of `changed` has been assigned. */
  spoilOthers(state: State, changed: Val, key: string): void {
    for (const original of this.originalsOf(changed)) {
      for (const other of this.#groups.get(original)?.members ?? []) {
        const cell = other !== original && other.cells?.get(key);
        if (cell && state.has(cell)) state.set(cell, STALE);
      }
    }
  }

  #structsIn(array: ArrayValue, { type }: Reference): Original {
    const byType = entryOf(this.#structs, array, () => new Map<string, Original>());
    return entryOf(byType, type.name, () => ({ id: array.id }));
  }

  #groupOf(original: Original): Group {
    return entryOf(this.#groups, original, () => ({ oldest: original.id, members: [original] }));
  }
}
