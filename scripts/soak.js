// Runs a device for long, and fails unless memory and handle counts stay flat and a flooded queue stays bounded.
import { setImmediate as turn } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { getHeapSpaceStatistics } from 'node:v8';
import { i32, inout, kernel, selectDevice } from '../dist/index.js';
import { Handle } from '../dist/runtime/lifetime.js';
import { QUEUE_DEPTH } from '../dist/runtime/schedule/submit.js';
import { testDriverControls } from '../test/level-zero/driver/control.js';
import { Ledger } from '../test/support/ledger.js';

const USAGE = `usage: node scripts/soak.js --device SELECTOR [--launches N]
  A million launches by default, with an allocation for every ten. Under 100,000, memory may still be warming up.`;
const MiB = 2 ** 20;
const ROUNDS = 10;
/** The rounds in which code is compiled, and pools and logs reach their size. */
const WARM_ROUNDS = 4;
const LAUNCHES_PER_ALLOCATION = 10;
const KINDS = ['device', 'shared', 'host'];
const LENGTHS = [1, 100, 1000, 20_000];
const MOST_DROPPED_LENGTH = 100;
/** How far the least of the last rounds may lie above the most of the first warm ones. Events come in pools of 64. */
const SLACK = { heapMiB: 0.5, youngMiB: Infinity, otherRssMiB: 8, driverMiB: 0, handles: 0, driverObjects: 65 };

const { values } = parseArgs({ options: { device: { type: 'string' }, launches: { type: 'string' } } });
if (!values.device) {
  console.error(USAGE);
  process.exit(2);
}
const batchesPerRound = Math.ceil(Number(values.launches ?? 1e6) / (2 * ROUNDS * LAUNCHES_PER_ALLOCATION));

const device = selectDevice(values.device);
const ledger = new Ledger(device);
const [control] = device.backend === 'level_zero' ? testDriverControls() : [];
const { queue } = device;
const counter = device.alloc(i32, 2);
const count = kernel({ args: [inout(i32), inout(i32)] }, (_, total, data) => {
  total[0] += 1;
  data[data.length - 1] += 1;
});
const spare = counter.subarray(1);
const graph = device.createGraph((recorder) => recorder.launch(count, 1, [counter, spare]));
const totals = { launches: 0, allocations: 0, mostPending: 0 };

/** A new array, and launches on it. */
function batch(index) {
  const array = device.alloc(i32, LENGTHS[index % LENGTHS.length], { kind: KINDS[index % KINDS.length] });
  for (let launch = 2; launch < LAUNCHES_PER_ALLOCATION; launch++) queue.launch(count, 1, [counter, array]);
  queue.launch(count, 1, [counter, index % 4 === 0 ? new Int32Array(8) : array]);
  if (index % 8 === 0) queue.replay(graph);
  else queue.launch(count, 1, [counter, array]);
  totals.launches += LAUNCHES_PER_ALLOCATION;
  totals.allocations++;
  totals.mostPending = Math.max(totals.mostPending, queue.pending);
  return array;
}

/** As a server would: it awaits, makes and forgets queues, events, graphs and views, and drops half of its arrays. */
async function serve(index) {
  const array = batch(index);
  if (index % 50 === 0) {
    const other = device.createQueue({ inOrder: index % 100 === 0 });
    other.wait(queue.record());
    other.replay(device.createGraph((recorder) => recorder.fill(array, index)));
    const [first] = await array.read();
    if (first !== index) throw new Error(`an array holds ${first}, not ${index}`);
    if (array.kind !== 'device') array.view.fill(-1);
    other.dispose();
  }
  // Large ones that were dropped would raise the resident set by however long the collector chose to wait.
  if (array.length > MOST_DROPPED_LENGTH) array.dispose();
  await queue.ready();
}

/** Feeds the queue as fast as it can, and never lets the event loop turn. */
function flood(index) {
  batch(index).dispose();
  if (index % 10 === 0) queue.record().dispose();
}

function measure() {
  queue.finishSync();
  Handle.closeDropped();
  device.context.trim();
  // What has just been closed is garbage only now.
  Handle.closeDropped();
  const { heapUsed, rss } = process.memoryUsage();
  // V8 sizes its young generation by the rate of garbage, up to 32 MiB, whatever is alive.
  const young = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space').physical_space_size;
  const inMiB = (bytes) => Number((bytes / MiB).toFixed(2));
  return {
    heapMiB: inMiB(heapUsed),
    youngMiB: inMiB(young),
    otherRssMiB: inMiB(rss - young),
    driverMiB: inMiB(ledger.allocatedBytes),
    handles: ledger.handles,
    ...(control && { driverObjects: Object.values(control.liveObjects()).reduce((sum, each) => sum + each) }),
  };
}

function complain(message) {
  console.error(message);
  process.exitCode = 1;
}

function judge(title, samples) {
  console.log(title);
  console.table(samples);
  const [early, late] = [samples.slice(WARM_ROUNDS - 1, WARM_ROUNDS + 1), samples.slice(-2)];
  for (const name of Object.keys(samples[0])) {
    const growth = Math.min(...late.map((each) => each[name])) - Math.max(...early.map((each) => each[name]));
    if (growth > SLACK[name]) complain(`${name} grew by ${growth.toFixed(2)}`);
  }
}

const served = [];
for (let round = 0; round < ROUNDS; round++) {
  for (let index = 0; index < batchesPerRound; index++) await serve(index);
  await turn();
  served.push(measure());
}
judge('With the event loop turning', served);

const flooded = [];
for (let round = 0; round < ROUNDS; round++) {
  for (let index = 0; index < batchesPerRound; index++) flood(index);
  flooded.push(measure());
}
judge('In one turn of the event loop', flooded);

const [counted] = await counter.read();
if (counted !== totals.launches) complain(`${counted} launches ran, of ${totals.launches}`);
if (totals.mostPending > QUEUE_DEPTH) complain(`${totals.mostPending} commands were pending`);
for (const breach of ledger.breaches) complain(breach);
console.log(JSON.stringify(totals));
