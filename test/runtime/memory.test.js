import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import { createContext, i32, kernel, u8 } from 'offlane';
import { Handle } from '../../dist/runtime/lifetime.js';
import { assertHolds, assertSame, counting, failure } from '../behaviour/support.js';
import { IMAGE, setUp } from './fake-plugin.js';

const MiB = 2 ** 20;

test('small arrays share slabs, and freed memory is used again', async () => {
  const { fake, device } = await setUp();
  const arrays = Array.from({ length: 200 }, () => device.alloc(i32, 10, { kind: 'host' }));
  assert.equal(new Set(arrays.map(({ address }) => address)).size, 200);
  assert.equal(fake.calls.allocate, 1);
  for (let round = 0; round < 20; round++) device.alloc(u8, 3 * MiB, { kind: 'host' }).dispose();
  assert.equal(fake.calls.allocate, 2);
  device.context.trim();
  assert.equal(fake.allocatedBytes, 64 * 1024);
});

test("a device's tuning can turn a pool off, or bound it", async () => {
  const pools = {
    host: { maxChunkBytes: 0, capacity: 4, poolBytes: 256 * MiB },
    shared: { maxChunkBytes: MiB, capacity: 2, poolBytes: 2 * MiB },
  };
  const { fake, device } = await setUp({ tuning: { pools } });
  device.alloc(u8, 10, { kind: 'host' }).dispose();
  assert.equal(fake.allocatedBytes, 0);
  const arrays = Array.from({ length: 6 }, () => device.alloc(u8, MiB, { kind: 'shared' }));
  assert.equal(fake.calls.allocate, 4);
  for (const array of arrays) array.dispose();
  assert.equal(fake.allocatedBytes, 2 * MiB);
});

test('staging is bounded, however large the array', async () => {
  const { fake, device } = await setUp({ tuning: { stagingBytes: 64 * 1024 } });
  const data = counting(MiB / 2);
  assertSame(await device.alloc(i32, data).read(), data);
  assert.ok(fake.allocatedBytes <= data.byteLength + 8 * 64 * 1024, String(fake.allocatedBytes));
});

test('before OUT_OF_MEMORY, pools are trimmed, dropped arrays reclaimed and work in flight waited for', async () => {
  const { fake, device } = await setUp({ memoryBytes: 16 * MiB });
  device.alloc(u8, 10 * MiB, { kind: 'host' }).dispose();
  for (let round = 0; round < 3; round++) {
    device.alloc(u8, 12 * MiB);
    await device.queue.finish();
  }
  let polls = 0;
  fake.progresses = () => polls++ > 500;
  const busy = device.alloc(u8, 13 * MiB);
  device.queue.fill(busy, 1);
  busy.dispose();
  const kept = device.alloc(u8, 14 * MiB);
  assert.throws(() => device.alloc(u8, 4 * MiB), failure('OUT_OF_MEMORY'));
  await assertHolds(kept.subarray(0, 2), [0, 0]);
  assert.deepEqual(fake.breaches, []);
});

test('memory with a view is freed only once the view is collected', async () => {
  const { fake, device } = await setUp();
  const views = [];
  (() => views.push(device.alloc(i32, 4, { kind: 'shared' }).view.subarray(1)))();
  device.context.dispose();
  await turn();
  Handle.closeDropped();
  assert.equal(fake.all('allocation').length, 1);
  views.pop();
  await turn();
  Handle.closeDropped();
  assert.deepEqual([fake.live.size, fake.breaches], [0, []]);
});

test('forgetting to dispose leaks nothing past a collection', async () => {
  const { fake, device } = await setUp();
  const lasting = kernel({ args: [] }, () => {});
  device.context.dispose();
  await (async () => {
    const context = createContext([device]);
    const [queue, data, step] = [
      context.createQueue(),
      context.alloc(i32, 4),
      (await context.loadProgram(IMAGE)).kernel('step'),
    ];
    queue.replay(context.createGraph((recorder) => recorder.launch(step, 4, [data.subarray(0), 1])));
    queue.launch(step, 4, [new Int32Array(4), 1]);
    queue.record();
    await context.prepare(lasting);
  })();
  for (let round = 0; round < 50 && fake.live.size > 0; round++) {
    await sleep(10);
    Handle.closeDropped();
  }
  assert.deepEqual([fake.live.size, fake.breaches, lasting.args], [0, [], []]);
});

test('a target that is detached during a read gives an error', async () => {
  const { fake, device } = await setUp();
  fake.paused = true;
  const target = new Int32Array(4);
  const reading = device.alloc(i32, 4).read(target);
  structuredClone(target.buffer, { transfer: [target.buffer] });
  fake.paused = false;
  await assert.rejects(reading, failure('INVALID_ARGUMENT', /detached/));
});

test('a loop of copies into one typed array needs one device copy', async () => {
  const { fake, device } = await setUp();
  const [array, plain] = [device.alloc(u8, 4 * MiB), new Uint8Array(4 * MiB)];
  device.queue.fill(array, 3);
  const before = fake.allocatedBytes;
  for (let copy = 0; copy < 10; copy++) device.queue.copy(plain, array);
  assert.equal(fake.allocatedBytes - before, plain.length);
  await device.queue.finish();
  assert.equal(plain.at(-1), 3);
});

test('a loop of copies into more typed arrays than the device could hold waits for their write-backs', async () => {
  const { device } = await setUp();
  // The fake takes staging from the same memory, and a size that does not divide it leaves room for that.
  const array = device.alloc(u8, 13 * MiB);
  const plain = Array.from({ length: 8 }, () => new Uint8Array(array.length));
  for (const [index, each] of plain.entries()) {
    device.queue.fill(array, index);
    device.queue.copy(each, array);
  }
  await device.queue.finish();
  assert.deepEqual(
    plain.map((each) => each.at(-1)),
    [...plain.keys()],
  );
});
