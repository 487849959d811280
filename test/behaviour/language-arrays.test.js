// biome-ignore-all lint: the cases are written as people write them, and use the array methods under test
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, f64, i32, inout, input, kernel, output, struct, u8, u32 } from 'offlane';
import { assertSameArrays } from './language/compare.js';
import { runAsJavaScript } from './language/javascript.js';
import { eachDevice, failure } from './support.js';

const ITEMS = 9;
const X = Float64Array.of(3, -1.5, 0, 7, -0, 2, NaN, 7, 1e10, 4, 0.1, 5);
const WEIGHTS = [1, 2, 3, 5, 8];
const BYTES = Uint8Array.of(9, 200, 31, 7, 64, 5);

/** Each gives a list of numbers for work-item `i`. `x` is an input. */
const CASES = {
  'typed arrays convert what is stored': (_, i, x) => {
    const made = [
      Int8Array,
      Uint8Array,
      Uint8ClampedArray,
      Int16Array,
      Uint16Array,
      Int32Array,
      Uint32Array,
      Float32Array,
    ];
    const big = BigInt64Array.of(1n, BigInt(i) << 63n);
    return [...made.map((Class) => Class.of(0, x[i] * 99.5)[1]), Number(big[1]), Number(new BigUint64Array(big)[1])];
  },
  'an array is zeroed each time that it is made': (_, i) => {
    let total = 0;
    for (let round = 0; round < i; round++) {
      const [short, long] = [new Int32Array(3), new Float32Array(70)];
      total += ++short[round % 3] + ++long[(round * i) % 70] + short[0] + long[0];
    }
    return [total, new Uint8Array(0).length, new Float64Array().length];
  },
  'each call gives an array of its own': (_, i) => {
    const vector = (x) => {
      if (x < 2) return new Float32Array(3);
      const made = new Float32Array([x, x / 3, 1]);
      return made;
    };
    const [a, b] = [vector(i), vector(i + 1)];
    const same = i % 2 ? a : b;
    same[2] += 5;
    return [...a, ...b, +(same === a), +(a === b)];
  },
  'arrays outlast the rounds of a loop': (_, i) => {
    const first = new Float64Array([1, 1]);
    let [older, old, best] = [first, first, first];
    for (let round = 0; round < i; round++) {
      const next = new Float64Array(2);
      next[0] += old[0] + older[0];
      next[1] = round;
      if (round % 3 === 1) best = next;
      old[1] += 100;
      [older, old] = [old, next];
    }
    return [...older, ...old, ...best, ...first, +(best === old), +(older === first)];
  },
  'a loop may start from a literal or a table': (k, i) => {
    const twice = (v) => Float32Array.from(v, (each) => each * 2.1);
    let [a, b, state] = [[1, 2, 3], k.BYTES, { v: new Int32Array(2) }];
    for (let round = 0; round < i; round++) {
      [a, b] = [twice(a), twice(b)];
      state = { v: state.v.map((each, at) => each + at + round) };
    }
    return [a[0], a[2], b[1], b.length, ...state.v];
  },
  'edit distance, with a new row for each letter': (_, i) => {
    const [a, b] = ['kitten on a mat', 'sitting in a hat!!'];
    let previous = Array.from({ length: b.length + 1 }, (_, j) => j);
    for (let at = 1; at <= i + 6; at++) {
      const current = new Array(b.length + 1).fill(0);
      current[0] = at;
      for (let j = 1; j <= b.length; j++) {
        current[j] = Math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (a[at - 1] === b[j - 1] ? 0 : 1));
      }
      previous = current;
    }
    return [previous[b.length]];
  },
  'a length may be computed': (_, i, x) => {
    const counts = new Int32Array(i).fill(2);
    const copy = x.slice(i);
    return [counts.length, counts.reduce((a, b) => a + b, 0), copy.length, copy[1], new Array(i + 1).fill(3)[i]];
  },
  'a long Array holds numbers, booleans, holes and objects': (_, i) => {
    const sieve = new Array(100).fill(true);
    for (let n = 2; n < 10; n++) for (let m = n * n; m < 100; m += n) sieve[m] = false;
    const memo = new Array(40);
    memo[i] = 0.5;
    const grid = new Array(20).fill(0).map(() => new Array(3).fill(1));
    grid[i][i % 3] = 7;
    return [+sieve[i + 89], +(sieve[i] === true), +(memo[3] === void 0), memo[4] ?? -1, grid[4][1], grid[i][0]];
  },
  'fill, set, copyWithin and subarray': (_, i, x) => {
    const a = Float64Array.from({ length: 24 }, (_, at) => at);
    a.set(a.subarray(2, 21), i % 5);
    a.set([7, 8], 22);
    a.subarray(i, -i).subarray(1, 3).fill(-1);
    a.fill(9, i - 20, i * 0.9).copyWithin(i, 4, 22 - i);
    a.set(x.subarray(i, i + 2));
    let rest = x;
    while (rest.length > 4 && rest[0] !== i) rest = rest.subarray(1);
    return [...a, rest.length, rest[0]];
  },
  'at, and the searches': (k, i, x) => {
    const list = [4, i, 7, 4];
    return [
      ...[
        x.at(i * 4 - 15) ?? -9,
        list.at(-i) ?? -9,
        k.WEIGHTS.at(i) ?? -9,
        x.at(NaN),
        x.slice(0, null).length,
        x.at(1.9),
      ],
      ...[x.indexOf(x[i]), x.indexOf(7, i - 4), x.lastIndexOf(7, i - 5), list.indexOf(4, 1), list.lastIndexOf(i)],
      ...[+x.includes(x[i]), +k.BYTES.includes(i), +list.includes(7, i), k.WEIGHTS.indexOf(i)],
      ...[x.find((v) => v > i) ?? -9, x.findLast((v) => v < i - 3) ?? -9, list.findIndex((v) => v > 4)],
      ...[x.findLastIndex((v, at) => v === at - i), +x.some((v) => v === i), +k.BYTES.every((v) => v > i)],
    ];
  },
  'reduce, map, forEach and iterators': (k, i, x) => {
    let total = 0;
    x.subarray(0, i % 6).forEach((v, at) => (total += v * at));
    for (const [at, v] of k.BYTES.entries()) total += at * v;
    for (const at of [5, 6].keys()) total += at;
    for (const v of x.subarray(9).values()) total += v;
    const far = k.WEIGHTS.reduce((best, w) => (w % 4 > best.w % 4 ? { w } : best), { w: i });
    return [
      ...[total, far.w, x.subarray(0, i + 1).reduce((a, b) => a - b), k.BYTES.reduceRight((a, b) => a / 2 - b)],
      ...k.WEIGHTS.map((w) => w / 2),
      ...k.BYTES.map((b) => b * i),
      ...[...Array(3).keys()].concat([i], 4),
    ];
  },
  'sort and reverse': (_, i, x) => {
    const pairs = [3, i, 1, 3].map((key, at) => ({ key, at })).sort((a, b) => a.key - b.key);
    const sorted = x.toSorted();
    const few = Float32Array.of(x[i], 0, -0, 2).sort();
    return [
      ...[sorted[i], sorted[11], x.slice(0, i + 2).reverse()[1], ...few, ...pairs.map(({ at }) => at)],
      ...[1, i, 3].toReversed().with(-1, 5),
      ...Int32Array.from({ length: 12 }, (_, at) => (at * i) % 7).sort((a, b) => b - a),
    ];
  },
  'constant strings': (_, i) => {
    const text = 'héllo, 😀';
    let [hash, vowels] = [0, 0];
    for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31 + i) + text.charCodeAt(at)) | 0;
    for (const letter of 'a quiet one') if ('aeiou'.includes(letter) && letter > 'a') vowels++;
    return [
      ...[hash, vowels, text.charCodeAt(i * 2 - 2), [...text].length, 'ab'.repeat(3).length, 'a,b'.split(',').length],
      ...['0123456789abcdef'.indexOf('c0ffee, ok'[i]), 'abc'.charAt(i).length, 'abc'.codePointAt(i) ?? -1],
      ...[+('abcabcabc'[i] === 'b'), 'zyxwvutsr'.at(-1 - i).charCodeAt(0)],
    ];
  },
};

