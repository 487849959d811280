// The model test on the fake back end, whose queues advance in a seeded random order, and with calls to a plugin failing.
// OFFLANE_MODEL_SEEDS=1000 makes a longer sweep.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runScript } from '../behaviour/support.js';

const SEEDS = Number(process.env.OFFLANE_MODEL_SEEDS ?? 10);

/** Calls `play(table, seeds)` in a process of its own. `play` sees nothing of this file. */
async function playOnFake(play) {
  const { status, stdout, stderr } = await runScript(`
    import assert from 'node:assert/strict';
    import { devices } from 'offlane';
    import { Fake, install } from './test/runtime/fake-plugin.js';
    import { Table } from './test/support/model/game.js';
    import { Random } from './test/support/random-kernels/random.js';
    const [fake, random] = [new Fake(), new Random(1)];
    fake.progresses = () => random.chance(0.3);
    install(fake);
    const table = new Table(devices()[0]);
    await (${play})(table, ${SEEDS});
    assert.deepEqual(fake.breaches, []);
    table.report();`);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

test('random sequences of calls match the model, and leak nothing', async () => {
  const { boundsFaults } = await playOnFake(async (table, seeds) => {
    for (let seed = 1; seed <= seeds; seed++) await table.play(seed, 300);
  });
  assert.ok(boundsFaults > 0);
});

test('a failure of each driver call in turn is reported, spoils nothing else, and leaks nothing', async () => {
  const { driverErrors } = await playOnFake(async (table, seeds) => {
    const codes = ['DRIVER_ERROR', 'OUT_OF_MEMORY'];
    for (let seed = 1; seed <= seeds / 10; seed++) await table.playWithFailures(seed, 30, { codes, most: 20 });
  });
  assert.ok(driverErrors > 0);
});

test('so it is on the host, for a sample of the calls', async () => {
  const { status, stderr } = await runScript(`
    import { selectDevice } from 'offlane';
    import { Table } from './test/support/model/game.js';
    const table = new Table(selectDevice('host'));
    await table.playWithFailures(2, 60, { codes: ['DRIVER_ERROR', 'OUT_OF_MEMORY'], most: 2 });
    table.report();`);
  assert.equal(status, 0, stderr);
});
