import { testDriverBed } from '../support/level-zero-beds.js';
import { kernelsImage, testOn } from './support.js';

const COPY_OFFLOAD = 'ZEX_intel_experimental_queue_copy_operations_offload_hint';
const NO_IN_ORDER_LISTS = { UR_L0_USE_DRIVER_INORDER_LISTS: '0' };

/** Each way of submitting, and the kinds of list that copies between host and device then go to. */
const ROUTES = {
  'in-order lists with copy offload': { settings: {}, lists: 1 },
  'in-order lists and a copy engine': { settings: { without: [COPY_OFFLOAD] }, lists: 2 },
  'immediate lists and barriers': { settings: {}, env: NO_IN_ORDER_LISTS, lists: 2 },
  'regular lists': { settings: { apiVersion: '1.3', extensions: [] }, lists: 2 },
  'one engine': {
    settings: { cards: [{ queueGroups: [{ compute: true, queues: 1 }] }] },
    env: NO_IN_ORDER_LISTS,
    lists: 1,
  },
};

for (const [route, { settings, env, lists }] of Object.entries(ROUTES)) {
  testOn(
    testDriverBed(settings),
    `queues keep order with ${route}`,
    { env, args: () => [kernelsImage(), lists] },
    async ({ assert, driver }, image, engines) => {
      const { open, i32, valuesOf } = await import('./test/level-zero/child.js');
      const { device, add, times } = await open(image);
      const length = 16384;
      const [x, host] = ['device', 'host'].map((kind) => device.alloc(i32, length, { kind }));
      for (const options of [{}, { inOrder: false }, { inOrder: false, mode: 'ordered' }, { mode: 'sync' }]) {
        const [queue, other] = [device.createQueue(options), device.createQueue(options)];
        const needsBarriers = options.inOrder === false && !options.mode;
        const steps = [
          () => queue.launch(add, length, [x, 1]),
          () => queue.copy(host, x),
          () => queue.launch(times, length, [host, 3]),
          () => queue.copy(x, host),
        ];
        await x.write(new Int32Array(length));
        driver.clearCalls();
        let expected = 0;
        for (let round = 0; round < 20; round++) {
          for (const step of steps) {
            step();
            if (needsBarriers) queue.barrier();
          }
          expected = Math.imul(expected + 1, 3);
        }
        other.wait(queue.record());
        other.launch(add, length, [x, 7]);
        await other.finish();
        const created = driver.calls(/^zeCommand(ListCreateImmediate|QueueCreate)$/).length;
        if (!needsBarriers) assert.equal(created, engines - 1, 'the copy engine is set up at its first use');
        assert.deepEqual(await valuesOf(x), [(expected + 7) | 0], JSON.stringify(options));
        queue.dispose();
        other.dispose();
      }
    },
  );
}

const bed = testDriverBed();

testOn(bed, 'a launch tells the driver only what has changed', async ({ assert, driver }, image) => {
  const { open, i32, callsDuring } = await import('./test/level-zero/child.js');
  const { device, add } = await open(image);
  const x = device.alloc(i32, 256);
  await device.run(add, { global: 64, local: 32 }, [x, 1]);
  const callsOf = (range, amount) => callsDuring(driver, /^ze/, () => device.queue.launch(add, range, [x, amount]));
  const LAUNCH = 'CommandListAppendLaunchKernel';
  assert.deepEqual(await callsOf({ global: 128, local: 32 }, 1), [LAUNCH]);
  assert.deepEqual(await callsOf({ global: 128, local: 32 }, 2), ['KernelSetArgumentValue', LAUNCH]);
  assert.deepEqual(await callsOf({ global: 128, local: 64 }, 2), ['KernelSetGroupSize', LAUNCH]);
  assert.deepEqual(await callsOf({ global: 128, local: 64, offset: 128 }, 2), ['KernelSetGlobalOffsetExp', LAUNCH]);
  assert.deepEqual(await callsOf({ global: 64, local: 64 }, 2), ['KernelSetGlobalOffsetExp', LAUNCH]);
  const result = await x.read();
  assert.deepEqual([result[0], result[64], result[128]], [8, 5, 2]);
});

