import { testDriverBed } from '../support/level-zero-beds.js';
import { testOn } from './support.js';

const bed = testDriverBed();
const NO_POOL = { LIBOMPTARGET_LEVEL_ZERO_MEMORY_POOL: '0' };

for (const [pool, allocations] of [
  ['device,1', 1],
  ['device,0', 10],
]) {
  const options = { env: { LIBOMPTARGET_LEVEL_ZERO_MEMORY_POOL: pool }, args: () => [allocations] };
  testOn(
    bed,
    `with the pool at ${pool}, ten small arrays take ${allocations} from the driver`,
    options,
    async ({ assert, driver }, allocations) => {
      const { selectDevice, f32 } = await import('offlane');
      for (let count = 0; count < 10; count++) selectDevice('level_zero').alloc(f32, 16);
      assert.equal(driver.calls('zeMemAllocDevice').length, allocations);
    },
  );
}

testOn(bed, 'typed arrays travel in pieces of the staging size', async ({ assert, driver }) => {
  const { configure, selectDevice, u8 } = await import('./test/level-zero/child.js');
  configure({ stagingBytes: 4096 });
  const data = Uint8Array.from({ length: 10_000 }, (_, index) => index % 251);
  assert.deepEqual(await selectDevice('level_zero').alloc(u8, data).read(), data);
  const sizes = driver.calls('zeCommandListAppendMemoryCopy').map(({ args }) => Number(args[3]));
  assert.equal(Math.max(...sizes), 4096);
});

testOn(
  bed,
  'a kernel follows pointers into every kind of memory, which is not freed under it',
  { env: NO_POOL },
  async ({ assert, driver }, image) => {
    const { open, i32, u64 } = await import('./test/level-zero/child.js');
    const { device, chase } = await open(image);
    const targets = ['device', 'shared', 'host'].map((kind, index) => device.alloc(i32, [index + 7], { kind }));
    const addresses = device.alloc(
      u64,
      targets.map(({ address }) => address),
    );
    const out = device.alloc(i32, 3);
    await addresses.read();
    driver.hold();
    device.queue.launch(chase, 3, [addresses, out]);
    for (const target of targets) target.dispose();
    driver.release();
    assert.deepEqual([...(await out.read())], [7, 8, 9]);
  },
);

testOn(bed, 'a TypeScript kernel asks for no indirect access', async ({ assert, driver }) => {
  const { selectDevice, kernel, inout, f32 } = await import('offlane');
  const halve = kernel({ args: [inout(f32)] }, (k, x) => {
    x[k.globalId.x] /= 2;
  });
  const x = Float32Array.of(3);
  await selectDevice('level_zero').run(halve, 1, [x]);
  assert.equal(x[0], 1.5);
  assert.deepEqual(driver.calls('zeKernelSetIndirectAccess'), []);
});

const smallLimit = testDriverBed({ cards: [{ memory: 2 ** 30, maxAllocation: 2 ** 24 }] });

testOn(
  smallLimit,
  'allocations pass the limit, and kernels are built for them (compute-runtime #627)',
  async ({ assert, driver }, image) => {
    const { open, i32 } = await import('./test/level-zero/child.js');
    const { device, add } = await open(image);
    assert.match(driver.calls('zeModuleCreate')[0].flags, /-ze-opt-greater-than-4GB-buffer-required/);
    for (const kind of ['device', 'shared', 'host']) {
      const last = device.alloc(i32, 2 ** 22 + 1, { kind }).subarray(2 ** 22);
      await device.run(add, 1, [last, 5]);
      assert.deepEqual([...(await last.read())], [5]);
    }
  },
);

testOn(smallLimit, 'without large allocations, both halves are off', async ({ assert, driver }, image) => {
  const { configure, open, u8 } = await import('./test/level-zero/child.js');
  configure({ largeAllocations: false });
  const { device } = await open(image);
  assert.doesNotMatch(driver.calls('zeModuleCreate')[0].flags, /4GB/);
  assert.throws(() => device.alloc(u8, 2 ** 24 + 1), { code: 'OUT_OF_MEMORY', message: /16777216/ });
});

