// usage: npm run bench -- [SECTION...] [--device SELECTOR] [--write]

import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { selectDevice } from 'offlane';
import { benchAlgorithms } from './algorithms.js';
import { buildTime } from './build-time.js';
import { besideLongKernel } from './fairness.js';
import { countInstructions } from './instructions.js';
import { againstArrayLibraries } from './jobs.js';
import { eventLoopDelay, launchCost, startUp } from './latency.js';
import { printedRows } from './measure.js';
import { benchMpi } from './mpi.js';
import { outsideNames, rayTracer } from './outside.js';
import { writePage } from './page.js';
import {
  againstClang,
  againstGpuJs,
  againstJavaScript,
  againstOpenCl,
  againstPeers,
  atPrimeSizes,
  inDefaultPrecision,
} from './throughput.js';
import { contendedUpdates, ordinaryUpdates } from './updates.js';
import { wrappedArrays } from './wrapped.js';

const SECTIONS = {
  javascript: { title: 'TypeScript kernels against plain JavaScript', run: againstJavaScript },
  clang: { title: 'TypeScript kernels with checks against the same from clang', run: againstClang },
  default: {
    title: 'TypeScript kernels with no options against those that state their precision',
    run: inDefaultPrecision,
  },
  peers: { title: 'The same OpenCL C on Offlane and on its peers', run: againstPeers },
  openmp: { title: 'OpenMP regions against the same kernels in OpenCL C', run: againstOpenCl },
  'gpu.js': { title: 'TypeScript kernels with checks against gpu.js', run: againstGpuJs },
  prime: { title: 'Prime sizes', run: atPrimeSizes },
  updates: { title: 'Updates that never meet', run: ordinaryUpdates },
  contention: { title: 'Updates of a few elements by ten million work-items', run: contendedUpdates },
  wrap: { title: 'Kernels on wrapped arrays', run: wrappedArrays },
  launch: { title: 'The cost of an empty launch', run: launchCost },
  outside: { title: 'The cost of a launch, by what its kernel reads from outside', run: outsideNames },
  classes: { title: 'A ray tracer with classes', run: rayTracer },
  start: { title: 'From the start of a process to its first result', run: startUp },
  build: { title: 'The first build of a large program', run: buildTime },
  'event-loop': { title: 'Event-loop delay', run: eventLoopDelay },
  fairness: { title: 'A short kernel beside a long one', run: besideLongKernel },
  algorithms: { title: 'Algorithms', run: benchAlgorithms },
  mpi: { title: 'Two ranks of MPI', run: benchMpi },
  jobs: { title: 'Whole jobs against libraries of array operations', run: againstArrayLibraries },
  // It does not use the device, so its figures have a part of the page to themselves.
  instructions: { title: "What Intel's compiler makes of the kernels", run: countInstructions, part: 'intel' },
};

function describe(device) {
  const code = device.info.code ? `, ${device.info.code} code` : '';
  const processor = `${availableParallelism()} cores of ${cpus()[0].model.trim()}`;
  const hardware = device.backend === 'host' ? processor : `${device.name}, with ${processor}`;
  return `\`${device.id}\`${code}: ${hardware}; Node ${process.versions.node}`;
}

function summaryRow({ claim, value, atLeast, atMost }) {
  if (!atLeast && atMost === undefined) return [claim, value.toFixed(2), ''];
  const [target, met] = atLeast ? [`at least ${atLeast}`, value >= atLeast] : [`at most ${atMost}`, value <= atMost];
  return [claim, value.toFixed(2), `${target}: ${met ? 'met' : 'missed'}`];
}

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { device: { type: 'string' }, write: { type: 'boolean' } },
});
const chosen = positionals.length > 0 ? positionals : Object.keys(SECTIONS);
const unknown = chosen.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown) {
  console.error(`There is no section "${unknown}". Choose from ${Object.keys(SECTIONS).join(', ')}, or use --device.`);
  process.exit(2);
}

const device = selectDevice(options.device);
console.log(describe(device));
console.log('A column "a/b" is the speed of a as a multiple of the speed of b. A wrong result ends the run.');
const tables = [];
const findings = {};
for (const name of chosen) {
  const { title, run, part = device.info.type } = SECTIONS[name];
  console.log(`\n${title}`);
  findings[name] = (await run(device)) ?? [];
  const rows = printedRows.splice(0);
  if (rows.length > 1) tables.push({ part, title, rows });
}

const summaryOf = (names) => [
  ['Summary', 'Measured', 'Target'],
  ...names.flatMap((name) => findings[name]).map(summaryRow),
];
console.log();
for (const [claim, value, target] of summaryOf(chosen))
  console.log(`${claim.padEnd(68)}${value.padStart(9)}   ${target}`.trimEnd());

for (const type of options.write ? new Set(tables.map(({ part }) => part)) : []) {
  const isOfDevice = type === device.info.type;
  const names = chosen.filter((name) => (SECTIONS[name].part ?? device.info.type) === type);
  const command = `npm run bench -- ${isOfDevice ? process.argv.slice(2).join(' ') : `${names.join(' ')} --write`}`;
  const setting = `Measured by \`${command}\`${isOfDevice ? ` on ${describe(device)}` : ''}.`;
  const series = (isOfDevice ? (findings.peers ?? []) : []).filter(({ bars }) => bars);
  writePage({ type, setting, summary: summaryOf(names), tables: tables.filter(({ part }) => part === type), series });
}
