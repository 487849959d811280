// Code that a launch needs, but that its kernel's first build did not make.
import assert from 'node:assert/strict';
import { mock, test } from 'node:test';
import { createContext, i32, inout, kernel, selectDevice } from 'offlane';
import { findToolchains } from '../../dist/codegen/c/toolchain.js';
import { generator as wasm } from '../../dist/codegen/wasm/generate.js';
import { openImage } from '../../dist/image/open.js';
import { nativeCode } from '../../dist/plugins/host/code-kinds.js';
import { Heap } from '../../dist/plugins/host/heap.js';
import { FIRST_VARIANT, HostKernel } from '../../dist/plugins/host/kernel.js';
import { Pool } from '../../dist/plugins/host/pool.js';
import { HostQueue } from '../../dist/plugins/host/queue.js';
import { inChild } from '../behaviour/support.js';
import { needs } from '../support/tools.js';

const device = selectDevice('host:0');
const { queue } = device;

/** Gives the event loop no turn. */
const sleep = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

const makeAdder = () =>
  kernel({ args: [inout(i32), i32] }, ({ globalId }, data, term) => {
    data[globalId.x] = 10 * data[globalId.x] + term;
  });

/** The first variant assumes that there is no offset. */
const UNSETTLED = { global: [1], offset: [1] };

async function launchHeld() {
  const adder = makeAdder();
  const data = device.alloc(i32, 2, { kind: 'shared' });
  const { view } = data;
  await device.run(adder, 2, [data, 1]);
  const args = [data, 2];
  queue.launch(adder, UNSETTLED, args);
  args[1] = 3;
  queue.launch(adder, 2, args);
  return { adder, data, view };
}

test('a kernel that is not prepared builds another variant in the background, and later commands keep their order', async () => {
  const { data, view } = await launchHeld();
  queue.fill(data.subarray(0, 1), 0x01020304);
  sleep(100);
  assert.deepEqual([...view], [1, 1]);
  await queue.finish();
  assert.deepEqual([...view], [0x01020304, 123]);
});

const BLOCKING_WAITS = {
  finishSync: () => queue.finishSync(),
  'polling the queue': () => {
    while (queue.pending > 0) sleep(1);
  },
  'watching memory after a flush of a queue that waits for it': (view) => {
    const follower = device.createQueue();
    follower.wait(queue.record());
    follower.flush();
    while (view[0] !== 13 || view[1] !== 123) sleep(1);
  },
  'watching memory after a flush': (view) => {
    queue.flush();
    while (view[0] !== 13 || view[1] !== 123) sleep(1);
  },
};

for (const [name, wait] of Object.entries(BLOCKING_WAITS)) {
  test(`${name} needs no turn of the event loop`, async () => {
    const { view } = await launchHeld();
    wait(view);
    assert.deepEqual([...view], [13, 123]);
  });
}

for (const [name, finish] of Object.entries({
  finish: (each) => each.finish(),
  finishSync: (each) => each.finishSync(),
})) {
  test(`other queues keep their places behind a launch that waits for its code, through ${name}`, async () => {
    const { adder, data, view } = await launchHeld();
    const [second, third] = [device.createQueue(), device.createQueue()];
    for (const [index, each] of [second, third, queue, second, third].entries())
      each.launch(adder, 2, [data, 4 + index]);
    await finish(third);
    assert.deepEqual([...view], [1345678, 12345678]);
  });
}

test('a queue that is held behind another context outlives it', async () => {
  const context = createContext([device]);
  const [adder, own] = [makeAdder(), context.createQueue()];
  const [theirs, ours] = [context.alloc(i32, 2), device.alloc(i32, 2)];
  own.launch(adder, 2, [theirs, 1]);
  await own.finish();
  own.launch(adder, UNSETTLED, [theirs, 1]);
  queue.fill(ours, 7);
  context.dispose();
  await queue.finish();
  assert.deepEqual([...(await ours.read())], [7, 7]);
});

test('cancel drops a launch that waits for its code', async () => {
  const { adder, data, view } = await launchHeld();
  queue.cancel();
  await assert.rejects(data.read(), { code: 'ABORTED' });
  await device.run(adder, UNSETTLED, [data, 4]);
  assert.deepEqual([...view], [1, 14]);
});

test('a build that fails is tried again', async () => {
  const own = new HostQueue(new Pool(new Heap(), 1), false);
  const builder = { compileAsync: async () => Promise.reject(new Error(`failure ${++builds}`)) };
  const unbuilt = new HostKernel({ name: 'unbuilt', parameters: [] }, 0, { needs: { width: 16 } }, builder);
  let builds = 0;
  for (const id of [1, 2]) {
    const build = own.launch(
      unbuilt,
      { id, groupSize: [1, 1, 1], groupCount: [1, 1, 1], small: false, args: new Uint8Array() },
      true,
    );
    assert.ok(own.isIdle());
    await assert.rejects(build, new Error(`failure ${id}`));
  }
});

