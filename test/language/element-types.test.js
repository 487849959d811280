import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bool, f16, f32, f64, fromF16Bits, input, struct, toF16Bits, u8, u64 } from 'offlane';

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
