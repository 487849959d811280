import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bool, f16, f32, f64, fromF16Bits, i64, input, struct, toF16Bits, u8, u64 } from 'offlane';

const Inner = struct({ flag: bool, weight: f16 });
const Outer = struct({ tag: u8, inner: Inner, mass: f64, id: u64, x: f32 });
const value = { tag: 200, inner: { flag: true, weight: -1.5 }, mass: 0.1, id: 2n ** 64n - 1n, x: 0.5 };

test('a struct is laid out as in C', () => {
  assert.deepEqual([Outer.size, Outer.alignment, Outer.offsets], [32, 8, { tag: 0, inner: 2, mass: 8, id: 16, x: 24 }]);
});

test('structs are read and written in place, at any offset', () => {
  const bytes = new Uint8Array(65).subarray(1);
  bytes.set(Outer.pack([value, value]));
  Outer.set(bytes, 1, { tag: 257 });
  assert.deepEqual(Outer.unpack(bytes), [value, { ...value, tag: 1 }]);
});

test('a bad struct value is refused, and changes nothing', () => {
  const bytes = Outer.pack([value]);
  const refusals = [
    [() => Outer.set(bytes, 0, { tag: 1, id: 5 }), 'set: value.id is 5, but u64 needs a bigint'],
    [() => Outer.get(bytes, 1), 'get: index 1 is outside an array of length 1'],
    [() => Inner.pack([{ flag: true }]), 'pack: values[0].weight is undefined, but f16 needs a number'],
    [
      () => Inner.unpack(new Uint8Array(5)),
      'unpack: 5 bytes are not a whole number of 4-byte { flag: bool, weight: f16 }',
    ],
    [
      () => struct({ x: 'f32' }),
      "struct: field x is 'f32', not a type such as f32, an array such as [f32, 3] or another struct",
    ],
    [() => input(undefined), 'input: undefined is not a type such as f32 or a struct'],
  ];
  for (const [action, message] of refusals) assert.throws(action, { name: 'OffloadError', message });
  assert.deepEqual(Outer.get(bytes, 0), value);
});

test('every half converts back to itself, and a tie goes to the even one', () => {
  for (let bits = 0; bits < 0x7c00; bits++) {
    const [low, high] = [fromF16Bits(bits), bits === 0x7bff ? 65536 : fromF16Bits(bits + 1)];
    const middle = (low + high) / 2;
    const converted = [low, -low, middle, middle * (1 - 2 ** -50), middle * (1 + 2 ** -50)].map(toF16Bits);
    assert.deepEqual(converted, [bits, bits | 0x8000, bits + (bits & 1), bits, bits + 1]);
  }
  assert.deepEqual([0x3c00, 1, 0xfc00, toF16Bits(NaN)].map(fromF16Bits), [1, 2 ** -24, -Infinity, NaN]);
});

test('a field may be an array, which is laid out as in C', () => {
  const Row = struct({ flag: bool, at: [f32, 3], grid: [[i64, 1], 2] });
  assert.deepEqual(
    [Row.name, Row.size, Row.offsets],
    ['{ flag: bool, at: [f32, 3], grid: [[i64, 1], 2] }', 32, { flag: 0, at: 4, grid: 16 }],
  );
  const bytes = Row.pack([{ flag: true, at: Float32Array.of(1, 2, 3), grid: [[4n], [5n]] }]);
  assert.deepEqual(Row.get(bytes, 0), { flag: true, at: [1, 2, 3], grid: [[4n], [5n]] });
  assert.throws(() => Row.set(bytes, 0, { at: [1, 2] }), {
    message: 'set: value.at is [1, 2], but [f32, 3] needs an array of 3 elements',
  });
  assert.throws(() => Row.set(bytes, 0, { at: [1, 2, 3n] }), {
    message: 'set: value.at[2] is 3n, but f32 needs a number',
  });
});

test('a bad field is named in a few words', () => {
  const kinds = 'not a type such as f32, an array such as [f32, 3] or another struct';
  for (const [field, message] of [
    [[f32], `[f32], ${kinds}`],
    [[3, f32], `[3, f32], ${kinds}`],
    [input(f32), `input(f32), ${kinds}`],
    [{ x: f32, y: [f32, 2] }, `{ x: f32, y: [f32, 2] }, ${kinds}. Wrap it in struct(...)`],
    [Float32Array, `[Function: Float32Array], ${kinds}`],
    [[f32, 0], '[f32, 0], but its length must be a whole number from 1 to 262144'],
    [[f32, f32], '[f32, f32], but its length must be a whole number from 1 to 262144'],
  ]) {
    assert.throws(() => struct({ a: field }), { code: 'INVALID_ARGUMENT', message: `struct: field a is ${message}` });
  }
});
