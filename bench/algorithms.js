// Times the algorithms beside what users would otherwise reach for: typed arrays on the CPU, and CuPy on an NVIDIA GPU.
// Usage: node bench/algorithms.js [SELECTOR]
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { f32, i32, selectDevice, u32 } from 'offlane';
import { groupBy, matmul, quantile, reduce, scan, sort } from 'offlane/algorithms';
import { printRow, takeTurns } from './measure.js';

const LENGTHS = { cpu: [2 ** 24], gpu: [2 ** 24, 2 ** 26] };
const MATRIX_SIDES = { cpu: 512, gpu: 4096 };
const ROUNDS = { cpu: 9, gpu: 200 };
const GROUPS = 1000;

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

/** For any integer keys, as `groupBy` is. */
function sumsInMap(data, keys) {
  const sums = new Map();
  for (let at = 0; at < data.length; at++) sums.set(keys[at], (sums.get(keys[at]) ?? 0) + data[at]);
  return sums;
}

/** For keys that are known to count from 0. */
function sumsInTable(data, keys) {
  const sums = new Float64Array(GROUPS);
  for (let at = 0; at < data.length; at++) sums[keys[at]] += data[at];
  return sums;
}

/** Hoare's quickselect. The length is even, and the data are reordered. */
function medianOf(data) {
  const rank = data.length / 2 - 1;
  for (let from = 0, to = data.length - 1; from < to; ) {
    const pivot = data[rank];
    let low = from;
    let high = to;
    while (low <= high) {
      while (data[low] < pivot) low++;
      while (data[high] > pivot) high--;
      if (low > high) break;
      const swapped = data[low];
      data[low++] = data[high];
      data[high--] = swapped;
    }
    if (high < rank) from = low;
    if (low > rank) to = high;
  }
  let next = Infinity;
  for (let at = rank + 1; at < data.length; at++) if (data[at] < next) next = data[at];
  return (data[rank] + next) / 2;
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
  rounds: 3,
  run: sort,
  plain: (data) => data.sort(),
  verify: async (_, keys, data) => assertSorted(await keys.read(), data),
};

const grouping = {
  type: f32,
  hasKeys: true,
  run: (array, keys) => groupBy(keys, array, 'sum'),
  verify: async ({ values }, _, data, keys) => assertClose(await values.read(), sumsInTable(data, keys), 1e-6),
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
  'quantile f32': {
    type: f32,
    run: (array) => quantile(array, 0.5),
    plain: medianOf,
    verify: (median, _, data) => assert.equal(median, medianOf(data.slice())),
  },
  'groupBy f32': { ...grouping, plain: sumsInTable },
  'groupBy vs Map': { ...grouping, plain: sumsInMap, isForCpu: true },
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

/** A job that gives its own time. `reset` is not timed. */
function timing(reset, work) {
  return async () => {
    const fresh = await reset();
    const start = performance.now();
    await work(fresh);
    return performance.now() - start;
  };
}

/** The median of runs that follow each other at once, after one that warms up. A GPU slows down in a pause. */
async function backToBack(job, rounds) {
  const times = [];
  for (let round = 0; round <= rounds; round++) times.push(await job());
  return times.slice(1).sort((a, b) => a - b)[rounds >> 1];
}

/** Offlane's time, and on a CPU that of plain JavaScript. */
async function timeWorkload(
  device,
  { type, isSquare, hasKeys, rounds = ROUNDS.cpu, run, plain, verify },
  data,
  integers,
) {
  const keys = hasKeys ? Int32Array.from(integers.subarray(0, data.length), (bits) => bits % GROUPS) : undefined;
  const [original, array] = [device.alloc(type, data), device.alloc(type, data.length)];
  const other = isSquare ? device.alloc(type, data.length) : keys && device.alloc(i32, keys);
  const reset = () => {
    device.queue.copy(array, original);
    return device.queue.finish();
  };
  const ours = timing(reset, () => run(array, other));
  const theirs = timing(
    () => data.slice(),
    (fresh) => (keys ? plain(fresh, keys) : plain(fresh)),
  );
  const times =
    device.info.type === 'cpu' ? await takeTurns([ours, theirs], rounds) : [await backToBack(ours, ROUNDS.gpu)];
  await reset();
  await verify(await run(array, other), array, data, keys);
  for (const each of [original, array, other]) each?.dispose();
  return times;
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
  const workloads = Object.entries(WORKLOADS).filter(([, { isForCpu }]) => type === 'cpu' || !isForCpu);
  const cases = workloads.flatMap(([name, { isSquare }]) =>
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
    const [ms, peerMs = cupy?.[at]] = await timeWorkload(device, workload, data, integers);
    printRow(name, [String(length), ms.toFixed(3), ...(peer ? [peerMs.toFixed(3), peerMs / ms] : [])]);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const device = selectDevice(process.argv[2]);
  console.log([device.id, device.name, device.info.code].filter(Boolean).join(', '));
  await benchAlgorithms(device);
}
