/** Which commands use which bytes. Two commands whose bytes overlap, one of them writing, run in the order of the calls. */
import type { ByteSet } from './byte-sets.js';
import type { Command, Fence } from './command.js';
import type { Spoil } from './spoils.js';
import type { Stream } from './stream.js';

/** An `update` reads and writes. A `write` may leave some bytes as they were, and a `replace` leaves none. */
export type Mode = 'read' | 'update' | 'write' | 'replace';

/** The bytes from `from` up to but not including `to`. */
export interface ByteRange {
  readonly from: number;
  readonly to: number;
}

export interface Access extends ByteSet {
  readonly storage: Storage;
  readonly mode: Mode;
}

/** A launch lists them by argument, so there are gaps. */
export type Accesses = readonly (Access | undefined)[];

export function overlap(a: ByteRange, b: ByteRange): boolean {
  return Math.max(a.from, b.from) < Math.min(a.to, b.to);
}

export function covers(outer: ByteRange, inner: ByteRange): boolean {
  return outer.from <= inner.from && inner.to <= outer.to;
}

export function within<T extends ByteRange>(part: T, { from, to }: ByteRange): T {
  return { ...part, from: Math.max(part.from, from), to: Math.min(part.to, to) };
}

export function isRead(access: Access | undefined): access is Access {
  return access?.mode === 'read' || access?.mode === 'update';
}

export function isWritten(access: Access | undefined): access is Access {
  return access !== undefined && access.mode !== 'read';
}

/** The positions of the last commands of one stream that used a range, and that wrote to it. */
interface Use {
  stream: Stream;
  from: number;
  to: number;
  used: number;
  written: number;
}

/** Past this many, a stream's ranges are merged. That may add a needless dependency, but never loses one. */
const MOST_USES = 32;

/** The scheduler's record of one allocation, or of one buffer of the user's. */
export class Storage {
  /** Set once its address is known outside the runtime. It stands for all such memory of the context. */
  indirect: Storage | undefined = undefined;
  /** Absent while all of it is sound. */
  spoils: Spoil[] | undefined = undefined;
  /** It is a user's buffer, which a failure leaves as it was. So it is spoiled only until the fault has been heard. */
  readonly isPlain: boolean;
  readonly #uses: Use[] = [];

  constructor(isPlain = false) {
    this.isPlain = isPlain;
  }

  /** Makes a command depend on the earlier uses that conflict with it, and notes its own. Mostly it allocates nothing. */
  claim(command: Command, from: number, to: number, writes: boolean): void {
    const uses = this.#uses;
    const { stream, position } = command;
    const only = uses.length === 1 && stream.inOrder ? uses[0] : undefined;
    // Most memory is used again as it was the last time, and by one queue.
    if (only !== undefined && only.stream === stream && only.from === from && only.to === to) {
      only.used = position;
      if (writes) only.written = position;
    } else if (from < to) this.#claimAmongOthers(command, from, to, writes);
  }

  #claimAmongOthers(command: Command, from: number, to: number, writes: boolean): void {
    const uses = this.#uses;
    const { stream } = command;
    for (let index = uses.length - 1; index >= 0; index--) {
      const use = uses[index];
      if (use.stream !== stream && use.stream.isPast(use.used)) uses.splice(index, 1);
      else if ((use.stream !== stream || !stream.inOrder) && use.from < to && from < use.to) {
        command.dependOn(use.stream, writes ? use.used : use.written);
      }
    }
    this.note(command, from, to, writes);
  }

  /** Notes a use that ends at a fence. */
  note({ stream, position }: Fence, from: number, to: number, writes: boolean): void {
    const use = this.#useFor(stream, from, to);
    use.used = Math.max(use.used, position);
    if (writes) use.written = Math.max(use.written, position);
  }

  /** The uses that have not retired, of a range or of all. */
  pendingUses(range: ByteRange = { from: 0, to: Infinity }, onlyWrites = false): Fence[] {
    const lastOf = ({ used, written }: Use) => (onlyWrites ? written : used);
    const pending = this.#uses.filter((use) => overlap(use, range) && !use.stream.isPast(lastOf(use)));
    return pending.map((use) => ({ stream: use.stream, position: lastOf(use) }));
  }

  #useFor(stream: Stream, from: number, to: number): Use {
    const uses = this.#uses;
    let retired: Use | undefined;
    let sibling: Use | undefined;
    let siblings = 0;
    for (let index = 0; index < uses.length; index++) {
      const use = uses[index];
      if (use.stream === stream && use.from === from && use.to === to) return use;
      if (use.stream.isPast(use.used)) retired = use;
      else if (use.stream === stream) {
        sibling = use;
        siblings++;
      }
    }
    if (!retired && sibling && siblings >= MOST_USES) {
      sibling.from = Math.min(sibling.from, from);
      sibling.to = Math.max(sibling.to, to);
      return sibling;
    }
    const use = retired ?? uses[uses.push({ stream, from, to, used: 0, written: 0 }) - 1];
    use.stream = stream;
    use.from = from;
    use.to = to;
    use.used = use.written = 0;
    return use;
  }
}