const args = [input(f64), output(f64)];
const MOST_RESULTS = 32;

function definitionOf(results, settings) {
  const store = `for (const [at, value] of results.entries()) y[k.globalId.x * ${MOST_RESULTS} + at] = value;`;
  const body = new Function('k', 'x', 'y', `const results = (${results})(k, k.globalId.x, x); ${store}`);
  return { options: { args, use: { WEIGHTS, BYTES }, ...settings }, body };
}

async function assertAsJavaScript(device, { options, body }) {
  const [actual, expected] = [0, 1].map(() => [X, new Float64Array(ITEMS * MOST_RESULTS)]);
  runAsJavaScript({ ...options, body }, ITEMS, expected);
  await device.run(kernel(options, body), ITEMS, actual);
  assertSameArrays(actual, expected);
}

const Tally = struct({ flag: u8, counts: [u32, 3], grid: [[f32, 2], 2], parts: [struct({ x: i32 }), 2] });
const tally = (n) => ({
  flag: n,
  counts: [n, 1, 2],
  grid: [
    [n, 0.5],
    [2, 3],
  ],
  parts: [{ x: -n }, { x: 4 }],
});

eachDevice('arrays in a kernel', (device) => {
  for (const [title, results] of Object.entries(CASES))
    test(title, () => assertAsJavaScript(device, definitionOf(results)));

  test('under real: f32, a long Array keeps integers exact, and takes reals too', () => {
    const results = (_, i) => {
      const [wholes, halves] = [new Array(30).fill(2 ** 30 + 1), new Array(30).fill(0)];
      wholes[i] += i;
      halves[i] += 0.5;
      return [wholes[i] % 1000, wholes.indexOf(2 ** 30 + 4), halves[2], wholes.at(-i) % 7];
    };
    return assertAsJavaScript(device, definitionOf(results, { real: f32 }));
  });

  test('what JavaScript would throw for, or would skip, is a fault', async () => {
    for (const [results, code, message] of [
      [(_, i) => [new Int32Array(i * 40).length], 'OVERFLOW', /from 0 to 256/],
      [
        (_, i) => {
          const all = [];
          while (all.length < i * 40) all.push(1);
          return [];
        },
        'OVERFLOW',
        /grew past 256/,
      ],
      [
        (_, i) => {
          const all = [];
          all[i] = 1;
          return [];
        },
        'OUT_OF_BOUNDS',
        /out of bounds for Array all/,
      ],
      [(_, i) => [new Array(3).fill(1, i & 1).reduce((a, b) => a + b)], 'OVERFLOW', /holes/],
      [(_, i) => [[1, 2].with(2, i).length], 'OUT_OF_BOUNDS', /index 2 .* `with`/],
      [(_, i) => [new Array(i / 2).fill(0).length], 'OVERFLOW', /not a whole number/],
      [(_, i) => (new Int32Array(9).set([1, 2], i), []), 'OUT_OF_BOUNDS', /index 9 .* Int32Array of length 9/],
      [(_, i, x) => [x.subarray(0, i)[0]], 'OUT_OF_BOUNDS', /index 0 .* a subarray of argument 0 \(x\), in/],
      [(_, i, x) => [x.subarray(0, i).reduce((a, b) => a + b)], 'OVERFLOW', /empty array/],
      [(_, i) => [new Array(20).fill(1, i).reduce((a, b) => a + b, 0)], 'OVERFLOW', /holes/],
    ]) {
      const { options, body } = definitionOf(results);
      await assert.rejects(
        device.run(kernel(options, body), ITEMS, [X, new Float64Array(ITEMS * MOST_RESULTS)]),
        failure(code, message),
      );
    }
  });

  test('an update through a subarray or a scratch array is one step', async () => {
    const count = kernel({ args: [inout(u32)] }, (k, y) => {
      y.subarray(1)[k.globalId.x % 2]++;
      const held = Uint32Array.of(y[0]);
      y[0] = held[0] + 1;
    });
    const y = new Uint32Array(3);
    await device.run(count, 200_000, [y]);
    assert.deepEqual([...y], [200_000, 100_000, 100_000]);
  });

  test('an array in a struct is a reference, and has the methods of an Array', async () => {
    const options = { args: [inout(Tally), Tally, i32, output(f64)] };
    const body = (_, all, given, n, y) => {
      const { counts, grid } = all[0];
      counts[n] += given.counts[n - 1] + given.grid[n - 1][0];
      grid[n - 1].reverse();
      all[1].parts[n - 1].x = counts.reduce((a, b) => a + b) + counts.length;
      for (const part of all[1].parts) part.x *= 2;
      const before = all[1].counts;
      all[1].counts = Uint32Array.of(7, 8, 9);
      all[2] = { ...given, grid: [[n, n], [...grid[0]]] };
      y.set([before[n], all[1].counts.at(-1), counts.indexOf(2), (n > 1 ? counts : [5, 5, 5])[1]]);
    };
    const defined = kernel(options, body);
    const saved = (await device.loadProgram(defined.toSpirv())).kernel('kernel');
    for (const [made, n] of [
      [defined, 1],
      [saved, 2],
    ]) {
      const [actual, expected] = [0, 1].map(() => [Tally.pack([1, 2, 3].map(tally)), tally(9), n, new Float64Array(4)]);
      runAsJavaScript({ ...options, body }, 1, expected);
      await device.run(made, 1, actual);
      assert.deepEqual(Tally.unpack(actual[0]), Tally.unpack(expected[0]));
      assertSameArrays(actual, expected);
    }
  });

  test('a long array in a struct that is passed by value can be indexed', async () => {
    const pick = kernel({ args: [struct({ weights: [f32, 100] }), output(f64)] }, (k, { weights }, y) => {
      y[k.globalId.x] = weights[k.globalId.x * 40];
    });
    const y = new Float64Array(3);
    await device.run(pick, 3, [{ weights: Float32Array.from({ length: 100 }, (_, at) => at / 2) }, y]);
    assert.deepEqual([...y], [0, 20, 40]);
  });

  test('the rows of a transposed array have the methods too', async () => {
    const digits = kernel({ args: [input(f64, 2), inout(f64, 2)] }, (k, from, to) => {
      const i = k.globalId.x;
      to[i].set(from[i]);
      to[i].subarray(1).fill(from[i].reduce((a, b) => a * 10 + b));
    });
    const [from, to] = [
      device.alloc(f64, [
        [1, 2, 3],
        [4, 5, 6],
      ]),
      device.alloc(f64, { shape: [2, 3] }),
    ];
    await device.run(digits, 3, [from.transpose(), to.transpose()]);
    assert.deepEqual([...(await to.read())], [1, 2, 3, 14, 25, 36]);
  });

  test('work-items update an array in a struct together, and its indices are checked', async () => {
    const count = kernel({ args: [inout(Tally), u32] }, (k, all, n) => {
      all[0].counts[k.globalId.x % n] += 1;
      k.atomic.add(all[0].grid[1], 1, 1);
    });
    const bytes = Tally.pack([tally(0)]);
    await device.run(count, 300_000, [bytes, 3]);
    assert.deepEqual(Tally.get(bytes, 0).counts, [100_000, 100_001, 100_002]);
    assert.deepEqual(Tally.get(bytes, 0).grid[1], [2, 300_003]);
    await assert.rejects(
      device.run(count, 4, [bytes, 4]),
      failure('OUT_OF_BOUNDS', /index 3 .* \[u32, 3\] in argument 0/),
    );
  });
});
