/** Which of the program's memory has a counterpart on a device. */
import type { Region } from '../../runtime/memory/block.js';

/** Addresses in the program, up to but not including `end`. */
export interface Span {
  readonly begin: number;
  readonly end: number;
}

export class Mapping implements Span {
  readonly base: number;
  readonly begin: number;
  readonly end: number;
  /** Absent for data that was mapped in the process from which this one was forked. */
  readonly region: Region | undefined;
  readonly address: bigint;
  /** A name, or the address of a description. */
  readonly name: string | number;
  /** Infinity where the memory is not the mapping's own, as for a `declare target` variable. */
  references = 0;
  /** References from `ompx_hold`, which `delete` leaves alone. */
  holds = 0;
  /** The device's value of each attached pointer in it, by the pointer's address in the program. */
  pointers: Map<number, bigint> | undefined;
  /** The numbers of the constructs that made it, and that last changed each count. Each changes a count only once. */
  madeBy = 0;
  countedBy = 0;
  heldBy = 0;

  constructor({ begin, end }: Span, region: Region | undefined, name: string | number, base = begin) {
    this.base = base;
    this.begin = begin;
    this.end = end;
    this.region = region;
    this.address = region?.address ?? 0n;
    this.name = name;
  }

  get isUnused(): boolean {
    return this.references + this.holds === 0;
  }

  contains(begin: number, bytes: number): boolean {
    return begin >= this.begin && begin + bytes <= this.end;
  }

  /** What an address of the program becomes. It may lie outside the mapping, as the base of a section does. */
  translate(address: number): bigint {
    return BigInt.asUintN(64, this.address + BigInt(address - this.begin));
  }

  /** The addresses of the attached pointers that overlap some bytes. */
  pointersIn(begin: number, bytes: number): number[] {
    const { pointers } = this;
    if (!pointers) return [];
    // An array of structs has many pointers, and its members are copied one at a time.
    const candidates =
      bytes < pointers.size ? Array.from({ length: bytes + 7 }, (_, at) => begin - 7 + at) : [...pointers.keys()];
    return candidates.filter((at) => at > begin - 8 && at < begin + bytes && pointers.has(at));
  }
}

export class MappingTable {
  /** In order of address. No two overlap. */
  readonly mappings: Mapping[] = [];

  /** A mapping that overlaps some bytes, or for none at all the one in which the address lies. */
  find(begin: number, bytes: number): Mapping | undefined {
    const after = this.#firstAfter(begin);
    const before = after > 0 ? this.mappings[after - 1] : undefined;
    if (before && begin < before.end) return before;
    const next = after < this.mappings.length ? this.mappings[after] : undefined;
    if (!next) return undefined;
    // A pointer also matches a section that was mapped through it, though the section starts further on.
    return (bytes === 0 ? begin >= next.base : begin + bytes > next.begin) ? next : undefined;
  }

  add(mapping: Mapping): void {
    this.mappings.splice(this.#firstAfter(mapping.begin), 0, mapping);
  }

  remove(mapping: Mapping): void {
    const index = this.#firstAfter(mapping.begin) - 1;
    if (this.mappings[index] === mapping) this.mappings.splice(index, 1);
  }

  /** What the program has mapped itself, and not declared. */
  spans(): Span[] {
    return this.mappings.filter(({ name }) => typeof name === 'number').map(({ begin, end }) => ({ begin, end }));
  }

  #firstAfter(address: number): number {
    let [low, high] = [0, this.mappings.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.mappings[middle].begin <= address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
