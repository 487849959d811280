import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createContext, i32, u64 } from 'offlane';
import {
  assertHolds,
  basicKernels,
  eachDevice,
  fixture,
  inChild,
  runScript,
  SLOW_ROUNDS,
  scriptOf,
} from './support.js';

eachDevice('lifetimes', (device) => {
  test('an array, a program and a queue can be disposed of with work in flight', async () => {
    const [program, queue] = [await device.loadProgram(fixture('basic')), device.createQueue()];
    const [data, result] = [device.alloc(i32, 2), device.alloc(i32, 2)];
    queue.launch(program.kernel('slowly_store'), 2, [data, 3, SLOW_ROUNDS]);
    queue.launch(program.kernel('add'), 2, [data, data, result]);
    for (const resource of [data, program, queue, data, program, queue]) resource[Symbol.dispose]();
    const next = device.alloc(i32, 2);
    await assertHolds(result, [6, 6]);
    await assertHolds(next, [0, 0]);
  });

  test('memory that a pending kernel reaches through a pointer is not reused', async () => {
    const { slowly_store, store_through } = await basicKernels(device);
    const target = device.alloc(i32, 2);
    device.queue.launch(slowly_store, 1, [device.alloc(i32, 1), 1, SLOW_ROUNDS]);
    device.queue.launch(store_through, 2, [device.alloc(u64, [target.address]), 9]);
    target.dispose();
    const next = device.alloc(i32, 2);
    await device.queue.finish();
    await assertHolds(next, [0, 0]);
  });

  test('a view that outlives its array and its context keeps memory of its own', async () => {
    for (const kind of ['shared', 'host']) {
      const context = createContext([device]);
      const array = context.alloc(i32, [1, 2, 3], { kind });
      const part = array.view.subarray(1);
      array.dispose();
      const next = context.alloc(i32, 3, { kind });
      part[0] = 7;
      await assertHolds(next, [0, 0, 0]);
      context.dispose();
      device.alloc(i32, 1 << 16, { kind }).view.fill(-1);
      assert.deepEqual([...part], [7, 3]);
    }
  });
});

/** Starts about a second of work, in launches that a driver need not interrupt. */
const START_WORK = async ({ offlane, support, device }) => {
  const { slowly_store } = await support.basicKernels(device);
  const data = device.alloc(offlane.i32, 1);
  for (let launch = 0; launch < 50; launch++) device.queue.launch(slowly_store, 1, [data, 1, support.SLOW_ROUNDS]);
  globalThis.queue = device.queue;
};

eachDevice('exit', (device) => {
  const working = scriptOf(device, START_WORK);

  test('a script that awaits its work and disposes of nothing leaves nothing running', async () => {
    const { status, stdout } = await inChild(device, async ({ offlane, support, device }) => {
      const data = device.alloc(offlane.i32, [1], { kind: 'shared' });
      await device.run((await support.basicKernels(device)).scale_and_add, 1, [data, 2, 3]);
      console.log(`result ${data.view[0]}`);
      setTimeout(() => console.log('still running'), 2000).unref();
    });
    assert.equal(status, 0);
    assert.match(stdout, /result 5/);
    assert.doesNotMatch(stdout, /still running/);
  });

  test('a worker thread that is terminated with work in flight leaves the process sound', async () => {
    const inWorker = `${working} (await import('node:worker_threads')).parentPort.postMessage(0); await queue.finish();`;
    const { status, stdout, stderr } = await runScript(`
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      const source = ${JSON.stringify(encodeURIComponent(inWorker))};
      const worker = new Worker(new URL('data:text/javascript,' + source), { execArgv: [] });
      await once(worker, 'message');
      await worker.terminate();
      console.log('terminated');`);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /terminated/);
  });

  const endings = [
    ['a normal end', '', 0],
    ['process.exit', 'queue.finish(); process.exit(7);', 7],
    ['an uncaught error', "queue.finish(); throw new Error('on purpose');", 1],
    ['Ctrl-C', "process.kill(process.pid, 'SIGINT'); await queue.finish();", 'SIGINT'],
  ];
  for (const [name, ending, expected] of endings) {
    test(`${name} with work in flight gives ${expected}`, async () => {
      const { status, stderr } = await runScript(working + ending);
      assert.equal(status, expected, stderr);
    });
  }
});
