// Plays seeded random sequences of calls on a device, and compares them with a model.
import { parseArgs } from 'node:util';
import { selectDevice } from '../dist/index.js';
import { fakeTable } from '../test/support/model/fake-table.js';
import { Table } from '../test/support/model/game.js';

const USAGE = `usage: node scripts/model.js --device SELECTOR [options]
  --device fake  the fake back end of the tests, in place of a selector
  --lacks NAMES  the capabilities that the fake does without, of addresses,mapping,blocking
  --from SEED    the first seed (1)
  --count N      how many seeds (10)
  --steps N      the moves of each game (300)
  --fail CODES   play each game again for each driver call, which then fails with one of these, such as
                 DRIVER_ERROR,OUT_OF_MEMORY. DEVICE_LOST is for the Level Zero test driver
  --most N       with --fail, a sample of so many calls of each name (all)
  --history      print all that happened in a game that went wrong`;

const names = ['device', 'lacks', 'from', 'count', 'steps', 'fail', 'most'];
const options = Object.fromEntries(names.map((name) => [name, { type: 'string' }]));
const { values } = parseArgs({ options: { ...options, history: { type: 'boolean' } } });
const { device, lacks, from = 1, count = 10, steps = 300, fail, most = Infinity, history: showsHistory } = values;
if (!device) {
  console.error(USAGE);
  process.exit(2);
}

const table =
  device === 'fake'
    ? fakeTable(lacks?.split(','), { showsHistory })
    : new Table(selectDevice(device), { showsHistory });
for (let seed = Number(from); seed < Number(from) + Number(count); seed++) {
  if (fail) await table.playWithFailures(seed, Number(steps), { codes: fail.split(','), most: Number(most) });
  else await table.play(seed, Number(steps));
}
table.report();
