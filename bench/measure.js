import { setTimeout as sleep } from 'node:timers/promises';

const WARM_UP_ROUNDS = 2;
/** Lets the threads of the job before stop spinning. */
const PAUSE_MS = 15;

/** The median of the times that each job gives. Jobs take turns, so that a slow spell of the machine falls on all of them. */
export async function takeTurns(jobs, rounds = 9) {
  const times = jobs.map(() => []);
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    for (const [index, job] of jobs.entries()) {
      await sleep(PAUSE_MS);
      const time = await job();
      if (round >= 0) times[index].push(time);
    }
  }
  return times.map((list) => list.sort((a, b) => a - b)[rounds >> 1]);
}

/** A job for `takeTurns`, which gives the milliseconds that some work takes. */
export function timed(work) {
  return async () => {
    const start = performance.now();
    await work();
    return performance.now() - start;
  };
}

export function geometricMean(ratios) {
  return Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
}

/** The rows printed since this was last emptied, for the manual's page. */
export const printedRows = [];

export function printRow(title, cells) {
  const texts = cells.map((cell) => cell.toFixed?.(cell < 1 ? 3 : 2) ?? cell);
  printedRows.push([title, ...texts]);
  console.log(title.padEnd(16) + texts.map((text) => text.padStart(14)).join(''));
}
