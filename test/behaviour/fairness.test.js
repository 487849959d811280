// A long kernel holds up only what depends on it. Each of these spins until the test lets it go.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { i32, inout, input, kernel, output } from 'offlane';
import { eachDevice } from './support.js';

const spin = kernel({ args: [inout(i32), input(i32), output(i32)] }, (k, gate, x, y) => {
  while (k.atomic.load(gate, 0) === 0);
  y[k.globalId.x] = x[0] + 1;
});
const double = kernel({ args: [input(i32), output(i32)] }, (k, x, y) => (y[k.globalId.x] = 2 * x[0]));
const tally = kernel({ args: [inout(i32)] }, (k, counts) => counts[k.globalId.x % 3]++);

eachDevice('fairness', (device) => {
  // Only the host promises to share itself, and sees a store of the CPU's during a launch.
  if (device.backend !== 'host') return;

  // A test that fails must not leave a kernel to keep the process alive.
  afterEach(() => device.queue.cancel());

  /** It has more groups than there are threads. */
  function startEndless(x, queue) {
    const [gate, y] = [device.alloc(i32, 1, { kind: 'shared' }), device.alloc(i32, 1 << 16)];
    const { view } = gate;
    const args = [gate, x, y];
    const done = queue ? queue.batch(() => queue.launch(spin, y.length, args)) : device.run(spin, y.length, args);
    return { y, done, release: () => Atomics.store(view, 0, 1) };
  }

  test('a run passes endless runs, also if it reads what they read', async () => {
    const x = device.alloc(i32, [5]);
    const endless = [startEndless(x), startEndless(x)];
    for (let round = 0; round < 20; round++) {
      const [y, counts] = [new Int32Array(3), new Int32Array(3)];
      await Promise.all([device.run(double, 3, [x, y]), device.run(tally, 3e5, [counts])]);
      assert.deepEqual([...y, ...counts], [10, 10, 10, 1e5, 1e5, 1e5]);
    }
    assert.equal(device.queue.pending, 2);
    for (const { release } of endless) release();
    await device.queue.finish();
    assert.equal(device.queue.pending, 0);
  });

  test('runs that depend on it wait, and those beside them do not', async () => {
    const [x, late, other] = [[5], [0], [0]].map((values) => device.alloc(i32, values));
    const { y, release } = startEndless(x);
    const waiting = [device.run(double, 1, [y, late]), device.run(double, 1, [other, x])];
    let ended = 0;
    for (const run of waiting) run.then(() => ended++);
    const free = new Int32Array(1);
    await device.run(double, 1, [Int32Array.of(4), free]);
    await sleep(20);
    assert.deepEqual([free[0], ended], [8, 0]);
    release();
    assert.deepEqual([...(await late.read()), ...(await x.read())], [12, 0]);
  });

  test('other calls on the default queue come after all its runs', async () => {
    const x = device.alloc(i32, [5]);
    const [first, second] = [startEndless(x), startEndless(x)];
    const event = device.queue.record();
    first.release();
    await first.done;
    await sleep(20);
    assert.equal(event.done, false);
    second.release();
    await event.finish();
  });

  test('cancel stops the runs that have passed', async () => {
    const x = device.alloc(i32, [5]);
    const runs = [startEndless(x).done, startEndless(x).done].map((done) => assert.rejects(done, { code: 'ABORTED' }));
    await sleep(20);
    device.queue.cancel();
    await Promise.all(runs);
    await device.queue.finish();
  });

  test('queues share the threads, and wait for each other only where they share data', async () => {
    const [busy, behind, beside] = [0, 1, 2].map(() => device.createQueue());
    const [x, late, early] = [[5], [0], [0]].map((values) => device.alloc(i32, values));
    await Promise.all([device.prepare(spin), device.prepare(double)]);
    const { y, done, release } = startEndless(x, busy);
    behind.launch(double, 1, [y, late]);
    beside.launch(double, 1, [x, early]);
    beside.finishSync();
    assert.deepEqual([behind.pending, ...(await early.read())], [1, 10]);
    release();
    behind.finishSync();
    assert.deepEqual([...(await late.read())], [12]);
    await done;
  });

  test('memory that an endless kernel cannot reach is freed beside it', async () => {
    const { done, release } = startEndless(device.alloc(i32, [5]));
    const before = device.freeMemoryBytes();
    for (let round = 0; round < 10; round++) {
      const array = device.alloc(i32, 1 << 24);
      await device.run(double, 1, [Int32Array.of(1), array]);
      array.dispose();
    }
    assert.ok(before - device.freeMemoryBytes() < 3 * 4 * (1 << 24));
    release();
    await done;
  });
});
