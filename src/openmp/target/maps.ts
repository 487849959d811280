/**
 * What a construct's clauses do to a device's data environment, by the rules of OpenMP 5.2. The order of the items does not
 * matter: a construct counts each mapping once, copies to those that it made, and copies from those that it ends.
 */
import { OffloadError } from '../../core/error.js';
import { invalid } from '../../runtime/checks.js';
import type { Region } from '../../runtime/memory/block.js';
import { hex } from '../server/program-memory.js';
import { type Construct, type Item, MapFlag, nameOf } from './construct.js';
import { Info, inform, nameOfMapping, showMapping, showTransfer } from './info.js';
import { stridedPieces } from './strides.js';
import { Mapping } from './table.js';
import type { Target } from './target.js';

/** A section keeps its place relative to its base within this many bytes, so that a struct's members stay aligned. */
const BASE_ALIGNMENT = 128;
const POINTER_BYTES = 8;

let passes = 0;

export const wordBytes = (value: bigint): Uint8Array => new Uint8Array(BigUint64Array.of(value).buffer);

/** Whether the item names storage that is mapped as it stands. */
const isStorage = ({ flags, hasMapper }: Item) =>
  !hasMapper && !(flags & (MapFlag.literal | MapFlag.private | MapFlag.attach));

/** One pass over a construct's items. A region has two: one to enter, and one to exit. */
export class Maps {
  readonly #target: Target;
  readonly #construct: Construct;
  readonly #number = ++passes;
  /** The program's own values of the attached pointers that a copy from the device overwrites. */
  #hostPointers: Map<number, bigint> | undefined;

  constructor(target: Target, construct: Construct) {
    this.#target = target;
    this.#construct = construct;
  }

