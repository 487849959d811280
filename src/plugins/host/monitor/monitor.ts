/** Watches one launch under `OFFLANE_CHECK`, and stops it at its first data race or overrun. */
import type { ErrorCode } from '../../../core/error.js';
import {
  ACCESS_KINDS,
  type AccessSite,
  type Observations,
  ObservedSpace,
  type Observer,
  UNKNOWN_OBJECT,
} from '../../../core/observations.js';
import { Order } from './order.js';
import { Access, PAGE_BITS, ShadowPage, SLOTS } from './shadow.js';

/** Thrown through the kernel's code, to stop it. */
export class Finding extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export interface WatchedLaunch {
  groupSize: number;
  subgroupSize: number;
  /** For each object: its size in bytes, which may be infinite, and 1 if nothing writes it during the launch. */
  sizes: ArrayLike<number>;
  unwritten: ArrayLike<number>;
  globalId(group: number, item: number): number[];
}

const [READ, WRITE, ATOMIC_READ, ATOMIC_WRITE] = ACCESS_KINDS.keys();
/** For each kind of access, those that race with it. */
const CONFLICTS = [[WRITE, ATOMIC_WRITE], [READ, WRITE, ATOMIC_READ, ATOMIC_WRITE], [WRITE], [READ, WRITE]];
const VERBS = { read: 'read', write: 'wrote', atomicRead: 'atomically read', atomicWrite: 'atomically updated' };

export class Monitor {
  readonly #observations: Observations;
  readonly #launch: WatchedLaunch;
  readonly #order: Order;
  /** By site, the index of its kind of access, or -1. */
  readonly #kinds: Int8Array;
  readonly #pages = new Map<number, ShadowPage>();

  constructor(observations: Observations, launch: WatchedLaunch) {
    this.#observations = observations;
    this.#launch = launch;
    this.#order = new Order(launch.groupSize, launch.subgroupSize);
    this.#kinds = Int8Array.from(observations.sites, ({ kind }) => ACCESS_KINDS.indexOf(kind as AccessSite['kind']));
  }

  readonly observe: Observer = (index, group, item, object, offsetLow, offsetHigh, space, start, top, low, high) => {
    const [order, kind] = [this.#order, this.#kinds[index]];
    order.enter(group);
    if (kind < 0) return this.#synchronise(index, item);
    const { bytes, releases } = this.#observations.sites[index] as AccessSite;
    const offset = (offsetLow >>> 0) + offsetHigh * 2 ** 32;
    if (object !== UNKNOWN_OBJECT) {
      const size = this.#launch.sizes[object];
      if ((offset < 0 && size < Infinity) || offset + bytes > size)
        throw this.#overrun(index, group, item, object, offset);
      if (this.#launch.unwritten[object]) return;
    }
    if (space === ObservedSpace.private) return;
    if (releases) order.release(item);
    if (kind >= ATOMIC_READ) order.acquire(item);
    for (let done = 0; done < bytes; ) {
      const address = (start >>> 0) + top * 2 ** 32 + done;
      const page = this.#pageOf(address);
      page.refineFor(start | bytes);
      const value = ((done < 4 ? low : high) >>> (8 * done)) & (-1 >>> (32 - (8 << page.shift)));
      const at = page.indexOf(address);
      const rival = this.#findRival(page, at, kind, item, space, value);
      if (rival) throw this.#race(rival.subarray(at), index, group, item, this.#place(object, offset, bytes, space));
      const plane = this.#chooseSlot(page, at, kind, item, space);
      if (plane) {
        plane[at + Access.time] = order.time;
        plane[at + Access.group] = group;
        plane[at + Access.item] = item;
        plane[at + Access.site] = index;
        plane[at + Access.value] = value;
      }
      done += 1 << page.shift;
    }
  };

  #synchronise(index: number, item: number): void {
    const site = this.#observations.sites[index];
    if ('isLocalOnly' in site) this.#order.passBarrier(item, site.kind === 'subgroupBarrier', site.isLocalOnly);
    else this.#order.release(item);
  }

  #pageOf(address: number): ShadowPage {
    const key = Math.floor(address / 2 ** PAGE_BITS);
    return this.#pages.get(key) ?? this.#pages.set(key, new ShadowPage()).get(key)!;
  }

  /** Whether a slot is empty, or holds an access that is ordered before the work-item's next. */
  #isPast(plane: Int32Array | undefined, at: number, item: number, space: number): boolean {
    const time = plane?.[at + Access.time];
    return !time || this.#order.precedes(plane[at + Access.group], plane[at + Access.item], time, item, space);
  }

  /** Gives the plane of an access that races with this one. Stores of equal values do not, as their order cannot matter. */
  #findRival(page: ShadowPage, at: number, kind: number, item: number, space: number, value: number) {
    for (const other of CONFLICTS[kind]) {
      for (let slot = 0; slot < SLOTS; slot++) {
        const plane = page.planes[other * SLOTS + slot];
        if (this.#isPast(plane, at, item, space)) continue;
        if (kind !== WRITE || other !== WRITE || plane![at + Access.value] !== value) return plane;
      }
    }
    return undefined;
  }

  /** An access may replace one that precedes it: whatever races with that one, and comes later, races with this one too. */
  #chooseSlot(page: ShadowPage, at: number, kind: number, item: number, space: number): Int32Array | undefined {
    const first = page.plane(kind * SLOTS);
    if (this.#isPast(first, at, item, space)) return first;
    const second = page.plane(kind * SLOTS + 1);
    // A subgroup's barrier could order two of its own accesses at once, so one from another subgroup says more.
    const saysMore = this.#order.subgroupOf(item) !== this.#order.subgroupOf(first[at + Access.item]);
    return saysMore || this.#isPast(second, at, item, space) ? second : undefined;
  }

  #place(object: number, offset: number, bytes: number, space: number): string {
    if (object === UNKNOWN_OBJECT) return `${space === ObservedSpace.local ? 'local' : 'global'} memory`;
    const { name, elementBytes } = this.#observations.objects[object];
    if (elementBytes) return `element ${Math.floor(offset / elementBytes)} of ${name}`;
    return `${bytes === 1 ? `byte ${offset}` : `bytes ${offset} to ${offset + bytes - 1}`} of ${name}`;
  }

  #describe(index: number, group: number, item: number, what: string): string {
    const { kind, line } = this.#observations.sites[index] as AccessSite;
    const sentence = `work-item (${this.#launch.globalId(group, item).join(', ')}) ${VERBS[kind]} ${what}`;
    return line ? `${sentence}\n${line}` : sentence;
  }

  #overrun(index: number, group: number, item: number, object: number, offset: number): Finding {
    const { bytes } = this.#observations.sites[index] as AccessSite;
    const [{ elementBytes }, size] = [this.#observations.objects[object], this.#launch.sizes[object]];
    const length = elementBytes ? `${size / elementBytes} elements` : `${size} bytes`;
    const what = `${this.#place(object, offset, bytes, ObservedSpace.global)}, which has ${length}`;
    return new Finding('OUT_OF_BOUNDS', this.#describe(index, group, item, what));
  }

  #race(rival: Int32Array, index: number, group: number, item: number, place: string): Finding {
    const why = rival[Access.group] === group ? 'with no barrier between them' : 'from another group';
    const lines = [
      `data race on ${place}`,
      this.#describe(rival[Access.site], rival[Access.group], rival[Access.item], 'it'),
      `and ${this.#describe(index, group, item, `it, ${why}`)}`,
    ];
    return new Finding('KERNEL_FAULT', lines.join('\n'));
  }
}
