// Mutations of JavaScript values: option objects, and the JSON within saved files.
import { mutateText } from './plain.js';

const JSON_VALUES = [null, true, false, '', 'x', 0, 1, 2, 3, -1, 0.5, 255, 2 ** 31, 2 ** 32, 2 ** 53, 1e300];

function cyclic(value) {
  return Object.assign(value, { 0: value });
}

function nested(wrap) {
  return Array.from({ length: 20_000 }).reduce(wrap, 1);
}

function detached() {
  const array = new Float32Array(4);
  structuredClone(array.buffer, { transfer: [array.buffer] });
  return array;
}

/** What JSON cannot hold. Each is made afresh. */
const ODD_VALUES = [
  ...[undefined, Number.NaN, Infinity, -Infinity, -0, 1n, -1n, 2n ** 64n, Symbol.iterator].map((value) => () => value),
  () => () => {},
  () => Object.create(null),
  () => new Map([[Symbol.iterator, 1]]),
  () => new Set([1]),
  () => new Date(0),
  () => Object(1),
  () => Array(3),
  () => Array(2 ** 32 - 1),
  () => new Uint8Array(4),
  () => new DataView(new ArrayBuffer(4)),
  () => new ArrayBuffer(4),
  () => cyclic({}),
  () => cyclic([]),
  () => nested((inner) => [inner]),
  () => nested((inner) => ({ inner })),
  detached,
];

/** The package's own objects, such as types, are frozen or have a class. They are replaced whole. */
function isOpen(value) {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return false;
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
}

function partsOf(value) {
  return isOpen(value) ? [value, ...Object.values(value).flatMap(partsOf)] : [value];
}

function replacement(value, random, others) {
  return random.choose([
    [3, () => random.pick(JSON_VALUES)],
    [4, others],
    [1, () => random.pick([[], {}, [value], { value }])],
    [typeof value === 'string' && 4, () => mutateText(value, random)],
    [typeof value === 'number' && 4, () => value + random.pick([-1, 1, 8, 0.5])],
  ]);
}

/** Gives a copy with one part changed, removed, renamed or repeated. */
function mutateOnePart(value, random, others) {
  const entries = isOpen(value) ? Object.entries(value) : [];
  if (entries.length === 0 || random.chance(0.1)) return replacement(value, random, others);
  const at = random.between(0, entries.length - 1);
  const [key, part] = entries[at];
  const changed = random.choose([
    [12, () => [[key, mutateOnePart(part, random, others)]]],
    [1, () => []],
    [1, () => [entries[at], [mutateText(key, random), part]]],
  ]);
  const all = entries.toSpliced(at, 1, ...changed);
  return Array.isArray(value) ? all.map(([, each]) => each) : Object.fromEntries(all);
}

export function mutateJson(value, random) {
  return mutateOnePart(value, random, () => random.pick(partsOf(value)));
}

export function mutateValue(value, random) {
  return mutateOnePart(value, random, () =>
    random.chance(0.7) ? random.pick(ODD_VALUES)() : random.pick(partsOf(value)),
  );
}
