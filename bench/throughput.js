// The sections that time kernels. Each prints a table, and gives its findings: `{ claim, value, atLeast?, atMost?, bars? }`.
import { KERNELS as GPU_JS_KERNELS } from './contestants/gpu-js.js';
import { geometricMean, printRow } from './measure.js';
import { prepare, race, withRunners } from './race.js';
import { codeKinds, gpuJsModes, javascript, offlane, openMp, peersOf, present } from './roster.js';
import { SIZES } from './workloads.js';

const BATCHES = { cpu: { launches: 2 }, gpu: { launches: 10 } };

/** The least geometric mean, and the least single ratio, that the project aims for. */
const TARGETS = {
  'native against Intel': { mean: 1.2, slowest: 0.7 },
  'wasm against Intel': { mean: 0.6 },
  'Offlane against nvcc': { mean: 1.1, slowest: 0.95 },
  'checked against clang': { mean: 0.95 },
  'OpenMP against OpenCL C': { slowest: 0.9 },
  'checked against gpu.js': { slowest: 1 },
};

/** Our speed as a multiple of a rival's. The fastest of several rivals counts. */
function pairing(ours, rivals, rivalTitle = rivals[0].title) {
  return { ours, rivals, claim: `${ours.title} against ${rivalTitle}`, heading: `${ours.title}/${rivalTitle}` };
}

function findingsOf({ claim }, bars) {
  const ratios = Object.values(bars);
  const { mean, slowest } = TARGETS[claim] ?? {};
  return [
    { claim: `Speed, ${claim}: geometric mean`, value: geometricMean(ratios), atLeast: mean, series: claim, bars },
    ...(slowest ? [{ claim: `Speed, ${claim}: slowest kernel`, value: Math.min(...ratios), atLeast: slowest }] : []),
  ];
}

/** A table of each contestant's time and each pairing's ratio. Results are verified against the first contestant's. */
async function compare(contestants, pairings, { scale, names = Object.keys(SIZES), batch = BATCHES[scale] }) {
  const headings = pairings.map(({ heading }) => ` ${heading}`);
  printRow('ms a launch', [...contestants.map(({ title }) => title), ...headings]);
  const bars = pairings.map(() => ({}));
  await withRunners(contestants, async (runners) => {
    for (const name of names) {
      await prepare(runners, name, SIZES[name][scale]);
      const times = await race(runners, batch);
      const timeOf = (contestant) => times[contestants.indexOf(contestant)];
      const ratios = pairings.map(({ ours, rivals }) => Math.min(...rivals.map(timeOf)) / timeOf(ours));
      for (const [index, ratio] of ratios.entries()) bars[index][name] = ratio;
      printRow(name, [...times, ...ratios]);
    }
  });
  printRow('geometric mean', [...contestants.map(() => ''), ...bars.map((each) => geometricMean(Object.values(each)))]);
  return pairings.flatMap((each, index) => findingsOf(each, bars[index]));
}

/** At the CPU's sizes on every device, since JavaScript would take minutes over the GPU's. */
export function againstJavaScript(device) {
  const ours = ['checked', 'unchecked'].map((source) => offlane(device, source));
  const pairings = ours.map((each) => pairing(each, [javascript], 'JS'));
  return compare([javascript, ...ours], pairings, { scale: 'cpu', batch: { rounds: 7 } });
}

export function againstClang(device) {
  const [clang, checked] = ['clang', 'checked'].map((source) => offlane(device, source));
  return compare([clang, checked], [pairing(checked, [clang])], { scale: device.info.type });
}

/** What it costs to state no precision, and so to get JavaScript's own results. */
export function inDefaultPrecision(device) {
  const [checked, doubles] = ['checked', 'default'].map((source) => offlane(device, source));
  return compare([checked, doubles], [pairing(doubles, [checked])], { scale: device.info.type });
}

export function againstPeers(device) {
  const [peers, ours] = [peersOf(device), codeKinds(device)].map(present);
  if (peers.length === 0) return [];
  const pairings = peers.flatMap((peer) => ours.map((each) => pairing(each, [peer])));
  return compare([...peers, ...ours], pairings, { scale: device.info.type });
}

/** A program waits for each of its regions, so each launch of its twin is waited for too, and a sum is fetched. */
export function againstOpenCl(device) {
  const [twin, [regions]] = [offlane(device, 'clang', 'OpenCL C'), present([openMp(device)])];
  if (!regions) return [];
  twin.options.collectsSums = true;
  const scale = device.info.type;
  const options = { scale, names: ['triad', 'dotProduct', 'stencil'], batch: { waits: scale === 'gpu' ? 300 : 10 } };
  return compare([twin, regions], [pairing(regions, [twin])], options);
}

export function againstGpuJs(device) {
  const modes = present(gpuJsModes());
  if (modes.length === 0) return [];
  const checked = offlane(device, 'checked');
  const options = { scale: 'cpu', names: Object.keys(GPU_JS_KERNELS), batch: { rounds: 3 } };
  return compare([checked, ...modes], [pairing(checked, modes, 'gpu.js')], options);
}

function primeBelow(limit) {
  const isPrime = (number) => {
    for (let divisor = 2; divisor * divisor <= number; divisor++) {
      if (number % divisor === 0) return false;
    }
    return true;
  };
  let candidate = limit - 1;
  while (!isPrime(candidate)) candidate--;
  return candidate;
}

/** No group size divides a prime, and the rows of a square with a prime side are not aligned. */
export async function atPrimeSizes(device) {
  const { type } = device.info;
  const dimensionsOf = { triad: 1, stencil: 2, blackScholes: 1 };
  const ratios = [];
  printRow('ms a launch', ['prime size', 'at 2^n', 'at the prime', 'prime/2^n']);
  const contestants = [javascript, offlane(device, 'checked'), offlane(device, 'checked')];
  await withRunners(contestants, async ([reference, atRound, atPrime]) => {
    for (const [name, dimensions] of Object.entries(dimensionsOf)) {
      const round = SIZES[name][type];
      const prime = primeBelow(round);
      await Promise.all([prepare([atRound], name, round), prepare([reference, atPrime], name, prime)]);
      const [roundTime, primeTime] = await race([atRound, atPrime], BATCHES[type]);
      ratios.push((roundTime / primeTime) * (prime / round) ** dimensions);
      printRow(name, [String(prime), roundTime, primeTime, ratios.at(-1)]);
    }
  });
  return [{ claim: 'Speed at a prime size against a power of two: slowest kernel', value: Math.min(...ratios) }];
}
