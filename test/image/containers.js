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

/** Each section is `[name, bytes]`. Those whose name starts with `.note` are notes. */
export function elf(sections, { wordBytes = 8, machine = 205 } = {}) {
  const names = ['', ...sections.map(([name]) => name), '.strtab'];
  const table = `${names.join('\0')}\0`;
  const contents = ['', ...sections.map(([, bytes]) => bytes), table].map((bytes) => Buffer.from(bytes));
  let end = 40 + 3 * wordBytes;
  const headers = names.map((name, index) => {
    const type = index === 0 ? 0 : name.startsWith('.note') ? 7 : 1;
    const place = words(wordBytes, 0, 0, end, contents[index].length);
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
