// The algorithms on arrays with a shape, beside plain JavaScript. The sizes lie either side of each change of method.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, f64, i32, i64, u32 } from 'offlane';
import { argsort, filter, gather, groupBy, map, quantile, reduce, scan, sort, topK, unique } from 'offlane/algorithms';
import { arrayFor, assertIdentical, randomBits, sampleOf, smallNumbers } from './algorithms-support.js';
import { assertHolds, eachDevice, failure } from './support.js';

const SHAPES = [
  [3, 5],
  [70, 130],
  [2, 9001],
];

/** The rows of a matrix, or along axis 0 its columns. */
function linesOf({ shape: [rows, columns], data }, axis) {
  const [count, length] = axis === 1 ? [rows, columns] : [columns, rows];
  const at = (line, place) => data[axis === 1 ? line * columns + place : place * columns + line];
  return Array.from({ length: count }, (_, line) => Array.from({ length }, (_, place) => at(line, place)));
}

const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);
const compare = (a, b) => Number.isNaN(a) - Number.isNaN(b) || Number(a > b) - Number(a < b);
const orderOf = (line, sign = 1) => [...line.keys()].sort((a, b) => sign * compare(line[a], line[b]));

eachDevice('algorithms along an axis', (device) => {
  /** `call` gives an array with a value or a line for each line. */
  async function checkLines(values, call, expect) {
    for (const [shape, axis] of SHAPES.flatMap((shape) => [
      [shape, 0],
      [shape, 1],
    ])) {
      const sample = sampleOf(f32, shape, values);
      const result = await call(arrayFor(device, sample), axis);
      const data = await result.read();
      const lines = result.shape.length === 2 ? linesOf({ shape, data }, axis).flat() : data;
      assertIdentical(lines, linesOf(sample, axis).flatMap(expect), `axis ${axis} of [${shape}]`);
    }
  }

  test('sums', () => checkLines('small', (array, axis) => reduce(array, { axis }), sumOf));

  test('the first greatest element, which may be NaN', () =>
    checkLines(
      'awkward',
      (array, axis) => reduce(array, 'argmax', { axis }),
      (line) => orderOf(line, -1)[0],
    ));

  test('a function that does not commute', () =>
    checkLines(
      'small',
      (array, axis) => reduce(array, (a, b) => b || a, { axis }),
      (line) => line.findLast(Boolean) ?? 0,
    ));

  test('running sums', () =>
    checkLines(
      'small',
      (array, axis) => scan(array, { axis, exclusive: true }),
      (line) => {
        let total = 0;
        return line.map((value) => {
          total += value;
          return total - value;
        });
      },
    ));

  test('sorted lines', () =>
    checkLines(
      'awkward',
      (array, axis) => sort(array, { axis }),
      (line) => [...Float32Array.from(line).sort()],
    ));

  test('the order of lines, falling', () =>
    checkLines(
      'awkward',
      (array, axis) => argsort(array, { axis, descending: true }),
      (line) => orderOf(line, -1),
    ));

  test('broadcasts of views, stored or summed', async () => {
    const [a, b] = [sampleOf(f32, [70, 130]), sampleOf(f32, [130], 'small', 2)];
    const products = linesOf(a, 1).map((row) => row.map((x, at) => x * b.data[at] + 1));
    for (const layout of ['contiguous', 'transposed']) {
      const operands = [arrayFor(device, a, layout), arrayFor(device, b), 1];
      const fused = (x, y, z) => x * y + z;
      assertIdentical(await (await map(operands, fused)).read(), products.flat(), layout);
      assertIdentical(
        await (await reduce(operands, 'sum', { axis: 1, map: fused })).read(),
        products.map(sumOf),
        layout,
      );
    }
  });

  test('an empty axis has a sum and a mean, but no least element', async () => {
    const empty = device.alloc(i32, { shape: [2, 0] });
    await assertHolds(await reduce(empty, 'sum', { axis: 1 }), [0n, 0n]);
    await assertHolds(await reduce(empty, 'mean', { axis: 1 }), [NaN, NaN]);
    assert.deepEqual((await reduce(empty, 'min', { axis: 0 })).shape, [0]);
    await assert.rejects(reduce(empty, 'min', { axis: 1 }), failure('INVALID_ARGUMENT', /axis 1 is empty/));
  });

  test('a running sum of positive floats never falls, however small its terms', async () => {
    const data = Float32Array.from(randomBits(u32, 1_200_000), (bits) => (bits % 16 === 0 ? bits / 2 ** 32 : 1e-9));
    const sums = await scan(data.slice(), 'sum', { device });
    assert.equal(
      sums.findIndex((sum, at) => sum < sums[at - 1]),
      -1,
    );
    assert.ok(Math.abs(sums.at(-1) / sumOf(data) - 1) < 1e-6);
  });

  test('keys and values may interleave, but not share an element', async () => {
    const table = device.alloc(i32, [
      [3, 9, 8, 0],
      [1, 7, 6, 0],
      [0, 5, 4, 0],
    ]);
    const columns = (from, to) => table.slice([], [from, to]);
    const pairs = [
      [columns(0, 2), columns(1, 3)],
      [table.slice([0, 2], [1, 3]), table.transpose().slice([0, 2], [1, 3])],
      [columns(1, 2), table.subarray(4, 7).reshape([3, 1])],
    ];
    for (const [keys, values] of pairs) {
      await assert.rejects(sort(keys, { values, axis: 0 }), failure('INVALID_ARGUMENT', /values overlaps the keys/));
    }
    await sort(columns(0, 2), { values: columns(2, 4), axis: 0 });
    await assertHolds(table, [0, 5, 4, 0, 1, 7, 6, 0, 3, 9, 8, 0]);
  });

  test('a quantile beside an infinite element is one of its neighbours', async () => {
    const array = device.alloc(f32, [Infinity, 1, -Infinity, 2, Infinity]);
    const shares = [0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.875, 1];
    assertIdentical(await quantile(array, shares), [-Infinity, -Infinity, 1, 1.5, 2, Infinity, Infinity, Infinity]);
  });

  test("a fault quotes the caller's function, and never an algorithm's own kernel", async () => {
    const [array, table] = [device.alloc(i32, [5]), Int32Array.of(1)];
    await assert.rejects(gather(array, [1]), failure('OUT_OF_BOUNDS', /^gather: index 1 .*\)$/));
    await assert.rejects(
      map(array, (at) => table[at]),
      failure('OUT_OF_BOUNDS', /table\[at\]/),
    );
  });

  test('a mistake in a list of indices is reported as that of gather', () =>
    assert.rejects(
      gather(device.alloc(f32, 2), [0, true]),
      failure('INVALID_ARGUMENT', /^gather: indices\[1\] is true/),
    ));

  test('the greatest of each row come first, and of equals the earliest', async () => {
    for (const [shape, k] of [
      [[70, 130], 7],
      [[2, 70_001], 10],
      [[2, 5000], 4500],
      [[3, 5], 5],
    ]) {
      const sample = sampleOf(f32, shape, shape[1] > 200 ? 'bits' : 'awkward');
      const { values, indices } = await topK(arrayFor(device, sample), k);
      const best = linesOf(sample, 1).map((row) =>
        orderOf(row, -1)
          .slice(0, k)
          .map((at) => [at, row[at]]),
      );
      assert.deepEqual(values.shape, [shape[0], k]);
      assertIdentical(
        await indices.read(),
        best.flat().map(([at]) => at),
        'indices',
      );
      assertIdentical(
        await values.read(),
        best.flat().map(([, value]) => value),
        'values',
      );
    }
  });

  test('gather takes rows, counts back from the end, and reports a bad index', async () => {
    const table = device.alloc(f32, [
      [1, 2],
      [3, 4],
      [5, 6],
    ]);
    await assertHolds(await gather(table, Int32Array.of(2, -3)), [5, 6, 1, 2]);
    await assertHolds(await gather(table, [1], { axis: 1 }), [2, 4, 6]);
    for (const index of [3, -4, 0.5]) {
      await assert.rejects(gather(table, [index]), failure('OUT_OF_BOUNDS', new RegExp(`index ${index}\\b`)));
    }
  });
});

