/** The data of a 64-bit executable or shared library, as it lies in memory when the file is loaded at address 0. */
import type { OffloadError } from '../core/error.js';
import { ByteReader } from './byte-reader.js';
import type { Elf, ElfSection } from './elf.js';

const SECTION_RELOCATIONS = 4;
const Flag = { loaded: 2, code: 4 } as const;
const RELOCATION_BYTES = 24;
/** By machine, for x86-64 and AArch64: the relocation that adds the address at which the file is loaded. */
const RELATIVE: Readonly<Record<number, number | undefined>> = { 62: 8, 183: 1027 };
/** Pointers may lead to the same bytes again and again. A sound file's are followed to far less than this many times its size. */
const MOST_TIMES_READ = 8;
const MOST_SECTIONS = 256;

export class LoadedElf {
  readonly data: readonly ElfSection[];
  /** By address, the pointers that the loader writes. */
  readonly #relocated = new Map<number, number>();
  readonly #format: string;
  #bytesLeft: number;

  /** `format` names the file in errors. */
  constructor({ machine, sections }: Elf, fileBytes: number, format: string) {
    this.#format = format;
    this.#bytesLeft = MOST_TIMES_READ * fileBytes;
    const loaded = sections.filter(
      ({ flags, bytes }) => flags & Flag.loaded && !(flags & Flag.code) && bytes.length > 0,
    );
    this.data = loaded.filter(({ type, address }) => type !== SECTION_RELOCATIONS && address > 0);
    if (this.data.length > MOST_SECTIONS) throw this.invalid(`it has more than ${MOST_SECTIONS} sections of data`);
    for (const { bytes } of loaded) this.#charge(bytes.length);
    for (const { bytes } of loaded.filter(({ type }) => type === SECTION_RELOCATIONS)) {
      const table = new ByteReader(bytes, format);
      for (let at = 0; at + RELOCATION_BYTES <= bytes.length; at += RELOCATION_BYTES) {
        if (table.unsigned(at + 8, 4) === RELATIVE[machine])
          this.#relocated.set(table.unsigned(at, 8), table.unsigned(at + 16, 8));
      }
    }
  }

  invalid(problem: string): OffloadError {
    return new ByteReader(new Uint8Array(), this.#format).invalid(problem);
  }

  /** A pointer or a 64-bit number. It is 0 outside the data. */
  word(address: number): number {
    const rest = this.#from(address);
    return this.#relocated.get(address) ?? (rest.bytes.length < 8 ? 0 : rest.unsigned(0, 8));
  }

  /** A view, not a copy. */
  take(address: number, length: number): Buffer {
    const bytes = this.#from(address).slice(0, length, `the data at address ${address}`);
    this.#charge(length);
    return bytes;
  }

  /** The string that a pointer leads to; empty for a null one. */
  text(pointer: number): string {
    const address = this.word(pointer);
    const bytes = address ? this.#from(address).string(0) : Buffer.alloc(0);
    this.#charge(bytes.length);
    return bytes.toString();
  }

  /** The address of each record of an array, given that of its two pointers: to its start and to its end. */
  records(pointers: number, recordBytes: number): number[] {
    const [start, end] = [this.word(pointers), this.word(pointers + 8)];
    if (end < start || (end - start) % recordBytes !== 0)
      throw this.invalid(`the array at address ${start} ends at ${end}`);
    const { length } = this.take(start, end - start);
    return Array.from({ length: length / recordBytes }, (_, index) => start + index * recordBytes);
  }

  #from(at: number): ByteReader {
    const section = this.data.find(({ address, bytes }) => at >= address && at < address + bytes.length);
    return new ByteReader(section?.bytes.subarray(at - section.address) ?? new Uint8Array(), this.#format);
  }

  #charge(bytes: number): void {
    this.#bytesLeft -= bytes;
    if (this.#bytesLeft < 0) throw this.invalid('its records overlap');
  }
}
