import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext, i32, OffloadError } from 'offlane';
import { assertHolds, failure } from '../behaviour/support.js';
import { mix, step as straying } from '../support/model/kernels.js';
import { setUp } from './fake-plugin.js';

test('a launch records no event, and a wait that ends at once records none either', async () => {
  const { fake, device, step } = await setUp();
  const data = device.alloc(i32, 1, { kind: 'host' });
  for (let launch = 0; launch < 100; launch++) device.queue.launch(step, 1, [data, 0]);
  while (device.queue.pending > 0);
  await device.queue.finish();
  assert.deepEqual([fake.calls.launch, fake.calls.record], [100, undefined]);
});

test('waits that end at once still let timers fire', async () => {
  const { device } = await setUp();
  let hasFired = false;
  setTimeout(() => {
    hasFired = true;
  }, 1);
  for (let waits = 0; waits < 1e7 && !hasFired; waits++) await device.queue.finish();
  assert.equal(hasFired, true);
});

test('a producer that awaits ready never finds the queue full', async () => {
  const { fake, device, step } = await setUp();
  const data = device.alloc(i32, 1, { kind: 'host' });
  fake.paused = true;
  let launches = 0;
  const producing = (async () => {
    for (; launches < 600; launches++) {
      await device.queue.ready();
      device.queue.launch(step, 1, [data, 0]);
    }
  })();
  while (launches < 512) await sleep(1);
  await sleep(10);
  assert.equal(device.queue.pending, 512);
  fake.paused = false;
  await producing;
  device.queue.finishSync();
});

test('a lost device rejects every waiter, and a new context works', async () => {
  const { fake, device, step } = await setUp();
  const [data, { queue }] = [device.alloc(i32, 1, { kind: 'host' }), device];
  const other = device.createQueue();
  fake.paused = true;
  const event = queue.record();
  const waits = [device.run(step, 1, [data, 1]), event.finish(), data.read(), data.write([1]), queue.finish()];
  fake.lost = true;
  await Promise.all(waits.map((wait) => assert.rejects(wait, failure('DEVICE_LOST'))));
  assert.throws(() => queue.launch(step, 1, [data, 1]), failure('DEVICE_LOST'));
  await assert.rejects(queue.finish(), failure('DEVICE_LOST'));
  assert.throws(() => other.wait(event), failure('DEVICE_LOST'));
  device.context.dispose();
  assert.deepEqual([fake.live.size, fake.breaches], [0, []]);
  fake.lost = fake.paused = false;
  const fresh = device.alloc(i32, 1);
  device.queue.fill(fresh, 3);
  await assertHolds(fresh, [3]);
});

test('a device that is lost while nobody waits is reported to onError', async () => {
  const { fake, device } = await setUp();
  const errors = [];
  const context = createContext([device], { onError: (error) => errors.push(error.code) });
  context.createQueue().barrier();
  fake.lost = true;
  while (errors.length === 0) await sleep(2);
  await sleep(20);
  assert.deepEqual(errors, ['DEVICE_LOST']);
});

test('commands that are held back for a read add no reports of their own to the loss of a device', async () => {
  const { fake, device } = await setUp();
  const errors = [];
  const context = createContext([device], { onError: (error) => errors.push(error.code) });
  const [first, second, third] = [context.createQueue(), context.createQueue(), context.createQueue()];
  const data = context.alloc(i32, 1, { kind: 'host' });
  fake.paused = true;
  first.fill(data, 1);
  const reading = data.read();
  second.fill(data, 2);
  second.fill(data, 3);
  third.wait(second.record());
  fake.lost = true;
  await assert.rejects(reading, failure('DEVICE_LOST'));
  while (second.pending + third.pending > 0) await sleep(1);
  await sleep(20);
  assert.deepEqual(errors, []);
  await assert.rejects(third.finish(), failure('DEVICE_LOST'));
});

