// Launches that a plugin puts off while it builds their code, and launches that find no memory.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { i32, OffloadError, startTrace } from 'offlane';
import { assertHolds, failure } from '../behaviour/support.js';
import { setUp } from './fake-plugin.js';

/** Gives the device a queue whose driver calls `intercept` before each launch, and launches unless that gives a build. */
async function setUpWith(intercept, traits = {}) {
  const { fake, device, step } = await setUp();
  const queue = device.createQueue();
  const native = fake.all('queue').at(-1);
  const launch = native.launch.bind(native);
  Object.assign(native, traits, { launch: (kernel, given, mayDefer) => intercept(mayDefer) ?? launch(kernel, given) });
  return { fake, device, queue, step, data: device.alloc(i32, [1], { kind: 'host' }) };
}

/** A build that ends when the test says so, or when a launch cannot wait for it. */
class Build {
  timesForced = 0;
  #pending = new Promise((resolve, reject) => {
    this.end = (error) => {
      this.#pending = undefined;
      if (error) reject(error);
      else resolve();
    };
  });

  intercept = (mayDefer) => {
    if (this.#pending && !mayDefer) {
      this.timesForced++;
      this.#pending = undefined;
    }
    return this.#pending;
  };
}

test('a launch that waits for its code holds back its own queue, and those that wait for it, but no other', async () => {
  const build = new Build();
  const { fake, device, queue, step, data } = await setUpWith(build.intercept);
  const [follower, unrelated] = [device.createQueue(), device.alloc(i32, [1])];
  queue.launch(step, 1, [data, 1]);
  queue.launch(step, 1, [data, 2]);
  follower.wait(queue.record());
  follower.launch(step, 1, [data, 3]);
  const finished = follower.finish();
  await device.run(step, 1, [unrelated, 0]);
  await sleep(10);
  assert.equal(fake.calls.launch, 1);
  build.end();
  await finished;
  await assertHolds(data, [((1 * 3 + 1) * 3 + 2) * 3 + 3]);
  assert.deepEqual([build.timesForced, fake.breaches], [0, []]);
});

test('a flush gives the driver every command, through a chain of queues that wait for a build', async () => {
  const build = new Build();
  const { fake, device, queue, step, data } = await setUpWith(build.intercept);
  const [second, third] = [device.createQueue(), device.createQueue()];
  await data.read();
  fake.paused = true;
  queue.launch(step, 1, [data, 1]);
  second.wait(queue.record());
  third.wait(second.record());
  third.launch(step, 1, [data, 2]);
  third.flush();
  assert.deepEqual([fake.calls.launch, build.timesForced], [2, 1]);
  fake.paused = false;
  await third.finish();
  await assertHolds(data, [14]);
});

test('a build that fails is the fault of its launch, and later launches still run', async () => {
  const build = new Build();
  const { queue, step, data } = await setUpWith(build.intercept);
  queue.launch(step, 1, [data, 1]);
  queue.launch(step, 1, [data, 2]);
  build.end(new OffloadError('BUILD_FAILED', 'on purpose'));
  await assert.rejects(queue.finish(), failure('BUILD_FAILED'));
  await assert.rejects(data.read(), failure('BUILD_FAILED'));
  await assertHolds(data, [5]);
});

test('a launch that was put off is traced once', async () => {
  const build = new Build();
  const { fake, queue, step, data } = await setUpWith(build.intercept);
  const trace = startTrace();
  queue.launch(step, 1, [data, 1]);
  build.end();
  await trace.stop();
  assert.equal(trace.toJSON().traceEvents.filter(({ cat }) => cat === 'kernel').length, 1);
  assert.deepEqual(fake.all('event'), []);
});

test('a held launch that finds no memory is tried again with the pools trimmed, if it started nothing', async () => {
  for (const code of ['OUT_OF_MEMORY', 'DRIVER_ERROR']) {
    const startedNothing = code === 'OUT_OF_MEMORY';
    const build = new Build();
    let roomAtBytes = 0;
    const intercept = (mayDefer) => {
      const pending = build.intercept(mayDefer);
      if (!pending && fake.allocatedBytes > roomAtBytes) throw new OffloadError(code, 'no scratch');
      return pending;
    };
    const { fake, device, queue, step, data } = await setUpWith(intercept);
    const pooled = device.alloc(i32, 1000);
    await pooled.read();
    pooled.dispose();
    roomAtBytes = fake.allocatedBytes - 1;
    queue.launch(step, 1, [data, 1]);
    build.end();
    if (startedNothing) await queue.finish();
    else await Promise.all([queue.finish(), data.read()].map((wait) => assert.rejects(wait, failure(code))));
    await assertHolds(data, [startedNothing ? 4 : 1]);
  }
});

test('a launch that ends while `cancel` is at work passes nothing on to the next launch', async () => {
  for (let stalled = 0; stalled < 8; stalled++) {
    const { fake, queue, step, data } = await setUpWith(() => undefined, { cancel: () => true });
    await queue.batch(() => queue.launch(step, 1, [data, 0]));
    fake.paused = true;
    queue.launch(step, 1, [data, 1]);
    const batch = queue.batch(() => queue.launch(step, 1, [data, 1])).catch(() => {});
    let polls = 0;
    Object.assign(fake, { paused: false, progresses: () => polls++ >= stalled });
    queue.cancel();
    await Promise.all([batch, queue.finish().catch(() => {})]);

    await data.write([1]);
    queue.launch(step, 1, [data, 1]);
    queue.launch(step, 1, [data, 2]);
    await queue.finish();
    assert.deepEqual([...(await data.read())], [14]);
  }
});

test('a call that the driver fails says so, even if it also meets an earlier fault', async () => {
  const build = new Build();
  const { queue, step, data } = await setUpWith(build.intercept);
  queue.launch(step, 1, [data, 1]);
  queue.cancel();
  const batch = queue.batch(() => queue.launch(step, 1, [data, 1]));
  build.end(new OffloadError('BUILD_FAILED', 'no code'));
  await assert.rejects(batch, { code: 'BUILD_FAILED' });
});
