/** The device code that a process has registered, which is one description for each executable or shared library. */
import { OffloadError } from '../../core/error.js';
import type { ProgramMemory } from '../server/program-memory.js';

const IMAGE_WORDS = 4;
const ENTRY_WORDS = 7;
const ENTRY_VERSION = 1;
const OPENMP_KIND = 1;
const EntryFlag = { indirect: 0x8, requirements: 0x10, virtualTable: 0x20 };
/** The requirements that no device meets, since none can reach into the program's process. */
const UNMET = { reverse_offload: 0x2, unified_shared_memory: 0x8 };

export interface Binary {
  /** The same code, for one target or several. */
  readonly images: Uint8Array[];
  /** The name of each region's kernel, by the address that stands for it on the host. */
  readonly regions: Map<number, string>;
  readonly globals: { name: string; begin: number; bytes: number }[];
  unmetRequirement?: string | undefined;
}

export class Registry {
  /** By the address of the description. */
  readonly binaries = new Map<number, Binary>();
  /** Counts the changes. */
  version = 0;
  readonly #memory: ProgramMemory;

  constructor(memory: ProgramMemory) {
    this.#memory = memory;
  }

  add(description: number): void {
    const memory = this.#memory;
    const [count, imagesAt, firstEntry, endOfEntries] = memory.words(description, 4);
    const images = Array.from({ length: Number(BigInt.asIntN(32, count)) }, (_, index) => {
      const [start, end] = memory.words(Number(imagesAt) + 8 * IMAGE_WORDS * index, 2);
      return memory.read(Number(start), Number(end - start));
    });
    const binary: Binary = { images, regions: new Map(), globals: [] };
    const entries = memory.words(Number(firstEntry), Number(endOfEntries - firstEntry) / 8);
    for (let at = 0; at < entries.length; at += ENTRY_WORDS)
      this.#addEntry(binary, entries.subarray(at, at + ENTRY_WORDS));
    this.binaries.set(description, binary);
    this.version++;
  }

  remove(description: number): void {
    this.binaries.delete(description);
    this.version++;
  }

  binaryOf(region: number): Binary | undefined {
    for (const binary of this.binaries.values()) if (binary.regions.has(region)) return binary;
    return undefined;
  }

  #addEntry(binary: Binary, [reserved, header, address, name, size, data]: BigUint64Array): void {
    const [version, kind, flags] = [header & 0xffffn, (header >> 16n) & 0xffffn, header >> 32n].map(Number);
    if (reserved !== 0n || version !== ENTRY_VERSION) {
      const message = 'the program lists its device code in a form that Offlane does not know; build it with clang 22';
      throw new OffloadError('INVALID_IMAGE', message);
    }
    if (kind !== OPENMP_KIND || flags & (EntryFlag.indirect | EntryFlag.virtualTable)) return;
    if (flags & EntryFlag.requirements)
      binary.unmetRequirement ??= Object.entries(UNMET).find(([, bit]) => Number(data) & bit)?.[0];
    else if (size === 0n) binary.regions.set(Number(address), this.#memory.text(Number(name)));
    else binary.globals.push({ name: this.#memory.text(Number(name)), begin: Number(address), bytes: Number(size) });
  }
}