/** The work so far ends unseen, and the next allocation that misses its pool will poll for it. */
function endUnseen(fake, device) {
  const retiring = device.alloc(i32, 1, { kind: 'shared' });
  device.queue.flush();
  retiring.dispose();
  fake.paused = false;
  for (let command = 0; command < 20; command++) fake.poll('isIdle');
}

test("a typed array's copy is freed once, even if it is written back while a later launch takes it over", async () => {
  const { fake, device, step } = await setUp();
  const plain = new Int32Array(1024);
  // Leaves a chunk in the pool, so that it is the upload which polls.
  device.alloc(i32, plain.length).dispose();
  fake.paused = true;
  device.queue.launch(step, 1, [plain.subarray(0, 1), 1]);
  endUnseen(fake, device);
  device.queue.launch(step, 2, [plain, 2]);
  await device.queue.finish();
  assert.deepEqual([...plain.subarray(0, 3)], [5, 2, 0]);
  const arrays = [1, 2, 3].map((value) => device.alloc(i32, [value]));
  for (const [index, array] of arrays.entries()) await assertHolds(array, [index + 1]);
});

test("a launch keeps a typed array's copy that an earlier fault abandons while it is being enqueued", async () => {
  const { fake, device } = await setUp();
  await Promise.all([device.prepare(straying), device.prepare(mix)]);
  const plain = Int32Array.of(1);
  fake.paused = true;
  device.queue.launch(straying, 1, [plain, 1, 0, 9]);
  endUnseen(fake, device);
  device.queue.launch(mix, 1, [plain, new Int32Array(1024)]);
  const bystander = device.alloc(i32, [7]);
  // The first read hurries the upload, so that the launch runs after it.
  await Promise.all([bystander.read(), assert.rejects(device.queue.finish(), failure('OUT_OF_BOUNDS'))]);
  await assertHolds(bystander, [7]);
});

test('of a flood of faults, those are kept that somebody may still ask for, and the rest are counted', async () => {
  const { device } = await setUp();
  const heard = [];
  const queue = device.createQueue({ onError: ({ message }) => heard.push(Number(message.match(/index (\d+)/)[1])) });
  const [usual, rare] = [device.alloc(i32, 1, { kind: 'host' }), device.alloc(i32, 1, { kind: 'host' })];
  const launches = 4500;
  for (let stray = 1; stray <= launches; stray++) {
    const data = stray === 500 ? rare : stray % 2 ? usual : device.alloc(i32, 1, { kind: 'host' });
    queue.launch(straying, 1, [data, 0, 0, stray]);
    if (data !== rare && data !== usual) data.dispose();
  }
  while (queue.pending > 0);
  const warned = once(process, 'warning');
  await assert.rejects(rare.read(), failure('OUT_OF_BOUNDS', /index 500 /));
  while (heard.length === 0) await sleep(1);
  assert.ok(heard.length <= 4096, `${heard.length} were kept`);
  assert.deepEqual([heard[0], heard.at(-1)], [1, launches]);
  const [{ message }] = await warned;
  assert.match(message, new RegExp(`^${launches - heard.length} more faults`));
});

test('where work cannot be stopped, an aborted finish leaves it for the next, and an aborted run writes nothing', async () => {
  const { fake, device, step } = await setUp();
  const [finished, run] = [Int32Array.of(1), Int32Array.of(1)];
  const controller = new AbortController();
  const { signal } = controller;
  fake.paused = true;
  device.queue.launch(step, 1, [finished, 1]);
  const waits = [device.queue.finish({ signal }), device.run(step, 1, [run, 1], { signal })];
  controller.abort();
  for (const wait of waits) await assert.rejects(wait, failure('ABORTED'));
  fake.paused = false;
  await device.queue.finish();
  assert.deepEqual([finished[0], run[0]], [4, 1]);
});

