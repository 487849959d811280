/** As much of little-endian ELF as containers and native code need: sections, notes and exported names. */
import { alignUp } from '../core/numbers.js';
import { ByteReader, startsWith } from './byte-reader.js';

export interface ElfSection {
  name: string;
  type: number;
  flags: number;
  /** Where it lies once the file is loaded. */
  address: number;
  bytes: Uint8Array;
}

export interface Elf {
  type: number;
  machine: number;
  sections: ElfSection[];
}

export interface ElfNote {
  owner: string;
  type: number;
  description: Uint8Array;
}

const SECTION_NULL = 0;
const SECTION_NOTE = 7;
const SECTION_NO_BITS = 8;
const SYMBOL_BYTES = 24;
const MOST_NAME_BYTES = 1024;

/** Where fields lie in the file's header and in a section's, by the file's class. */
const LAYOUTS = {
  1: { wordBytes: 4, tableAt: 32, entryBytesAt: 46, entryBytes: 40, offsetAt: 16, sizeAt: 20 },
  2: { wordBytes: 8, tableAt: 40, entryBytesAt: 58, entryBytes: 64, offsetAt: 24, sizeAt: 32 },
} as const;

export function isElf(bytes: Uint8Array): boolean {
  return startsWith(bytes, [0x7f, 0x45, 0x4c, 0x46]);
}

export function readElf(bytes: Uint8Array): Elf {
  const file = new ByteReader(bytes, 'ELF file');
  const fileClass = file.unsigned(4, 1);
  if (fileClass !== 1 && fileClass !== 2) throw file.invalid(`its class is ${fileClass}, not 1 or 2`);
  if (file.unsigned(5, 1) !== 1) throw file.invalid('it is not little-endian');
  const { wordBytes, tableAt, entryBytesAt, entryBytes, offsetAt, sizeAt } = LAYOUTS[fileClass];
  const table = file.unsigned(tableAt, wordBytes);
  const [stride, count, namesIndex] = [0, 2, 4].map((offset) => file.unsigned(entryBytesAt + offset, 2));
  if (count > 0 && stride < entryBytes) throw file.invalid(`its section headers take only ${stride} bytes each`);
  if (count > 0 && namesIndex >= count) throw file.invalid(`its names are in section ${namesIndex} of ${count}`);

  const unnamed = Array.from({ length: count }, (_, index) => {
    const header = table + index * stride;
    const type = file.unsigned(header + 4, 4);
    const [offset, size] = [offsetAt, sizeAt].map((field) => file.unsigned(header + field, wordBytes));
    const empty = type === SECTION_NULL || type === SECTION_NO_BITS;
    const contents = empty ? new Uint8Array() : file.slice(offset, size, `section ${index}`);
    const [flags, address] = [file.unsigned(header + 8, 4), file.unsigned(header + 8 + wordBytes, wordBytes)];
    return { nameAt: file.unsigned(header, 4), type, flags, address, bytes: contents };
  });
  const noteBytes = unnamed.reduce(
    (sum, section) => sum + (section.type === SECTION_NOTE ? section.bytes.length : 0),
    0,
  );
  if (noteBytes > bytes.length) throw file.invalid('its note sections overlap');

  const names = new ByteReader(unnamed[namesIndex]?.bytes ?? new Uint8Array(), 'ELF section name table');
  const sections = unnamed.map(({ nameAt, ...section }) => {
    const name = namesIndex === 0 ? '' : names.string(nameAt).toString('latin1', 0, MOST_NAME_BYTES);
    return { name, ...section };
  });
  return { type: file.unsigned(16, 2), machine: file.unsigned(18, 2), sections };
}

/** The notes of every note section, in order. */
export function* notesOf(elf: Elf): Generator<ElfNote> {
  for (const section of elf.sections) {
    if (section.type !== SECTION_NOTE) continue;
    const notes = new ByteReader(section.bytes, `ELF note section ${section.name}`);
    for (let start = 0; start + 12 <= section.bytes.length; ) {
      const [ownerBytes, descriptionBytes, type] = [0, 4, 8].map((offset) => notes.unsigned(start + offset, 4));
      const owner = notes.slice(start + 12, ownerBytes, "a note's owner").toString('latin1', 0, ownerBytes - 1);
      const descriptionAt = start + 12 + alignUp(ownerBytes, 4);
      yield { owner, type, description: notes.slice(descriptionAt, descriptionBytes, 'a note') };
      start = descriptionAt + alignUp(descriptionBytes, 4);
    }
  }
}

/** The names that a 64-bit shared library defines for others. Undefined if its sections have been stripped. */
export function definedSymbols({ sections }: Elf): Set<string> | undefined {
  const [symbols, names] = ['.dynsym', '.dynstr'].map((wanted) => sections.find(({ name }) => name === wanted));
  if (!symbols || !names) return undefined;
  const [table, texts] = [
    new ByteReader(symbols.bytes, 'ELF symbol table'),
    new ByteReader(names.bytes, 'ELF name table'),
  ];
  const defined = new Set<string>();
  for (let at = 0; at + SYMBOL_BYTES <= symbols.bytes.length; at += SYMBOL_BYTES)
    if (table.unsigned(at + 6, 2) !== SECTION_NULL) defined.add(texts.string(table.unsigned(at, 4)).toString());
  return defined;
}

/** Whether this is native code for an Intel GPU. Its `.spv` section, if it has one, is the SPIR-V that it was built from. */
export function isZebin(elf: Elf): boolean {
  return elf.sections.some(({ name }) => name === '.ze_info');
}
