// A long kernel holds up only what depends on it. Each of these spins until the test lets it go.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { i32, inout, input, kernel, output, u64 } from 'offlane';
import { reduce, sort } from 'offlane/algorithms';
import { HostModule } from '../../dist/plugins/host/module.js';
import { usage } from '../../dist/runtime/memory/reclaim.js';
import { basicKernels, eachDevice, fixture } from './support.js';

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

  test('algorithms pass it and are passed, unless they name the queue', async () => {
    const [x, keys] = [[5], [3, 1, 2]].map((values) => device.alloc(i32, values));
    const { y, release } = startEndless(x);
    const [dependent, sorted] = [reduce(y, 'max'), sort(keys)];
    assert.deepEqual([await reduce(keys, 'sum'), ...(await (await sorted).read())], [6, 1, 2, 3]);
    await device.run(double, 1, [keys, keys.subarray(2)]);
    const inOrder = reduce(keys, 'sum', { queue: device.queue });
    assert.equal(await Promise.race([dependent, inOrder, sleep(20, 'neither')]), 'neither');
    release();
    assert.deepEqual([await dependent, await inOrder], [6, 5]);
  });

  test('runs that follow another call wait for it, and then pass each other', async () => {
    const [x, y] = [[5], [0]].map((values) => device.alloc(i32, values));
    const earlier = startEndless(x, device.queue);
    const later = startEndless(x);
    const short = device.run(double, 1, [x, y]);
    assert.equal(await Promise.race([short, sleep(20, 'held')]), 'held');
    earlier.release();
    await short;
    later.release();
    await later.done;
  });

  test('what was launched before it on its queue can be read', async () => {
    const { queue } = device;
    const [x, y, z] = [[5], [0], [0]].map((values) => device.alloc(i32, values));
    await Promise.all([device.prepare(spin), device.prepare(double)]);
    const gate = device.alloc(i32, 1, { kind: 'shared' });
    const { view } = gate;
    queue.launch(double, 1, [x, y]);
    queue.launch(spin, 1, [gate, x, z]);
    assert.deepEqual([...(await y.read())], [10]);
    Atomics.store(view, 0, 1);
    await queue.finish();
  });

  test('a read that waits for it holds up no use of another part of the array', async () => {
    const [gate, both] = [device.alloc(i32, 1, { kind: 'shared' }), device.alloc(i32, [1, 2])];
    const { view } = gate;
    const [first, second] = [both.subarray(0, 1), both.subarray(1)];
    const done = device.run(spin, 1, [gate, Int32Array.of(5), first]);
    const held = first.read();
    second.write([7]);
    assert.deepEqual([...(await second.read())], [7]);
    Atomics.store(view, 0, 1);
    await done;
    assert.deepEqual([...(await held)], [6]);
  });

  test('an array whose address is known is read and written beside it, but follows a wait', async () => {
    const [x, other] = [[5], [1]].map((values) => device.alloc(i32, values));
    assert.notEqual(x.address, other.address);
    const { release } = startEndless(x);
    await other.write([7]);
    assert.deepEqual([...(await other.read())], [7]);
    device.createQueue().wait(device.queue.record());
    const read = other.read();
    assert.equal(await Promise.race([read, sleep(20, 'held')]), 'held');
    release();
    await read;
  });

  test('a pointer that a kernel has stored keeps a run in order', async () => {
    const { address_of, store_through } = await basicKernels(device);
    const [x, addresses] = [device.alloc(i32, [5]), device.alloc(u64, 1)];
    await device.run(address_of, 1, [addresses, x]);
    const { y, release } = startEndless(x);
    const store = device.run(store_through, 1, [addresses, 70]);
    await sleep(20);
    release();
    await store;
    assert.deepEqual([(await y.read())[0], ...(await x.read())], [6, 70]);
  });

  test('a program is freed beside it', async (t) => {
    const { done, release } = startEndless(device.alloc(i32, [5]));
    await device.prepare(spin);
    const program = await device.loadProgram(fixture('basic'));
    const { mock } = t.mock.method(HostModule.prototype, 'destroy');
    program.dispose();
    assert.equal(mock.callCount(), 1);
    release();
    await done;
  });

  test('a queue gets a thread beside it while the caller only polls', async () => {
    const [x, y] = [[5], [0]].map((values) => device.alloc(i32, values));
    await Promise.all([device.prepare(spin), device.prepare(double)]);
    const queues = Array.from({ length: 6 }, () => device.createQueue());
    const endless = queues.slice(1).map((queue) => startEndless(x, queue));
    queues[0].launch(double, 1, [x, y]);
    while (queues[0].pending > 0);
    for (const { release } of endless) release();
    await Promise.all(endless.map(({ done }) => done));
    assert.deepEqual([...(await y.read())], [10]);
  });

  test('memory that an endless kernel cannot reach is freed beside it', async () => {
    const { done, release } = startEndless(device.alloc(i32, [5]));
    for (let round = 0; round < 10; round++) {
      const array = device.alloc(i32, 1 << 24);
      await device.run(double, 1, [Int32Array.of(1), array]);
      const { retainedBytes, retiringBytes } = usage;
      array.dispose();
      assert.deepEqual([usage.retainedBytes < retainedBytes, usage.retiringBytes], [true, retiringBytes]);
    }
    release();
    await done;
  });
});
