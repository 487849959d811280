import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { i32, inout, input, kernel, output } from 'offlane';
import { reduce, sort } from 'offlane/algorithms';
import { assertHolds, counting, eachDevice, failure } from './support.js';

const sharedOf = (values, ArrayClass = Int32Array) => {
  const data = new ArrayClass(new SharedArrayBuffer(values.length * ArrayClass.BYTES_PER_ELEMENT));
  data.set(values);
  return data;
};

const add = kernel({ args: [inout(i32), i32] }, ({ globalId: { x } }, data, term) => {
  data[x] += term;
});
const copy = kernel({ args: [output(i32), input(i32)] }, ({ globalId: { x } }, to, from) => {
  to[x] = from[x];
});

eachDevice('wrapped arrays', (device) => {
  test('each call sees the buffer as it is, and has changed it when its wait resolves', async () => {
    const data = sharedOf(counting(8));
    const wrapped = device.wrap(data.subarray(1, 6));
    assert.deepEqual([wrapped.type, wrapped.length, wrapped.view.buffer], [i32, 5, data.buffer]);
    if (device.backend === 'host') assert.equal(wrapped.inPlace, device.info.code === 'native');
    assert.equal(device.alloc(i32, 1).inPlace, false);
    await device.run(add, 5, [wrapped, 10]);
    assert.deepEqual([...data], [0, 11, 12, 13, 14, 15, 6, 7]);
    data[1] = 100;
    device.queue.launch(add, 2, [wrapped, 1]);
    device.queue.launch(add, 2, [wrapped.subarray(1), 1]);
    // What no kernel changes stays as another thread leaves it.
    data[5] = -1;
    await assertHolds(wrapped.subarray(0, 4), [101, 14, 14, 14]);
    await device.queue.finish();
    assert.deepEqual([...data], [0, 101, 14, 14, 14, -1, 6, 7]);
  });

  test('two arrays over one buffer keep their order on two queues, even if the first is disposed of', async () => {
    const data = sharedOf(counting(4));
    const [first, other, result] = [device.wrap(data), device.createQueue(), device.alloc(i32, 4)];
    for (let round = 0; round < 20; round++) device.queue.launch(add, 4, [first, 1]);
    first.dispose();
    other.launch(copy, 4, [result, device.wrap(data)]);
    await assertHolds(result, [20, 21, 22, 23]);
    assert.throws(() => device.queue.fill(first, 0), failure('DISPOSED'));
  });

  test('an input that overlaps the output is read as it was', async () => {
    const data = sharedOf(counting(100));
    await device.run(copy, 99, [device.wrap(data.subarray(1)), device.wrap(data)]);
    assert.deepEqual([...data], [0, ...counting(99)]);
  });

  test('copies, fills, reads and writes work, on strided views too', async () => {
    const data = sharedOf(counting(6));
    const matrix = device.wrap(data, { shape: [2, -1] });
    await assertHolds(matrix.transpose(), [0, 3, 1, 4, 2, 5]);
    device.queue.fill(matrix.slice(undefined, [0, 1]), 9);
    device.queue.copy(matrix.subarray(1, 2), matrix.subarray(4, 5));
    await matrix.slice(undefined, [2, 3]).write([7, 8]);
    await device.queue.finish();
    assert.deepEqual([...data], [9, 4, 7, 9, 4, 8]);
    const [plain, onDevice] = [new Int32Array(6), device.alloc(i32, 6)];
    device.queue.copy(onDevice, matrix);
    device.queue.copy(matrix, counting(6));
    device.queue.copy(plain, matrix);
    await device.queue.finish();
    await assertHolds(onDevice, [9, 4, 7, 9, 4, 8]);
    assert.deepEqual([...plain, ...data], [...counting(6), ...counting(6)]);
    assert.throws(() => device.queue.copy(matrix.subarray(1), matrix.subarray(0, 5)), /overlap/);
  });

  test('each replay of a graph sees the buffer as it is', async () => {
    const data = sharedOf([1, 2, 0, 0]);
    const wrapped = device.wrap(data);
    const graph = device.createGraph((recorder) => {
      recorder.launch(add, 2, [wrapped, 10]);
      recorder.copy(wrapped.subarray(2), wrapped.subarray(0, 2));
    });
    await device.queue.batch(() => device.queue.replay(graph));
    data[0] = 5;
    device.queue.replay(graph);
    device.queue.replay(graph);
    await device.queue.finish();
    assert.deepEqual([...data], [25, 32, 25, 32]);
  });

  test('algorithms take them, and bytes clamp if their class does', async () => {
    const data = sharedOf([3, 1, 2]);
    await sort(device.wrap(data));
    assert.deepEqual([...data, await reduce(device.wrap(data), 'sum')], [1, 2, 3, 6]);
    const pixels = sharedOf([0], Uint8ClampedArray);
    await device.wrap(pixels).write([300]);
    assert.equal(pixels[0], 255);
  });

  test('a launch that fails is reported, and writes nothing past the array', async () => {
    const data = sharedOf(counting(8));
    await assert.rejects(device.run(add, 8, [device.wrap(data.subarray(0, 4)), 1]), failure('OUT_OF_BOUNDS'));
    assert.deepEqual([...data.subarray(4)], [4, 5, 6, 7]);
  });

  test('only a typed array over a SharedArrayBuffer is taken, and it may be empty', async () => {
    assert.throws(() => device.wrap(new Float32Array(4)), failure('INVALID_ARGUMENT', /new SharedArrayBuffer/));
    assert.throws(() => device.wrap(new SharedArrayBuffer(4)), failure('INVALID_ARGUMENT', /not a typed array/));
    await assertHolds(device.wrap(sharedOf([])), []);
  });

  test('a worker thread and this one work on the halves of one buffer', async () => {
    const data = sharedOf(counting(200));
    const source = `
      const { workerData: { url, id, data } } = require('node:worker_threads');
      import(url).then(({ selectDevice }) => {
        const device = selectDevice(id);
        device.queue.fill(device.wrap(data).subarray(100), -1);
        return device.queue.finish();
      });`;
    const url = new URL('../../dist/index.js', import.meta.url).href;
    const worker = new Worker(source, { eval: true, workerData: { url, id: device.id, data } });
    await Promise.all([once(worker, 'exit'), device.run(add, 100, [device.wrap(data), 1])]);
    assert.deepEqual([...data], [...counting(101).subarray(1), ...Array(100).fill(-1)]);
  });
});
