// The sections that time waiting. They print and give findings as those of throughput.js do.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { i32 } from 'offlane';
import { defineKernels } from '../build/bench/kernels.js';
import { printRow, takeTurns } from './measure.js';
import { prepare, race, withRunners } from './race.js';
import { offlane, peersOf, present } from './roster.js';

const LAUNCH_PATTERNS = {
  launch: { batch: { launches: 1000 }, targets: { nvcc: 0.85 } },
  'launch and wait': { batch: { waits: 1000 }, targets: { nvcc: 0.85, Intel: 0.5 } },
};

export function launchCost(device) {
  const peers = present(peersOf(device));
  const contestants = [offlane(device, 'clang', 'Offlane'), ...peers];
  printRow('µs', [...contestants.map(({ title }) => title), ...peers.map(({ title }) => `Offlane/${title}`)]);
  return withRunners(contestants, async (runners) => {
    await prepare(runners, 'empty');
    const findings = [];
    for (const [pattern, { batch, targets }] of Object.entries(LAUNCH_PATTERNS)) {
      const [ours, ...theirs] = (await race(runners, batch)).map((ms) => 1000 * ms);
      const ratios = theirs.map((time) => time / ours);
      printRow(pattern, [ours, ...theirs, ...ratios]);
      for (const [index, { title }] of peers.entries()) {
        findings.push({
          claim: `Speed of ${pattern}, against ${title}`,
          value: ratios[index],
          atLeast: targets[title],
        });
      }
    }
    return findings;
  });
}

/** Extra certificates slow the start of every Node process, which would flatter the ratio. */
const { NODE_EXTRA_CA_CERTS: _, ...PLAIN_ENVIRONMENT } = process.env;

function timeProcess(args, expectedOutput) {
  const start = performance.now();
  const output = execFileSync(process.execPath, args, { encoding: 'utf8', env: PLAIN_ENVIRONMENT });
  const ms = performance.now() - start;
  assert.equal(output, expectedOutput);
  return ms;
}

/** The rounds that warm up also fill the cache of built programs. */
export async function startUp(device) {
  const script = fileURLToPath(new URL('first-result.js', import.meta.url));
  const jobs = [() => timeProcess(['-e', '0'], ''), () => timeProcess([script, device.id], '12,24,36\n')];
  const [bare, ours] = await takeTurns(jobs);
  printRow('ms', ['node -e 0', 'saxpy', 'times as long']);
  printRow('whole process', [bare, ours, ours / bare]);
  const atMost = device.backend === 'host' ? 4 : undefined;
  return [{ claim: 'Time of a process that runs one kernel, over that of `node -e 0`', value: ours / bare, atMost }];
}

const WATCH_MS = 2000;
/** Enough for a launch to take some hundreds of milliseconds. */
const ITERATIONS = { cpu: 20_000, gpu: 2_000_000 };

/** The median, 99th percentile and longest gap between the ticks of a 1 ms timer, in ms. */
async function delaysDuring(work) {
  const histogram = monitorEventLoopDelay({ resolution: 1 });
  histogram.enable();
  for (const end = performance.now() + WATCH_MS; performance.now() < end; ) await work();
  // A stall is recorded by the tick after it.
  await sleep(2);
  histogram.disable();
  return [histogram.percentile(50), histogram.percentile(99), histogram.max].map((nanoseconds) => nanoseconds / 1e6);
}

export async function eventLoopDelay(device) {
  const side = 1024;
  const most = ITERATIONS[device.info.type];
  const { mandelbrot } = defineKernels(true);
  const escapes = device.alloc(i32, side ** 2);
  const run = (iterations) => device.run(mandelbrot, [side, side], [escapes, side, iterations]);
  await run(1);
  printRow('ms between ticks', ['median', '99th', 'longest']);
  printRow('idle', await delaysDuring(() => sleep(WATCH_MS)));
  const busy = await delaysDuring(() => run(most));
  printRow('long kernels', busy);
  // The middle of the picture is in the set.
  assert.equal((await escapes.read())[(side + 1) * (side / 2)], most);
  escapes.dispose();
  return [{ claim: 'Event-loop delay under long kernels, 99th percentile in ms', value: busy[1], atMost: 10 }];
}