testOn(
  bed,
  'a pointer is set again after a free, since its address may have been reused',
  { env: { LIBOMPTARGET_LEVEL_ZERO_MEMORY_POOL: '0' } },
  async ({ assert, driver }, image) => {
    const { open, i32, callsDuring } = await import('./test/level-zero/child.js');
    const { device, add } = await open(image);
    const [x, other] = [device.alloc(i32, 4), device.alloc(i32, 4)];
    await device.run(add, 4, [x, 1]);
    // The free waits for the queue that zeroed the arrays too, which `finish` does not poll.
    await other.read();
    const frees = await callsDuring(driver, /MemFree/, () => other.dispose());
    assert.equal(frees.length, 1);
    const calls = await callsDuring(driver, /SetArgument/, () => device.run(add, 4, [x, 1]));
    assert.equal(calls.length, 1);
  },
);

testOn(bed, 'a geometry that is fully given is kept (llvm-project #191770)', async ({ assert }, image) => {
  const { open } = await import('./test/level-zero/child.js');
  const { device, shape } = await open(image);
  const out = new Int32Array(6);
  await device.run(shape, { global: [12, 10, 6], local: [4, 5, 2] }, [out]);
  assert.deepEqual([...out], [4, 5, 2, 3, 2, 3]);
});

testOn(
  bed,
  'a kernel with no arguments gets its group size (llvm-project #212296)',
  async ({ assert, driver }, image) => {
    const { open } = await import('./test/level-zero/child.js');
    const { device, nothing } = await open(image);
    await device.run(nothing, { global: [8, 6], local: [4, 3] }, []);
    assert.deepEqual(driver.calls('zeKernelSetGroupSize').at(-1).args.slice(1), [4n, 3n, 1n]);
  },
);

for (const [deviceId, groups] of [
  [0x56a0, 128],
  [0xe20b, 256],
]) {
  const card = { deviceId, slices: 8, subslices: 4, eus: 16, threads: 8, simd: 16, maxGroupSize: 1024 };
  const options = { env: { ZET_ENABLE_PROGRAM_DEBUGGING: '1' }, args: () => [kernelsImage(), groups] };
  testOn(
    testDriverBed({ cards: [card] }),
    `under a debugger, device ${deviceId.toString(16)} runs ${groups} teams`,
    options,
    async ({ assert }, image, groups) => {
      const { open } = await import('./test/level-zero/child.js');
      const { device, shape } = await open(image);
      const out = new Int32Array(6);
      await device.run(shape, { threadLimit: 1024 }, [out]);
      assert.deepEqual([...out], [1024, 1, 1, groups, 1, 1]);
    },
  );
}

testOn(bed, 'local memory and null pointers are passed with no value', async ({ assert }, image) => {
  const { open, localMemory } = await import('./test/level-zero/child.js');
  const { device, reverse, isNull } = await open(image);
  const x = Int32Array.of(1, 2, 3, 4);
  await device.run(reverse, { global: 4, local: 4 }, [x, localMemory(16)]);
  await device.run(isNull, 1, [x, null]);
  assert.deepEqual([...x], [1, 3, 2, 1]);
});

testOn(
  testDriverBed({ extensions: [] }),
  'an offset is refused where the driver has no way to give it',
  async ({ assert }, image) => {
    const { open, i32, valuesOf } = await import('./test/level-zero/child.js');
    const { device, add } = await open(image);
    const x = device.alloc(i32, 8);
    const refusal = { code: 'UNSUPPORTED', message: /offset of 4.*ZE_experimental_global_offset/ };
    await assert.rejects(device.run(add, { global: 4, offset: 4 }, [x, 1]), refusal);
    await device.run(add, 8, [x, 2]);
    assert.deepEqual(await valuesOf(x), [2]);
  },
);

const shortPatterns = { cards: [{ queueGroups: [{ compute: true, queues: 1, maxFillPattern: 4 }] }] };

testOn(
  testDriverBed(shortPatterns),
  'a fill takes any pattern (llvm-project #209724)',
  { env: NO_IN_ORDER_LISTS },
  async ({ assert, driver }) => {
    const { selectDevice, u8, callsDuring } = await import('./test/level-zero/child.js');
    const device = selectDevice('level_zero');
    const queue = device.createQueue({ inOrder: false });
    const whole = device.alloc(u8, 100_000);
    for (const [length, repeats, start] of [
      [3, 1, 0],
      [3, 9001, 1],
      [4, 2000, 0],
      [4, 2000, 2],
      [16, 999, 0],
      [5000, 7, 3],
    ]) {
      const pattern = Uint8Array.from({ length }, (_, index) => 1 + (index % 251));
      const expected = Buffer.from(await whole.read()).fill(pattern, start, start + length * repeats);
      queue.fill(whole.subarray(start, start + length * repeats), pattern);
      assert.ok(expected.equals(await whole.read()), `${repeats} patterns of ${length} at ${start}`);
    }
    const uniform = () => queue.fill(whole.subarray(1, 7001), new Uint8Array(7).fill(9));
    assert.deepEqual(await callsDuring(driver, /AppendMemory/, uniform), ['CommandListAppendMemoryFill']);
  },
);

