import assert from 'node:assert/strict';
import { test } from 'node:test';
import { i32, inout, kernel } from 'offlane';
import { eachDevice, failure } from './support.js';

const ITEMS = 32;
const GROUP = 8;
/** The first group is whole, the second has three work-items below this, and the rest have none. */
const N = 11;

const livingWith = (i) => (i < GROUP ? GROUP : N - GROUP);

/** Each body, and what it leaves at an index. */
const CASES = {
  'a guard': [
    (k, n, y) => {
      const [i, lane, tile] = [k.globalId.x, k.localId.x, k.local(k.i32, 8)];
      if (i >= n) return;
      tile[lane] = i + 1;
      k.barrier();
      y[i] = tile[7 - lane] + tile[0];
    },
    (i) => (i >= N ? 0 : i < GROUP ? 9 - i : 9),
  ],
  'a guard that a minifier has turned round': [
    (k, n, y) => {
      const i = k.globalId.x;
      if (i < n) y[i] = 100 * k.group.reduce(1) + k.group.reduce(i + 2, 'min');
      y[i]++;
    },
    (i) => (i >= N ? 1 : 100 * livingWith(i) + (i & ~7) + 3),
  ],
  'a guard, where one lane adds up the group': [
    (k, n, y) => {
      if (k.globalId.x >= n) return;
      const count = k.group.reduce(1);
      if (k.localId.x === 0) k.atomic.add(y, 0, count);
    },
    (i) => (i === 0 ? N : 0),
  ],
  'a store that the others then read': [
    (k, n, y) => {
      const [i, lane, tile] = [k.globalId.x, k.localId.x, k.local(k.i32, 8)];
      if (lane > 3) {
        tile[lane] = n + lane;
        return;
      }
      k.barrier();
      y[i] = tile[lane + 4];
    },
    (i) => (i % GROUP > 3 ? 0 : N + (i % GROUP) + 4),
  ],
  'a halving sum that work-items drop out of': [
    (k, _, y) => {
      const [lane, tile] = [k.localId.x, k.local(k.i32, 8)];
      tile[lane] = lane + 1;
      for (let half = 4; half > 0; half >>= 1) {
        k.barrier();
        if (lane >= half) return;
        tile[lane] += tile[lane + half];
      }
      y[k.globalId.x] = tile[0];
    },
    (i) => (i % GROUP === 0 ? 36 : 0),
  ],
  'a loop that only returns end': [
    (k, _, y) => {
      for (let round = 0; ; round++) {
        if (round % 2 === 0) if (round >= k.localId.x) return;
        y[k.globalId.x] += k.group.reduce(1);
      }
    },
    (i) => [0, 14, 14, 24, 24, 30, 30, 32][i % GROUP],
  ],
  'a loop that would be endless for those who returned': [
    (k, n, y) => {
      if (k.globalId.x >= n) return;
      for (let round = k.groupId.x; round !== 1; round++) k.barrier();
      y[k.globalId.x] = k.group.all(k.globalId.x < n) ? k.group.exclusiveScan(2) : -1;
    },
    (i) => (i < N ? 2 * (i % GROUP) : 0),
  ],
};

eachDevice('work-items that return before a barrier', (device) => {
  async function run(body, n) {
    const y = new Int32Array(ITEMS);
    await device.run(kernel({ args: [i32, inout(i32)] }, body), { global: ITEMS, local: GROUP }, [n, y]);
    return y;
  }

  for (const [name, [body, expected]] of Object.entries(CASES)) {
    test(`are not waited for after ${name}`, async () => {
      assert.deepEqual(
        await run(body, N),
        Int32Array.from({ length: ITEMS }, (_, i) => expected(i)),
      );
    });
  }

  test('do not hide the fault of one that stays', async () => {
    const body = (k, n, y) => {
      if (k.globalId.x >= n) return;
      y[k.globalId.x * 4] = 1;
      k.barrier();
    };
    await assert.rejects(run(body, 9), failure('OUT_OF_BOUNDS', /index 32 .* work-item \(8, 0, 0\)/));
  });
});
