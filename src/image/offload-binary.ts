/** LLVM's OffloadBinary, versions 1 and 2. */
import { ByteReader, startsWith } from './byte-reader.js';
import type { Payload } from './payload.js';

const Header = { version: 4, size: 8, entries: 16, entryCount: 24, bytes: 32 } as const;
const Entry = { flags: 4, strings: 8, stringCount: 16, image: 24, imageSize: 32, bytes: 40 } as const;
const METADATA_ONLY = 1;
const MOST_ENTRIES = 1024;
const MOST_STRINGS = 256;
const KEYS = ['triple', 'arch', 'compile-opts', 'link-opts'];

export function isOffloadBinary(bytes: Uint8Array): boolean {
  return startsWith(bytes, [0x10, 0xff, 0x10, 0xad]);
}

function readStrings(binary: ByteReader, entry: number, version: number): Map<string, string> {
  const first = binary.unsigned(entry + Entry.strings, 8);
  const count = binary.unsigned(entry + Entry.stringCount, 8);
  if (count > MOST_STRINGS) throw binary.invalid(`an entry has ${count} strings; the limit is ${MOST_STRINGS}`);
  const strings = new Map<string, string>();
  for (let index = 0; index < count; index++) {
    const record = first + index * (version === 1 ? 16 : 24);
    const key = binary.string(binary.unsigned(record, 8)).toString('latin1', 0, 32);
    if (!KEYS.includes(key) || strings.has(key)) continue;
    const valueAt = binary.unsigned(record + 8, 8);
    const value = version === 1 ? binary.string(valueAt) : binary.slice(valueAt, binary.unsigned(record + 16, 8), key);
    strings.set(key, value.toString('utf8', 0, 2 ** 16).split('\0', 1)[0]);
  }
  return strings;
}

function readEntries(binary: ByteReader, payloads: Payload[]): void {
  const version = binary.unsigned(Header.version, 4);
  if (version !== 1 && version !== 2) throw binary.invalid(`its version is ${version}; only 1 and 2 can be read`);
  const first = binary.unsigned(Header.entries, 8);
  const count = version === 1 ? 1 : binary.unsigned(Header.entryCount, 8);
  if (payloads.length + count > MOST_ENTRIES) throw binary.invalid(`it has more than ${MOST_ENTRIES} entries`);
  for (let index = 0; index < count; index++) {
    const entry = first + index * Entry.bytes;
    if (version === 2 && binary.unsigned(entry + Entry.flags, 4) & METADATA_ONLY) continue;
    const [offset, size] = [Entry.image, Entry.imageSize].map((field) => binary.unsigned(entry + field, 8));
    const strings = readStrings(binary, entry, version);
    const joined = (...keys: string[]) => keys.flatMap((key) => strings.get(key) || []).join(' ');
    const target = joined('triple', 'arch');
    payloads.push({
      label: `entry ${payloads.length}${target && ` (${target})`}`,
      parts: [binary.slice(offset, size, 'an image')],
      options: joined('compile-opts', 'link-opts'),
      target,
    });
  }
}

/** The entries of every binary in a row of them. Zeros may pad each. */
export function readOffloadBinaries(bytes: Uint8Array): Payload[] {
  const file = new ByteReader(bytes, 'OffloadBinary');
  const payloads: Payload[] = [];
  for (let start = 0; start < bytes.length; ) {
    if (!isOffloadBinary(bytes.subarray(start))) throw file.invalid(`offset ${start} holds no further binary`);
    const size = file.unsigned(start + Header.size, 8);
    if (size < Header.bytes) throw file.invalid(`its size of ${size} bytes is less than its header's`);
    readEntries(new ByteReader(file.slice(start, size, 'the binary'), 'OffloadBinary'), payloads);
    start += size;
    while (bytes[start] === 0) start++;
  }
  return payloads;
}
