import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eachDevice, inChild, runScript, scriptOf } from './support.js';

/** Starts work that would take far longer than a child is given, so an exit that waits for it shows as SIGKILL. */
const START_WORK = async ({ support, device }) => {
  const gate = await support.gateFor(device);
  if (!support.runsBehind(device)) gate.open();
  for (let launch = 0; launch < 200; launch++) gate.close(device.queue);
  device.queue.flush();
  globalThis.queue = device.queue;
};

/** A script that runs a module in a worker thread, which it has as `worker`. */
function withWorker(source) {
  return `
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const source = ${JSON.stringify(encodeURIComponent(source))};
    const worker = new Worker(new URL('data:text/javascript,' + source), { execArgv: [] });`;
}

eachDevice('exit', (device) => {
  const working = scriptOf(device, START_WORK);
  const announce = "(await import('node:worker_threads')).parentPort.postMessage(0);";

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

  test('an exit listener can read a view, however late it was added', async () => {
    const { status, stdout, stderr } = await inChild(device, async ({ offlane, device }) => {
      const { writeSync } = await import('node:fs');
      const { view } = device.alloc(offlane.i32, [42], { kind: 'shared' });
      process.on('exit', () => writeSync(1, `result ${view[0]}`));
      process.exit(7);
    });
    assert.equal(status, 7, stderr);
    assert.match(stdout, /result 42/);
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
      assert.doesNotMatch(stderr, /OffloadError/);
    });
  }

  const waits = { awaits: 'await queue.finish();', 'blocks on': 'queue.finishSync();' };
  for (const [manner, wait] of Object.entries(waits)) {
    test(`a worker thread that is terminated while it ${manner} its work leaves the process sound`, async () => {
      const { status, stdout, stderr } = await runScript(`${withWorker(working + announce + wait)}
        await once(worker, 'message');
        await worker.terminate();
        console.log('terminated');`);
      assert.equal(status, 0, stderr);
      assert.match(stdout, /terminated/);
    });
  }

  test('process.exit ends a worker thread with work in flight', async () => {
    const { status, stderr } = await runScript(`${withWorker(working + announce + waits.awaits)}
      await once(worker, 'message');
      process.exit(7);`);
    assert.equal(status, 7, stderr);
  });
});