testOn(bed, "a fill's seed lives until the fill has run (llvm-project #215270)", async ({ assert, driver }) => {
  const { selectDevice, u8 } = await import('offlane');
  const device = selectDevice('level_zero');
  const arrays = Array.from({ length: 70 }, () => device.alloc(u8, 6));
  const pattern = Uint8Array.of(0, 200, 201);
  driver.hold();
  for (const array of arrays) {
    device.queue.fill(array, pattern);
    device.queue.record();
    pattern[0]++;
  }
  driver.release();
  for (const [index, array] of arrays.entries())
    assert.deepEqual([...(await array.read())], [index, 200, 201, index, 200, 201]);
});

// A tick is 1.54 ns, which rounds to 2, and 32 bits of them wrap within seconds.
const oddTimer = { cards: [{ timerResolution: 650_000_000, timestampBits: 32 }] };

testOn(testDriverBed(oddTimer), 'device time uses ticks per second (intel/llvm #21279)', async ({ assert }) => {
  const { selectDevice } = await import('offlane');
  const { setTimeout } = await import('node:timers/promises');
  const queue = selectDevice('level_zero').createQueue({ profiling: true });
  async function stamp() {
    const before = performance.now();
    const event = queue.record();
    await event.finish();
    return { before, event, after: performance.now() };
  }
  await stamp();
  const start = await stamp();
  await setTimeout(300);
  const end = await stamp();
  const ms = end.event.msSince(start.event);
  assert.ok(ms >= end.before - start.after && ms <= end.after - start.before, `${ms} ms`);
  assert.equal(start.event.msSince(end.event), -ms);
});

testOn(bed, 'events are reused', async ({ assert, driver }) => {
  const { selectDevice } = await import('offlane');
  const { queue } = selectDevice('level_zero');
  const pools = new Set();
  for (let round = 0; round < 100; round++) {
    const event = queue.record();
    await event.finish();
    event.dispose();
    pools.add(driver.liveObjects()['event pool']);
  }
  assert.equal(pools.size, 1);
});

testOn(
  bed,
  'in sync mode, a command has run when its call returns',
  { env: { LIBOMPTARGET_LEVEL_ZERO_COMMAND_MODE: 'sync' } },
  async ({ assert }, image) => {
    const { open, i32 } = await import('./test/level-zero/child.js');
    const { device, add } = await open(image);
    const x = device.alloc(i32, 4, { kind: 'host' });
    device.queue.launch(add, 4, [x, 3]);
    assert.deepEqual([...x.view], [3, 3, 3, 3]);
  },
);

testOn(bed, 'no wait inside the driver is long', async ({ assert, driver }, image) => {
  const { open } = await import('./test/level-zero/child.js');
  const { device, nothing } = await open(image);
  device.queue.launch(nothing, 1, []);
  device.queue.finishSync();
  const timeouts = driver.calls(/Synchronize$/).map(({ args }) => args[1]);
  assert.ok(timeouts.length > 0 && timeouts.every((nanoseconds) => nanoseconds <= 20e6));
});

for (const [route, settings] of [
  ['immediate', {}],
  ['regular', { apiVersion: '1.3' }],
]) {
  testOn(
    testDriverBed(settings),
    `a lost device rejects waits on ${route} lists, and a new context works`,
    async ({ assert, driver }, image) => {
      const { open } = await import('./test/level-zero/child.js');
      const { device, nothing } = await open(image);
      driver.hold();
      device.queue.launch(nothing, 1, []);
      const finished = device.queue.finish();
      driver.loseDevice();
      driver.release();
      await assert.rejects(finished, { code: 'DEVICE_LOST' });
      device.context.dispose();
      const x = Int32Array.of(1);
      await device.run((await open(image)).add, 1, [x, 1]);
      assert.equal(x[0], 2);
    },
  );
}
