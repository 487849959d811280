// The model test on the fake back end, and with calls to a plugin failing. scripts/model.js makes longer sweeps.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const SCRIPT = fileURLToPath(new URL('../../scripts/model.js', import.meta.url));
const FAILING = '--count 1 --fail DRIVER_ERROR,OUT_OF_MEMORY';

/** Fails unless every game goes right, and gives the totals. */
async function play(options) {
  const { stdout } = await promisify(execFile)(process.execPath, [SCRIPT, ...options.split(' ')]);
  return JSON.parse(stdout);
}

function assertAllHappened(totals) {
  for (const name of ['spoiled', 'badIndices', 'aborts', 'cancels'])
    assert.ok(totals[name] > 0, `there were no ${name}`);
}

test('random calls by several callers match the model, and leak nothing', async () => {
  assertAllHappened(await play('--device fake --count 6'));
});

test('so they do on a device without addresses, mapping or blocking waits', async () => {
  assertAllHappened(await play('--device fake --lacks addresses,mapping,blocking --from 9 --count 4'));
});

test('a failure of each kind of driver call spoils only what it may, and leaks nothing', async () => {
  const { driverErrors } = await play(`--device fake --steps 40 --most 3 ${FAILING}`);
  assert.ok(driverErrors > 0);
});

test('so it is on the host', async () => {
  const { driverErrors } = await play(`--device host --from 2 --steps 40 --most 1 ${FAILING}`);
  assert.ok(driverErrors > 0);
});
