import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testDriverBed } from '../support/level-zero-beds.js';
import { testOn } from './support.js';

const bed = testDriverBed();

/** Runs a module in which `device`, an array `x` and a launch that fills it are left undisposed. */
function runWithWork(ending, options) {
  const source = `
    import { writeSync } from 'node:fs';
    import { selectDevice, u8 } from 'offlane';
    import { testDriverControls } from './test/level-zero/driver/control.js';
    const device = selectDevice('level_zero');
    const [x, shared] = [device.alloc(u8, 9), device.alloc(u8, 9, { kind: 'shared' })];
    device.queue.fill(x, Uint8Array.of(1, 2, 3));
    ${ending}`;
  return bed.run(['--input-type=module', '-e', source], options);
}

const tracing = { env: { OFFLANE_DEBUG: '1' } };
const tracedCalls = ({ stderr }) => stderr.match(/^offlane: \w+/gm)?.map((line) => line.split(' ')[1]) ?? [];

test('OFFLANE_DEBUG traces each call, with its arguments and result', { skip: bed.skip }, async () => {
  const { stderr } = await runWithWork('', tracing);
  assert.match(stderr, /^offlane: zeInit\(flags=1\) = ZE_RESULT_SUCCESS$/m);
  assert.match(
    stderr,
    /^offlane: zeMemAllocDevice\(hContext=0x\w+, .*alignment=256, .*pptr=\[0x\w+\]\) = ZE_RESULT_SUCCESS$/m,
  );
  assert.deepEqual(tracedCalls(await runWithWork('')), []);
});

for (const ending of ['', 'process.exit()']) {
  test(`all is destroyed at ${ending || 'a normal end'}, and the context last`, { skip: bed.skip }, async () => {
    assert.equal(tracedCalls(await runWithWork(ending, tracing)).at(-1), 'zeContextDestroy');
  });
}

test("the application's exit listeners can still use a device", { skip: bed.skip }, async () => {
  const { stdout } = await runWithWork(`process.on('exit', () => {
    device.queue.copy(shared, x);
    device.queue.finishSync();
    writeSync(1, shared.view.join(''));
  });`);
  assert.match(stdout, /^123123123/);
});

test('no call reaches the driver once it has been shut down (intel/llvm #17543)', { skip: bed.skip }, async () => {
  // A listener added just before process.exit is the only code that can run so late.
  const outcome = await runWithWork(
    `await device.queue.finish();
    process.on('exit', () => {
      try { device.queue.fill(x, 1); } catch (error) { writeSync(1, error.code); }
      device.context.dispose();
    });
    process.exit();`,
    tracing,
  );
  assert.match(outcome.stdout, /^DISPOSED/);
  assert.equal(tracedCalls(outcome).at(-1), 'zeContextDestroy');
  assert.equal(tracedCalls(outcome).filter((name) => name === 'zeContextDestroy').length, 1);
});

test('an exit does not wait for a stuck device, nor free what it may be using', { skip: bed.skip }, async () => {
  const ending = 'testDriverControls()[0].hold(); device.queue.fill(x, 1); process.exit();';
  const outcome = await runWithWork(ending, { ...tracing, allow: ['leaks'] });
  assert.deepEqual(
    tracedCalls(outcome).filter((name) => /Destroy|Free/.test(name)),
    [],
  );
});

testOn(bed, 'disposing of a context destroys all that was made in it', async ({ assert, driver }, image) => {
  const { open, i32 } = await import('./test/level-zero/child.js');
  const { device, add } = await open(image);
  const queue = device.createQueue({ profiling: true, inOrder: false });
  const x = device.alloc(i32, 3);
  queue.replay(device.createGraph((recorder) => recorder.launch(add, 3, [x, 1])));
  await queue.record().finish();
  device.context.dispose();
  // The runtime lets go of each object as it sees that object's work end.
  const live = () => Object.entries(driver.liveObjects()).filter(([, count]) => count > 0);
  for (let tries = 0; tries < 1000 && live().length > 0; tries++)
    await new Promise((resolve) => setTimeout(resolve, 5));
  assert.deepEqual(live(), []);
});

testOn(bed, 'each worker thread uses the library on its own', async ({ assert }, image) => {
  const { Worker } = await import('node:worker_threads');
  const { once } = await import('node:events');
  const { open } = await import('./test/level-zero/child.js');
  const source = `(async () => {
    const { workerData: { image, amount }, parentPort } = require('node:worker_threads');
    const { open } = await import('./test/level-zero/child.js');
    const { device, add } = await open(image);
    const x = new Int32Array(1);
    for (let round = 0; round < 20; round++) await device.run(add, 1, [x, amount]);
    parentPort.postMessage(x[0]);
  })()`;
  const { device, add } = await open(image);
  const results = [1, 2, 3].map(async (amount) => {
    const worker = new Worker(source, { eval: true, workerData: { image, amount } });
    const [[sum]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
    return sum;
  });
  const x = Int32Array.from(await Promise.all(results));
  await device.run(add, 3, [x, 1]);
  assert.deepEqual([...x], [21, 41, 61]);
});
