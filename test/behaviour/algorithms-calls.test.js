// What all algorithms share: where their arrays come from and go to, plain functions, graphs and failures.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Float32, Int32, makeVector, vectorFromArray } from 'apache-arrow';
import { bool, createContext, f32, f64, func, i32, i64, kernel, output, startTrace, struct, u8, u32 } from 'offlane';
import {
  argsort,
  filter,
  gather,
  groupBy,
  histogram,
  map,
  quantile,
  reduce,
  scan,
  sort,
  topK,
  unique,
} from 'offlane/algorithms';
import { assertHolds, eachDevice, failure } from './support.js';

const refused = (work, message) => assert.rejects(work, failure('INVALID_ARGUMENT', message));

eachDevice('calling an algorithm', (device) => {
  const on = { device };
  const floats = (...values) => Float32Array.from(values);

  test('typed arrays give typed arrays', async () => {
    const data = floats(3, 1, 3, 2);
    assert.deepEqual(await map(data, (x) => x / 2, on), floats(1.5, 0.5, 1.5, 1));
    assert.deepEqual(await filter([data, 2], (x, least) => x > least, on), [floats(3, 3)]);
    assert.deepEqual(await topK(data, 1, on), { values: floats(3), indices: Uint32Array.of(0) });
    assert.deepEqual(await unique(data, on), floats(1, 2, 3));
    assert.deepEqual(await histogram(data, { bins: 2, to: 4, device }), Uint32Array.of(1, 3));
    assert.equal(await reduce(data, 'mean', on), 2.25);
    assert.deepEqual(data, floats(3, 1, 3, 2));
    await assertHolds(await gather(device.alloc(f32, data), Int32Array.of(3)), [2]);
  });

  test('typed arrays are taken and changed in the order of the calls', async () => {
    const [data, into] = [floats(3, 1, 2), new Float32Array(3)];
    const calls = [
      sort(data, on),
      scan(data, 'sum', on),
      map(data, (x) => x / 2, { device, into }),
      reduce(into, 'sum', on),
    ];
    const [sorted, scanned, halves, total] = await Promise.all(calls);
    assert.ok(sorted === data && scanned === data && halves === into);
    assert.deepEqual([data, into, total], [floats(1, 3, 6), floats(0.5, 1.5, 3), 5]);
    const grouping = groupBy(Int32Array.of(9e8, 0, 9e8), data, on);
    data.fill(0);
    assert.deepEqual((await grouping).values, floats(3, 7));
  });

  test('Arrow vectors are read in chunks, and never changed', async () => {
    const prices = makeVector(floats(5, 1)).concat(vectorFromArray([null, 2], new Float32()));
    await refused(reduce(prices, 'sum', on), /reduce: the array has nulls/);
    assert.deepEqual(await sort(prices, { device, nulls: 3 }), floats(1, 2, 3, 5));
    assert.deepEqual([...prices], [5, 1, null, 2]);
    const groups = await groupBy(vectorFromArray([1, 0, 1, 1], new Int32()), prices, 'sum', { device, nulls: 0.5 });
    assert.deepEqual(groups, { keys: Int32Array.of(0, 1), values: floats(1, 7.5) });
  });

  test("a plain function's result has the type that its arrays and its value suggest", async () => {
    const [reals, whole, longs] = [device.alloc(f32, [1.5]), device.alloc(i32, [3]), device.alloc(i64, [2n ** 60n])];
    const Pair = struct({ a: u8, b: f32 });
    const cases = [
      [map([reals, whole], (x, y) => x * y), f64, [4.5]],
      [map(whole, (x) => x > 2), bool, [1]],
      [map([longs, 1n], (x, y) => x + y), i64, [2n ** 60n + 1n]],
      [map(reals, (x) => -x, { type: u8 }), u8, [255]],
      [map(reals, Math.floor), f32, [1]],
      [map(device.alloc(Pair, [{ a: 1, b: 2 }]), ({ a, b }) => ({ b: a, a: b })), Pair, Pair.pack([{ a: 2, b: 1 }])],
    ];
    for (const [making, type, values] of cases) {
      assert.equal((await making).type, type);
      assert.equal((await (await making).read())[0], values[0]);
    }
  });

  test("a plain function's totals neither wrap nor round, unless a type is given", async () => {
    const add = (a, b) => a + b;
    assert.equal(await reduce(Uint8Array.of(200, 100), add, on), 300);
    assert.equal(await reduce(Uint8Array.of(200, 100), add, { device, type: u8 }), 44);
    const { values } = await groupBy(Int32Array.of(0, 0, 0), floats(2 ** 24, 1, 1), add, on);
    assert.deepEqual(values, floats(2 ** 24 + 2));
  });

  test('a new number, a new size and a new closure build nothing', async () => {
    const scaled = (rows, gain) => map([device.alloc(f32, [[1], [2], [3]].slice(0, rows)), gain], (x, by) => x * by);
    await scaled(3, 2);
    const trace = startTrace();
    await assertHolds(await scaled(2, 0.25), [0.25, 0.5]);
    await trace.stop();
    assert.deepEqual(
      trace.totals().filter(({ category }) => category === 'build'),
      [],
    );
  });

  test('what a function captures is never stale', async () => {
    const [array, settings] = [device.alloc(f32, [1, 2]), { shift: 0 }];
    let gain = 1;
    const transform = (x) => x * gain + settings.shift;
    const results = [map(array, transform)];
    gain = 10;
    results.push(map(array, transform));
    settings.shift = 5;
    results.push(map(array, transform));
    for (const [at, expected] of [
      [1, 2],
      [10, 20],
      [15, 25],
    ].entries())
      await assertHolds(await results[at], expected);
  });

  test('results go into a view, and leave its gaps alone', async () => {
    const table = device.alloc(f32, [
      [9, 3, 7],
      [8, 1, 7],
      [6, 2, 7],
    ]);
    const column = (at) => table.slice([0, 3], [at, at + 1]);
    await sort(column(1), { axis: 0, values: column(0) });
    await map(column(1), (x) => x / 2, { into: column(2) });
    await assertHolds(table, [8, 1, 0.5, 6, 2, 1, 9, 3, 1.5]);
  });

  test("a fault in a view's gaps does not reach the view", async () => {
    const stray = kernel({ args: [output(f32)] }, (_, out) => {
      out[out.length] = 0;
    });
    const table = device.alloc(f32, [
      [1, 2],
      [3, 4],
    ]);
    const straying = assert.rejects(device.run(stray, 1, [table.subarray(1, 2)]), failure('OUT_OF_BOUNDS'));
    assert.equal(await reduce(table.slice([0, 2], [0, 1])), 4);
    await straying;
  });

  test('a graph replays algorithms on new data', async () => {
    const [input, total] = [device.alloc(f32, 4), device.alloc(f32, 1)];
    let outputs;
    const graph = device.createGraph((queue) => {
      const halves = map(input, (x) => x / 2, { queue });
      reduce(halves, 'sum', { queue, into: total });
      outputs = [
        gather(halves, argsort(input, { queue }), { queue }),
        topK(input, 1, { queue }).indices,
        quantile(input, 0.5, { queue }),
        histogram(input, { bins: 2, to: 20, queue }),
        scan(halves, 'sum', { queue }),
        total,
      ];
    });
    for (const [data, expected] of [
      [
        [8, 2, 6, 4],
        [[1, 2, 3, 4], [0], [5], [4, 0], [4, 5, 8, 10], [10]],
      ],
      [
        [0, 12, 2, 2],
        [[0, 1, 1, 6], [1], [2], [3, 1], [0, 6, 7, 8], [8]],
      ],
    ]) {
      input.write(data);
      device.queue.replay(graph);
      for (const [at, array] of outputs.entries()) await assertHolds(array, expected[at]);
    }
  });

  test('a graph works again after a replay that has failed', async () => {
    const [table, indices] = [device.alloc(f32, [5, 3]), device.alloc(i32, [0, 2])];
    let found;
    const graph = device.createGraph((queue) => {
      found = sort(gather(table, indices, { queue }), { queue });
    });
    device.queue.replay(graph);
    await assert.rejects(found.read(), failure('OUT_OF_BOUNDS'));
    indices.write([0, 1]);
    device.queue.replay(graph);
    await assertHolds(found, [3, 5]);
  });

  test('what cannot be recorded makes the recording throw', () => {
    const array = device.alloc(f32, 4);
    for (const [record, message] of [
      [(queue) => unique(array, { queue }), /unique: it cannot be recorded/],
      [(queue) => sort(floats(1), { queue }), /is not on the device/],
      [(queue) => sort(array, { queue, signal: new AbortController().signal }), /takes no signal/],
    ]) {
      assert.throws(() => device.createGraph(record), failure('INVALID_ARGUMENT', message));
    }
  });

  test('bad arguments are refused, with their cause', async () => {
    const [matrix, context] = [device.alloc(f32, { shape: [2, 3] }), createContext(device)];
    await refused(
      map(matrix, (x, index) => x + index),
      /2 parameters, but is given 1 value/,
    );
    await refused(
      map(matrix, () => {}),
      /returns nothing/,
    );
    await refused(
      map(matrix, (x) => x, { into: device.alloc(f32, { shape: [3, 2] }) }),
      /into has the shape \[3, 2\]/,
    );
    await refused(
      map([matrix, context.alloc(f32, 3)], (x, y) => x + y),
      /array 1 is in the memory of another context/,
    );
    await refused(
      map([1, 2], (x) => x),
      /not a DeviceArray or a typed array; make one/,
    );
    await refused(
      filter([matrix, floats(1, 2, 3)], (x, y) => x > y),
      /array 1 has the shape \[3\], not \[2, 3\]/,
    );
    await refused(reduce([matrix, 2]), /several operands need a function/);
    await refused(reduce(matrix, 'sum', { axis: 2 }), /axis is 2, not an axis of an array of shape \[2, 3\]/);
    await refused(reduce(Promise.resolve(matrix)), /await it first/);
    await refused(reduce(floats(1), 'sum', { device: 'cpu' }), /device is 'cpu', not a device/);
    await refused(topK(matrix, 4), /k is 4, which is more than the last axis's length of 3/);
    await refused(quantile(matrix, [0.5, 50]), /q is 50, not a number from 0 to 1/);
    await refused(gather(matrix, matrix), /indices holds f32, not integers/);
    await refused(groupBy(device.alloc(u32, 5), floats(1)), /values has length 1, not 5/);
    context.dispose();
  });

  test('a typed array holds what a func declares, and keeps its contents if the func fails', async () => {
    const Point = struct({ x: i32, y: i32 });
    const lookUp = func({ args: [Point], returns: i32, use: { table: [5, 6] } }, (k, { y }) => k.table[y]);
    const into = Int32Array.of(0);
    await map(Point.pack([{ x: 0, y: 1 }]), lookUp, { device, into });
    await assert.rejects(map(Point.pack([{ x: 0, y: 2 }]), lookUp, { device, into }), failure('OUT_OF_BOUNDS'));
    assert.deepEqual(into, Int32Array.of(6));
  });
});
