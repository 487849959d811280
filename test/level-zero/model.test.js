// A sample of the model test on the test driver, which has native graphs, and whose own functions can be made to fail.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testDriverBed } from '../support/level-zero-beds.js';

const bed = testDriverBed({ delayMicroseconds: 100 });
const play = (options) => bed.run(['scripts/model.js', '--device', 'level_zero', ...options.split(' ')]);

test('random calls by several callers match the model, and leak nothing', { skip: bed.skip }, async () => {
  const { stdout } = await play('--from 10006 --count 3');
  assert.match(stdout, /"spoiled":[1-9]/);
});

test('a failing driver call is reported, spoils nothing else, and leaks nothing', { skip: bed.skip }, async () => {
  const { stdout } = await play('--count 1 --steps 40 --fail DRIVER_ERROR,OUT_OF_MEMORY,DEVICE_LOST --most 1');
  assert.match(stdout, /"driverErrors":[1-9]/);
});
