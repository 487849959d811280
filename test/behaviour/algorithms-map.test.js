import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bool, f32, func, i8, i32, i64, struct, u8, u16, u64 } from 'offlane';
import { filter, histogram, map } from 'offlane/algorithms';
import { arrayOf, assertIdentical, FLOATS, LENGTHS, randomBits, smallNumbers } from './algorithms-support.js';
import { assertHolds, eachDevice, failure } from './support.js';

const refused = (work, message) => assert.rejects(work, failure('INVALID_ARGUMENT', message));

eachDevice('map and filter', (device) => {
  const half = func({ args: [i32], returns: f32 }, (_, x) => x / 2);
  const isOdd = func({ args: [i32], returns: bool }, (_, x) => x % 2 !== 0);

  test('they take any length', async () => {
    for (const length of LENGTHS) {
      const numbers = smallNumbers(length, 1000);
      const array = device.alloc(i32, numbers);
      assertIdentical(
        await (await map(array, half)).read(),
        numbers.map((x) => x / 2),
        'map',
      );
      assertIdentical(
        await (await filter(array, isOdd)).read(),
        numbers.filter((x) => x % 2),
        'filter',
      );
    }
  });

  test('map takes several arrays, and may write over one', async () => {
    const scale = func({ args: [i64, u8], returns: i64 }, (_, x, factor) => x * BigInt(factor));
    const [xs, factors] = [device.alloc(i64, [2n ** 40n, -3n]), device.alloc(u8, [2, 200])];
    assert.equal(await map([xs, factors], scale, { into: xs }), xs);
    await assertHolds(xs, [2n ** 41n, -600n]);
  });

  test('filter keeps all, none, or whole structs', async () => {
    await assertHolds(await filter(device.alloc(i32, [1, 3]), isOdd), [1, 3]);
    await assertHolds(await filter(device.alloc(i32, [2, 4]), isOdd), []);
    const Item = struct({ id: u16, size: f32 });
    const items = [3, -1, 2].map((size, id) => ({ id, size }));
    const isLarge = func({ args: [Item], returns: bool }, (_, item) => item.size > 0);
    assert.deepEqual(Item.unpack(await (await filter(device.alloc(Item, items), isLarge)).read()), [
      items[0],
      items[2],
    ]);
  });

  test("a func's indices are checked, and its reals can be chosen", async () => {
    const lookUp = func({ args: [i32], returns: i32, use: { table: [5, 6] } }, (k, at) => k.table[at]);
    await assert.rejects(map(device.alloc(i32, [1, 2]), lookUp), failure('OUT_OF_BOUNDS'));
    const nudge = func({ args: [i32], returns: i32 }, (_, x) => Math.sqrt(x) + 2 ** 24);
    await assertHolds(await map(device.alloc(i32, [1]), nudge, { real: f32 }), [2 ** 24]);
  });

  test('bad arguments are refused', async () => {
    const [array, floats] = [device.alloc(i32, 4), device.alloc(f32, 4)];
    await refused(map(array, 'x'), /not a function/);
    await refused(map(floats, half), /has { args: \[i32\], returns: f32 }, but needs { args: \[f32\]/);
    await refused(map([array, floats.subarray(1)], half), /shapes \[4\] and \[3\] do not broadcast/);
    await refused(map(array, half, { into: array }), /into holds i32, not f32/);
    await refused(filter(array, half), /returns: bool/);
  });

  test('the results may overlap a part of an array that is read', async () => {
    const array = device.alloc(i32, Array(5000).fill(1));
    const double = func({ args: [i32], returns: i32 }, (_, x) => 2 * x);
    await map(array.subarray(0, 4999), double, { into: array.subarray(1) });
    await assertHolds(array, [1, ...Array(4999).fill(2)]);
  });
});

eachDevice('histogram', (device) => {
  const countsOf = async (type, data, options) => [
    ...(await (await histogram(device.alloc(type, data), options)).read()),
  ];

  for (const type of [i8, u16, i32, i64, u64]) {
    test(`it places every ${type.name} exactly, over a range wider than the type`, async () => {
      const data = randomBits(type, 40_000);
      const [bins, from, to] = [37, -(2n ** BigInt(type.size * 8)), 2n ** BigInt(type.size * 8) + 5n];
      const expected = Array(bins).fill(0);
      for (const value of data) expected[((BigInt(value) - from) * BigInt(bins)) / (to - from)]++;
      assert.deepEqual(await countsOf(type, data, { bins, from, to }), expected);
    });
  }

  for (const type of FLOATS) {
    test(`a bin of ${type.name} holds its start and not its end`, async () => {
      const data = arrayOf(type, [-1, -1.5, -0.5, -0, 0, 0.25, 0.5, 0.999, 1, NaN, Infinity, -Infinity]);
      assert.deepEqual(await countsOf(type, data, { bins: 4, from: -1, to: 1 }), [1, 1, 3, 2]);
    });
  }

  test('edges that an f32 cannot hold are not rounded', async () => {
    // As f32, 0.7 is a little less than it is as a number, and 0.1 a little more.
    assert.deepEqual(await countsOf(f32, [0.7, 0.1], { bins: 1, from: 0.1, to: 0.7 }), [2]);
    assert.deepEqual(await countsOf(f32, [0.7], { bins: 1, from: 0.7, to: 1 }), [0]);
  });

  test('by default each bin is one integer, however many there are', async () => {
    const numbers = smallNumbers(40_000, 6000);
    const expected = Array(5000).fill(0);
    for (const number of numbers.filter((each) => each < 5000)) expected[number]++;
    assert.deepEqual(await countsOf(i32, numbers, { bins: 5000 }), expected);
    assert.deepEqual(await countsOf(i32, [], { bins: 2 }), [0, 0]);
    assert.deepEqual(await countsOf(i8, [127], { bins: 2, from: 128 }), [0, 0]);
    assert.deepEqual(await countsOf(u64, [2n ** 63n + 2n], { bins: 4, from: 2n ** 63n }), [0, 0, 1, 0]);
  });

  test('bad ranges are refused', async () => {
    await refused(countsOf(i32, [1], { bins: 0 }), /bins is 0/);
    await refused(countsOf(i32, [1], { bins: 2, from: 0.5 }), /from is 0.5, not a whole number/);
    await refused(countsOf(f32, [1], { bins: 2, to: NaN }), /to is NaN/);
    await refused(countsOf(f32, [1], { bins: 2, from: 1, to: 1 }), /not a rising range/);
  });
});
