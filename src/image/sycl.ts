/**
 * A linked SYCL program or library. Its images lie in one section, and a record in its data describes each: where it is,
 * its target and options, and its property sets. Nothing but symbols, which may be stripped, says where the records are,
 * so they are found by their first bytes and by pointing into that section.
 */
import type { SpecScalar, SyclProperties } from '../spirv/adapt/properties.js';
import { ByteReader } from './byte-reader.js';
import type { Elf, ElfSection } from './elf.js';
import { LoadedElf } from './loaded-elf.js';
import type { Payload } from './payload.js';

/** With `--offload-new-driver`, the section has the name of its target alone. */
const IMAGE_SECTION = /^(__CLANG_OFFLOAD_BUNDLE__sycl-|spir64)/;
const MOST_TARGETS = 64;
const SYCL_KIND = 4;
const MOST_IMAGES = 4096;

/** From version 3, a record lacks the two pointers to a manifest that come before `image`. */
const Record = { kind: 2, target: 8, compileOptions: 16, linkOptions: 24, image: 32, manifestBytes: 16 } as const;
/** From the pointer to the image's start. */
const Tail = { propertySets: 32, bytes: 48 } as const;
const PropertySet = { properties: 8, bytes: 24 } as const;
const Property = { value: 8, size: 24, bytes: 32 } as const;

/** A byte array starts with its length in bits. */
const LENGTH_BYTES = 8;
/** The id of what only pads a specialization constant. */
const PADDING_ID = 2 ** 32 - 1;
/** A kernel has no more parameters than this before any are dropped. */
const MOST_PARAMETERS = 2 ** 16;
/** SYCL's run-time library reads this option itself. No driver knows it. */
const RUNTIME_OPTION = /-ftarget-register-alloc-mode=\S*/g;

/** By name: a number, or the bytes of an array. */
type Properties = Map<string, number | ByteReader>;

function readPropertySets(memory: LoadedElf, at: number): Map<string, Properties> {
  const readProperty = (property: number): [string, number | ByteReader] => {
    const [address, size] = [memory.word(property + Property.value), memory.word(property + Property.size)];
    const name = memory.text(property);
    return [name, address ? new ByteReader(memory.take(address, size), `SYCL property ${name}`) : size];
  };
  const readSet = (set: number): [string, Properties] => [
    memory.text(set),
    new Map(memory.records(set + PropertySet.properties, Property.bytes).map(readProperty)),
  ];
  return new Map(memory.records(at, PropertySet.bytes).map(readSet));
}

function arraysIn(properties: Properties | undefined): [string, ByteReader][] {
  return [...(properties ?? [])].filter((entry): entry is [string, ByteReader] => typeof entry[1] !== 'number');
}

/** Each constant lists the id, offset and size of its scalars. The defaults of all lie end to end. */
function readSpecScalars(sets: Map<string, Properties>): SpecScalar[] {
  const defaults = arraysIn(sets.get('SYCL/specialization constants default values'))[0]?.[1];
  const scalars: SpecScalar[] = [];
  let end = LENGTH_BYTES;
  for (const [symbol, array] of arraysIn(sets.get('SYCL/specialization constants'))) {
    const start = end;
    for (let at = LENGTH_BYTES; at < array.bytes.length; at += 12) {
      const [id, offset, size] = [0, 4, 8].map((field) => array.unsigned(at + field, 4));
      end = start + offset + size;
      if (id !== PADDING_ID)
        scalars.push({
          symbol,
          id,
          offset,
          value: defaults && size <= 8 ? Uint8Array.from(defaults.slice(start + offset, size, 'a default')) : undefined,
        });
    }
  }
  return scalars;
}

function readDropped(mask: ByteReader): { count: number; dropped: number[] } {
  const count = mask.unsigned(0, 8);
  if (count > Math.min(MOST_PARAMETERS, 8 * mask.bytes.length)) throw mask.invalid(`it counts ${count} parameters`);
  const isDropped = (place: number) => (mask.unsigned(LENGTH_BYTES + (place >> 3), 1) >> (place & 7)) & 1;
  return { count, dropped: Array.from({ length: count }, (_, place) => place).filter(isDropped) };
}

function readProperties(sets: Map<string, Properties>): SyclProperties {
  const read = <Value>(set: string, readOne: (array: ByteReader) => Value) =>
    new Map(arraysIn(sets.get(set)).map(([name, array]) => [name, readOne(array)]));
  return {
    specScalars: readSpecScalars(sets),
    parameters: read('SYCL/kernel param opt', readDropped),
    deviceGlobals: read('SYCL/device globals', (array) => ({
      bytes: array.unsigned(LENGTH_BYTES, 4),
      isInImage: array.unsigned(LENGTH_BYTES + 4, 4) !== 0,
    })),
  };
}

/** Offlane has its own device library, and sets constants in the image that still has them. */
function isSpare(sets: Map<string, Properties>): boolean {
  return (
    sets.has('SYCL/devicelib metadata') ||
    Boolean(sets.get('SYCL/misc properties')?.get('specConstsReplacedWithDefault'))
  );
}

/** Gives the address of each record, and that of its pointer to the image. */
function* findRecords(memory: LoadedElf, holders: readonly ElfSection[]): Generator<[record: number, tail: number]> {
  const holds = (start: number, end: number) =>
    start < end && holders.some(({ address, bytes }) => start >= address && end <= address + bytes.length);
  for (const { address, bytes } of memory.data) {
    for (let at = -address & 7; at + Record.image + Tail.bytes <= bytes.length; at += 8) {
      const version = bytes[at] | (bytes[at + 1] << 8);
      if (bytes[at + Record.kind] !== SYCL_KIND || version < 1 || version > 3) continue;
      const tail = address + at + Record.image + (version < 3 ? Record.manifestBytes : 0);
      if (holds(memory.word(tail), memory.word(tail + 8))) yield [address + at, tail];
    }
  }
}

/** One payload for each target, with all its images. Undefined if the file is no SYCL program. */
export function readSyclProgram(elf: Elf, fileBytes: number): Payload[] | undefined {
  const holders = elf.sections.filter(({ name }) => IMAGE_SECTION.test(name)).slice(0, MOST_TARGETS);
  if (holders.length === 0) return undefined;
  const memory = new LoadedElf(elf, fileBytes, 'SYCL program');
  const byTarget = new Map<string, Required<Omit<Payload, 'target'>>>();
  let count = 0;
  for (const [record, tail] of findRecords(memory, holders)) {
    if (++count > MOST_IMAGES) throw memory.invalid(`it has more than ${MOST_IMAGES} images`);
    const sets = readPropertySets(memory, tail + Tail.propertySets);
    if (isSpare(sets)) continue;
    const target = memory.text(record + Record.target);
    const flags = [Record.compileOptions, Record.linkOptions].map((field) => memory.text(record + field));
    const options = flags.join(' ').replace(RUNTIME_OPTION, '').trim();
    if (!byTarget.has(target)) byTarget.set(target, { label: `target ${target}`, parts: [], options, properties: [] });
    const { parts, properties } = byTarget.get(target)!;
    parts.push(memory.take(memory.word(tail), memory.word(tail + 8) - memory.word(tail)));
    properties.push(readProperties(sets));
  }
  if (count > 0) return [...byTarget.values()];
  // An object file has no records yet.
  return holders.map(({ name, bytes }) => ({ label: `section ${name}`, parts: [bytes], options: '' }));
}
