import assert from 'node:assert/strict';
import { range, rowsOf, sum, testImages } from './images/fixtures.js';

const inputs = (count) => Int32Array.from(range(count), (index) => ((index * 37) % 101) - 31);
const mask = (lanes) => lanes.reduce((bits, lane) => bits | (1 << lane), 0);

/** Runs a kernel whose rows start with the subgroup size, and compares each with `expected(lane, values, place)`. */
async function checkLanes(run, name, columns, groupSize, expected) {
  const input = inputs(2 * groupSize);
  const out = new Int32Array(input.length * columns);
  await run(name, { global: input.length, local: groupSize }, [out, input]);
  const [width] = out;
  const rows = rowsOf(input, groupSize).flatMap((group) =>
    group.map((_, index) => {
      const lane = index % width;
      const place = { width, subgroup: (index - lane) / width };
      return [
        width,
        ...expected(lane, group.slice(index - lane, index - lane + width), place).map((value) => value | 0),
      ];
    }),
  );
  assert.deepEqual(rowsOf(out, columns), rows);
}

testImages('groups', {
  async 'work-groups reduce, scan, vote and broadcast'({ run }) {
    const input = inputs(70);
    const [out, reals] = [new Int32Array(70 * 8), new Float32Array(70)];
    await run('workGroup', { global: [7, 10], local: [7, 5] }, [out, reals, input]);
    const forEachItem = (row) => rowsOf(input, 35).flatMap((group) => group.map((_, index) => row(group, index)));
    const expected = forEachItem((group, index) => [
      sum(group),
      Math.max(...group.slice(0, index + 1)),
      sum(group.slice(0, index)),
      Math.min(...group.map((value) => value >>> 0)),
      group[9],
      Number(group.includes(6)),
      Number(!group.includes(6)),
      sum(group),
    ]);
    assert.deepEqual(rowsOf(out, 8), expected);
    assert.deepEqual(
      [...reals],
      forEachItem((group, index) => Math.min(...group.slice(0, index))),
    );
  },

  'subgroups reduce, scan, vote and broadcast, the last one short': ({ run }) =>
    checkLanes(run, 'subgroup', 8, 70, (lane, values, { width, subgroup }) => [
      subgroup * 1000 + lane,
      Math.ceil(70 / width) * 1000 + values.length,
      sum(values),
      Math.min(...values.slice(0, lane + 1)),
      sum(values.slice(0, lane)),
      values[1],
      values.includes(6),
    ]),
});

testImages('lanes', {
  'only the active lanes take part under a branch': ({ run }) =>
    checkLanes(run, 'divergent', 12, 32, (lane, values) => {
      const active = range(values.length).filter((each) => values[each] % 3 !== 0);
      if (!active.includes(lane)) return Array(11).fill(0);
      const positive = active.filter((each) => values[each] > 0);
      const valuesOf = (test) => active.filter(test).map((each) => values[each]);
      return [
        mask(positive),
        positive.filter((each) => each < lane).length,
        lane === active[0],
        values[active[0]],
        sum(valuesOf(() => true)),
        Math.max(-(2 ** 31), ...valuesOf((each) => each < lane)),
        valuesOf((each) => each >> 1 === lane >> 1).reduce((a, b) => a ^ b),
        positive.length % active.length === 0,
        Math.min(...valuesOf(() => true)),
        values[lane] > 0,
        mask(range(lane + 1)),
      ];
    }),

  'shuffles move values of any width': ({ run }) =>
    checkLanes(run, 'shuffles', 6, 64, (lane, values) => {
      const raised = values.map((value) => value + 100);
      const slid = [[...values, ...raised][lane + 3], [...raised, ...values][values.length + lane - 3]];
      return [values.at(-1 - lane), values[lane ^ 1], values[lane - 1] ?? 0, ...slid];
    }),
});