eachDevice('algorithms on columns', (device) => {
  const on = { device };

  test('filter keeps the same rows of each column', async () => {
    const [ids, prices] = [
      BigInt64Array.from(smallNumbers(70_001, 999), BigInt),
      sampleOf(f32, [70_001], 'awkward').data,
    ];
    const passes = (id, price) => id % 3n === 0n && price >= 0;
    const isKept = (_, at) => passes(ids[at], prices[at]);
    const kept = await filter([ids, prices], passes, on);
    for (const [at, column] of [ids, prices].entries()) assertIdentical(kept[at], column.filter(isKept), 'a column');
  });

  test('quantiles are the elements that sorting would give', async () => {
    const shares = [0, 1, 0.5, 0.125, 0.875, 2 ** -10, 0.75];
    const length = 2 ** 18 + 2 ** 10 + 1;
    const spread = Float64Array.from(randomBits(i32, length), (bits) => bits / 7);
    for (const data of [Float32Array.from(spread), spread, spread.map((x) => 1 + x / 2 ** 70)]) {
      const sorted = data.toSorted();
      assert.deepEqual(
        await quantile(data, shares, on),
        shares.map((q) => sorted[q * (length - 1)]),
      );
    }
  });

  test('quantiles are interpolated, and NaN if an element is', async () => {
    const hundredths = Array.from({ length: 101 }, (_, at) => at / 100);
    const ramp = Float32Array.from({ length: 201 }, (_, at) => 200 - at);
    assert.deepEqual(
      await quantile(ramp, hundredths, on),
      hundredths.map((q) => q * 200),
    );
    assert.deepEqual(await quantile(Float32Array.of(4, Infinity, 0), [0.125, 0.5, 0.75, 1], on), [
      1,
      4,
      Infinity,
      Infinity,
    ]);
    assert.deepEqual(await quantile(Float32Array.of(1, NaN, 2), 0, on), NaN);
    await assert.rejects(quantile(new Float32Array(0), 0.5, on), failure('INVALID_ARGUMENT', /empty/));
  });

  for (const [range, spacing] of [
    ['close', 1],
    ['scattered', 4_000_000],
  ]) {
    test(`groups of ${range} keys, one of which has half the rows`, async () => {
      const keys = Int32Array.from(smallNumbers(70_001, 2000), (key) => (key < 1000 ? key - 500 : 7) * spacing);
      const values = Float32Array.from(smallNumbers(keys.length, 9, 5));
      const rows = new Map([...new Set(keys.toSorted())].map((key) => [key, []]));
      for (const [at, key] of keys.entries()) rows.get(key).push(values[at]);
      for (const [operation, expect] of [
        ['mean', (group) => Math.fround(sumOf(group) / group.length)],
        ['count', (group) => group.length],
        [(_, later) => later, (group) => group.at(-1)],
      ]) {
        const groups = await groupBy(keys, values, operation, on);
        assertIdentical(groups.keys, [...rows.keys()], 'keys');
        assertIdentical(groups.values, [...rows.values()].map(expect), String(operation));
      }
    });
  }

  test('keys may span the whole of their type, and float sums repeat exactly', async () => {
    const ends = [-(2n ** 63n), 2n ** 63n - 1n];
    const keys = device.alloc(
      i64,
      Array.from({ length: 5000 }, (_, at) => ends[at % 2]),
    );
    const values = device.alloc(
      f64,
      Float64Array.from(randomBits(i32, 5000), (bits) => bits / 3),
    );
    const [one, other] = await Promise.all([groupBy(keys, values), groupBy(keys, values)]);
    await assertHolds(one.keys, ends);
    await assertHolds(one.values, await other.values.read());
  });

  test('unique joins the zeros, and the NaNs', async () => {
    const data = Float32Array.of(2, NaN, -0, -Infinity, 0, 2, NaN);
    assertIdentical(await unique(data, on), [-Infinity, -0, 2, NaN], 'floats');
    assert.deepEqual(await unique(Int32Array.of(1, -1, 1, 0), on), Int32Array.of(-1, 0, 1));
    assert.deepEqual(await unique(new Int32Array(0), on), new Int32Array(0));
  });
});
