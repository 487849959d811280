// Plays seeded random sequences of calls on a device, and compares them with a model.
import { parseArgs } from 'node:util';
import { selectDevice } from '../dist/index.js';
import { Table } from '../test/support/model/game.js';

const USAGE = `usage: node scripts/model.js --device SELECTOR [options]
  --from SEED    the first seed (1)
  --count N      how many seeds (10)
  --steps N      the moves of each game (300)
  --fail CODES   play each game again for each driver call, which then fails with one of these, such as
                 DRIVER_ERROR,OUT_OF_MEMORY. DEVICE_LOST is for the Level Zero test driver
  --most N       with --fail, a sample of so many calls of each name (all)`;

const names = ['device', 'from', 'count', 'steps', 'fail', 'most'];
const { values } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
const { device, from = 1, count = 10, steps = 300, fail, most = Infinity } = values;
if (!device) {
  console.error(USAGE);
  process.exit(2);
}

const table = new Table(selectDevice(device));
for (let seed = Number(from); seed < Number(from) + Number(count); seed++) {
  if (fail) await table.playWithFailures(seed, Number(steps), { codes: fail.split(','), most: Number(most) });
  else await table.play(seed, Number(steps));
}
table.report();
