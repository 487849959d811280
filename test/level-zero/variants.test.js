// How the back end chooses, builds, saves and lends the variants of a TypeScript kernel, on the driver that executes.
import { testDriverBed } from '../support/level-zero-beds.js';
import { testOn } from './support.js';

const bed = testDriverBed();
const on = (name, body, env) => testOn(bed, name, { args: () => [], env }, body);

on('a variant with checks is built only for a launch that needs it, and then comes from the disk', async (bed) => {
  const { assert, driver } = bed;
  const { selectDevice, shifted, buildsDuring } = await import('./test/level-zero/typed-kernels.js');
  const device = selectDevice('level_zero');
  const [x, y] = [Int32Array.of(1, 2, 3, 4), new Int32Array(3)];
  for (const format of ['spirv', 'native']) {
    const kernel = shifted();
    const run = (by) => device.run(kernel, 3, [x, by, y]);
    assert.deepEqual(await buildsDuring(driver, () => run(0)), [format]);
    assert.deepEqual(await buildsDuring(driver, () => run(1)), []);
    assert.deepEqual([...y], [2, 3, 4]);
    const fails = (by) => assert.rejects(run(by), { code: 'OUT_OF_BOUNDS' });
    assert.deepEqual(await buildsDuring(driver, () => fails(2)), [format]);
    assert.deepEqual(await buildsDuring(driver, () => fails(-1).then(() => run(0))), []);
    assert.deepEqual([...y], [1, 2, 3]);
  }
});

on('prepare builds a general variant too, and a launch that needs checks runs that at once', async (bed) => {
  const { assert, driver } = bed;
  const { selectDevice, shifted, buildsDuring } = await import('./test/level-zero/typed-kernels.js');
  const [device, kernel] = [selectDevice('level_zero'), shifted()];
  assert.equal((await buildsDuring(driver, () => device.prepare(kernel))).length, 2);
  const builds = await buildsDuring(driver, () => {
    device.queue.launch(kernel, 3, [Int32Array.of(1, 2, 3, 4), 2, new Int32Array(3)]);
    assert.throws(() => device.queue.finishSync(), { code: 'OUT_OF_BOUNDS' });
  });
  assert.deepEqual(builds, []);
});

on('a graph moves between variants as its launch is updated', async ({ assert, driver }) => {
  const { selectDevice, i32, shifted, callsDuring } = await import('./test/level-zero/typed-kernels.js');
  const device = selectDevice('level_zero');
  const x = device.alloc(i32, [1, 2, 3, 4]);
  let node;
  const graph = device.createGraph((recorder) => {
    node = recorder.launch(shifted(), 3, [x, 0, device.alloc(i32, 3)]);
  });
  async function replay(by) {
    const y = device.alloc(i32, 3);
    node.update({ args: [x, by, y] });
    device.queue.replay(graph);
    await device.queue.finish();
    return [...(await y.read())];
  }
  assert.deepEqual(await replay(1), [2, 3, 4]);
  await assert.rejects(replay(2), { code: 'OUT_OF_BOUNDS' });
  // Both variants exist by now, so the list can change between them in place.
  const calls = await callsDuring(driver, /AppendLaunchKernel|MutableCommandKernels/, async () => {
    assert.deepEqual(await replay(0), [1, 2, 3]);
    await assert.rejects(replay(-1), { code: 'OUT_OF_BOUNDS' });
  });
  assert.deepEqual(calls, Array(2).fill('CommandListUpdateMutableCommandKernelsExp'));
});

on(
  'a saved binary needs no build for its first variant, and never runs that for another launch',
  async ({ assert, driver }) => {
    const { open, shifted, buildsDuring } = await import('./test/level-zero/typed-kernels.js');
    const { splitNativeBinary, joinNativeBinary } = await import('./dist/plugins/level-zero/program/native-binary.js');
    const binary = (await open(shifted().toSpirv())).program.nativeBinary();
    const [part] = splitNativeBinary(binary);
    const fromAnotherVersion = joinNativeBinary([
      { ...part, variant: { ...part.variant, stamp: 'other', descriptions: [] } },
    ]);
    for (const [bytes, format] of [
      [binary, 'native'],
      [fromAnotherVersion, 'spirv'],
    ]) {
      let loaded;
      assert.deepEqual(await buildsDuring(driver, async () => (loaded = await open(bytes))), [format]);
      const y = new Int32Array(2);
      const run = (by) => loaded.device.run(loaded.shifted, 2, [Int32Array.of(1, 2, 3), by, y]);
      await run(1);
      assert.deepEqual([...y], [2, 3]);
      await assert.rejects(run(2), { code: 'OUT_OF_BOUNDS' });
    }
  },
  { OFFLANE_CACHE: 'off' },
);

