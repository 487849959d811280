import assert from 'node:assert/strict';
import { once } from 'node:events';
import { beforeEach, test } from 'node:test';
import { createContext, devices, OffloadError, platforms, selectDevice } from 'offlane';
import { failure } from '../behaviour/support.js';
import { Fake, fakeDevice, install } from './fake-plugin.js';

let zero;
let cuda;

beforeEach(() => {
  const tile = () => fakeDevice({ parts: [fakeDevice(), fakeDevice()] });
  zero = new Fake('level_zero', [[fakeDevice({ discrete: false })], [fakeDevice({ parts: [tile(), tile()] })]]);
  cuda = new Fake('cuda', [[fakeDevice(), fakeDevice()]]);
  install(zero, cuda, new Fake('host', [[fakeDevice({ type: 'cpu', discrete: false })]]));
});

function ids(selector) {
  return devices(selector)
    .map(({ id }) => id.replace('level_zero', 'ze'))
    .join(' ');
}

const SELECTIONS = {
  '*:*': 'ze:0 cuda:0 cuda:1 ze:1 host:0',
  cuda: 'cuda:0 cuda:1',
  ' CUDA:1 ; Host ': 'cuda:1 host:0',
  'cuda:1,0,1': 'cuda:0 cuda:1',
  '*:cpu': 'host:0',
  gpu: 'ze:0 cuda:0 cuda:1 ze:1',
  '*:1': 'cuda:1 ze:1',
  'level_zero:0.1': 'ze:0.1',
  'level_zero:*,*.*': 'ze:0 ze:0.0 ze:0.1 ze:1',
  'level_zero:0.1.*': 'ze:0.1.0 ze:0.1.1',
  '!cuda:*': 'ze:0 ze:1 host:0',
  '*:gpu;!level_zero:1;!cuda:0': 'ze:0 cuda:1',
  'level_zero:*.*;!level_zero:*': 'ze:0.0 ze:0.1',
  'cuda:0;!cuda:0': '',
  'opencl:*;hip:0;*:fpga': '',
};

for (const [selector, expected] of Object.entries(SELECTIONS)) {
  test(`"${selector}" selects the same as an argument and as the variable`, () => {
    assert.equal(ids(selector), expected);
    process.env.ONEAPI_DEVICE_SELECTOR = selector;
    assert.equal(ids('*'), expected);
  });
}

test('a selector that breaks the grammar is refused', () => {
  const terms = [
    '',
    ':0',
    'cuda:',
    'cuda:0,',
    'cuda:0;',
    'cuda:0:1',
    'cuda:*.1',
    'cuda:gpu.0',
    'cuda:0.0.0.0',
    'cuda:-1',
  ];
  for (const selector of [...terms, '!cuda:0;host:0', 'cdua:0', '!', 0, null]) {
    assert.throws(() => devices(selector), failure('INVALID_ARGUMENT', /the device selector/), String(selector));
  }
  process.env.ONEAPI_DEVICE_SELECTOR = 'cuda:x';
  assert.throws(() => devices(), failure('INVALID_ARGUMENT', /^ONEAPI_DEVICE_SELECTOR 'cuda:x'/));
});

test('any text gives devices or an OffloadError', () => {
  const pieces = ['cuda', 'level_zero', '*', ':', ';', ',', '.', '!', '0', '1', 'gpu', ' ', '9'.repeat(30)];
  let state = 1;
  const pick = () => {
    state = (state * 48271) % 0x7fffffff;
    return pieces[state % pieces.length];
  };
  for (let round = 0; round < 3000; round++) {
    try {
      assert.ok(Array.isArray(devices(Array.from({ length: 1 + (round % 7) }, pick).join(''))));
    } catch (error) {
      assert.ok(error instanceof OffloadError, error);
    }
  }
});

test('the variable applies first, presents its choice as roots, and leaves ids as they are', () => {
  process.env.ONEAPI_DEVICE_SELECTOR = 'level_zero:0.1;cuda:1';
  assert.equal(ids('level_zero'), 'ze:0.1');
  assert.equal(ids('level_zero:0.1.0'), 'ze:0.1.0');
  assert.equal(ids('cuda:0;level_zero:0;host'), '');
  assert.deepEqual(
    platforms().map((platform) => platform.devices.map(({ id }) => id)),
    [['level_zero:0.1'], ['cuda:1']],
  );
});

test('a term of the variable that matches nothing earns a warning', async () => {
  process.env.ONEAPI_DEVICE_SELECTOR = 'host:0;cuda:7';
  const warned = once(process, 'warning');
  assert.equal(ids(), 'host:0');
  assert.match((await warned)[0].message, /cuda:7 matches no device/);
});

test('a back end is discovered once, and only if it could match', () => {
  for (const selector of ['host:0', '*:cpu', '!*:gpu']) selectDevice(selector);
  assert.deepEqual([zero.discoveries, cuda.discoveries], [0, 0]);
  assert.equal(selectDevice('cuda'), selectDevice('cuda:0'));
  assert.deepEqual([zero.discoveries, cuda.discoveries], [0, 1]);
});

test('NO_DEVICE says what is present, and why a back end is absent', () => {
  cuda.drivers = [];
  const message =
    /^no device matches 'cuda'; present: level_zero:0, level_zero:1, host:0\ncuda: No driver. Install one.$/;
  assert.throws(() => selectDevice('cuda'), failure('NO_DEVICE', message));
});

test('a context takes devices of one platform', () => {
  assert.equal(createContext(devices('cuda')).devices.length, 2);
  assert.throws(() => createContext(devices('level_zero')), failure('INVALID_ARGUMENT', /different platforms/));
  assert.throws(() => createContext([]), failure('INVALID_ARGUMENT'));
  assert.throws(() => createContext(['cuda:0']), failure('INVALID_ARGUMENT', /not a device/));
});
