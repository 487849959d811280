// usage: npm run bench [-- SELECTOR]
import { f32, f64, i32, selectDevice, u8 } from 'offlane';
import { defineKernels } from './kernels.ts';
import { geometricMean, medianTimes, printRow } from './measure.js';
import { plain } from './plain.js';
import { verify, workloads } from './workloads.js';

const TYPES = new Map([f32, f64, i32, u8].map((type) => [type.arrayClass, type]));

const device = selectDevice(process.argv[2]);
const variants = { checked: defineKernels(true), unchecked: defineKernels(false) };

async function measure(name, workload) {
  const upload = (arg) => (ArrayBuffer.isView(arg) ? device.alloc(TYPES.get(arg.constructor), arg) : arg);
  const [blank, ...inputs] = workload.args;
  const expected = blank.slice();
  const jobs = [() => plain[name](expected, ...inputs)];
  jobs[0]();
  const args = workload.args.map(upload);
  for (const [variant, kernels] of Object.entries(variants)) {
    const run = () => device.run(kernels[name], workload.range, args);
    await args[0].write(blank);
    await run();
    verify(`${name}, ${variant},`, workload, await args[0].read(), expected);
    jobs.push(run);
  }
  const times = await medianTimes(jobs);
  for (const arg of args) arg.dispose?.();
  return times;
}

console.log(`${device.id}: ${device.name}${device.info.code ? `, ${device.info.code} code` : ''}\n`);
printRow('ms a run', ['JavaScript', 'checked', 'unchecked', 'x checked', 'x unchecked']);
const speedUps = [];
for (const [name, makeWorkload] of Object.entries(workloads)) {
  const [baseline, ...times] = await measure(name, makeWorkload());
  speedUps.push(times.map((time) => baseline / time));
  printRow(name, [baseline, ...times, ...speedUps.at(-1)]);
}
const means = [0, 1].map((column) => geometricMean(speedUps.map((row) => row[column])));
printRow('geometric mean', ['', '', '', ...means]);
console.log('\nEvery result was verified against plain JavaScript.');
