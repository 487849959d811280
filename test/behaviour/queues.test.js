import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext, devices, i32 } from 'offlane';
import {
  assertHolds,
  assertSame,
  basicKernels,
  counting,
  eachDevice,
  failure,
  fixture,
  gateFor,
  runsBehind,
  SLOW_ROUNDS,
} from './support.js';

eachDevice('queues', (device) => {
  test('commands run in order', async () => {
    const { slowly_store, scale_and_add } = await basicKernels(device);
    const [a, b, { queue }] = [device.alloc(i32, 2), device.alloc(i32, 2), device];
    queue.launch(slowly_store, 2, [a, 1, SLOW_ROUNDS]);
    queue.fill(a.subarray(1), 2);
    queue.copy(b, a);
    queue.copy(a, b);
    queue.launch(scale_and_add, 2, [a, 10, 3]);
    queue.flush();
    queue.finishSync();
    assert.equal(queue.pending, 0);
    await assertHolds(a, [13, 23]);
  });

  test('barriers and events order a queue that is out of order', async () => {
    const { slowly_store, scale_and_add } = await basicKernels(device);
    const [data, queue] = [device.alloc(i32, 1), device.createQueue({ inOrder: false })];
    queue.launch(slowly_store, 1, [data, 1, SLOW_ROUNDS]);
    queue.barrier();
    queue.launch(scale_and_add, 1, [data, 10, 2]);
    queue.wait(queue.record());
    queue.launch(scale_and_add, 1, [data, 10, 3]);
    await assertHolds(data, [123]);
  });

  test('an event orders two queues, even once it is disposed of', async () => {
    const { slowly_store, scale_and_add } = await basicKernels(device);
    const [data, first, second] = [device.alloc(i32, 1), device.createQueue(), device.createQueue()];
    first.launch(slowly_store, 1, [data, 4, SLOW_ROUNDS]);
    const stored = first.record();
    second.wait(stored);
    stored.dispose();
    first.dispose();
    second.launch(scale_and_add, 1, [data, 10, 2]);
    await second.finish();
    await assertHolds(data, [42]);
    assert.throws(() => second.wait(stored), failure('DISPOSED'));
  });

  test('events of a profiling queue give device time', async () => {
    const { slowly_store } = await basicKernels(device);
    const [data, queue] = [device.alloc(i32, 1), device.createQueue({ profiling: true })];
    const began = performance.now();
    const start = queue.record();
    queue.launch(slowly_store, 1, [data, 1, SLOW_ROUNDS]);
    const end = queue.record();
    await end.finish();
    const [measured, elapsed] = [end.msSince(start), performance.now() - began];
    assert.ok(measured > 0 && measured <= elapsed + 1, `${measured} ms of ${elapsed}`);
    const untimed = device.queue.record();
    await untimed.finish();
    assert.throws(() => untimed.msSince(start), failure('INVALID_ARGUMENT', /profiling: true/));
  });

  test('many callers can run at once', async () => {
    const { scale_and_add } = await basicKernels(device);
    const arrays = Array.from({ length: 100 }, (_, index) => Int32Array.of(index));
    await Promise.all(arrays.map((array) => device.run(scale_and_add, 1, [array, 2, 1])));
    assert.deepEqual(
      arrays.map(([value]) => value),
      arrays.map((_, index) => 2 * index + 1),
    );
  });

  test('a queue that is fed faster than it drains stays within its depth', async () => {
    const { scale_and_add, slowly_store } = await basicKernels(device);
    const [data, queue] = [device.alloc(i32, 1), device.createQueue()];
    queue.launch(slowly_store, 1, [data, 0, SLOW_ROUNDS]);
    for (let launch = 0; launch < 1500; launch++) queue.launch(scale_and_add, 1, [data, 1, 1]);
    assert.ok(queue.pending <= 1024);
    await queue.ready();
    assert.ok(queue.pending < 512);
    await assertHolds(data, [1500]);
  });

  test('a signal that has already aborted launches nothing', async () => {
    const { scale_and_add } = await basicKernels(device);
    const data = device.alloc(i32, 1);
    await assert.rejects(
      device.run(scale_and_add, 1, [data, 1, 1], { signal: AbortSignal.abort() }),
      failure('ABORTED'),
    );
    await assertHolds(data, [0]);
  });

  if (!runsBehind(device)) return;

  test('finish leaves the event loop running', async () => {
    const [gate, queue] = [await gateFor(device), device.createQueue()];
    gate.close(queue);
    const event = queue.record();
    const finished = queue.finish();
    await sleep(20);
    assert.deepEqual([queue.pending, event.done], [2, false]);
    gate.open();
    await finished;
    assert.deepEqual([gate.wasOpened(), queue.pending, event.done], [true, 0, true]);
  });

  test('a command that follows a pending read or write does not block, and keeps its place', async () => {
    const { scale_and_add } = await basicKernels(device);
    const [gate, data] = [await gateFor(device), device.alloc(i32, [1])];
    const [queue, other] = [device.createQueue(), device.createQueue()];
    gate.close(queue);
    queue.launch(scale_and_add, 1, [data, 10, 2]);
    const first = data.read();
    other.launch(scale_and_add, 1, [data, 10, 3]);
    const [second, writing] = [data.read(), data.write([4])];
    queue.launch(scale_and_add, 1, [data, 10, 5]);
    gate.open();
    queue.finishSync();
    assert.ok(gate.wasOpened());
    assert.deepEqual([...(await first), ...(await second), ...(await data.read())], [12, 123, 45]);
    await writing;
  });

  test('a wait is not held up by work that came after it', async () => {
    const { slowly_store } = await basicKernels(device);
    const [gate, queue, data] = [await gateFor(device), device.createQueue(), device.alloc(i32, 1)];
    queue.launch(slowly_store, 1, [data, 1, SLOW_ROUNDS]);
    const finished = queue.finish();
    gate.close(queue);
    await finished;
    gate.open();
    await queue.finish();
    assert.equal(gate.wasOpened(), true);
  });

  test('a signal ends a wait, and the queue works on', async () => {
    const { scale_and_add } = await basicKernels(device);
    const [gate, queue, data] = [await gateFor(device), device.createQueue(), device.alloc(i32, 1)];
    gate.close(queue);
    const controller = new AbortController();
    setTimeout(() => controller.abort(), 10);
    await assert.rejects(queue.finish({ signal: controller.signal }), failure('ABORTED'));
    gate.open();
    queue.launch(scale_and_add, 1, [data, 1, 5]);
    await queue.finish();
    await assertHolds(data, [5]);
  });
});