test('a process that ends while a queue waits for the code of another still hears of its fault', async () => {
  const { status, stderr } = await inChild(device, async ({ offlane: { kernel, inout, i32 }, device }) => {
    const mark = kernel({ args: [inout(i32)] }, ({ globalId }, data) => {
      data[globalId.x] = 1;
    });
    const [data, follower] = [device.alloc(i32, 2), device.createQueue()];
    await device.run(mark, 2, [data]);
    device.queue.launch(mark, { global: [1], offset: [1] }, [data]);
    follower.wait(device.queue.record());
    follower.launch(mark, 3, [data]);
  });
  assert.equal(status, 1, stderr);
  assert.match(stderr, /OUT_OF_BOUNDS/);
});

test('kernels past the budget for C are left for later, or become WebAssembly', needs('gcc'), () => {
  const [toolchain] = findToolchains('gcc');
  const large = kernel({ name: 'large', args: [inout(i32)] }, ({ globalId }, data) => {
    data[globalId.x] = 100 * Math.sin(data[globalId.x]);
  });
  const longer = kernel({ name: 'late', args: [inout(i32), i32] }, ({ globalId }, data, term) => {
    data[globalId.x] = (10 * data[globalId.x] + term) ^ (data[globalId.x] >> 3) ^ (term << 5);
  });
  const images = [large, makeAdder(), longer].flatMap((each) => openImage(each.toSpirv(), () => false));
  const source = { images, specConstants: new Map(), buildOptions: '' };
  const code = nativeCode(toolchain, { mostBytesAtOnce: 1, mostBytesOfKernel: 30_000 });
  const kindsOf = (built) => code.load(built).kernels.map((each) => each.code?.kind);
  const output = code.compile(source, FIRST_VARIANT);
  assert.deepEqual(kindsOf(output), ['wasm', 'native', undefined]);
  const late = code.forKernel(output, output.kernels[2]);
  assert.deepEqual(kindsOf(late.compile(source, { ...FIRST_VARIANT, only: 'late' })), ['native']);
  assert.deepEqual(
    output.kernels.map((each) => code.forKernel(output, each).name),
    ['wasm', 'native', 'native'],
  );
});

test("prepare builds a kernel that its program left for later, and tells the kind of the kernel's code", async () => {
  const adder = makeAdder();
  const source = { images: openImage(adder.toSpirv(), () => false), specConstants: new Map(), buildOptions: '' };
  const [{ description, needs }] = wasm.generate(source, FIRST_VARIANT).kernels;
  const built = [];
  const builder = { compileAsync: async (options) => built.push(options.only), load: () => ({ id: 1, needs }) };
  const late = new HostKernel(description, 0, { needs, kind: 'wasm' }, builder);
  await late.finishBuild();
  await late.finishBuild();
  assert.deepEqual([built, late.properties.code], [['kernel', 'kernel'], 'wasm']);

  const program = await device.loadProgram(adder.toSpirv());
  const finished = mock.method(HostKernel.prototype, 'finishBuild');
  assert.deepEqual(await device.prepare(program.kernel('kernel')), program.kernel('kernel').properties);
  assert.equal(finished.mock.callCount(), 1);
  finished.mock.restore();
  assert.equal((await device.prepare(adder)).code, device.info.code);
});

test('a prepared kernel waits for no build when it gets an array that was wrapped afterwards', async () => {
  const { status, stdout, stderr } = await inChild(device, async ({ offlane: { kernel, inout, i32 }, device }) => {
    const { HostModule } = await import('./dist/plugins/host/module.js');
    const add = kernel({ args: [inout(i32), i32] }, ({ globalId }, data, term) => {
      data[globalId.x] += term;
    });
    await device.prepare(add);
    HostModule.prototype.compileAsync = () => new Promise(() => {});
    HostModule.prototype.compile = () => {
      throw new Error('A launch waited for the compiler.');
    };
    const [far, near] = [new Int32Array(new SharedArrayBuffer(12)), new Int32Array(3)];
    await device.run(add, { global: [2], offset: [1] }, [device.wrap(far), 5]);
    await device.run(add, { global: [2], offset: [1] }, [near, 7]);
    console.log(far.join(), near.join());
  });
  assert.deepEqual([status, stdout], [0, '0,5,5 0,7,7\n'], stderr);
});

test("a build that only makes one kernel faster does not hold up another kernel's first launch", async () => {
  const { status, stdout, stderr } = await inChild(
    device,
    async ({ offlane: { kernel, inout, i32 }, device }) => {
      const { Worker } = await import('node:worker_threads');
      const add = kernel({ args: [inout(i32)] }, ({ globalId }, data) => {
        data[globalId.x] += 2;
      });
      const triple = kernel({ args: [inout(i32)] }, ({ globalId }, data) => {
        data[globalId.x] *= 3;
      });
      await device.prepare(add);
      // The thread that gets the next build never finishes it, and so none behind it.
      const { postMessage } = Worker.prototype;
      let stuck;
      Worker.prototype.postMessage = function (message, ...rest) {
        if (message.source) stuck ??= this;
        if (this !== stuck) postMessage.call(this, message, ...rest);
      };
      const data = new Int32Array(2);
      await device.run(add, { global: [1], offset: [1] }, [data]);
      while (!stuck) await new Promise(setImmediate);
      await device.run(triple, 2, [data]);
      console.log(data.join());
      process.exit();
    },
    { OFFLANE_CACHE: 'off', OFFLANE_HOST_CODE: 'wasm' },
  );
  assert.deepEqual([status, stdout], [0, '0,6\n'], stderr);
});
