import { testDriverBed } from '../support/level-zero-beds.js';
import { testOn } from './support.js';

const PONTE_VECCHIO = { deviceId: 0x0bd5, tiles: 2, queueGroups: [{ compute: true, queues: 2 }] };

const twoDrivers = [
  { cards: [{ name: 'A', integrated: true }, { name: 'B' }] },
  { cards: [] },
  {
    cards: [
      { name: 'C', integrated: true },
      { name: 'D', deviceId: 0xf123 },
    ],
  },
];

for (const loader of ['old', 'stable', 'current']) {
  testOn(
    testDriverBed(twoDrivers, { loader }),
    `discrete devices come first, across drivers, under the ${loader} loader`,
    async ({ assert }, image) => {
      const { devices, platforms, open, i32 } = await import('./test/level-zero/child.js');
      const found = devices('level_zero').map(({ id, name }) => `${id} ${name}`);
      assert.deepEqual(found, ['level_zero:0 B', 'level_zero:1 D', 'level_zero:2 A', 'level_zero:3 C']);
      assert.equal(platforms().filter(({ backend }) => backend === 'level_zero').length, 2);
      for (const selector of ['level_zero:0', 'level_zero:1']) {
        const { device, add } = await open(image, selector);
        const x = device.alloc(i32, [1, 2]);
        await device.run(add, 2, [x, 5]);
        assert.deepEqual([...(await x.read())], [6, 7]);
      }
    },
  );
}

for (const missing of ['zeInitDrivers', 'zeInit']) {
  testOn(testDriverBed({ without: [missing] }), `a driver without ${missing} is found`, async ({ assert }) => {
    const { devices } = await import('offlane');
    assert.equal(devices('level_zero').length, 1);
  });
}

testOn(
  testDriverBed([{ faults: [{ call: 'zeDeviceGet', times: 99 }] }, { cards: [{ name: 'Sound' }] }]),
  'a driver that fails is skipped',
  async ({ assert }) => {
    const { devices } = await import('offlane');
    assert.deepEqual(
      devices('level_zero').map(({ name }) => name),
      ['Sound'],
    );
  },
);

testOn(testDriverBed({ cards: [] }), 'with no GPU, the error says why and what to do', async ({ assert }) => {
  const { selectDevice } = await import('offlane');
  assert.throws(() => selectDevice('level_zero'), {
    code: 'NO_DEVICE',
    message: /no driver with a GPU.*render group/s,
  });
});

const HIERARCHIES = {
  COMPOSITE: ['0', '0.0', '0.0.0', '0.0.1', '0.1', '0.1.0', '0.1.1'],
  FLAT: ['0', '1'],
  COMBINED: ['0', '0.0', '0.1', '1', '1.0', '1.1'],
};

for (const [mode, ids] of Object.entries(HIERARCHIES)) {
  const options = { env: { ZE_FLAT_DEVICE_HIERARCHY: mode }, args: () => [ids] };
  testOn(
    testDriverBed({ cards: [PONTE_VECCHIO] }),
    `the ${mode} hierarchy gives its ids`,
    options,
    async ({ assert }, ids) => {
      const { devices, selectDevice } = await import('offlane');
      const withParts = (device) => [device, ...device.subDevices.flatMap(withParts)];
      const all = devices('level_zero').flatMap(withParts);
      assert.deepEqual(
        all.map(({ id }) => id.split(':')[1]),
        ids,
      );
      for (const device of all) assert.equal(selectDevice(device.id), device);
    },
  );
}

const composite = { env: { ZE_FLAT_DEVICE_HIERARCHY: 'COMPOSITE' } };

testOn(
  testDriverBed({ cards: [PONTE_VECCHIO] }),
  'a compute slice runs on its own engine',
  composite,
  async ({ assert, driver }, image) => {
    const { open, selectDevice } = await import('./test/level-zero/child.js');
    const { device, add } = await open(image, 'level_zero:0.1.1');
    const x = Int32Array.of(1);
    await device.run(add, 1, [x, 2]);
    assert.equal(x[0], 3);
    assert.deepEqual([...new Set(driver.calls('zeCommandListCreateImmediate').map(({ index }) => index))], [1]);
    assert.equal(device.info.computeUnits * 2, selectDevice('level_zero:0.1').info.computeUnits);
  },
);

testOn(
  testDriverBed({ cards: [PONTE_VECCHIO] }),
  'a native handle has one device object (intel/llvm #5769)',
  composite,
  async ({ assert }) => {
    const { discoverDrivers } = await import('./test/level-zero/child.js');
    const [driver] = await discoverDrivers();
    const [card] = driver.devices;
    for (const device of [card, ...card.subDevices]) assert.equal(driver.findDevice(device.handle), device);
    const tile = card.subDevices[1];
    assert.equal(driver.findDevice(tile.subDevices[1].handle), tile);
    assert.equal(driver.findDevice(0x1234), undefined);
  },
);

