// Every test fails on a leak, and on the test driver also on a second destroy or one that comes too soon.
import { testOn } from '../level-zero/support.js';
import { currentIntelBed, testDriverBed } from '../support/level-zero-beds.js';
import { withNative } from './support.js';

async function ordersBySemaphores({ assert, driver }, library, image, importer) {
  const o = await import('./test/interop/child.js');
  const { execFileSync } = await import('node:child_process');
  const { readFileSync } = await import('node:fs');
  const native = o.loadNative(library);
  const countOf = (fd) =>
    Number.parseInt(readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8').match(/count: *(\w+)/)[1], 16);
  const addFromAnotherProcess = (fd, count) =>
    execFileSync('cat', { input: BigUint64Array.of(count), stdio: ['pipe', fd, 'inherit'] });
  const [device, lacking] = o.devices('level_zero');
  for (const other of [lacking, o.selectDevice('host')]) {
    assert.throws(() => o.importSemaphore({ device: other, fd: 0 }), { code: 'UNSUPPORTED' });
  }
  const { context } = device;
  const add = (await device.loadProgram(image)).kernel('add');
  const handle = native.createCommandQueue(o.getNative(context), o.getNative(device));
  const batching = o.makeQueue({ context, device, handle, kind: 'commandQueue', inOrder: true, ownership: 'transfer' });

  for (const queue of [device.queue, device.createQueue({ inOrder: false }), batching]) {
    const [inFd, outFd] = [native.createCounter(), native.createCounter()];
    const ready = o.importSemaphore({ device, fd: inFd, kind: 'timeline' });
    const done = o.importSemaphore({ device, fd: outFd });
    assert.throws(() => ready.wait(queue), { code: 'INVALID_ARGUMENT' });
    assert.throws(() => done.signal(queue, 1), { code: 'INVALID_ARGUMENT' });
    assert.throws(() => done.signal(lacking.queue), { code: 'INVALID_ARGUMENT' });
    const x = device.alloc(o.i32, 4, { kind: 'host' });
    ready.wait(queue, 3);
    queue.launch(add, 4, [x, 2]);
    done.signal(queue);
    ready.signal(queue, 10n);
    ready.dispose();
    done.dispose();
    addFromAnotherProcess(inFd, 2n);
    await o.sleep(20);
    assert.deepEqual([x.view[0], countOf(outFd)], [0, 0]);
    x.view[0] = 40;
    addFromAnotherProcess(inFd, 1n);
    await o.until(() => countOf(outFd) === 1);
    assert.equal(x.view[0], 42);
    await queue.finish();
    assert.equal(countOf(inFd), 10);
    assert.throws(() => done.wait(queue), { code: 'DISPOSED' });
  }
  assert.equal(driver.calls(importer).length, 6);
  await o.until(() => driver.calls(/ReleaseExternalSemaphore/).length === 6);
}

async function lendsSemaphores({ assert, driver }, library) {
  const o = await import('./test/interop/child.js');
  const { readSync } = await import('node:fs');
  const native = o.loadNative(library);
  const device = o.selectDevice('level_zero');
  const fd = native.createCounter();
  const semaphore = o.importSemaphore({ device, fd });
  driver.hold();
  native.signalSemaphore(o.getNative(device.queue).handle, o.getNative(semaphore));
  semaphore.dispose();
  driver.release();
  await device.queue.finish();
  const count = new BigUint64Array(1);
  readSync(fd, count);
  assert.equal(count[0], 1n);
  assert.throws(() => o.getNative(semaphore), { code: 'DISPOSED' });
}

const [STANDARD, INTEL] = ['ZE_extension_external_semaphores', 'ZE_intel_experimental_external_semaphore'];
const semaphores = [
  [STANDARD, 'zeDeviceImportExternalSemaphoreExt', 'current'],
  [INTEL, 'zeIntelDeviceImportExternalSemaphoreExp', 'stable'],
];
for (const [extension, importer, loader] of semaphores) {
  const drivers = testDriverBed([{ extensions: [extension] }, { extensions: [], cards: [{ integrated: true }] }], {
    loader,
  });
  testOn(drivers, `another process orders a queue through ${extension}`, withNative(importer), ordersBySemaphores);
}

const standard = testDriverBed({}, { loader: 'current' });
testOn(standard, 'native code signals our semaphore', withNative(), lendsSemaphores);

testOn(currentIntelBed(), "Intel's driver refuses an eventfd", withNative(), async ({ assert }, library) => {
  const o = await import('./test/interop/child.js');
  const fd = o.loadNative(library).createCounter();
  assert.throws(() => o.importSemaphore({ device: o.selectDevice('level_zero'), fd }), { code: 'UNSUPPORTED' });
});

for (const [release, driverVersion] of [
  ['26.01', '1.3.36711'],
  ['26.05', '1.3.37020'],
]) {
  const bed = testDriverBed({ driverVersion }, { loader: 'current' });
  testOn(bed, `an import closes no file and leaks none on ${release}`, withNative(), async ({ assert }, library) => {
    const o = await import('./test/interop/child.js');
    const { fstatSync, openSync, readdirSync } = await import('node:fs');
    const device = o.selectDevice('level_zero');
    const [counter, other] = [o.loadNative(library).createCounter(), openSync('/dev/null')];
    const before = readdirSync('/proc/self/fd');
    o.importSemaphore({ device, fd: counter }).dispose();
    assert.throws(() => o.importSemaphore({ device, fd: other }), { code: 'DRIVER_ERROR' });
    for (const fd of [counter, other]) fstatSync(fd);
    await o.until(() => readdirSync('/proc/self/fd').length === before.length);
  });
}
