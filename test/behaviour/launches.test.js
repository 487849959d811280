import assert from 'node:assert/strict';
import { test } from 'node:test';
import { i32, input, kernel, localMemory, output, u32, u64 } from 'offlane';
import { assertHolds, assertSame, basicKernels, counting, eachDevice, failure, SLOW_ROUNDS } from './support.js';

eachDevice('ranges of images', (device) => {
  /** Checks that each work-item ran once, and gives the shape that they saw. */
  async function visit(range, count) {
    const [visits, shape] = [device.alloc(u32, count), device.alloc(u64, 12)];
    await device.run((await basicKernels(device)).visit, range, [visits, shape]);
    assertSame(await visits.read(), new Uint32Array(count).fill(1));
    const seen = Array.from(await shape.read(), Number);
    return { global: seen.slice(0, 3), local: seen.slice(3, 6), groups: seen.slice(6, 9), first: seen.slice(9) };
  }

  test('a grid of any size runs each work-item once', async () => {
    for (const sizes of [[1], [1009], [4096], [48, 30], [6, 5, 7]]) {
      const { global } = await visit(
        sizes,
        sizes.reduce((a, b) => a * b),
      );
      assert.deepEqual(global, [...sizes, 1, 1].slice(0, 3));
    }
  });

  test('a given group size is honoured', async () => {
    const shape = await visit({ global: [12, 4, 6], local: [3, 2, 2] }, 288);
    assert.deepEqual(shape, { global: [12, 4, 6], local: [3, 2, 2], groups: [4, 2, 3], first: [0, 0, 0] });
  });

  test('a range that is changed in place is read afresh', async () => {
    const range = { global: [12], local: [3] };
    assert.deepEqual((await visit(range, 12)).groups, [4, 1, 1]);
    range.local[0] = 4;
    assert.deepEqual((await visit(range, 12)).groups, [3, 1, 1]);
    range.global[0] = 8;
    assert.deepEqual((await visit(range, 8)).groups, [2, 1, 1]);
    range.global.push(2);
    await assert.rejects(visit(range, 16), failure('INVALID_ARGUMENT', /same number of axes/));
  });

  test('an offset moves the ids', async () => {
    const visited = visit({ global: [4, 2], offset: [100, 7] }, 8);
    if (device.platform.features.globalOffset === false) await assert.rejects(visited, failure('UNSUPPORTED'));
    else assert.deepEqual((await visited).first, [100, 7, 0]);
  });

  test('a grid of more than 65,535 groups in y or z runs', async () => {
    assert.deepEqual((await visit({ global: [1, 70_000], local: [1, 1] }, 70_000)).groups, [1, 70_000, 1]);
    assert.deepEqual((await visit({ global: [1, 1, 70_000], local: [1, 1, 1] }, 70_000)).groups, [1, 1, 70_000]);
  });

  test('an empty range does nothing', async () => {
    const { scale_and_add } = await basicKernels(device);
    const data = device.alloc(i32, [1]);
    for (const range of [0, [4, 0], { global: [0], local: [4] }, { tripCount: 0 }, { loops: [{ from: 5, to: 5 }] }]) {
      await device.run(scale_and_add, range, [data, 0, 0]);
    }
    await assertHolds(data, [1]);
  });

  test('teams take what is given, and the device fills in the rest', async () => {
    const { stride } = await basicKernels(device);
    const ranges = [{}, { teams: 3 }, { threadLimit: 8 }, { teams: 5, threadLimit: 4 }, { tripCount: 1000 }];
    for (const range of [...ranges, { tripCount: 1000, teamsNDRange: true }]) {
      const [visits, shape] = [new Uint32Array(1000), new Uint32Array(2)];
      await device.run(stride, range, [visits, 1000, shape]);
      assertSame(visits, new Uint32Array(1000).fill(1));
      if (range.teams) assert.equal(shape[0], range.teams);
      if (range.threadLimit) assert.equal(shape[1], range.threadLimit);
    }
  });

  test('loops cover their trip counts, whichever is distributed', async () => {
    const { nest } = await basicKernels(device);
    for (const distributeDim of [0, 1]) {
      const visits = new Uint32Array(101 * 34);
      await device.run(nest, { loops: [{ to: 101 }, { from: 1, to: 101, step: 3 }], distributeDim }, [visits, 101, 34]);
      assertSame(visits, new Uint32Array(visits.length).fill(1));
    }
  });

  test('a required group size is used, and no other is taken', async () => {
    const { fixed_shape } = await basicKernels(device);
    const shape = new Uint32Array(2);
    await device.run(fixed_shape, [8, 4], [shape]);
    assert.deepEqual([...shape], [4, 2]);
    const other = device.run(fixed_shape, { global: [8, 4], local: [2, 2] }, [shape]);
    await assert.rejects(other, failure('INVALID_ARGUMENT', /requires 4 × 2 × 1/));
  });

  test('a bad range is refused, and the next launch is not affected', async () => {
    const { scale_and_add } = await basicKernels(device);
    const data = device.alloc(i32, 10);
    const huge = device.info.maxGroupSize * 2;
    const ranges = [
      ...[-1, 1.5, Number.NaN, Infinity, '4', 4n, null, undefined, [], [1, 1, 1, 1], [2 ** 30, 2 ** 30]],
      { global: [10], local: [4] },
      { global: [10], local: [0] },
      { global: [10, 1], local: [5] },
      { global: [huge], local: [huge] },
      { global: [10], locals: [5] },
      { global: [10], teams: 2 },
      { global: [10], offset: [-1] },
      { loops: [{ to: 4, step: 0 }] },
      { loops: [{ to: 4 }], distributeDim: 1 },
    ];
    for (const range of ranges) {
      device.queue.launch(scale_and_add, 10, [data, 1, 1]);
      const refused = failure('INVALID_ARGUMENT', /^launch of scale_and_add: /);
      assert.throws(() => device.queue.launch(scale_and_add, range, [data, 1, 1]), refused);
    }
    await assertHolds(data, Array(10).fill(ranges.length));
  });
});