testOn(
  testDriverBed({ cards: [PONTE_VECCHIO] }),
  "a COMBINED tile's card is found by its handle",
  { env: { ZE_FLAT_DEVICE_HIERARCHY: 'COMBINED' } },
  async ({ assert }) => {
    const { discoverDrivers } = await import('./test/level-zero/child.js');
    const { ze } = await import('./dist/plugins/level-zero/api/library.js');
    const [driver] = await discoverDrivers();
    const handle = new BigUint64Array(1);
    ze.zeDeviceGetRootDevice(driver.devices[0].handle, handle);
    const tiles = driver.findDevice(Number(handle[0])).subDevices;
    assert.deepEqual(
      tiles.map((tile) => driver.devices.indexOf(tile)),
      [0, 1],
    );
  },
);

const versions = [
  { driverVersion: '1.3.32150', versionString: '1.6.32150+3' },
  { driverVersion: '1.3.30000', without: ['ZE_intel_get_driver_version_string'] },
];

testOn(
  testDriverBed(versions),
  'the version string comes first, and each driver decides for itself',
  async ({ assert }) => {
    const { devices } = await import('offlane');
    const facts = devices('level_zero').map(({ platform }) => {
      return [platform.driverVersion, platform.isDriverAtLeast(1, 5, 40000), platform.features.inOrderLists];
    });
    assert.deepEqual(facts, [
      ['1.6.32150+3', true, true],
      ['1.3.30000', false, false],
    ]);
  },
);

const listings = [
  {},
  { extensions: [] },
  { extensions: ['ZE_experimental_global_offset@1.3', 'ZE_experimental_module_program@2.0'] },
];

testOn(
  testDriverBed(listings),
  'features follow the extensions, in any later minor version',
  { env: { UR_L0_USE_DRIVER_INORDER_LISTS: '0' } },
  async ({ assert }) => {
    const { devices } = await import('offlane');
    const [all, none, odd] = devices('level_zero').map(({ platform }) => platform);
    const having = (wanted, { features }) => Object.keys(features).filter((name) => features[name] === wanted);
    assert.deepEqual(having(false, all), ['inOrderLists']);
    assert.deepEqual(having(true, none), []);
    assert.deepEqual(having(true, odd), ['globalOffset']);
    assert.equal(odd.extensions.get('ZE_experimental_global_offset'), '1.3');
  },
);

testOn(
  testDriverBed({}, { loader: 'old' }),
  'an extension whose functions the loader lacks is no feature',
  async ({ assert }) => {
    const { selectDevice } = await import('offlane');
    const { features, extensions } = selectDevice('level_zero').platform;
    assert.ok(extensions.has('ZE_experimental_immediate_command_list_append'));
    assert.equal(features.immediateAppend, false);
  },
);

const fused = { cards: [{ slices: 2, subslices: 4, eus: 8, totalEus: 56 }] };

testOn(
  testDriverBed([fused, { ...fused, without: ['ZE_extension_eu_count'] }]),
  'the EU count corrects the compute units',
  async ({ assert }) => {
    const { devices } = await import('offlane');
    assert.deepEqual(
      devices('level_zero').map(({ info }) => info.computeUnits),
      [7, 8],
    );
  },
);

const cards = [{ memory: 2 ** 30, tiles: 2 }, { memory: 2 ** 29 }];

testOn(
  testDriverBed({ cards }),
  'Sysman devices are matched by UUID (compute-runtime #686)',
  composite,
  async ({ assert, driver }) => {
    const { devices, u8 } = await import('offlane');
    const [first, second] = devices('level_zero');
    const all = [first, ...first.subDevices, second];
    const used = () => all.map((device) => (device.info.memoryBytes - device.freeMemoryBytes()) / 2 ** 20);
    assert.deepEqual(used(), [0, 0, 0, 0]);
    const arrays = [first.subDevices[1].alloc(u8, 2 ** 24), second.alloc(u8, 2 ** 25)];
    assert.deepEqual(used(), [16, 0, 16, 32]);
    assert.ok(driver.calls('zesDriverGetDeviceByUuidExp').length > 0);
    for (const array of arrays) array.dispose();
  },
);

testOn(testDriverBed({ sysman: false }), 'without Sysman, free memory is unknown', async ({ assert }) => {
  const { selectDevice } = await import('offlane');
  assert.equal(selectDevice('level_zero').freeMemoryBytes(), undefined);
});

testOn(testDriverBed(), 'a runtime that forbids views of native memory gets the CPU', async ({ assert }) => {
  const { loadKoffi } = await import('./dist/core/koffi.js');
  loadKoffi().view = () => {
    throw new Error('External buffers are not allowed');
  };
  const { selectDevice } = await import('offlane');
  assert.throws(() => selectDevice('level_zero'), { code: 'NO_DEVICE', message: /not allowed.*Electron/s });
  assert.equal(selectDevice().id, 'host:0');
});

testOn(testDriverBed({ cards: [{ gpu: false }] }), 'on Windows the remedy names no package', async ({ assert }) => {
  const { openLibrary } = await import('./dist/plugins/level-zero/api/library.js');
  const { levelZeroPlugin } = await import('./dist/plugins/level-zero/plugin.js');
  openLibrary();
  Object.defineProperty(process, 'platform', { value: 'win32' });
  assert.match(levelZeroPlugin.discover().absence.remedy, /^With an Intel GPU, install Intel's graphics driver/);
});
