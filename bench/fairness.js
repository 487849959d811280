// How long a kernel of about a millisecond takes, alone and while one of several seconds runs.
import { setTimeout as sleep } from 'node:timers/promises';
import { i32, kernel, output } from 'offlane';
import { printRow } from './measure.js';

const WORK_ITEMS = 4096;
const LONG_MS = 4000;

const churn = kernel({ name: 'churn', args: [i32, output(i32)] }, (k, rounds, y) => {
  let state = k.globalId.x;
  for (let round = 0; round < rounds; round++) state = (Math.imul(state, 1664525) + 1013904223) ^ (state >>> 9);
  y[k.globalId.x] = state;
});

export async function besideLongKernel(device) {
  if (device.backend !== 'host') return console.log('This needs the host.');
  const [small, large] = [0, 1].map(() => device.alloc(i32, WORK_ITEMS));
  const time = async (rounds, array) => {
    const start = performance.now();
    await device.run(churn, WORK_ITEMS, [rounds, array]);
    return performance.now() - start;
  };
  const sample = async (rounds, goesOn) => {
    const times = [];
    while (goesOn(times.length)) {
      await sleep(2);
      times.push(await time(rounds, small));
    }
    times.sort((a, b) => a - b);
    return [0.5, 0.99].map((share) => times[Math.floor(share * times.length)]);
  };
  await time(1e5, small);
  const roundsPerMs = Math.round(1e5 / (await time(1e5, small)));
  const alone = await sample(roundsPerMs, (count) => count < 300);
  let isRunning = true;
  const long = time(LONG_MS * roundsPerMs, large).then(() => (isRunning = false));
  const beside = await sample(roundsPerMs, () => isRunning);
  await long;
  printRow('', ['median, ms', '99th, ms']);
  printRow('alone', alone);
  printRow('beside', beside);
  return [{ claim: 'A 1 ms kernel beside a long one, 99th percentile in ms', value: beside[1], atMost: 10 }];
}
