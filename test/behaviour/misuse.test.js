// Every argument of every public call is replaced in turn by each of many wrong values.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eachDevice, inChild } from './support.js';

eachDevice('misuse', (device) => {
  test('gets an OffloadError before any call to the driver, and the device works on', async () => {
    const { status, stdout, stderr } = await inChild(device, async ({ device }) => {
      const { sweep } = await import('./test/support/misuse.js');
      console.log(`refused ${await sweep(device)}`);
    });
    assert.equal(status, 0, stderr);
    assert.match(stdout, /refused \d{4}/);
  });
});
