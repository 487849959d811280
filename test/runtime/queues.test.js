import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext, i32 } from 'offlane';
import { assertHolds, failure } from '../behaviour/support.js';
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