for (const call of ['zeMemAllocDevice', 'zeContextMakeMemoryResident']) {
  testOn(
    bed,
    `a full device in ${call} is OUT_OF_MEMORY, and passes`,
    { env: NO_POOL, args: () => [call] },
    async ({ assert, driver }, call) => {
      const { selectDevice, u8 } = await import('offlane');
      const device = selectDevice('level_zero');
      driver.setFaults({ call, times: 99, result: 0x70000003 });
      assert.throws(() => device.alloc(u8, 100), { code: 'OUT_OF_MEMORY' });
      driver.setFaults();
      assert.deepEqual([...(await device.alloc(u8, [1, 2]).read())], [1, 2]);
    },
  );
}

testOn(bed, 'prefetch and advice reach the driver', async ({ assert, driver }) => {
  const { selectDevice, f32 } = await import('offlane');
  const device = selectDevice('level_zero');
  const x = device.alloc(f32, 100, { kind: 'shared' });
  device.queue.advise(x, 'readMostly');
  device.queue.prefetch(x);
  await device.queue.finish();
  assert.deepEqual(driver.calls('zeCommandListAppendMemAdvise').at(-1).args.slice(2), [x.address, 400n, 0n]);
  assert.deepEqual(driver.calls('zeCommandListAppendMemoryPrefetch')[0].args.slice(1), [x.address, 400n]);
});

const smallCard = testDriverBed({ cards: [{ memory: 2 ** 26 }] });

testOn(
  smallCard,
  'memory given up amid an unbroken run of launches is freed safely, and in time',
  { env: NO_POOL },
  async ({ assert }, image) => {
    const { open, i32 } = await import('./test/level-zero/child.js');
    const { device, add } = await open(image);
    const total = device.alloc(i32, 1);
    for (let round = 0; round < 12; round++) {
      const scratch = device.alloc(i32, 2 ** 22);
      device.queue.launch(add, 1, [scratch, 1]);
      scratch.dispose();
      const event = device.queue.record();
      device.queue.launch(add, 1, [total, 1]);
      await event.finish();
    }
    assert.deepEqual([...(await total.read())], [12]);
  },
);

for (const [card, allocations] of [
  [{}, 3],
  [{ integrated: true }, 1],
]) {
  testOn(
    testDriverBed({ cards: [card] }),
    `shared arrays ${card.integrated ? 'share a slab on an integrated GPU' : 'lie apart where allocations move whole'}`,
    { args: () => [allocations] },
    async ({ assert, driver }, allocations) => {
      const { selectDevice, f32 } = await import('offlane');
      const alloc = () => selectDevice('level_zero').alloc(f32, 16, { kind: 'shared' });
      for (const array of [alloc(), alloc(), alloc()]) array.dispose();
      alloc();
      assert.equal(driver.calls('zeMemAllocShared').length, allocations);
    },
  );
}

testOn(
  testDriverBed({ cards: [{ hostAtomics: false }] }),
  'pending launches have fault records apart, where those are in shared memory that moves whole',
  async ({ assert, driver }) => {
    const { selectDevice, kernel, output, i32 } = await import('offlane');
    const store = kernel({ args: [output(i32), i32] }, (_, y, index) => {
      y[index] = 1;
    });
    const device = selectDevice('level_zero');
    const y = device.alloc(i32, 4);
    await device.run(store, 1, [y, 0]);
    driver.hold();
    for (const index of [1, 9, 2]) device.queue.launch(store, 1, [y, index]);
    driver.release();
    await assert.rejects(device.queue.finish(), { code: 'OUT_OF_BOUNDS', message: /index 9/ });
    assert.equal(driver.calls('zeMemAllocShared').length, 3);
  },
);