  async enter(): Promise<void> {
    const { items } = this.#construct;
    for (const item of items) if (item.flags & MapFlag.present) this.#checkPresent(item);
    const storage = items.filter(isStorage);
    // Whatever holds another item is larger than it, and must be made first.
    for (const item of storage.toSorted((a, b) => b.bytes - a.bytes)) this.#reserve(item);
    for (const item of storage) {
      if (item.flags & MapFlag.pointee && !this.#find(item, item.base, POINTER_BYTES))
        this.#make(item, item.base, item.base, POINTER_BYTES);
      const mapping = this.#find(item);
      if (mapping) this.#count(mapping, item, 1);
      else if (!(item.flags & MapFlag.implicit))
        this.#inform(Info.empty, () => `variable ${this.#nameOf(item)} does not have a valid device counterpart`);
      if (item.flags & MapFlag.pointee) this.#count(this.#find(item, item.base, POINTER_BYTES)!, item, 1);
      if (mapping && item.flags & MapFlag.to && (mapping.madeBy === this.#number || item.flags & MapFlag.always))
        await this.#copy('to', mapping, item);
    }
    for (const item of items) {
      if (item.flags & (MapFlag.literal | MapFlag.private)) continue;
      if (item.flags & MapFlag.attach || (item.flags & MapFlag.pointee && !item.hasMapper)) await this.#attach(item);
      if (item.flags & MapFlag.returned)
        this.#target.client.memory.setWord(this.#construct.word('bases') + 8 * item.index, this.translate(item));
    }
  }

  /** Ends with the queue idle. */
  async exit(checksPresence: boolean): Promise<void> {
    const { items } = this.#construct;
    const ended = new Set<Mapping>();
    const release = (mapping: Mapping | undefined, item: Item, deletes: boolean) => {
      if (!mapping) return;
      this.#count(mapping, item, -1);
      if (deletes && mapping.references !== Infinity) mapping.references = 0;
      if (mapping.isUnused) ended.add(mapping);
    };
    if (checksPresence) for (const item of items) if (item.flags & MapFlag.present) this.#checkPresent(item);
    for (const item of items) {
      if (!isStorage(item)) continue;
      release(this.#findUsable(item), item, (item.flags & MapFlag.delete) !== 0);
      if (item.flags & MapFlag.pointee) release(this.#find(item, item.base, POINTER_BYTES), item, false);
    }
    for (const item of items) {
      const mapping = isStorage(item) && item.flags & MapFlag.from ? this.#findUsable(item) : undefined;
      if (mapping && (mapping.isUnused || item.flags & MapFlag.always)) await this.#copy('from', mapping, item);
    }
    await this.#finish();
    // Mappings are mostly made in order of address, and the table is quickest to shorten from its end.
    for (const mapping of [...ended].reverse()) {
      this.#inform(Info.changed, () => `Removing map entry with ${showMapping(this.#target, mapping)}`);
      this.#target.table.remove(mapping);
      mapping.region!.block.release();
    }
  }

  /** Ends with the queue idle. Data that is not mapped is left alone. */
  async update(): Promise<void> {
    for (const whole of this.#construct.items) {
      if (whole.flags & MapFlag.present && !(whole.flags & MapFlag.strided)) this.#checkPresent(whole);
      if (!isStorage(whole)) continue;
      for (const item of whole.flags & MapFlag.strided ? stridedPieces(this.#target.client.memory, whole) : [whole]) {
        if (item !== whole && item.flags & MapFlag.present) this.#checkPresent(item);
        const mapping = this.#findUsable(item);
        if (mapping && item.flags & MapFlag.to) await this.#copy('to', mapping, item);
        if (mapping && item.flags & MapFlag.from) await this.#copy('from', mapping, item);
      }
    }
    await this.#finish();
  }

  /** The device's address of an item's base. A pointer to nothing that is mapped keeps its value. */
  translate(item: Item): bigint {
    const isIndirect = item.flags & (MapFlag.pointee | MapFlag.attach);
    const base = isIndirect ? this.#target.client.memory.word(item.base) : item.value;
    return this.#find(item, item.begin, item.flags & MapFlag.attach ? 0 : item.bytes)?.translate(Number(base)) ?? base;
  }

  #find(item: Item, begin = item.begin, bytes = item.bytes): Mapping | undefined {
    const mapping = this.#target.table.find(begin, bytes);
    if (!mapping || mapping.region) return mapping;
    const problem = `${this.#describe(item)} was mapped before this process was forked, and the device's copy is its parent's`;
    throw new OffloadError('UNSUPPORTED', problem);
  }

  /** Only what the compiler maps by itself may be partly present. */
  #findUsable(item: Item): Mapping | undefined {
    const mapping = this.#find(item);
    return item.bytes === 0 || item.flags & MapFlag.implicit || mapping?.contains(item.begin, item.bytes)
      ? mapping
      : undefined;
  }

  #checkPresent(item: Item): void {
    if (this.#findUsable(item) || item.flags & MapFlag.attach) return;
    throw invalid(`${this.#describe(item)} has the present modifier, but is not mapped on the device`);
  }

  /** Makes sure that the item has storage on the device. */
  #reserve(item: Item): void {
    const { begin, bytes, flags } = item;
    if (bytes < 0) throw invalid(`${this.#describe(item)} has a negative length`);
    const found = this.#find(item);
    if (found && !this.#findUsable(item)) {
      const mapped = `the ${found.end - found.begin} bytes at ${hex(found.begin)}`;
      throw invalid(`${this.#describe(item)} overlaps ${mapped} that are mapped already, but does not lie within them`);
    }
    if (found || bytes === 0) return;
    this.#make(
      item,
      flags & MapFlag.pointee ? Number(this.#target.client.memory.word(item.base)) : item.base,
      begin,
      bytes,
    );
  }

  #make(item: Item, base: number, begin: number, bytes: number): void {
    const padding = (((begin - base) % BASE_ALIGNMENT) + BASE_ALIGNMENT) % BASE_ALIGNMENT;
    let region: Region;
    try {
      region = this.#target.allocate(padding + bytes);
    } catch (error) {
      throw this.#blame(item, error);
    }
    const mapping = new Mapping(
      { begin, end: begin + bytes },
      padding > 0 ? region.part(padding, bytes) : region,
      item.nameAt,
      base,
    );
    mapping.madeBy = this.#number;
    this.#target.table.add(mapping);
  }

  #count(mapping: Mapping, item: Item, step: 1 | -1): void {
    const isNew = mapping.isUnused && step > 0;
    if (item.flags & MapFlag.hold) {
      if (mapping.heldBy === this.#number) return;
      mapping.heldBy = this.#number;
      mapping.holds = Math.max(mapping.holds + step, 0);
    } else {
      if (mapping.countedBy === this.#number) return;
      mapping.countedBy = this.#number;
      mapping.references = Math.max(mapping.references + step, 0);
    }
    if (this.#target.client.settings.info === 0) return;
    if (isNew) this.#inform(Info.changed, () => `Creating new map entry with ${showMapping(this.#target, mapping)}`);
    else
      this.#inform(
        Info.found,
        () => `Mapping exists with ${showMapping(this.#target, mapping, item.begin, item.bytes)}`,
      );
  }

  async #attach(item: Item): Promise<void> {
    const holder = this.#find(item, item.base, POINTER_BYTES);
    if (!holder?.contains(item.base, POINTER_BYTES)) return;
    if (item.flags & MapFlag.attach) {
      const pointee = this.#find(item, item.begin, 0);
      const isDue = item.flags & MapFlag.always || holder.madeBy === this.#number || pointee?.madeBy === this.#number;
      if (!pointee || !(isDue || this.#target.client.settings.alwaysAttaches)) return;
    }
    const value = this.translate(item);
    holder.pointers ??= new Map();
    holder.pointers.set(item.base, value);
    await this.#sendPointer(holder, item.base);
  }

  #sendPointer(holder: Mapping, at: number): Promise<void> {
    return this.#target.copier.send(
      holder.region!.part(at - holder.begin, POINTER_BYTES),
      wordBytes(holder.pointers!.get(at)!),
    );
  }

  /** Copies the part of an item that is mapped. An attached pointer keeps its own value on each side. */
  async #copy(direction: 'to' | 'from', mapping: Mapping, item: Item): Promise<void> {
    const target = this.#target;
    const begin = Math.max(item.begin, mapping.begin);
    const bytes = Math.min(item.begin + item.bytes, mapping.end) - begin;
    if (bytes <= 0) return;
    const region = mapping.region!.part(begin - mapping.begin, bytes);
    this.#inform(Info.transfer, () =>
      showTransfer(direction, begin, region.address!, bytes, nameOfMapping(target, mapping)),
    );
    try {
      if (direction === 'to') await target.copier.send(region, begin);
      for (const at of mapping.pointersIn(begin, bytes)) {
        if (direction === 'to') await this.#sendPointer(mapping, at);
        else this.#keepHostPointer(at);
      }
    } catch (error) {
      throw this.#blame(item, error);
    }
    if (direction === 'from') await target.copier.fetch(region, begin);
  }

  #keepHostPointer(at: number): void {
    this.#hostPointers ??= new Map();
    if (!this.#hostPointers.has(at)) this.#hostPointers.set(at, this.#target.client.memory.word(at));
  }

  async #finish(): Promise<void> {
    await this.#target.copier.finish();
    for (const [at, value] of this.#hostPointers ?? []) this.#target.client.memory.setWord(at, value);
  }

  #inform(bit: number, line: () => string): void {
    if (this.#target.client.settings.info & bit) inform(this.#target, this.#construct.print, line());
  }

  #nameOf({ nameAt }: Item): string {
    return nameOf(this.#target.client.memory, nameAt);
  }

  #describe(item: Item): string {
    return `${item.nameAt ? this.#nameOf(item) : 'an item'} (${item.bytes} bytes at ${hex(item.begin)})`;
  }

  #blame(item: Item, error: unknown): unknown {
    if (!(error instanceof OffloadError)) return error;
    return new OffloadError(error.code, `${this.#describe(item)}: ${error.message}`, { cause: error });
  }
}
