// The rest of the tests run WebAssembly. `OFFLANE_HOST_CODE=native npm test` runs them all natively, which takes far longer.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { i32, inout, kernel } from 'offlane';
import { generatePortableC } from '../../dist/codegen/c/generate.js';
import { openImage } from '../../dist/image/open.js';
import { runScript } from '../behaviour/support.js';
import { needs } from '../support/tools.js';

const NATIVE = { OFFLANE_HOST_CODE: 'native', ONEAPI_DEVICE_SELECTOR: 'host:0' };

for (const name of [
  'exit',
  'faults',
  'losses',
  'kernels',
  'launches',
  'lifetimes',
  'images-atomics',
  'language-faults',
]) {
  test(`the behaviour of ${name} holds in native code`, needs('gcc'), async () => {
    const { NODE_TEST_CONTEXT: _, ...inherited } = process.env;
    const file = fileURLToPath(new URL(`../behaviour/${name}.test.js`, import.meta.url));
    const run = promisify(execFile)(process.execPath, ['--test-reporter=tap', file], {
      env: { ...inherited, ...NATIVE },
    });
    const { stdout } = await run.catch((error) => assert.fail(error.stdout));
    assert.match(stdout, /^# pass [1-9]/m);
  });
}

test("nothing of a kernel's names reaches its C text", () => {
  const body = ({ globalId }, data) => {
    data[globalId.x] += 1;
  };
  const [plain, awkward] = ['plain', '*/ "); #include <none>'].map((name) => {
    const images = openImage(kernel({ name, args: [inout(i32)] }, body).toSpirv(), () => false);
    return generatePortableC({ images, specConstants: new Map(), buildOptions: name }, { small: true, layout: 'rows' });
  });
  assert.equal(awkward, plain);
});

test('a private array larger than a thread could keep on its stack works natively', needs('gcc'), async () => {
  const script = `
    import { i32, kernel, output, selectDevice } from 'offlane';
    const sums = new Int32Array(64);
    await selectDevice().run(kernel({ args: [output(i32)] }, (k, out) => {
      const [rising, falling] = [k.array(k.f64, 32_500), k.array(k.f64, 32_500)];
      for (let at = 0; at < rising.length; at++) [rising[at], falling[at]] = [at + k.globalId.x, -at];
      out[k.globalId.x] = rising[500 * k.globalId.x] - falling[500 * k.globalId.x];
    }), sums.length, [sums]);
    console.log(sums[63]);`;
  assert.deepEqual(await runScript(script, NATIVE), { status: 0, stdout: `${1001 * 63}\n`, stderr: '' });
});

/** Returns once a kernel that never ends has been round its loop often enough to have called back. */
const START_ENDLESS = `
  const { i32, inout, kernel, selectDevice } = await import('${new URL('../../dist/index.js', import.meta.url)}');
  const device = selectDevice();
  const flags = device.alloc(i32, 2, { kind: 'shared' });
  const endless = kernel({ args: [inout(i32)] }, (k, flags) => {
    for (let round = 0; k.atomic.load(flags, 1) === 0; round++) {
      if (round === 2 ** 22) k.atomic.store(flags, 0, 1);
    }
  });
  const { view } = flags;
  device.queue.launch(endless, 1, [flags]);
  while (view[0] === 0) await new Promise((resolve) => setTimeout(resolve, 5));`;

test('process.exit ends an endless native kernel', needs('gcc'), async () => {
  assert.equal((await runScript(`${START_ENDLESS} process.exit(7);`, NATIVE)).status, 7);
});

test('terminating a worker ends its endless native kernel', needs('gcc'), async () => {
  const inWorker = `(async () => {
    ${START_ENDLESS}
    require('node:worker_threads').parentPort.postMessage('running');
    await device.queue.finish();
  })();`;
  const script = `
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const worker = new Worker(${JSON.stringify(inWorker)}, { eval: true, execArgv: [] });
    await once(worker, 'message');
    await worker.terminate();
    console.log('ended');`;
  assert.deepEqual(await runScript(script, NATIVE), { status: 0, stdout: 'ended\n', stderr: '' });
});

test('a worker thread never loads koffi, which could end the process if it were terminated', needs('gcc'), async () => {
  const inWorker = `(async () => {
    const { i32, kernel, output, selectDevice } = await import('${new URL('../../dist/index.js', import.meta.url)}');
    const device = selectDevice();
    const store = kernel({ args: [output(i32)] }, (_, data) => {
      data[0] = 5;
    });
    await device.run(store, 1, [device.alloc(i32, 2 ** 20)]);
    console.log(device.info.code, Object.keys(require.cache).some((path) => path.includes('koffi')));
  })()`;
  const { stdout, stderr } = await runScript(
    `new (await import('node:worker_threads')).Worker(${JSON.stringify(inWorker)}, { eval: true, execArgv: [] });`,
    NATIVE,
  );
  assert.equal(stdout, 'native false\n', stderr);
});
