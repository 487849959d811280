// Every test fails on a leak, and on the test driver also on a second destroy or one that comes too soon.
import { testOn } from '../level-zero/support.js';
import { currentIntelBed, testDriverBed } from '../support/level-zero-beds.js';
import { withNative } from './support.js';

/** Each device adds one, after an event of the one before, and a third device's queue makes the copy. */
async function passesAmongBackEnds({ assert }, _, image) {
  const o = await import('./test/interop/child.js');
  const devices = o.devices('level_zero:*;host:*');
  assert.deepEqual(
    devices.map(({ id }) => id),
    ['level_zero:0', 'level_zero:1', 'level_zero:2', 'host:0'],
  );
  const length = 2 ** 14;
  const stops = [];
  for (const device of devices) {
    const add = (await device.loadProgram(image)).kernel('add');
    stops.push({ add, queue: device.queue, array: device.alloc(o.i32, length) });
  }
  const route = [0, 1, 2, 3, 0, 2, 1, 3, 2, 0, 3, 1, 0].map((index) => stops[index]);
  for (const [hop, from] of route.slice(0, -1).entries()) {
    const [to, copier] = [route[hop + 1], stops[hop % stops.length].queue];
    from.queue.launch(from.add, length, [from.array, 1]);
    copier.wait(from.queue.record());
    copier.copy(to.array, from.array);
    to.queue.wait(copier.record());
  }
  assert.deepEqual(await o.valuesOf(stops[0].array), [12]);
}

async function findsTiles({ assert }, library) {
  const o = await import('./test/interop/child.js');
  const native = o.loadNative(library);
  const second = o.devices('level_zero')[1];
  assert.equal(o.makePlatform(native.findDriver()), second.platform);
  assert.equal(o.makeDevice(native.findTile(native.findCard(1), 1)), second.subDevices[1]);
  assert.throws(() => o.makeDevice(native.findDriver()), { code: 'INVALID_ARGUMENT' });
}

const twoDrivers = testDriverBed([{ cards: [{}, {}] }, {}]);
testOn(
  twoDrivers,
  'copies and events pass between every pair of cards, drivers and back ends',
  withNative(),
  passesAmongBackEnds,
);

const inCards = { ...withNative(), env: { ZE_FLAT_DEVICE_HIERARCHY: 'COMPOSITE' } };
testOn(currentIntelBed('pvc'), "Intel's driver and tiles are found by their handles", inCards, findsTiles);
