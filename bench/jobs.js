// Times whole jobs that are written with the algorithms, beside the same in two libraries of array operations.
import { createRequire } from 'node:module';
import { attempt } from '../dist/core/attempt.js';
import { printRow } from './measure.js';
import { prepare, race, withRunners } from './race.js';
import { codeKinds, present } from './roster.js';

/** Each has a title, a job, its number of rows, and the speed that the project aims for. */
const CASES = [
  ['search', 'search', 200_000, 1],
  ['MLP of 1024', 'mlp', 1024, 1],
  ['MLP of 32', 'mlp', 32],
  ['FFT', 'fft', 256, 1],
];

function library(title, module, name) {
  const isInstalled = attempt(() => createRequire(import.meta.url).resolve(name));
  return { title, module, missing: !isInstalled && `the package ${name}` };
}

/** The last column compares Offlane, which on the host is its WebAssembly code, with the faster library. */
export async function againstArrayLibraries(device) {
  const ours = present(codeKinds(device)).map((kind) => ({ ...kind, module: 'algorithms' }));
  const rivals = present([
    library('jax-js', 'jax', '@jax-js/jax'),
    library('TensorFlow.js', 'tfjs', '@tensorflow/tfjs-backend-wasm'),
  ]);
  if (rivals.length === 0) return [];
  const contestants = [...ours, ...rivals];
  const { title: own } = ours.at(-1);
  printRow('ms a job', [...contestants.map(({ title }) => title), ` ${own}/best`]);
  return withRunners(contestants, async (runners) => {
    const findings = [];
    for (const [title, name, size, atLeast] of CASES) {
      await prepare(runners, name, size);
      const times = await race(runners);
      const value = Math.min(...times.slice(ours.length)) / times[ours.length - 1];
      printRow(title, [...times, value]);
      findings.push({ claim: `Speed, ${own} against the faster array library: ${title}`, value, atLeast });
    }
    return findings;
  });
}
