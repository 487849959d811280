// The rules for order and faults that only a device which fails on purpose, or lacks something, can show.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { bool, createContext, devices, func, i32 } from 'offlane';
import { filter, reduce, sort } from 'offlane/algorithms';
import { add, assertValues, errorOf, newAdd, quietQueue, reportedBy, spoil } from '../behaviour/order-support.js';
import { assertHolds, failure } from '../behaviour/support.js';
import { Ledger } from '../support/ledger.js';
import { Fake, fakeDevice, install } from './fake-plugin.js';

/** `fail(name, code)` makes the plugin's next call of that name fail. The arrays are ready, and `add` is built. */
async function setUp(options) {
  const fake = new Fake('cuda', [[fakeDevice(options)]]);
  install(fake);
  const [device] = devices();
  const ledger = new Ledger(device);
  const [queue, data, other] = [quietQueue(device), device.alloc(i32, 1), device.alloc(i32, 1)];
  queue.launch(add, 1, [data, 0, 0]);
  await Promise.all([queue.finish(), data.read(), other.read()]);
  return { fake, device, queue, data, other, fail: (name, code) => ledger.arm({ name, nth: 1, code }) };
}

test('a launch does not wait for its build, but the commands that use its arrays do', async () => {
  const { fake, device, queue, data, other } = await setUp();
  let endBuild;
  fake.buildDelay = () => new Promise((resolve) => (endBuild = resolve));
  const { build } = fake.calls;
  queue.launch(newAdd(), 1, [data, 1, 0]);
  const reading = data.read();
  await device.run(add, 1, [other, 1, 0]);
  assert.equal(fake.calls.build, build);
  endBuild();
  assertValues(await reading, [1]);
});

test('flush, finishSync, a full queue and createGraph build on the spot', async () => {
  const { fake, device, queue, data } = await setUp();
  fake.buildDelay = () => new Promise(() => {});
  const ways = {
    flush: () => queue.flush(),
    finishSync: () => queue.finishSync(),
    full: () => Array.from({ length: 1025 }, () => queue.fill(data, 1)),
    createGraph: (cold) => device.createGraph((recorder) => recorder.launch(cold, 1, [data, 1, 0])),
  };
  for (const [name, act] of Object.entries(ways)) {
    const [cold, { build }] = [newAdd(name), fake.calls];
    queue.launch(cold, 1, [data, 1, 0]);
    act(cold);
    assert.equal(fake.calls.build, build + 1, name);
  }
  queue.finishSync();
});

test("a failed build is its launch's fault, and is thrown before a bad index", async () => {
  const { fake, queue, data, other } = await setUp();
  fake.failsToBuild = () => true;
  spoil(queue, other, 5);
  queue.launch(newAdd(), 1, [data, 1, 0]);
  assert.deepEqual(await reportedBy(queue.finish()), ['BUILD_FAILED', 5]);
  await assert.rejects(data.read(), failure('BUILD_FAILED'));
});

test('so is a limit that only the built kernel shows', async () => {
  const { fake, queue, data } = await setUp();
  fake.maxKernelGroupSize = 8;
  queue.launch(newAdd(), { global: 16, local: 16 }, [data, 1, 0]);
  const error = await errorOf(queue.finish());
  failure('INVALID_ARGUMENT')(error);
  assert.equal(await errorOf(data.read()), error);
});

test('a copy or a fill that the driver refuses spoils its destination, whatever the code', async () => {
  const { queue, data, other, fail } = await setUp();
  for (const [name, source] of Object.entries({ copy: other, fill: 1 })) {
    for (const code of ['DRIVER_ERROR', 'UNSUPPORTED']) {
      fail(name, code);
      assert.throws(() => queue[name](data, source), failure(code));
      await Promise.all([assert.rejects(data.read(), failure(code)), assertHolds(other, [0])]);
    }
  }
});

