// What updates cost where work-items never meet, and how fast they are where all do.
import assert from 'node:assert/strict';
import { f32, f64, i32, inout, input, kernel, u8, u32 } from 'offlane';
import { printRow, takeTurns, timed } from './measure.js';

const ROWS = 10_000_000;
const KEYS = 1000;
const SIZES = { cpu: { length: 2 ** 22, side: 256 }, gpu: { length: 2 ** 26, side: 2048 } };
const GROUP = 256;

/**
 * Each runs as it is, and as a twin that has no update: that reads the element `zero` places further on, and the
 * compiler cannot tell that it is the same one.
 */
const ORDINARY = {
  saxpy: {
    body: (k, y, x, _side, zero) => {
      const i = k.globalId.x;
      y[i] = 0.5 * x[i] + y[k.isTwin ? i + zero : i];
    },
    range: ({ length }) => length,
  },
  'matrix, in place': {
    body: (k, c, a, side, zero) => {
      const { x, y } = k.globalId;
      const at = y * side + x;
      for (let j = 0; j < side; j++) c[at] = c[k.isTwin ? at + zero : at] + a[y * side + j] * a[j * side + x];
    },
    range: ({ side }) => [side, side],
  },
  'grid stride': {
    body: (k, y, x, _side, zero) => {
      for (let i = k.globalId.x; i < y.length; i += k.globalSize.x) y[i] = y[k.isTwin ? i + zero : i] + x[i];
    },
    range: ({ length }) => length / 8,
  },
  'tree in local': {
    body: (k, sums, x, _side, zero) => {
      const [tree, lane] = [k.local(k.f32, k.GROUP), k.localId.x];
      tree[lane] = x[k.globalId.x];
      for (let reach = k.GROUP / 2; reach > 0; reach >>= 1) {
        k.barrier();
        if (lane < reach) tree[lane] = tree[k.isTwin ? lane + zero : lane] + tree[lane + reach];
      }
      if (lane === 0) sums[k.groupId.x] = tree[0];
    },
    range: ({ length }) => ({ global: length, local: GROUP }),
  },
};

const CONTENDED = {
  histogram: {
    types: [u32, u8],
    bins: 256,
    body: (k, counts, bytes) => {
      counts[bytes[k.globalId.x]]++;
    },
    plain(counts, bytes) {
      for (let i = 0; i < bytes.length; i++) counts[bytes[i]]++;
    },
  },
  'sum by key': {
    types: [f64, i32, f64],
    bins: KEYS,
    body: (k, sums, keys, values) => {
      sums[keys[k.globalId.x]] += values[k.globalId.x];
    },
    plain(sums, keys, values) {
      for (let i = 0; i < keys.length; i++) sums[keys[i]] += values[i];
    },
  },
};

/** Small whole numbers, whose sums are the same in any order. */
function randomBelow(limit, type, length, seed) {
  const numbers = new type.arrayClass(length);
  for (let at = 0, state = seed; at < length; at++) {
    state = Math.imul(state, 1664525) + 1013904223;
    numbers[at] = (state >>> 8) % limit;
  }
  return numbers;
}

async function timeOrdinary(device, { body, range }) {
  const sizes = SIZES[device.info.type];
  const x = device.alloc(f32, randomBelow(4, f32, sizes.length, 1));
  // Both use one array, as the time of such kernels depends on where that lies.
  const result = device.alloc(f32, sizes.length);
  const runs = [false, true].map((isTwin) => {
    const defined = kernel({ args: [inout(f32), input(f32), i32, i32], use: { isTwin, GROUP }, real: f32 }, body);
    return () => device.run(defined, range(sizes), [result, x, sizes.side, 0]);
  });
  const answers = [];
  for (const run of runs) {
    device.queue.copy(result, x);
    await run();
    answers.push(await result.read());
  }
  assert.deepEqual(...answers);
  const times = await takeTurns(runs.map(timed), 21);
  for (const array of [x, result]) array.dispose();
  return times;
}

async function timeContended(device, { types: [result, ...columns], bins, body, plain }) {
  const data = columns.map((type, at) => randomBelow(bins, type, ROWS, at + 1));
  const arrays = [device.alloc(result, bins), ...columns.map((type, at) => device.alloc(type, data[at]))];
  const defined = kernel({ args: [inout(result), ...columns.map(input)] }, body);
  const expected = new result.arrayClass(bins);
  const times = await takeTurns(
    [timed(() => device.run(defined, ROWS, arrays)), timed(() => plain(expected, ...data))],
    21,
  );
  assert.deepEqual(await arrays[0].read(), expected);
  for (const array of arrays) array.dispose();
  return times;
}

async function compare(device, workloads, time, peer) {
  printRow('ms a run', ['Offlane', peer, 'x']);
  const ratios = new Map();
  for (const [name, workload] of Object.entries(workloads)) {
    const [own, other] = await time(device, workload);
    ratios.set(name, other / own);
    printRow(name, [own, other, other / own]);
  }
  return ratios;
}

export async function ordinaryUpdates(device) {
  const ratios = await compare(device, ORDINARY, timeOrdinary, 'plain stores');
  return [
    {
      claim: 'Updates that never meet against plain stores, at worst',
      value: Math.min(...ratios.values()),
      atLeast: 0.9,
    },
  ];
}

export async function contendedUpdates(device) {
  const ratios = await compare(device, CONTENDED, timeContended, 'JavaScript');
  return [...ratios].map(([name, value]) => ({
    claim: `The obvious ${name} against plain JavaScript`,
    value,
    atLeast: 2,
  }));
}