eachDevice('arguments of images', (device) => {
  const { queue } = device;

  test('scalars arrive as their types, from values or from bytes', async () => {
    const { scalars } = await basicKernels(device);
    const [whole, real] = [new BigInt64Array(4), new Float32Array(1)];
    await device.run(scalars, 1, [whole, real, -128, 65535, true, -(2n ** 63n), 5]);
    assert.deepEqual([...whole, ...real], [-128n, 65535n, 1n, -(2n ** 63n), 5]);
    await device.run(scalars, 1, [whole, real, 255, 2n, Int32Array.of(-3), -(2 ** 40) - 1, Float32Array.of(0.25)]);
    assert.deepEqual([...whole, ...real], [-1n, 2n, -3n, -(2n ** 40n) - 1n, 0.25]);
  });

  test("a value's bytes are read afresh at each launch, and refused once they are gone", async () => {
    const { scale_and_add: step } = await basicKernels(device);
    const data = device.alloc(i32, [1]);
    const factor = new Int32Array(new ArrayBuffer(4, { maxByteLength: 8 }));
    const addend = Int32Array.of(0, 0).subarray(1);
    const launch = () => device.queue.launch(step, 1, [data, factor, addend]);
    for (const value of [2, 3, 4]) {
      factor[0] = addend[0] = value;
      launch();
    }
    await assertHolds(data, [64]);
    factor.buffer.resize(8);
    assert.throws(launch, failure('INVALID_ARGUMENT', /exactly 4 bytes/));
    factor.buffer.resize(4);
    launch();
    await assertHolds(data, [260]);
    structuredClone(factor.buffer, { transfer: [factor.buffer] });
    assert.throws(launch, failure('INVALID_ARGUMENT', /exactly 4 bytes/));
  });

  test('vectors and structs are passed as bytes', async () => {
    const { aggregates } = await basicKernels(device);
    const [out, pair] = [new Float32Array(2), Float32Array.of(0, 1.5)];
    new Int32Array(pair.buffer)[0] = 3;
    await device.run(aggregates, 1, [out, Float32Array.of(1, 2, 3, 4), pair]);
    assert.deepEqual([...out], [5, 4.5]);
  });

  test('null is the null pointer', async () => {
    const out = BigUint64Array.of(1n);
    await device.run((await basicKernels(device)).address_of, 1, [out, null]);
    assert.equal(out[0], 0n);
  });

  test('each local pointer gets memory of its own, up to the limit', async () => {
    const { reverse_groups } = await basicKernels(device);
    const [data, range] = [counting(6), { global: [6], local: [3] }];
    await device.run(reverse_groups, range, [data, localMemory(12), localMemory(12)]);
    assert.deepEqual([...data], [102, 101, 100, 105, 104, 103]);
    const tooMuch = [data, localMemory(device.info.localMemoryBytes), localMemory(12)];
    assert.throws(() => queue.launch(reverse_groups, range, tooMuch), failure('INVALID_ARGUMENT', /local memory/));
  });

  test('a wrong argument is refused by its position', async () => {
    const { scale_and_add } = await basicKernels(device);
    const data = device.alloc(i32, 1);
    const cases = [
      [[data, 1], /takes 3 arguments, and was given 2/],
      [data, /not an array/],
      [[[1], 1, 1], /argument 0/],
      [[undefined, 1, 1], /argument 0/],
      [[localMemory(4), 1, 1], /argument 0/],
      ...[1.5, 2 ** 32, -(2 ** 31) - 1, Number.NaN, '1', null, data, new Uint8Array(3)].map((bad) => [
        [data, 1, bad],
        /argument 2/,
      ]),
    ];
    for (const [args, message] of cases) {
      assert.throws(() => queue.launch(scale_and_add, 1, args), failure('INVALID_ARGUMENT', message));
    }
    data.dispose();
    assert.throws(() => queue.launch(scale_and_add, 1, [data, 1, 1]), failure('DISPOSED', /argument 0/));
  });

  test('each of a long chain of short commands sees all that the one before wrote', async () => {
    const length = 5003;
    const step = kernel({ args: [output(i32), input(i32), input(i32)] }, (k, to, from, extra) => {
      const i = k.globalId.x;
      to[i] = Math.imul(from[(i * 31 + 7) % from.length], 3) + from[from.length - 1 - i] + extra[i];
    });
    const rounds = counting(300);
    let [from, to] = [device.alloc(i32, counting(length)), device.alloc(i32, length)];
    const extra = device.alloc(i32, length);
    for (const round of rounds) {
      if (round % 7 === 3) queue.fill(extra, round);
      if (round % 7 === 5) queue.copy(extra, from);
      queue.launch(step, length, [to, from, extra]);
      [from, to] = [to, from];
    }
    let [expected, added] = [counting(length), new Int32Array(length)];
    for (const round of rounds) {
      if (round % 7 === 3) added.fill(round);
      if (round % 7 === 5) added = expected.slice();
      expected = expected.map((_, i, old) => 3 * old[(i * 31 + 7) % length] + old[length - 1 - i] + added[i]);
    }
    assertSame(await from.read(), expected);
  });

  test('the list of arguments may be reused at once', async () => {
    const { scale_and_add, slowly_store } = await basicKernels(device);
    const data = device.alloc(i32, 1);
    const args = [data, 10, Int32Array.of(0)];
    queue.launch(slowly_store, 1, [data, 0, SLOW_ROUNDS]);
    for (args[2][0] = 1; args[2][0] <= 4; args[2][0]++) queue.launch(scale_and_add, 1, args);
    await assertHolds(data, [1234]);
  });

  for (const inOrder of [true, false]) {
    test(`pending launches share a typed array, ${inOrder ? 'in' : 'out of'} order`, async () => {
      const { scale_and_add, slowly_store } = await basicKernels(device);
      const [data, own] = [new Int32Array(6), device.createQueue({ inOrder })];
      own.launch(slowly_store, 4, [data.subarray(0, 4), 1, SLOW_ROUNDS]);
      own.launch(scale_and_add, 2, [data.subarray(1, 3), 10, 2]);
      own.launch(scale_and_add, 4, [data.subarray(2), 10, 3]);
      own.launch(scale_and_add, 6, [data, 10, 4]);
      await own.finish();
      assert.deepEqual([...data], [14, 124, 1234, 134, 34, 34]);
      data.fill(5);
      own.launch(scale_and_add, 6, [data, 1, 1]);
      own.finishSync();
      assert.deepEqual([...data], [6, 6, 6, 6, 6, 6]);
    });
  }

  test('a typed array may be passed twice to one launch', async () => {
    const data = Int32Array.of(1, 2, 3);
    await device.run((await basicKernels(device)).add, 3, [data, data, data]);
    assert.deepEqual([...data], [2, 4, 6]);
  });

  test('results are written back in order where one launch has an older and a newer copy of a typed array', async () => {
    const { add, scale_and_add } = await basicKernels(device);
    const data = Int32Array.of(1, 2, 3, 4, 5);
    queue.launch(scale_and_add, 4, [data.subarray(0, 4), 10, 0]);
    queue.launch(add, 2, [data.subarray(0, 2), data.subarray(0, 2), data.subarray(3)]);
    await queue.finish();
    assert.deepEqual([...data], [10, 20, 30, 20, 40]);
  });

  test('a run has written its typed array back when it resolves, though a later one is pending', async () => {
    const { scale_and_add } = await basicKernels(device);
    const data = Int32Array.of(1);
    const runs = [2, 3].map((addend) => device.run(scale_and_add, 1, [data, 10, addend]).then(() => data[0]));
    const [first, second] = await Promise.all(runs);
    assert.ok(first === 12 || first === 123, String(first));
    assert.equal(second, 123);
  });

  test('a typed array that is detached before its write-back gives an error', async () => {
    const data = new Int32Array(4);
    queue.launch((await basicKernels(device)).scale_and_add, 4, [data, 1, 1]);
    structuredClone(data.buffer, { transfer: [data.buffer] });
    await assert.rejects(queue.finish(), failure('INVALID_ARGUMENT', /detached/));
    await queue.finish();
  });
});