on('native code gets the variant that has every check', async ({ assert, driver }) => {
  const { open, shifted, buildsDuring } = await import('./test/level-zero/typed-kernels.js');
  const { getNative, makeKernel, makeProgram } = await import('offlane/level-zero');
  const { device, program, shifted: own } = await open(shifted().toSpirv());
  const { context } = device.queue;
  const [module] = getNative(program);
  const lent = makeKernel({ program, handle: getNative(own), ownership: 'keep' });
  assert.deepEqual(await buildsDuring(driver, () => assert.deepEqual(getNative(program), [module])), []);
  const adopted = makeProgram({ context, device, handle: module, ownership: 'keep' });
  for (const kernel of [lent, adopted.kernel('shifted')]) {
    const run = device.run(kernel, 2, [Int32Array.of(1, 2, 3), 2, new Int32Array(2)]);
    await assert.rejects(run, { code: 'OUT_OF_BOUNDS' });
  }
});

on('large launches are tuned for the size of their groups, with the same results', async ({ assert, driver }) => {
  const { selectDevice, i32, reversing, buildsDuring } = await import('./test/level-zero/typed-kernels.js');
  const device = selectDevice('level_zero');
  const kernel = reversing();
  const length = 2 ** 16;
  const [x, y] = [
    device.alloc(
      i32,
      Int32Array.from({ length }, (_, at) => at),
    ),
    device.alloc(i32, length),
  ];
  async function launchMany(global, local) {
    const expected = Int32Array.from({ length: global }, (_, at) => at ^ (local - 1));
    for (let launch = 0; launch < 10; launch++) {
      device.queue.fill(y, 0);
      device.queue.launch(kernel, { global, local }, [x, y]);
      assert.deepEqual(await y.subarray(0, global).read(), expected);
    }
  }
  assert.deepEqual(await buildsDuring(driver, () => launchMany(1024, 64)), ['spirv']);
  assert.deepEqual(await buildsDuring(driver, () => launchMany(length, 64)), ['spirv']);
  assert.deepEqual(await buildsDuring(driver, () => launchMany(length, 32)), ['spirv']);
  assert.deepEqual(await buildsDuring(driver, () => launchMany(length, 64)), []);
});

on('a context may be disposed of while a variant is being built', async ({ assert, driver }) => {
  const { selectDevice, createContext, i32, reversing } = await import('./test/level-zero/typed-kernels.js');
  const { setTimeout: sleep } = await import('node:timers/promises');
  const context = createContext([selectDevice('level_zero')]);
  const kernel = reversing();
  await context.prepare(kernel);
  const [x, y] = [0, 1].map(() => context.alloc(i32, 2 ** 16));
  driver.clearCalls();
  const queue = context.createQueue();
  queue.launch(kernel, { global: 2 ** 16, local: 64 }, [x, y]);
  queue.flush();
  await Promise.resolve();
  queue.finishSync();
  context.dispose();
  for (let turn = 0; turn < 6000 && driver.calls('zeContextDestroy').length === 0; turn++) await sleep(5);
  const order = driver.calls(/^ze(ModuleCreate|ContextDestroy)$/).map(({ name, result }) => [name, result]);
  assert.deepEqual(order, [
    ['zeModuleCreate', 0],
    ['zeContextDestroy', 0],
  ]);
});

testOn(
  testDriverBed({ cards: [{ memory: 2 ** 30, maxAllocation: 2 ** 24 }] }),
  'a kernel is built to address large allocations once its context has one',
  { args: () => [] },
  async ({ assert, driver }) => {
    const { selectDevice, i32, shifted } = await import('./test/level-zero/typed-kernels.js');
    const device = selectDevice('level_zero');
    const [kernel, y] = [shifted(), new Int32Array(1)];
    for (const length of [2, 2 ** 22 + 1]) {
      const x = device.alloc(i32, length).subarray(length - 1);
      device.queue.fill(x, length);
      await device.run(kernel, 1, [x, 0, y]);
      assert.equal(y[0], length);
    }
    assert.deepEqual(
      driver.calls('zeModuleCreate').map(({ flags }) => flags.includes('greater-than-4GB')),
      [false, true],
    );
  },
);
