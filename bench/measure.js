import { setTimeout as sleep } from 'node:timers/promises';

const WARM_UP_ROUNDS = 2;
const ROUNDS = 7;
/** Lets the threads of the job before stop spinning. */
const PAUSE_MS = 15;

/** The median time of each job in ms. Jobs take turns, so that a slow spell of the machine falls on all of them. */
export async function medianTimes(jobs) {
  const times = jobs.map(() => []);
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const [index, job] of jobs.entries()) {
      await sleep(PAUSE_MS);
      const start = performance.now();
      await job();
      if (round >= 0) times[index].push(performance.now() - start);
    }
  }
  return times.map((list) => list.sort((a, b) => a - b)[ROUNDS >> 1]);
}

export function geometricMean(ratios) {
  return Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
}

export function printRow(title, cells) {
  console.log(title.padEnd(16) + cells.map((cell) => (cell.toFixed?.(2) ?? cell).padStart(13)).join(''));
}
