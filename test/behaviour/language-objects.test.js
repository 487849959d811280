// OFFLANE_PROPERTY_COUNT says how many random functions to try, and OFFLANE_PROPERTY_SEED the seed of the first.
// biome-ignore-all lint: the cases assign inside expressions, and use the array methods under test
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { i32, inout, kernel, output, struct } from 'offlane';
import { assertSameArrays } from './language/compare.js';
import { runAsJavaScript } from './language/javascript.js';
import { seededRandom } from './language/random-functions.js';
import { RESULTS, randomObjectFunction } from './language/random-objects.js';
import { eachDevice } from './support.js';

const count = Number(process.env.OFFLANE_PROPERTY_COUNT ?? 16);
const firstSeed = Number(process.env.OFFLANE_PROPERTY_SEED ?? 1);

const Thing = struct({ x: i32, inner: struct({ x: i32 }) });
const args = [inout(Thing), inout(Thing), output(i32), i32, i32];
const things = (...xs) => Thing.pack(xs.map((x) => ({ x, inner: { x: -x } })));
const PATTERNS = [0, -1, 0x5555_5555, 0x2aaa_aaaa, 0x3333_3333, 0x1ccc_cccc, 0x1d2b_79f5, 0x62d4_860a];

async function assertAsJavaScript(device, body) {
  const defined = kernel({ args }, body);
  for (const [at, bits] of PATTERNS.entries()) {
    const [actual, expected] = [0, 1].map(() => [things(1, 2, 3), things(4, 5), new Int32Array(32), at % 4, bits]);
    runAsJavaScript({ args, body }, 1, expected);
    await device.run(defined, 1, actual);
    assertSameArrays(actual, expected, `, with n = ${at % 4} and bits = ${bits}, from\n${body}`);
  }
}

function isAccepted(body) {
  try {
    return Boolean(kernel({ args }, body));
  } catch (error) {
    assert.match(
      error.message,
      /same object|on one path this object|this struct was read before/,
      `${error.stack}\n${body}`,
    );
    return false;
  }
}

const ACCEPTED = {
  'an object from a helper that may return its argument can be changed'(k, ps, qs, y, n) {
    const limit = (v) => (v.x > 2 ? { x: 2 } : v);
    let [speed, place] = [{ x: n }, { x: 1 }];
    for (let step = 0; step < n; step++) {
      speed = limit(speed);
      place = limit(place);
      speed.x += 1;
      place.x += speed.x;
    }
    [y[0], y[1]] = [speed.x, place.x];
  },
  'a struct from either of two arrays can be changed'(k, ps, qs, y, n) {
    const [from, to] = n & 1 ? [ps, qs] : [qs, ps];
    const target = to[1];
    target.x += from[0].x;
    y[0] = to[1].x;
  },
  'structs in an array are compared by their place'(k, ps, qs, y, n) {
    const me = ps[n % 3];
    let others = 0;
    for (const other of ps) if (other !== me) others += other.x;
    [y[0], y[1]] = [others, +(me === qs[0])];
  },
  'an argument keeps the struct that a later argument replaces'(k, ps, qs, y) {
    const first = (thing) => thing.x;
    y[0] = first(ps[0], (ps[0] = { x: 9, inner: { x: 9 } }));
  },
  'array literals have map, reduce, forEach, some and every'(k, ps, qs, y, n) {
    const [a, b] = [
      [n, -2, ps[1].x],
      [3, n, -1],
    ];
    const difference = a.map((value, axis) => value - b[axis]).map(Math.abs);
    y[0] = difference.reduce((sum, value) => sum + value * value, 1);
    y[1] = (n > 1 ? a : b).reduce((most, value) => Math.max(most, value));
    let calls = 0;
    y[2] = +a.some((value) => (calls++, value > 1));
    y[3] = +b.every((value) => (calls++, value));
    y[4] = calls;
    b.forEach((value, axis, all) => (y[5 + axis] = all[(axis + 1) % 3] += value));
  },
};

/** Each would need the copy that a join makes to be the same object as its original. */
const REFUSED = {
  'an argument'(k, ps, qs, y, n) {
    let p = { x: 1 };
    const change = (object) => (object.x = 7);
    change(p, n ? ((p = { x: 2 }), 0) : 0);
    y[0] = p.x;
  },
  'the target of an assignment'(k, ps, qs, y, n) {
    let p = { x: 1 };
    p.x = n ? ((p = { x: 2 }), 8) : 9;
    y[0] = p.x;
  },
  'an object inside a shared one'(k, ps, qs, y, n) {
    const q = { inner: { x: 1 } };
    const p = n ? q : { inner: { x: 2 } };
    q.inner.x = 5;
    y[0] = p.inner.x;
  },
  'a change that comes earlier in a loop'(k, ps, qs, y, n) {
    let p = { x: 0 };
    const first = p;
    for (let j = 0; j < n; j++) {
      first.x++;
      y[j] = p.x;
      p = { x: j };
    }
  },
  'a change through the array'(k, ps, qs, y) {
    const p = ps[0];
    ps[1] = qs[0];
    ps[0].x = 77;
    y[0] = p.x;
  },
  'a comparison'(k, ps, qs, y, n) {
    const q = { x: 1 };
    y[0] = +((n ? q : { x: 2 }) === q);
  },
  'a struct that others change before a barrier and replace after it'(k, ps, qs, y) {
    const p = ps[0];
    if (k.localId.x === 0) ps[0].x = 1;
    k.barrier();
    y[0] = p.x;
    if (k.localId.x === 1) ps[0] = qs[0];
  },
};

for (const [name, body] of Object.entries(REFUSED)) {
  test(`sharing that cannot be followed is refused: ${name}`, () => {
    assert.throws(() => kernel({ args }, body), { code: 'INVALID_KERNEL', message: /same object|before a barrier/ });
  });
}

eachDevice('objects', (device) => {
  for (const [name, body] of Object.entries(ACCEPTED)) test(name, () => assertAsJavaScript(device, body));

  test('a struct that is held over a barrier outlives its replacement by another work-item', async () => {
    const scan = kernel({ args: [inout(Thing)], use: { Thing } }, (k, all) => {
      const [lane, shared] = [k.localId.x, k.local(k.Thing, 64)];
      const mine = all[lane];
      shared[lane] = mine;
      for (let distance = 1; distance < 64; distance *= 2) {
        k.barrier();
        const left = shared[Math.max(lane - distance, 0)];
        k.barrier();
        if (lane >= distance) shared[lane] = { x: left.x + shared[lane].x, inner: left.inner };
      }
      mine.x = shared[lane].x;
    });
    const all = things(...Array(64).fill(1));
    await device.run(scan, { global: 64, local: 64 }, [all]);
    const sums = Thing.unpack(all).map(({ x }) => x);
    assert.deepEqual(
      sums,
      Array.from(sums, (_, lane) => lane + 1),
    );
  });

  test('a random function gives what JavaScript gives, or is refused', async (t) => {
    let accepted = 0;
    for (let seed = firstSeed; seed < firstSeed + count; seed++) {
      const storing = randomObjectFunction(seededRandom(seed));
      if (!isAccepted(storing([]))) continue;
      accepted++;
      await assertAsJavaScript(device, storing(RESULTS.filter((result) => isAccepted(storing([result])))));
    }
    t.diagnostic(`${accepted} of ${count} were accepted`);
    assert.ok(accepted >= count / 3, `only ${accepted} of ${count} were accepted`);
  });
});
