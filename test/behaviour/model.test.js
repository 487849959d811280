// A sample of the model test. scripts/model.js makes longer sweeps.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eachDevice, inChild } from './support.js';

eachDevice('the model', (device) => {
  test('is matched by a random sequence of calls, which leaks nothing', async () => {
    const { status, stderr } = await inChild(device, async ({ device }) => {
      const { Table } = await import('./test/support/model/game.js');
      const table = new Table(device);
      await table.play(1, 300);
      table.report();
    });
    assert.equal(status, 0, stderr);
  });
});
