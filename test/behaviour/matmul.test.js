import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bool, f16, f32, f64, i8, i16, i32, i64, u8, u32 } from 'offlane';
import { matmul } from 'offlane/algorithms';
import { arrayFor, arrayOf, assertIdentical, sampleOf, valuesOf } from './algorithms-support.js';
import { assertHolds, eachDevice, failure } from './support.js';

const refused = (work, message) => assert.rejects(work, failure('INVALID_ARGUMENT', message));

eachDevice('matmul', (device) => {
  const filled = (type, shape, value) => {
    const array = device.alloc(type, { shape });
    device.queue.fill(array, value);
    return array;
  };

  async function check(type, [rows, inner, columns], layouts = [], resultType = type) {
    const samples = [sampleOf(type, [rows, inner], 'small', 1), sampleOf(type, [inner, columns], 'small', 2)];
    const [a, b] = samples.map(({ data }) => valuesOf(type, data).map(Number));
    const expected = Array.from({ length: rows * columns }, (_, at) => {
      let sum = 0;
      for (let term = 0; term < inner; term++)
        sum += a[Math.floor(at / columns) * inner + term] * b[term * columns + (at % columns)];
      return sum;
    });
    const product = await matmul(...samples.map((sample, at) => arrayFor(device, sample, layouts[at])));
    assert.deepEqual([product.type, product.shape], [resultType, [rows, columns]]);
    const what = `${type.name} ${[rows, inner, columns]} ${layouts}`;
    assertIdentical(
      valuesOf(resultType, await product.read()),
      valuesOf(resultType, arrayOf(resultType, expected)),
      what,
    );
  }

  test('it takes any sizes', async () => {
    const sizes = [
      [1, 1, 1],
      [0, 3, 2],
      [2, 3, 0],
      [2, 0, 3],
      [64, 16, 64],
      [65, 17, 130],
      [35, 1100, 9],
      [1, 300, 1],
      [70, 5001, 1],
      [67, 99, 7],
      [1, 1500, 70],
      [300, 3, 3],
    ];
    for (const each of sizes) await check(f32, each);
  });

  test('it takes transposed and sliced views', async () => {
    await check(f32, [20, 70, 41], ['transposed', 'transposed']);
    await check(f32, [1, 70, 41], ['sliced', 'transposed']);
  });

  for (const [type, resultType] of [
    [i8, i32],
    [f16, f16],
  ]) {
    test(`${type.name} gives ${resultType.name}`, () => check(type, [33, 200, 10], [], resultType));
  }

  test('batches are broadcast, and a vector loses its axis', async () => {
    const scales = device.alloc(f32, [1, 10, 100, 1000], { shape: [2, 1, 2, 1, 1] });
    const product = await matmul(scales, device.alloc(f32, [1, 2, 3], { shape: [3, 1, 1, 1] }));
    assert.deepEqual(product.shape, [2, 3, 2, 1, 1]);
    await assertHolds(product, [1, 10, 2, 20, 3, 30, 100, 1000, 200, 2000, 300, 3000]);
    const [matrix, vector] = [
      device.alloc(f32, [
        [1, 2],
        [3, 4],
      ]),
      device.alloc(f32, [1, 10]),
    ];
    const results = await Promise.all([matmul(matrix, vector), matmul(vector, matrix), matmul(vector, vector)]);
    assert.deepEqual(
      results.map(({ shape }) => shape),
      [[2], [2], []],
    );
    for (const [at, expected] of [[21, 43], [31, 42], [101]].entries()) await assertHolds(results[at], expected);
  });

  test('small integers do not wrap, and into may be wider still', async () => {
    const dot = (type, value, into) =>
      matmul(filled(type, [2], value), filled(type, [2], value), { into: into && device.alloc(into, 1) });
    await assertHolds(await dot(u8, 255), [130_050]);
    await assertHolds(await dot(i16, -32_768), [2 ** 31]);
    await assertHolds(await dot(u32, 2 ** 32 - 1), [2]);
    await assertHolds(await dot(i32, 2 ** 31 - 1, i64), [2n * (2n ** 31n - 1n) ** 2n]);
    await assertHolds(await dot(f16, 300, f32), [180_000]);
    await assertHolds(await dot(f32, 2 ** 24 - 1, f64), [2 * (2 ** 24 - 1) ** 2]);
    await refused(dot(f64, 1, f32), /into holds f32, which is neither f64 nor a wider type/);
    await refused(dot(i8, 1, u32), /into holds u32/);
  });

  test('a long sum of f32 keeps its accuracy, whatever the other sizes', async () => {
    for (const [rows, inner, columns] of [
      [1, 3e6, 1],
      [1, 300_000, 9],
      [33, 140_000, 9],
    ]) {
      const product = await matmul(filled(f32, [rows, inner], 0.1), filled(f32, [inner, columns], 0.7));
      for (const sum of await product.read())
        assert.ok(Math.abs(sum / (0.07 * inner) - 1) < 1e-5, `${sum} of ${inner}`);
    }
  });

  test('an infinity stays one, and reaches only its own sums', async () => {
    const a = filled(f32, [33, 1100], 1);
    await a.subarray(0, 1).write([Infinity]);
    const product = await matmul(a, filled(f32, [1100, 9], 1));
    await assertHolds(
      product,
      Array(33 * 9)
        .fill(1100)
        .fill(Infinity, 0, 9),
    );
  });

  test('flat arrays take their sizes as options, and typed arrays give one', async () => {
    const flat = Float32Array.of(1, 2, 3, 4);
    assert.deepEqual(
      await matmul(flat, flat, { rows: 2, inner: 2, columns: 2, device }),
      Float32Array.of(7, 10, 15, 22),
    );
    const square = filled(f32, [100 * 100], 2);
    assert.equal(await matmul(square, square, { rows: 100, inner: 100, columns: 100, into: square }), square);
    await assertHolds(square, Array(100 * 100).fill(400));
  });

  test('it is recorded in a graph, and into may be a view', async () => {
    const [matrix, target] = [
      device.alloc(f32, [
        [1, 2],
        [0, 1],
      ]),
      device.alloc(f32, { shape: [2, 2] }),
    ];
    const graph = device.createGraph((queue) => {
      matmul(matmul(matrix, matrix, { queue }), matrix, { queue, into: target.transpose() });
    });
    await matrix.write([1, 5, 0, 1]);
    device.queue.replay(graph);
    await assertHolds(target, [1, 0, 15, 1]);
  });

  test('bad shapes and types are refused', async () => {
    const zeros = (...shape) => device.alloc(f32, { shape });
    await refused(matmul(zeros(4), zeros(6), { rows: 2, inner: 2, columns: 2 }), /b \(2 by 2\) has length 6, not 4/);
    await refused(matmul(zeros(4), zeros(6), { rows: 2, columns: 3 }), /inner is undefined/);
    await refused(matmul(zeros(2, 3), zeros(2, 3)), /shape \[2, 3\] and b \[2, 3\], but their inner sizes, 3 and 2/);
    await refused(matmul(zeros(4), zeros(6)), /give \{ rows, inner, columns \}/);
    await refused(matmul(zeros(2, 1, 1), zeros(3, 1, 1)), /do not broadcast/);
    await refused(matmul(zeros(), zeros(1)), /each needs an axis/);
    await refused(matmul(zeros(2, 2), zeros(2, 3), { into: zeros(3, 2) }), /into has the shape \[3, 2\], not \[2, 3\]/);
    await refused(matmul(zeros(1), device.alloc(f64, 1)), /b holds f64, not f32/);
    await refused(matmul(device.alloc(bool, 1), device.alloc(bool, 1)), /not a numeric type/);
  });
});
