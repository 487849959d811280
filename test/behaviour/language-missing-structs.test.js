// biome-ignore-all lint: the cases are written as people write them
import assert from 'node:assert/strict';
import { mock, test } from 'node:test';
import { i32, inout, kernel, struct } from 'offlane';
import { eachDevice, failure } from './support.js';

const Item = struct({ score: i32, marks: [i32, 2] });
const ITEMS = 4;
const WORK_ITEMS = 6;

/** Each changes some structs through a variable that may hold none, for the work-item `i`. */
const CASES = [
  (items, i) => {
    let best = null;
    for (const item of items) if (item.score < i && (best === null || item.score > best.score)) best = item;
    if (best) best.marks[i & 1] += ++best.score;
  },
  (items, i) => {
    const found = items.find((item) => item.score === i);
    if (found !== undefined) found.score = found === items[1] ? 50 : 60;
    items[i]?.marks.fill(7);
  },
  (items, i) => {
    const old = i < 3 ? items[i] : null;
    items[1] = { score: 90, marks: [0, 0] };
    items[3].score = old?.score ?? -1;
  },
  (items, i) => {
    let chosen = i < 3 ? items[i] : undefined;
    if (i & 1) chosen = { score: 70, marks: items[0].marks };
    items[3].score = chosen?.score ?? -1;
  },
];

const makeItems = (length) => Array.from({ length }, (_, at) => ({ score: (at * 3) % ITEMS, marks: [at, 1] }));

eachDevice('a struct that may be missing', (device) => {
  test('is still the one in its array', async () => {
    const body = (k, all) => {
      for (const [at, change] of CASES.entries()) {
        const start = (at * WORK_ITEMS + k.globalId.x) * ITEMS;
        change(all.subarray(start, start + ITEMS), k.globalId.x);
      }
    };
    const before = makeItems(CASES.length * WORK_ITEMS * ITEMS);
    const bytes = Item.pack(before);
    await device.run(kernel({ args: [inout(Item)] }, body), WORK_ITEMS, [bytes]);
    const expected = CASES.flatMap((change) =>
      Array.from({ length: WORK_ITEMS }, (_, i) => {
        const items = before.splice(0, ITEMS);
        change(items, i);
        return items;
      }).flat(),
    );
    assert.deepEqual(Item.unpack(bytes), expected);
  });

  test('can be printed and updated by many, and is a fault to use when it is missing', async () => {
    const made = kernel({ args: [inout(Item), i32] }, (k, items, wanted) => {
      const found = items.find((item) => item.marks[0] === wanted);
      if (k.globalId.x === 0) console.log(items[wanted + 1] ?? null, found ? { found: found.marks } : null);
      if (wanted !== 8) found.score++;
    });
    const bytes = Item.pack(makeItems(ITEMS));
    const log = mock.method(console, 'log', () => {});
    try {
      for (const wanted of [2, 8]) await device.run(made, 500, [bytes, wanted]);
      assert.deepEqual(
        log.mock.calls.map((call) => call.arguments),
        [
          [{ score: 1, marks: [3, 1] }, { found: [2, 1] }],
          [null, null],
        ],
      );
      assert.equal(Item.get(bytes, 2).score, 502);
      await assert.rejects(device.run(made, 1, [bytes, 9]), failure('KERNEL_FAULT', /null or undefined was used/));
    } finally {
      log.mock.restore();
    }
  });
});
