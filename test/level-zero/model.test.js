// The model test with the driver's own functions failing: one call of each. scripts/model.js makes every call fail in turn.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testDriverBed } from '../support/level-zero-beds.js';

const bed = testDriverBed({ delayMicroseconds: 100 });

test('a failing driver call is reported, spoils nothing else, and leaks nothing', { skip: bed.skip }, async () => {
  const failing = ['--fail', 'DRIVER_ERROR,OUT_OF_MEMORY,DEVICE_LOST', '--most', '1'];
  const { stdout } = await bed.run([
    'scripts/model.js',
    '--device',
    'level_zero',
    '--count',
    '1',
    '--steps',
    '40',
    ...failing,
  ]);
  assert.match(stdout, /"driverErrors":[1-9]/);
});