test('a launch that the driver refuses spoils only if it may have begun', async () => {
  const { queue, data, fail } = await setUp();
  fail('launch', 'UNSUPPORTED');
  assert.throws(() => queue.launch(add, 1, [data, 1, 0]), failure('UNSUPPORTED'));
  await assertHolds(data, [0]);
  fail('launch', 'DRIVER_ERROR');
  assert.throws(() => queue.launch(add, 1, [data, 1, 0]), failure('DRIVER_ERROR'));
  await assert.rejects(data.read(), failure('DRIVER_ERROR'));
});

test('a write that fails clears its array by its own rejection', async () => {
  const { data, fail } = await setUp();
  fail('copy', 'DRIVER_ERROR');
  await Promise.all([data.write([1]), data.read()].map((call) => assert.rejects(call, failure('DRIVER_ERROR'))));
  await assertHolds(data, [0]);
});

test('a failed poll is one fault, which spoils what the driver had and does not end the wait', async () => {
  const { fake, queue, data, other, fail } = await setUp();
  fake.paused = true;
  for (const array of [data, other]) queue.launch(add, 1, [array, 1, 0]);
  fail('isIdle', 'DRIVER_ERROR');
  let reported;
  const finishing = reportedBy(queue.finish()).then((list) => (reported = list));
  for (let count = 0; count < 20; count++) await turn();
  assert.equal(reported, undefined);
  fake.paused = false;
  assert.deepEqual(await finishing, ['DRIVER_ERROR']);
  for (const array of [data, other]) await assert.rejects(array.read(), failure('DRIVER_ERROR'));
});

test('a failure to record an event that the runtime wanted for itself is ignored', async () => {
  const { fake, device, queue, data, fail } = await setUp();
  fake.paused = true;
  fail('record', 'DRIVER_ERROR');
  queue.launch(add, 1, [data, 1, 0]);
  device.queue.launch(add, 1, [data, 10, 0]);
  await turn();
  fake.paused = false;
  await Promise.all([assertHolds(data, [11]), queue.finish(), device.queue.finish()]);
});

test("an algorithm's later kernels do not stray because an earlier one has failed", async () => {
  const { fake, device } = await setUp();
  const isListed = func({ args: [i32], returns: bool }, (_, value) => [1, 0, 1][value] === 1);
  await assert.rejects(filter(device.alloc(i32, [0, 1, 7, 2]), isListed), failure('OUT_OF_BOUNDS'));
  await device.queue.finish();
  for (const failing of [1, 2]) {
    let builds = 0;
    fake.failsToBuild = () => ++builds === failing;
    const context = createContext([device]);
    const queue = context.createQueue();
    await assert.rejects(sort(context.alloc(i32, 5000), { queue }), failure('BUILD_FAILED'));
    await queue.finish();
  }
});

test('a device refuses by name what it lacks, and does all the rest', async () => {
  const { fake, device, queue, data } = await setUp({ lacks: ['addresses', 'mapping', 'blocking'] });
  const refused = [() => data.address, () => data.view, () => queue.finishSync()];
  for (const kind of ['shared', 'host']) refused.push(() => device.alloc(i32, 1, { kind }));
  for (const call of refused) assert.throws(call, failure('UNSUPPORTED'), String(call));
  const plain = Int32Array.of(1, 2);
  await device.run(add, 2, [plain, 1, 0]);
  assert.equal(await reduce(device.alloc(i32, plain)), 5);
  await assert.rejects(device.run(add, 1, [data, 1, 7]), failure('OUT_OF_BOUNDS'));
  assert.deepEqual(fake.breaches, []);
});

test('a queue that cannot block grows when it is full', async () => {
  const { fake, queue, data } = await setUp({ lacks: ['blocking'] });
  fake.paused = true;
  for (let launch = 0; launch < 1500; launch++) queue.launch(add, 1, [data, 1, 0]);
  assert.equal(queue.pending, 1500);
  fake.paused = false;
  await assertHolds(data, [1500]);
});
