import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createContext, i32, inout, kernel } from 'offlane';
import { assertHolds, eachDevice, failure, inChild } from './support.js';

const poke = kernel({ name: 'poke', args: [inout(i32), i32] }, ({ globalId }, data, shift) => {
  data[globalId.x + shift] += 1;
});

function outOfBounds(index) {
  return failure('OUT_OF_BOUNDS', new RegExp(`index ${index} `));
}

eachDevice('faults', (device) => {
  const { queue } = device;

  test('a fault names the kernel, the argument, the index and the work-item, and the device works on', async () => {
    const data = device.alloc(i32, 4);
    const message = /^poke: index 4 is out of bounds for argument 0.* of length 4, in work-item \(2, 0, 0\)\n/;
    await assert.rejects(device.run(poke, 3, [data, 2]), failure('OUT_OF_BOUNDS', message));
    await device.run(poke, 4, [data, 0]);
    await assertHolds(data, [1, 1, 2, 2]);
  });

  test('finish rejects with the first fault, once', async () => {
    const data = device.alloc(i32, 1);
    for (const shift of [0, -5, 9, 0]) queue.launch(poke, 1, [data, shift]);
    const error = await queue.finish().catch((reason) => reason);
    outOfBounds(-5)(error);
    assert.deepEqual(error.later.map(outOfBounds(9)), [true]);
    await queue.finish();
    queue.launch(poke, 1, [data, 3]);
    assert.throws(() => queue.finishSync(), outOfBounds(3));
    await assert.rejects(data.read(), outOfBounds(-5));
    await assertHolds(data, [2]);
  });

  test('run rejects only for its own launch', async () => {
    const arrays = Array.from({ length: 6 }, () => new Int32Array(2));
    const results = await Promise.allSettled(arrays.map((data, index) => device.run(poke, 2, [data, index % 2])));
    for (const [index, { reason }] of results.entries()) {
      assert.equal(reason?.code, index % 2 ? 'OUT_OF_BOUNDS' : undefined);
      assert.deepEqual([...arrays[index]], index % 2 ? [0, 0] : [1, 1]);
    }
    queue.launch(poke, 1, [device.alloc(i32, 1), 7]);
    await device.run(poke, 1, [arrays[0], 0]);
    await assert.rejects(queue.finish(), outOfBounds(7));
  });

  test("a run's fault does not cost an earlier launch its results", async () => {
    const [alone, shared] = [new Int32Array(4), new Int32Array(4)];
    await device.run(poke, 4, [alone, 0]);
    device.queue.launch(poke, 4, [shared, 0]);
    await assert.rejects(device.run(poke, 4, [shared, 1]), failure('OUT_OF_BOUNDS'));
    await device.queue.finish();
    assert.deepEqual(shared, alone);
  });

  test('a fault does not cost the launches around it the typed array that only they had', async () => {
    const [bad, good] = [device.alloc(i32, 1), new Int32Array(1)];
    queue.launch(poke, 1, [good, 0]);
    queue.launch(poke, 1, [bad, 1]);
    queue.launch(poke, 1, [good, 0]);
    await assert.rejects(bad.read(), outOfBounds(1));
    await queue.finish();
    assert.equal(good[0], 2);
  });

  test('a run hears of its fault behind a flood of others', async () => {
    const data = device.alloc(i32, 1);
    for (let launch = 0; launch < 200; launch++) queue.launch(poke, 1, [data, 1]);
    await assert.rejects(device.run(poke, 1, [device.alloc(i32, 1), 2]), outOfBounds(2));
    await assert.rejects(queue.finish(), outOfBounds(1));
  });

  test('a read rejects for a fault of a launch that had its array, and for no other', async () => {
    const [bad, good] = [device.alloc(i32, 1), device.alloc(i32, 1)];
    queue.launch(poke, 1, [bad, 1]);
    queue.launch(poke, 1, [good, 0]);
    await assertHolds(good, [1]);
    await assert.rejects(bad.read(), outOfBounds(1));
    await queue.finish();
  });

  test('an empty array has no element to touch', async () => {
    await assert.rejects(device.run(poke, 1, [new Int32Array(), 0]), outOfBounds(0));
  });

  test('each replay of a graph has faults of its own', async () => {
    const data = device.alloc(i32, 1);
    let node;
    const graph = device.createGraph((recorder) => {
      recorder.launch(poke, 1, [data, 0]);
      node = recorder.launch(poke, 1, [data, 0]);
    });
    const finishes = [0, 6, 0].map((shift) => {
      node.update({ args: [data, shift] });
      queue.replay(graph);
      return queue.finish().catch((error) => error);
    });
    const [before, during] = await Promise.all(finishes);
    assert.equal(before, undefined);
    outOfBounds(6)(during);
    queue.replay(graph);
    await queue.finish();
    await assert.rejects(data.read(), outOfBounds(6));
    await assertHolds(data, [7]);
  });

  test("a fault that nobody awaits goes to its queue's onError, or else to its context's", async () => {
    for (const owner of ['queue', 'context']) {
      const error = await new Promise((resolve, reject) => {
        const context = createContext([device], { onError: owner === 'context' ? resolve : reject });
        const own = context.createQueue(owner === 'queue' ? { onError: resolve } : {});
        own.launch(poke, 1, [context.alloc(i32, 1), 8]);
      });
      outOfBounds(8)(error);
    }
  });

  test('with no onError, it is an unhandled rejection, even as the script ends', async () => {
    const { status, stderr } = await inChild(device, async ({ offlane, device }) => {
      const store = offlane.kernel({ args: [offlane.output(offlane.i32), offlane.i32] }, (_, data, index) => {
        data[index] = 1;
      });
      const data = device.alloc(offlane.i32, 1);
      await device.run(store, 1, [data, 0]);
      device.queue.launch(store, 1, [data, 5]);
    });
    assert.equal(status, 1);
    assert.match(stderr, /index 5 is out of bounds/);
  });

  if (device.backend !== 'host') return;

  test('a signal stops an endless kernel, and no other', async () => {
    const endless = kernel({ args: [inout(i32)] }, (_, data) => {
      while (data[0] === 0) data[1] = (data[1] + 1) | 0;
    });
    await device.prepare(endless);
    const [state, data] = [new Int32Array(2), new Int32Array(1)];
    const stopped = device.run(endless, 1, [state], { signal: AbortSignal.timeout(20) });
    const next = device.run(poke, 1, [data, 0]);
    await assert.rejects(stopped, failure('ABORTED'));
    await next;
    assert.deepEqual([...state, ...data], [0, 0, 1]);

    queue.launch(endless, 1, [state]);
    await assert.rejects(queue.finish({ signal: AbortSignal.timeout(20) }), failure('ABORTED'));
    await assert.rejects(queue.record().finish({ signal: AbortSignal.timeout(20) }), failure('ABORTED'));
    assert.equal(queue.pending, 2);
    queue.cancel();
    await assert.rejects(queue.finish(), failure('ABORTED', /cancel/));
    await queue.finish();
    assert.deepEqual([...state], [0, 0]);
  });
});
