import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createContext, devices, i32, platforms, selectDevice } from 'offlane';
import { assertHolds, basicKernels, eachDevice, failure, fixture } from './support.js';

eachDevice('devices and contexts', (device) => {
  test('an id selects its device, which is always the same object', () => {
    assert.equal(selectDevice(device.id), device);
    assert.ok(devices(device.backend).includes(device));
    assert.ok(devices(`*:${device.info.type}`).includes(device));
    assert.ok(!devices(`!${device.id}`).includes(device));
    for (const [index, part] of device.subDevices.entries()) {
      assert.equal(part.id, `${device.id}.${index}`);
      assert.equal(selectDevice(part.id), part);
    }
  });

  test('it belongs to one platform, which knows its version', () => {
    const [platform, ...others] = platforms().filter((each) => each.devices.includes(device));
    assert.deepEqual(others, []);
    assert.equal(platform.backend, device.backend);
    const [major, minor, build] = platform.driverVersion.split('.').map((part) => Number.parseInt(part, 10));
    assert.equal(platform.isDriverAtLeast(major, minor, build), true);
    assert.equal(platform.isDriverAtLeast(major, minor, build + 1), false);
  });

  test('its limits are positive whole numbers', () => {
    for (const name of ['computeUnits', 'memoryBytes', 'maxAllocationBytes', 'localMemoryBytes', 'maxGroupSize']) {
      assert.ok(Number.isSafeInteger(device.info[name]) && device.info[name] > 0, name);
    }
  });

  test('a second context runs its own programs on its own memory, and refuses those of the first', async () => {
    const context = createContext([device]);
    const queue = context.createQueue();
    const own = (await context.loadProgram(fixture('basic'))).kernel('scale_and_add');
    const data = context.alloc(i32, [1, 2]);
    queue.launch(own, 2, [data, 10, 1]);
    await assertHolds(data, [11, 21]);

    const { scale_and_add: foreign } = await basicKernels(device);
    const otherContext = failure('INVALID_ARGUMENT', /another context/);
    assert.throws(() => queue.launch(own, 2, [device.alloc(i32, 2), 1, 1]), otherContext);
    assert.throws(() => queue.launch(foreign, 2, [data, 1, 1]), otherContext);
    assert.throws(() => device.queue.fill(data, 0), otherContext);
    context.dispose();
  });

  test('disposing of a context disposes of what was made in it', async () => {
    const context = createContext([device]);
    const [queue, data] = [device.createQueue({ context }), device.alloc(i32, 4, { context })];
    queue.fill(data, 1);
    const finished = queue.finish();
    context.dispose();
    context.dispose();
    await finished;
    assert.throws(() => queue.barrier(), failure('DISPOSED'));
    await assert.rejects(data.read(), failure('DISPOSED'));
    assert.throws(() => context.alloc(i32, 1), failure('DISPOSED'));
  });
});
