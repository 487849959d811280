import assert from 'node:assert/strict';
import { test } from 'node:test';
import { configure } from 'offlane/level-zero';
import { isVersionAtLeast } from '../../dist/core/version.js';
import { readSettings, settings } from '../../dist/plugins/level-zero/options.js';

const MIB = 2 ** 20;
const POOL = 'LIBOMPTARGET_LEVEL_ZERO_MEMORY_POOL';
const STAGING = 'LIBOMPTARGET_LEVEL_ZERO_STAGING_BUFFER_SIZE';
const MODE = 'LIBOMPTARGET_LEVEL_ZERO_COMMAND_MODE';
const DEFAULT_POOLS = 'device 1,4,256; host 1,4,256; shared 8,4,256';

function read(env, options = {}) {
  const warnings = [];
  return { ...readSettings(options, env, (message) => warnings.push(message)), warnings };
}

function showPools({ pools }) {
  const show = ({ maxChunkBytes, capacity, poolBytes }) => [maxChunkBytes / MIB, capacity, poolBytes / MIB];
  return Object.entries(pools)
    .map(([kind, pool]) => `${kind} ${show(pool)}`)
    .join('; ');
}

test('the pool variable names kinds and their figures', () => {
  const cases = {
    '': DEFAULT_POOLS,
    0: 'device 0,4,256; host 0,4,256; shared 0,4,256',
    shared: 'device 1,4,256; host 1,4,256; shared 1,4,256',
    'device,2,8,512,host,0': 'device 2,8,512; host 0,4,256; shared 8,4,256',
    'device,,8': 'device 1,8,256; host 1,4,256; shared 8,4,256',
    'all,2,,64,device,16': 'device 2,4,64; host 2,4,64; shared 2,4,64',
  };
  for (const [text, expected] of Object.entries(cases)) {
    const result = read({ [POOL]: text });
    assert.deepEqual([showPools(result), result.warnings], [expected, []], text);
  }
});

test('a pool variable with any fault is ignored whole, with a warning', () => {
  for (const text of [
    '4,device',
    'host,2,device,1,2,3,4',
    'device,1,0',
    'device,big',
    'DEVICE,2',
    'host,2,device,-1',
  ]) {
    const result = read({ [POOL]: text });
    assert.equal(showPools(result), DEFAULT_POOLS, text);
    assert.match(result.warnings.join(), /MEMORY_POOL=.* is ignored/);
  }
});

test('the staging size is in KiB, up to 16 MiB', () => {
  const sizes = ['0', '64', '99999', 'many'].map((text) => read({ [STAGING]: text }).stagingBytes);
  assert.deepEqual(sizes, [0, 65536, 16 * MIB, undefined]);
});

test('the command mode is read in any case', () => {
  const modes = ['SYNC', 'Async_Ordered', 'async', 'constructor'].map((text) => read({ [MODE]: text }).commandMode);
  assert.deepEqual(modes, ['sync', 'ordered', 'async', 'async']);
  assert.equal(read({ [MODE]: 'fast' }).warnings.length, 1);
});

test('in-order lists can be switched off as well as on', () => {
  const values = ['0', '1', '2', undefined].map((text) => read({ UR_L0_USE_DRIVER_INORDER_LISTS: text }).inOrderLists);
  assert.deepEqual(values, [false, true, true, undefined]);
});

test('code outranks the environment', () => {
  const options = { commandMode: 'ordered', stagingBytes: 0, memoryPool: { device: { capacity: 16 } } };
  const result = read({ [MODE]: 'sync', [STAGING]: '64', [POOL]: 'device,2' }, options);
  assert.deepEqual([result.commandMode, result.stagingBytes], ['ordered', 0]);
  assert.equal(showPools(result), 'device 2,16,256; host 1,4,256; shared 8,4,256');
});

test('configure refuses bad options, and any once the settings are in use', () => {
  const refused = (options, message) => assert.throws(() => configure(options), { code: 'INVALID_ARGUMENT', message });
  refused(null, /not an object/);
  refused({ mode: 'sync' }, /no option mode, only .*commandMode/);
  refused({ commandMode: 'fast' }, /commandMode is 'fast', but must be 'sync'/);
  refused({ stagingBytes: -1 }, /must be 0 to 16777216/);
  refused({ memoryPool: { device: { capacity: 0 } } }, /memoryPool is/);
  configure({ copyEngine: false });
  assert.equal(settings().copyEngine, false);
  refused({ copyEngine: true }, /already in use/);
});

test('driver versions compare field by field, and a development build is new', () => {
  const versions = ['2.0.0', '1.3.29534', '1.3.29534+7', '1.3.29533+9', '1.2.99999', '1.4.x', '1.3', 'main'];
  const results = versions.map((version) => isVersionAtLeast(version, 1, 3, 29534));
  assert.deepEqual(results, [true, true, true, false, false, true, true, true]);
});
