// Builds the mutated images that the validator accepts on a Level Zero device, and lists those that end the process.
// usage: node scripts/on-bed.js old node scripts/fuzz-driver.js [COUNT] [FIRST_SEED]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { OffloadError, selectDevice } from 'offlane';
import { mutant } from '../test/spirv/mutate.js';

/** The driver takes seconds over a large module. */
const MOST_BYTES = 4096;
const MOST_MS = 60_000;
const [count = 1000, first = 0] = process.argv.slice(2).map(Number);

async function buildEach() {
  const device = selectDevice('level_zero');
  for (let seed = first; seed < first + count; seed++) {
    const bytes = mutant(seed);
    if (bytes.length > MOST_BYTES || !device.canLoad(bytes)) continue;
    await new Promise((sent) => process.send(seed, sent));
    try {
      (await device.loadProgram(bytes)).dispose();
    } catch (error) {
      if (!(error instanceof OffloadError)) throw error;
    }
  }
  process.disconnect();
}

async function supervise() {
  const totals = { accepted: 0, crashed: 0 };
  for (let next = first; next < first + count; ) {
    const child = fork(process.argv[1], [first + count - next, next], { stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
    const timer = setTimeout(() => child.kill('SIGKILL'), MOST_MS);
    let building;
    child.on('message', (seed) => {
      building = seed;
      totals.accepted++;
      timer.refresh();
    });
    const [status, signal] = await once(child, 'close');
    clearTimeout(timer);
    if (status === 0) break;
    if (building === undefined) throw new Error(`the child ended with ${signal ?? status} before it built anything`);
    console.log(`mutant ${building} ended the process with ${signal ?? status}`);
    totals.crashed++;
    next = building + 1;
  }
  console.log(totals);
  process.exitCode = totals.crashed > 0 ? 1 : 0;
}

await (process.send ? buildEach() : supervise());
