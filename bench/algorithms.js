// Times the algorithms beside what users would otherwise reach for: typed arrays on the CPU, and CuPy on an NVIDIA GPU.
// Usage: node bench/algorithms.js [SELECTOR]
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { f32, selectDevice, u32 } from 'offlane';
import { matmul, reduce, scan, sort } from 'offlane/algorithms';
import { printRow } from './measure.js';

const LENGTHS = { cpu: [2 ** 24], gpu: [2 ** 24, 2 ** 26] };
const MATRIX_SIDES = { cpu: 512, gpu: 4096 };
const ROUNDS = { cpu: 3, gpu: 200 };

function randomIntegers(length) {
  const integers = new Uint32Array(length);
  for (let at = 0, state = 1; at < length; at++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    integers[at] = state;
  }
  return integers;
}

function fractionsOf(integers) {
  const fractions = new Float32Array(integers);
  for (let at = 0; at < fractions.length; at++) fractions[at] /= 2 ** 32;
  return fractions;
}

function sumOf(data) {
  let total = 0;
  for (let at = 0; at < data.length; at++) total += data[at];
  return total;
}

function scanInPlace(data) {
  let total = 0;
  for (let at = 0; at < data.length; at++) {
    total += data[at];
    data[at] = total;
  }
  return data;
}

function multiply(matrix, rowsWanted = Math.sqrt(matrix.length)) {
  const side = Math.sqrt(matrix.length);
  const product = new Float32Array(rowsWanted * side);
  for (let row = 0; row < rowsWanted; row++) {
    for (let term = 0; term < side; term++) {
      const factor = matrix[row * side + term];
      for (let column = 0; column < side; column++)
        product[row * side + column] += factor * matrix[term * side + column];
    }
  }
  return product;
}

function assertClose(actual, expected, tolerance) {
  for (let at = 0; at < expected.length; at++) {
    const isClose = Math.abs(actual[at] - expected[at]) <= tolerance * Math.abs(expected[at]);
    if (!isClose) assert.fail(`element ${at} is ${actual[at]}, not ${expected[at]}`);
  }
}

/** A sum of the elements' bits, mixed, which no order changes. */
function checksumOf({ buffer, length }) {
  const words = new Int32Array(buffer, 0, length);
  let sum = 0;
  for (let at = 0; at < length; at++) sum = (sum + Math.imul(words[at], words[at] | 1)) | 0;
  return sum;
}

function assertSorted(sorted, data) {
  for (let at = 1; at < sorted.length; at++) {
    if (!(sorted[at - 1] <= sorted[at])) assert.fail(`key ${at} is out of order`);
  }
  assert.equal(checksumOf(sorted), checksumOf(data));
}

const sorting = {
  run: sort,
  plain: (data) => data.sort(),
  verify: async (_, keys, data) => assertSorted(await keys.read(), data),
};

/** `run` is timed on a device array, and `plain` on a typed array. bench/algorithms.py has the same names. */
const WORKLOADS = {
  'reduce f32': {
    type: f32,
    run: reduce,
    plain: sumOf,
    verify: (total, _, data) => assertClose([total], [sumOf(data)], 1e-6),
  },
  'scan f32': {
    type: f32,
    run: scan,
    plain: scanInPlace,
    verify: async (_, array, data) => assertClose(await array.read(), scanInPlace(data.slice()), 1e-5),
  },
  'sort f32': { type: f32, ...sorting },
  'sort u32': { type: u32, ...sorting },
  'matmul f32': {
    type: f32,
    isSquare: true,
    run(matrix, spare) {
      const side = Math.sqrt(matrix.length);
      return matmul(matrix, matrix, { rows: side, inner: side, columns: side, into: spare });
    },
    plain: multiply,
    verify: async (product, _, data) => assertClose(await product.read(), multiply(data, 4), 1e-4),
  },
};

/** The median, after a round that warms up. `reset` is not timed. */
async function medianMs(rounds, reset, work) {
  const times = [];
  for (let round = 0; round <= rounds; round++) {
    const fresh = await reset();
    const start = performance.now();
    await work(fresh);
    times.push(performance.now() - start);
  }
  return times.slice(1).sort((a, b) => a - b)[rounds >> 1];
}

async function timeOfflane(device, { type, isSquare, run, verify }, data) {
  const [original, array] = [device.alloc(type, data), device.alloc(type, data.length)];
  const spare = isSquare ? device.alloc(type, data.length) : undefined;
  const reset = () => {
    device.queue.copy(array, original);
    return device.queue.finish();
  };
  const ms = await medianMs(ROUNDS[device.info.type], reset, () => run(array, spare));
  await reset();
  await verify(await run(array, spare), array, data);
  for (const each of [original, array, spare]) each?.dispose();
  return ms;
}

/** Undefined where CuPy is not installed. */
function timeCupy(device, cases) {
  const script = fileURLToPath(new URL('algorithms.py', import.meta.url));
  const request = JSON.stringify({ device: Number(device.id.split(':')[1]), rounds: ROUNDS.gpu, cases });
  const { status, stdout, stderr, error } = spawnSync('python3', [script, request], { encoding: 'utf8' });
  if (error || /No module named/.test(stderr)) return undefined;
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

/** Prints a row for each workload. The last column is the peer's time over Offlane's, so more is better. */
export async function benchAlgorithms(device) {
  const { type } = device.info;
  const cases = Object.entries(WORKLOADS).flatMap(([name, { isSquare }]) =>
    (isSquare ? [MATRIX_SIDES[type] ** 2] : LENGTHS[type]).map((length) => ({ name, length })),
  );
  const cupy = device.backend === 'cuda' ? timeCupy(device, cases) : undefined;
  const peer = cupy ? 'CuPy' : type === 'cpu' && 'JavaScript';
  printRow('ms a run', ['elements', 'Offlane', ...(peer ? [peer, 'x'] : [])]);
  const longest = Math.max(...cases.map(({ length }) => length));
  const integers = randomIntegers(longest);
  const floats = fractionsOf(integers);
  for (const [at, { name, length }] of cases.entries()) {
    const workload = WORKLOADS[name];
    const data = (workload.type === f32 ? floats : integers).subarray(0, length);
    const ms = await timeOfflane(device, workload, data);
    const peerMs = type === 'cpu' ? await medianMs(1, () => data.slice(), workload.plain) : cupy?.[at];
    printRow(name, [String(length), ms.toFixed(3), ...(peer ? [peerMs.toFixed(3), peerMs / ms] : [])]);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const device = selectDevice(process.argv[2]);
  console.log([device.id, device.name, device.info.code].filter(Boolean).join(', '));
  await benchAlgorithms(device);
}
