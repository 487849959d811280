// Faults that stop a kernel or end a device. Each test has a process of its own, in which a rejection that goes unhandled fails it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eachDevice, inChild, runsBehind } from './support.js';

async function passesInChild(device, body) {
  const { status, stderr } = await inChild(device, body);
  assert.equal(status, 0, stderr);
}

eachDevice('losses', (device) => {
  if (!runsBehind(device)) return;

  test('a wild pointer rejects every waiter once, and the way to recover works', () =>
    passesInChild(device, async ({ offlane: { i32, u64 }, support, device }) => {
      const { default: assert } = await import('node:assert/strict');
      const { setTimeout: sleep } = await import('node:timers/promises');
      const { store_through } = await support.basicKernels(device);
      const [gate, { queue }, unawaited] = [await support.gateFor(device), device, device.createQueue()];
      const [addresses, plain] = [device.alloc(u64, [0xfff0_0000n]), new Int32Array(1)];
      await device.run(store_through, 1, [device.alloc(u64, [device.alloc(i32, 1).address]), 1]);
      gate.close(queue);
      const waits = [device.run(store_through, 1, [addresses, 1]), queue.finish(), queue.record().finish()];
      waits.push(addresses.read());
      unawaited.wait(queue.record());
      unawaited.copy(plain, device.alloc(i32, 1));
      gate.open();
      for (const { reason } of await Promise.allSettled(waits)) assert.match(reason?.code, /KERNEL_FAULT|DEVICE_LOST/);
      await sleep(300);

      if (device.backend !== 'host') device.context.dispose();
      const fresh = async () => support.assertHolds(device.alloc(i32, [5]), [5]);
      if (device.backend === 'cuda') await fresh().catch((error) => assert.equal(error.name, 'OffloadError'));
      else await fresh();
    }));

  if (device.backend !== 'host') return;

  test('a dead thread rejects every waiter, blocking or not, and a new context works', () =>
    passesInChild(device, async ({ offlane: { i32 }, support, device }) => {
      const { default: assert } = await import('node:assert/strict');
      const { setTimeout: sleep } = await import('node:timers/promises');
      const lost = support.failure('DEVICE_LOST', /dispose of the context/);
      const workers = [];
      process.on('worker', (worker) => workers.push(worker));
      process.on('warning', (warning) => assert.fail(warning));
      for (const blocks of [false, true]) {
        const gate = (await device.loadProgram(support.fixture('basic'))).kernel('gate');
        const [flags, { queue }, unawaited] = [device.alloc(i32, 2), device, device.createQueue()];
        for (const each of [queue, unawaited]) each.launch(gate, 1, [flags]);
        const waits = [queue.finish(), queue.record().finish(), flags.read(), flags.write([1, 1])];
        const checks = waits.map((wait) => assert.rejects(wait, lost));
        await sleep(20);
        // The build thread is among them.
        for (const worker of workers.splice(0)) worker.terminate();
        if (blocks) assert.throws(() => queue.finishSync(), lost);
        await Promise.all(checks);
        assert.throws(() => queue.launch(gate, 1, [flags]), lost);
        await sleep(200);
        device.context.dispose();
      }
      const data = device.alloc(i32, [2]);
      await device.run((await support.basicKernels(device)).scale_and_add, 1, [data, 2, 1]);
      await support.assertHolds(data, [5]);
    }));
});
