// Mutations of bytes and of text that know nothing of the format.

/** Words at which lengths, counts and offsets tend to go wrong. */
export const EDGE_WORDS = [
  0,
  1,
  2,
  3,
  4,
  7,
  8,
  16,
  31,
  32,
  64,
  255,
  0xffff,
  2 ** 20,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32 - 1,
];

const EDGE_TOKENS = [
  ...['', ' ', '\n', '\t', '\0', '\\', '"', "'", '%', '$&', '\u00e9', '\ud800', '\u2028', '\u0663'],
  ...['0', '-1', '1.5', '007', '1e9', '0x10', '4294967296', '9'.repeat(400), 'NaN', 'null'],
  ...['__proto__', 'constructor', 'toString', 'length'],
];

/** Headers and tables lie at the two ends, so those get most of the changes. */
function placeIn(bytes, random) {
  const last = Math.max(0, bytes.length - 8);
  const distance = random.between(0, random.chance(0.6) ? Math.min(last, 300) : last);
  return random.chance(0.5) ? distance : last - distance;
}

export function mutateBytes(original, random) {
  let bytes = Buffer.from(original);
  for (let count = random.between(1, 3); count > 0 && bytes.length >= 8; count--) {
    const at = placeIn(bytes, random);
    const field = at & ~3;
    const nudged = (bytes.readUInt32LE(field) + random.between(-8, 8)) >>> 0;
    random.choose([
      [3, () => bytes.writeUInt8(random.between(0, 255), at)],
      [3, () => bytes.writeUInt32LE(random.pick([...EDGE_WORDS, bytes.length]), field)],
      [3, () => bytes.writeUInt32LE(nudged, field)],
      [1, () => bytes.fill(0xff, field, field + 8)],
      [2, () => bytes.copyWithin(field, ...spanOf(placeIn(bytes, random) & ~3, 4 * random.between(1, 10)))],
    ]);
    if (random.chance(0.04)) bytes = bytes.subarray(0, random.between(0, bytes.length));
  }
  return bytes;
}

const spanOf = (start, length) => [start, start + length];

/** Changes whole tokens. `words` are further ones that mean something in the format. */
export function mutateText(text, random, words = []) {
  const tokens = text.match(/[a-z_]+|\d+|[\s\S]/gi) ?? [''];
  const anyToken = () => random.pick(random.pick([tokens, EDGE_TOKENS, words.length > 0 ? words : tokens]));
  for (let count = random.between(1, 3); count > 0; count--) {
    const at = random.between(0, tokens.length - 1);
    const run = tokens.slice(at, at + random.between(1, 6)).join('');
    // A long run shows a pattern that backtracks, or a parser that recurses.
    const repeats = random.chance(0.02) ? Math.ceil(50_000 / (run.length + 1)) : 2;
    tokens[at] = random.choose([
      [4, anyToken],
      [2, () => anyToken() + tokens[at]],
      [1, () => ''],
      [1, () => run.repeat(repeats) + tokens[at]],
    ]);
  }
  return tokens.join('');
}