test('a long run of launches and allocations keeps its handles and memory flat', async () => {
  const { fake, device, step } = await setUp();
  const peaks = { handles: 0, bytes: 0 };
  for (let round = 0; round < 20_000; round++) {
    const data = device.alloc(i32, 4);
    device.queue.launch(step, 4, [data, 1]);
    data.dispose();
    peaks.handles = Math.max(peaks.handles, fake.live.size);
    if (round % 100 === 0) peaks.bytes = Math.max(peaks.bytes, fake.allocatedBytes);
  }
  device.queue.finishSync();
  assert.ok(peaks.handles < 1100 && peaks.bytes <= 2 ** 19, JSON.stringify(peaks));
  assert.deepEqual(fake.breaches, []);
});

test('a fault that a longer wait has claimed, but not told of yet, also fails the next wait for its launch', async () => {
  const { fake, device } = await setUp();
  await device.prepare(straying);
  const { queue } = device;
  for (const isSeenFirst of [true, false]) {
    const [first, second, sound] = [0, 1, 2].map(() => device.alloc(i32, 1, { kind: 'host' }));
    fake.paused = true;
    queue.launch(straying, 1, [first, 0, 0, 7]);
    queue.launch(straying, 1, [second, 0, 0, 8]);
    const strayed = queue.record();
    for (let launch = 0; launch < 50; launch++) queue.launch(straying, 1, [sound, 0, 0, 0]);
    const runPastFaults = () => {
      fake.paused = false;
      while (!strayed.done);
      fake.paused = true;
    };
    if (isSeenFirst) runPastFaults();
    const finishing = assert.rejects(queue.finish(), failure('OUT_OF_BOUNDS', /index 7 /));
    if (!isSeenFirst) runPastFaults();
    assert.ok(queue.pending > 0);

    await assert.rejects(second.read(), failure('OUT_OF_BOUNDS', /index 8 /));
    await assert.rejects(first.read(), failure('OUT_OF_BOUNDS', /index 7 /));
    await assertHolds(first, [0]);
    fake.paused = false;
    await finishing;
    await queue.finish();
  }
});

test('a bad index does not hide that the driver refused a later command', async () => {
  const { fake, device } = await setUp();
  await device.prepare(straying);
  const [strayed, unfilled] = [0, 1].map(() => device.alloc(i32, 1, { kind: 'host' }));
  const other = createContext(device);
  const otherQueue = other.createQueue();
  fake.paused = true;
  otherQueue.fill(other.alloc(i32, 1), 1);
  device.queue.launch(straying, 1, [strayed, 0, 0, 7]);
  // The wait for another context holds the fill back, so that its failure cannot be thrown at once.
  device.queue.wait(otherQueue.record());
  device.queue.fill(unfilled, 5);
  const call = fake.call.bind(fake);
  fake.call = (name, object) => {
    if (name === 'fill') throw new OffloadError('DRIVER_ERROR', 'the fill is refused');
    call(name, object);
  };
  fake.paused = false;
  await assert.rejects(device.queue.finish(), failure('DRIVER_ERROR', /the fill is refused/));
});

for (const code of ['DRIVER_ERROR', 'DEVICE_LOST']) {
  test(`a bad index does not hide that a poll failed with ${code}`, async () => {
    const { fake, device } = await setUp();
    const context = createContext(device);
    await context.prepare(straying);
    const [queue, data] = [context.createQueue(), context.alloc(i32, 1, { kind: 'host' })];
    queue.launch(straying, 1, [data, 0, 0, 7]);
    while (queue.pending > 0);
    fake.paused = true;
    queue.launch(straying, 1, [data, 0, 0, 0]);
    const finishing = queue.finish();
    const { poll } = fake;
    fake.poll = () => {
      fake.poll = poll;
      fake.paused = false;
      fake.lost = code === 'DEVICE_LOST';
      throw new OffloadError(code, 'the poll failed');
    };
    await assert.rejects(finishing, failure(code, /the poll failed/));
  });
}
