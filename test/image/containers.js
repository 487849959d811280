// Writes containers, so that tests can make the ones that LLVM's tools never would.

function words(size, ...values) {
  const bytes = Buffer.alloc(size * values.length);
  for (const [index, value] of values.entries()) bytes.writeUIntLE(value, index * size, Math.min(size, 6));
  return bytes;
}

function padded(bytes, alignment) {
  return Buffer.concat([bytes], Math.ceil(bytes.length / alignment) * alignment);
}

/** Each entry is `{ image, strings, flags }`. Version 1 takes one. */
export function offloadBinary(version, ...entries) {
  const tail = [];
  let end = 32 + 40 * entries.length;
  const append = (bytes) => {
    tail.push(padded(Buffer.from(bytes), 8));
    end += tail.at(-1).length;
    return end - tail.at(-1).length;
  };
  const records = entries.map(({ image, strings = {}, flags = 0 }) => {
    const pairs = Object.entries(strings).map(([key, value]) =>
      version === 1
        ? words(8, append(`${key}\0`), append(`${value}\0`))
        : words(8, append(`${key}\0`), append(`${value}, and bytes past its size`), value.length),
    );
    return Buffer.concat([
      words(4, 0, flags),
      words(8, append(Buffer.concat(pairs)), pairs.length, append(image), image.length),
    ]);
  });
  const header = [words(4, 0xad10ff10, version), words(8, end, 32, version === 1 ? 40 : entries.length)];
  return Buffer.concat([...header, ...records, ...tail]);
}

/** Each section is `[name, bytes]`, and then its address if it is loaded. Notes and relocations are known by name. */
export function elf(sections, { wordBytes = 8, machine = 205 } = {}) {
  const names = ['', ...sections.map(([name]) => name), '.strtab'];
  const table = `${names.join('\0')}\0`;
  const contents = ['', ...sections.map(([, bytes]) => bytes), table].map((bytes) => Buffer.from(bytes));
  let end = 40 + 3 * wordBytes;
  const headers = names.map((name, index) => {
    const type = index === 0 ? 0 : name.startsWith('.note') ? 7 : name.startsWith('.rela') ? 4 : 1;
    const address = sections[index - 1]?.[2] ?? 0;
    const place = words(wordBytes, address && 2, address, end, contents[index].length);
    end += contents[index].length;
    return Buffer.concat([words(4, table.indexOf(`${name}\0`), type), place, words(4, 0, 0), words(wordBytes, 0, 0)]);
  });
  const identity = padded(Buffer.from([0x7f, 0x45, 0x4c, 0x46, wordBytes / 4, 1, 1]), 16);
  const counts = words(2, 0, 0, 0, headers[0].length, names.length, names.length - 1);
  const header = [identity, words(2, 3, machine), words(4, 1), words(wordBytes, 0, 0, end), words(4, 0), counts];
  return Buffer.concat([...header, ...contents, ...headers]);
}

/** `notes` are `[type, text]`, and `payloads` map the end of a section's name to its bytes. */
export function oneOmp(notes, payloads, options) {
  const owner = Buffer.from('INTELONEOMPOFFLOAD\0');
  const records = notes.flatMap(([type, text]) => [
    words(4, owner.length, text.length, type),
    padded(owner, 4),
    padded(Buffer.from(text), 4),
  ]);
  const sections = Object.entries(payloads).map(([index, bytes]) => [`__openmp_offload_spirv_${index}`, bytes]);
  return elf([['.note.inteloneompoffload', Buffer.concat(records)], ...sections], options);
}

export const imageNote = (index, format, compile = '', link = '') => [3, [index, format, compile, link].join('\0')];

/** A SYCL property that is an array of bytes, from 32-bit numbers. It starts with its length in bits. */
export const syclArray = (values, bits = 32 * values.length) => Buffer.concat([words(8, bits), words(4, ...values)]);

/**
 * A linked SYCL program. Each image is `{ image, target, options, sets }`, where a set maps names to numbers or arrays.
 * A `shared` library has its pointers only in relocations.
 */
export function syclProgram(
  images,
  { shared = false, version = 2, section = '__CLANG_OFFLOAD_BUNDLE__sycl-spir64' } = {},
) {
  const [data, bundle] = [0x1000, 0x1000000].map((start) => ({ start, end: start, pieces: [] }));
  const relocations = [];
  const append = (to, bytes) => {
    to.pieces.push(padded(Buffer.from(bytes), 8));
    to.end += to.pieces.at(-1).length;
    return { address: to.end - to.pieces.at(-1).length };
  };
  const text = (string) => append(data, `${string}\0`);
  const span = ({ address }, bytes) => [{ address }, { address: address + bytes }];
  const array = (records) => {
    const fields = records.flat().map((field, at) => {
      if (typeof field === 'number' || !shared) return field.address ?? field;
      relocations.push(words(8, data.end + 8 * at, 8, field.address));
      return 0;
    });
    return span(append(data, words(8, ...fields)), 8 * fields.length);
  };
  const property = ([name, value]) =>
    typeof value === 'number' ? [text(name), 0, 1, value] : [text(name), append(data, value), 2, value.length];
  const recordOf = ({ image, target = 'spir64', options = '', sets = {} }) => [
    version + (4 << 16),
    ...[target, options, ''].map(text),
    ...(version < 3 ? [0, 0] : []),
    ...span(append(bundle, image), image.length),
    ...[0, 0],
    ...array(Object.entries(sets).map(([name, set]) => [text(name), ...array(Object.entries(set).map(property))])),
  ];
  array(images.map(recordOf));
  const loaded = (name, { pieces, start }) => [name, Buffer.concat(pieces), start];
  return elf([['.rela.dyn', Buffer.concat(relocations), 8], loaded('.rodata', data), loaded(section, bundle)], {
    machine: 62,
  });
}
