// The behaviour suite, on the driver that executes. PoCL's cache of built kernels is shared between the runs.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { testDriverBed } from '../support/level-zero-beds.js';

const names = readdirSync(new URL('../behaviour', import.meta.url)).filter((name) => name.endsWith('.test.js'));
const files = names.map((name) => `test/behaviour/${name}`);

const NO_EXTENSIONS = { extensions: [] };
const OLD_DRIVER = { apiVersion: '1.3', extensions: [] };

/** Each mode is run with extensions and without. Without, they take turns on the three kinds of list. */
const RUNS = {
  'async, with every extension': { mode: 'async' },
  'sync, with every extension': { mode: 'sync' },
  'ordered, as the second of two drivers': {
    mode: 'async_ordered',
    drivers: [{}, { mutableByAddress: true, without: ['ZE_experimental_mutable_command_list'] }],
    device: 1,
  },
  'async, on regular lists under the old loader': { mode: 'async', drivers: OLD_DRIVER, loader: 'old' },
  'sync, with no extension': { mode: 'sync', drivers: NO_EXTENSIONS },
  'ordered, with no extension or in-order list': {
    mode: 'async_ordered',
    drivers: { ...NO_EXTENSIONS, driverVersion: '1.3.30000' },
  },
};

for (const [name, { mode, drivers, loader, device = 0 }] of Object.entries(RUNS)) {
  const bed = testDriverBed(drivers, { loader });
  test(`the behaviour suite passes ${name}`, { skip: bed.skip }, async (context) => {
    const env = {
      ONEAPI_DEVICE_SELECTOR: `level_zero:${device}`,
      LIBOMPTARGET_LEVEL_ZERO_COMMAND_MODE: mode,
      OFFLANE_CACHE: 'off',
    };
    const { stdout } = await bed.test(files, { env, timeout: 900_000 });
    assert.match(stdout, new RegExp(`^ok \\d+ - .* on level_zero:${device}$`, 'm'));
    context.diagnostic(stdout.match(/^# (pass|skipped) \d+$/gm).join(' '));
  });
}
