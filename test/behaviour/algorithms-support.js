import assert from 'node:assert/strict';
import { f16, f32, f64, fromF16Bits, i8, i16, i32, i64, toF16Bits, u8, u16, u32, u64 } from 'offlane';

export const INTEGERS = [i8, u8, i16, u16, i32, u32, i64, u64];

/** Either side of a run, a tile and a stretch, on each kind of device. */
export const LENGTHS = [0, 1, 2, 15, 16, 17, 257, 1023, 1024, 1025, 3840, 3841, 4097, 65_536, 70_001];

export const FLOATS = [f16, f32, f64];

/** Any bits at all, so that floats include NaNs of both signs and subnormals. */
export function randomBits(type, length, seed = 1) {
  let state = seed;
  const bytes = new Uint8Array(length * type.size).map(() => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) | 0;
    return state >>> 24;
  });
  return new type.arrayClass(bytes.buffer);
}

export function arrayOf(type, numbers) {
  const convert = type === f16 ? toF16Bits : type === i64 || type === u64 ? BigInt : Number;
  return type.arrayClass.from(numbers, (number) => convert(number));
}

export function valuesOf(type, array) {
  return type === f16 ? Array.from(array, fromF16Bits) : Array.from(array);
}

/** Whole numbers from 0 below a limit, which every type holds and adds exactly. */
export function smallNumbers(length, limit, seed) {
  return Array.from(randomBits(u16, length, seed), (bits) => bits % limit);
}

/** Tells -0 from 0, and takes NaN for equal to itself. */
export function assertIdentical(actual, expected, what) {
  assert.equal(actual.length, expected.length, what);
  const at = actual.findIndex((value, index) => !Object.is(value, expected[index]));
  assert.equal(at, -1, `${what}: element ${at} of ${actual.length} is ${actual[at]}, not ${expected[at]}`);
}

export function countOf(shape) {
  return shape.reduce((count, size) => count * size, 1);
}

const AWKWARD = [NaN, 0, -0, Infinity, -Infinity, -0, 0];

/**
 * Seeded `{ type, shape, data }`. Its `values` are `'bits'` for any at all, `'small'` for whole numbers with many ties
 * whose sums are exact, or `'awkward'` for those with NaNs, infinities and both zeros among them.
 */
export function sampleOf(type, shape, values = 'small', seed = 1) {
  const length = countOf(shape);
  if (values === 'bits') return { type, shape, data: randomBits(type, length, seed) };
  const picks = smallNumbers(length, values === 'awkward' && FLOATS.includes(type) ? 40 : 9, seed);
  const least = type.name.startsWith('u') ? 0 : -4;
  const numbers = picks.map((pick) => (type.name === 'bool' ? pick % 2 : (AWKWARD[pick - 33] ?? (pick % 9) + least)));
  return { type, shape, data: arrayOf(type, numbers) };
}

export const LAYOUTS = ['contiguous', 'transposed', 'sliced'];

/** An array with a sample's elements, which is a strided view in two of the layouts. */
export function arrayFor(device, { type, shape, data }, layout = 'contiguous') {
  if (layout === 'contiguous') return device.alloc(type, data, { shape });
  const view =
    layout === 'transposed'
      ? device.alloc(type, { shape: shape.toReversed() }).transpose()
      : device.alloc(type, { shape: shape.map((size) => size + 2) }).slice(...shape.map((size) => [1, size + 1]));
  device.queue.copy(view, device.alloc(type, data, { shape }));
  return view;
}
