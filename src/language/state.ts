/** What each cell holds on one path. Paths share what they agree on, so a branch costs only as much as it changes. */
import type { Cell, Val } from './values.js';

/** A node of a binary trie that never changes. The bits of a cell's number, lowest first, lead to its node. */
interface Node {
  entry: Entry | undefined;
  even: Node | undefined;
  odd: Node | undefined;
}

type Entry = readonly [Cell, Val];

const EMPTY: Node = { entry: undefined, even: undefined, odd: undefined };

/** Cells are numbered as they are first written, and listed in that order. */
export function byAge(a: Cell, b: Cell): number {
  return a.number! - b.number!;
}

function withEntry(node: Node | undefined, path: number, changed: Entry | undefined): Node | undefined {
  let { entry, even, odd } = node ?? EMPTY;
  if (path === 1) entry = changed;
  else if (path & 1) odd = withEntry(odd, path >> 1, changed);
  else even = withEntry(even, path >> 1, changed);
  return entry || even || odd ? { entry, even, odd } : undefined;
}

function collectDifferences(a: Node | undefined, b: Node | undefined, cells: Set<Cell>): void {
  if (a === b) return;
  if (a?.entry?.[1] !== b?.entry?.[1]) cells.add((a?.entry ?? b!.entry!)[0]);
  collectDifferences(a?.even, b?.even, cells);
  collectDifferences(a?.odd, b?.odd, cells);
}

function entriesOf(node: Node | undefined, entries: Entry[] = []): Entry[] {
  if (!node) return entries;
  if (node.entry) entries.push(node.entry);
  return entriesOf(node.odd, entriesOf(node.even, entries));
}

const isStruct = ({ kind }: Val): boolean => kind === 'reference';

export class State {
  #root: Node | undefined;
  /** The entries that may hold a struct in memory, again. Each barrier looks through them. */
  #references: Node | undefined;
  /** Shared with every copy. */
  #numbering = { last: 0 };

  copy(): State {
    const copy = new State();
    copy.#root = this.#root;
    copy.#references = this.#references;
    copy.#numbering = this.#numbering;
    return copy;
  }

  get(cell: Cell): Val | undefined {
    if (!cell.number) return undefined;
    let node = this.#root;
    for (let path = cell.number; node && path > 1; path >>= 1) node = path & 1 ? node.odd : node.even;
    return node?.entry?.[1];
  }

  has(cell: Cell): boolean {
    return this.get(cell) !== undefined;
  }

  set(cell: Cell, value: Val): void {
    cell.number ??= ++this.#numbering.last;
    this.#root = withEntry(this.#root, cell.number, [cell, value]);
    const isReference = value.kind === 'choice' ? value.options.some(isStruct) : isStruct(value);
    if (isReference || this.#references) {
      this.#references = withEntry(this.#references, cell.number, isReference ? [cell, value] : undefined);
    }
  }

  delete(cell: Cell): void {
    if (!cell.number) return;
    this.#root = withEntry(this.#root, cell.number, undefined);
    this.#references &&= withEntry(this.#references, cell.number, undefined);
  }

  /** The cells in which any of the others differs from this, or which only some of them have. */
  differences(others: readonly State[]): Cell[] {
    const cells = new Set<Cell>();
    for (const other of others) collectDifferences(this.#root, other.#root, cells);
    return [...cells].sort(byAge);
  }

  values(): Val[] {
    return entriesOf(this.#root).map(([, value]) => value);
  }

  references(): Entry[] {
    return entriesOf(this.#references).sort(([a], [b]) => byAge(a, b));
  }
}