eachDevice('work shared with other contexts', (device) => {
  for (const other of devices()) {
    test(`an event holds back a queue of ${other.id}, which then copies the result`, async () => {
      const { slowly_store, scale_and_add } = await basicKernels(device);
      const context = createContext([other]);
      const [source, target, queue] = [device.alloc(i32, 2), context.alloc(i32, 2), context.createQueue()];
      device.queue.launch(slowly_store, 2, [source, 4, SLOW_ROUNDS]);
      queue.wait(device.queue.record());
      queue.copy(target, source);
      queue.fill(target.subarray(1), 5);
      queue.copy(source, target);
      device.queue.wait(queue.record());
      device.queue.launch(scale_and_add, 2, [source, 10, 2]);
      device.queue.finishSync();
      await assertHolds(source, [42, 52]);
      context.dispose();
    });

    if (other !== device && other.platform === device.platform) {
      test(`one context holds it and ${other.id}, with copies between them and host memory for both`, async () => {
        const context = createContext([device, other]);
        const [queue, shared] = [other.createQueue({ context }), context.alloc(i32, 2, { kind: 'host' })];
        const [source, target] = [device.alloc(i32, [1, 2], { context }), other.alloc(i32, 2, { context })];
        const add = (await other.loadProgram(fixture('basic'), { context })).kernel('add');
        queue.copy(target, source);
        queue.launch(add, 2, [target, target, shared]);
        await assertHolds(shared, [2, 4]);
        context.dispose();
      });
    }

    test(`a large array goes to ${other.id} and back, though it is disposed of on the way`, async () => {
      const context = createContext([other]);
      const data = counting(2_500_001);
      const [source, abroad, back] = [
        device.alloc(i32, data),
        context.alloc(i32, data.length),
        device.alloc(i32, data.length),
      ];
      device.queue.copy(abroad, source);
      device.queue.copy(back, abroad);
      source.dispose();
      context.dispose();
      await device.queue.finish();
      assertSame(await back.read(), data);
    });
  }

  if (!runsBehind(device)) return;

  test('waiting for an event of another context does not block', async () => {
    const context = createContext([device]);
    const [gate, queue, data] = [await gateFor(device), context.createQueue(), context.alloc(i32, 1, { kind: 'host' })];
    const { view } = data;
    gate.close(device.queue);
    queue.wait(device.queue.record());
    queue.fill(data, 1);
    await sleep(20);
    assert.equal(view[0], 0);
    gate.open();
    await queue.finish();
    assert.deepEqual([gate.wasOpened(), view[0]], [true, 1]);
    context.dispose();
  });
});
