// Kernels whose results are exactly JavaScript's. The file imports nothing, so that any build tool can transform it.
// Each case is a kernel, a number of work-items, and the arguments.
// biome-ignore-all lint: kernels must also survive the JavaScript that a linter would reject

class Span {
  factor = 1;
  constructor(from, to) {
    this.from = from;
    this.to = to;
  }
  static between(from, to) {
    return from < to ? new this(from, to) : null;
  }
  get length() {
    return this.to - this.from;
  }
}

const INTEGERS = [0, 1, -1, 2, -2, 3, 7, -7, 10, 255, 1000, -1000, 16777217, 2147483647, -2147483648, 91];
const REALS = [
  0,
  -0,
  0.5,
  -0.5,
  2.5,
  -2.5,
  0.49999999999999994,
  -9.5,
  3e9,
  -3e9,
  2 ** 53,
  1e300,
  5e-324,
  NaN,
  Infinity,
  -Infinity,
];
const BIGINTS = [
  0n,
  1n,
  -1n,
  2n,
  7n,
  -7n,
  63n,
  64n,
  65n,
  -3n,
  2n ** 32n,
  2n ** 53n + 1n,
  2n ** 63n - 1n,
  -(2n ** 63n),
  12345678901234567n,
  10n,
];
const PAIRS = 256;

/** Runs `body` on every pair of the values, each with room for `width` results. */
function onPairs({ kernel, input, output }, options, [type, values], [resultType, width], body) {
  return {
    kernel: kernel({ args: [input(type), output(resultType)], math: 'strict', ...options }, body),
    count: PAIRS,
    args: [type.arrayClass.from(values), new resultType.arrayClass(PAIRS * width)],
  };
}

function operators(api) {
  const { i32, u32, i64, u64, f32, f64 } = api;
  const integerOperators = (k, x, y) => {
    const i = k.globalId.x;
    const a = x[i >> 4];
    const b = x[i & 15];
    let at = i * 24;
    const results = [a + b, a - b, (a % 65536) * b + 0, a % b || 0, a & b, a | b, a ^ b, ~a, a << b, a >> b, a >>> b];
    for (const result of [...results, Math.imul(a, b), Math.clz32(a), Math.abs(a), Math.sign(a), Math.min(a, b, 5)])
      y[at++] = result;
    for (const truth of [a < b, a <= b, a > b, a >= b, a === b, a !== b, !a, !!(a && b)]) y[at++] = truth ? 1 : 0;
  };
  const quotients = (k, x, y) => {
    const i = k.globalId.x;
    const [a, b] = [x[i >> 4], x[i & 15]];
    const q = a / b;
    let at = i * 24;
    const rounded = [Math.floor(q), Math.ceil(q), Math.trunc(q), Math.round(q), Math.floor(a / 8), Math.ceil(a / 1000)];
    const nested = [Math.floor(Math.floor(q) / 3), a - Math.floor(q) * b, Math.floor(q) % 5, Math.min(Math.ceil(q), 9)];
    for (const result of [...rounded, ...nested, q | 0, q >>> 0, Math.floor(-q), Math.floor(Math.abs(q))])
      y[at++] = result;
    const tests = [q < 3, q >= b, q === a, q > -0.1, q <= 1 / 3, q < b / a, q === Math.floor(q), Number.isInteger(q)];
    for (const truth of [...tests, Number.isFinite(q), Number.isNaN(q)]) y[at++] = truth ? 1 : 0;
  };
  const realOperators = (k, x, y) => {
    const i = k.globalId.x;
    const a = x[i >> 4];
    const b = x[i & 15];
    let at = i * 28;
    const exact = [
      a + b,
      a - b,
      a * b,
      a / b,
      a % b,
      a % 1,
      -a,
      Math.sqrt(a),
      Math.abs(a),
      Math.sign(a),
      Math.fround(a),
    ];
    const rounded = [
      Math.floor(a),
      Math.ceil(a),
      Math.trunc(a),
      Math.round(a),
      Math.min(a, b),
      Math.max(a, b),
      Math.max(a, 0),
    ];
    for (const result of [...exact, ...rounded, a | 0, a >>> b, a || b, a && b, Math.min(0, a)]) y[at++] = result;
    for (const truth of [a < b, a >= b, a !== b, Number.isInteger(a), Number.isSafeInteger(a)]) y[at++] = +truth;
  };
  const bigintOperators = (k, x, y) => {
    const i = k.globalId.x;
    const a = x[i >> 4];
    const b = x[i & 15];
    const count = BigInt((i & 15) * 11 - 70);
    let at = i * 20;
    for (const result of [a + b, a - b, a * b, a & b, a | b, a ^ b, ~a, -a, a << count, a >> count, a ** 3n])
      y[at++] = result;
    if (b !== 0n) [y[at], y[at + 1]] = [a / b, a % b];
    at += 2;
    y[at++] = BigInt.asIntN(12, a) + BigInt.asUintN(40, b);
    for (const truth of [a < b, a >= b, a < k.i64(b), k.u64(a) > -1n, a > 5, Number(a % 1000n) > 3])
      y[at++] = truth ? 1n : 0n;
  };
  return {
    'operators on i32': onPairs(api, {}, [i32, INTEGERS], [f64, 24], integerOperators),
    'operators on u32': onPairs(api, {}, [u32, INTEGERS], [f64, 24], integerOperators),
    'quotients of i32': onPairs(api, {}, [i32, INTEGERS], [i32, 24], quotients),
    'quotients of u32 beside f32': onPairs(api, { real: f32 }, [u32, INTEGERS], [i32, 24], quotients),
    'operators on f64': onPairs(api, {}, [f64, REALS], [f64, 28], realOperators),
    'operators on f32': onPairs(api, {}, [f32, REALS], [f32, 28], realOperators),
    'operators on i64': onPairs(api, {}, [i64, BIGINTS], [i64, 20], bigintOperators),
    'operators on u64': onPairs(api, {}, [u64, BIGINTS], [u64, 20], bigintOperators),
    'division by zero': onPairs(api, {}, [i32, INTEGERS], [f64, 4], (k, x, y) => {
      const i = k.globalId.x;
      const q = x[i >> 4] / x[i & 15];
      [y[4 * i], y[4 * i + 1], y[4 * i + 2], y[4 * i + 3]] = [q, -q, Math.floor(q) + 1, Math.max(q, 2)];
    }),
    'bigints made from u32': onPairs(api, {}, [u32, INTEGERS], [i64, 4], (k, x, y) => {
      const i = k.globalId.x;
      const [a, b] = [BigInt(x[i >> 4]), BigInt(x[i & 15])];
      let power = 1n;
      for (let j = 0; j < 5; j++) power = (power * a) % 4294967291n;
      [y[4 * i], y[4 * i + 1], y[4 * i + 2], y[4 * i + 3]] = [
        (a * b) >> 32n,
        power,
        (a + 1n - b) / 3n,
        ~k.u64(a) >> 1n,
      ];
    }),
    casts: onPairs(api, {}, [f64, REALS], [f64, 7], ({ globalId, i8, u8, i16, u16, i32, u32, f32 }, x, y) => {
      const sum = x[globalId.x >> 4] * 301 + x[globalId.x & 15];
      let at = globalId.x * 7;
      for (const cast of [i8, u8, i16, u16, i32, u32, f32]) y[at++] = cast(sum);
    }),
    'stores into bytes': onPairs(api, {}, [f64, REALS], [api.i8, 1], (k, x, y) => {
      y[k.globalId.x] = x[k.globalId.x >> 4] * 101 - x[k.globalId.x & 15];
    }),
    'special powers': onPairs(
      api,
      {},
      [f64, [0, -0, 1, -1, 2, -2, 3, -3, 10, 4, -4, 8, 5, NaN, Infinity, -Infinity]],
      [f64, 3],
      (k, x, y) => {
        const i = k.globalId.x;
        const [a, b] = [x[i >> 4], x[i & 15]];
        if (b >= 0 || a === 2 || !Number.isFinite(a * b)) y[3 * i] = a ** b;
        y[3 * i + 1] = Math.log2(2 ** (i * 8 - 1070));
        y[3 * i + 2] = a ** 2 + a ** 3 + 2 ** (i % 50);
      },
    ),
  };
}

/** Runs `body` on 16 integers, each with room for 8 results. */
function onIntegers({ kernel, input, inout, i32, f64 }, body, options = {}) {
  return {
    kernel: kernel({ args: [input(i32), inout(f64)], math: 'strict', ...options }, body),
    count: 16,
    args: [Int32Array.from(INTEGERS), new Float64Array(16 * 8)],
  };
}

function statements(api) {
  return {
    'every loop': onIntegers(api, ({ globalId: { x: i } }, x, y) => {
      let sum = 0;
      for (let j = 0; j <= i; j++) sum += x[j];
      y[8 * i] = sum;
      let left = i;
      while (left > 0) left -= 3;
      y[8 * i + 1] = left;
      do left += 2;
      while (left < i);
      y[8 * i + 2] = left;
      for (const value of x) {
        if (value < 0) continue;
        if (value > i * 20) break;
        y[8 * i + 3] += value;
      }
      for (let step = 16; step >= 1; step /= 2) y[8 * i + 4] += x[step - 1];
    }),
    'labels and early returns': onIntegers(api, (k, x, y) => {
      const i = k.globalId.x;
      let visits = 0;
      rows: for (let row = 0; row < 6; row++) {
        for (let column = 0; column < 6; column++) {
          if (column > row) continue rows;
          if (row * column === i + 1) break rows;
          if (row + column === 9 && i % 2) return;
          visits++;
        }
      }
      found: {
        if (x[i] < 0) break found;
        visits += 100;
      }
      y[8 * i] = visits;
    }),
    switch: onIntegers(api, (k, x, y) => {
      const i = k.globalId.x;
      let result = 0;
      for (let round = 0; round < 3; round++) {
        switch ((i + round) % 6) {
          case 0:
            result += 1;
          case 1: {
            const half = result / 2;
            result += half + 10;
            break;
          }
          default:
            result -= 3;
          case x[i]:
            continue;
          case 5:
            result *= 2;
        }
        result++;
      }
      y[8 * i] = result;
    }),
    'hoisting and shadowing': onIntegers(api, (k, x, y) => {
      var i = k.globalId.x;
      for (var sum = 0, j = 0; j < 3; j++) {
        for (var m = 0; m < j; m++) var last = twice(m + i);
        sum += j;
      }
      if (i > 7) var maybe = 5;
      {
        const sum = x[i];
        y[8 * i] = sum;
      }
      y[8 * i + 1] = sum + j + last;
      y[8 * i + 2] = maybe;
      function twice(value) {
        return 2 * value;
      }
    }),
    'order of evaluation': onIntegers(api, (k, x, y) => {
      let at = 8 * k.globalId.x;
      let a = x[k.globalId.x] % 100 || 4;
      y[at++] = a++ + ++a - (a -= 3) + a;
      y[at++] = at;
      y[at] += y[at++] = 5;
      let b = a > 0 ? 0 : 2;
      b ||= a--;
      b &&= b + 1;
      y[at++] = a > 2 && (a += 10) > 15 ? a : b;
      y[at] = Number(a < b) + Number(a !== b) * 2;
    }),
    closures: onIntegers(api, (k, x, y) => {
      const i = k.globalId.x;
      let count = 0;
      const bump = (by = 1) => (count += by);
      const compose = (f, g) => (value) => f(g(value));
      const counter = (start) => () => start++;
      const next = counter(i);
      const square = (value) => value * value;
      const firstAbove = (limit) => {
        for (let j = 0; j < x.length; j++) if (x[j] > limit) return j;
        return -1;
      };
      for (let j = 0; j < i; j++) bump(j % 3 === 0 ? next() : 0.5);
      const chosen = i % 2 ? square : Math.abs;
      const { floor, PI } = Math;
      [y[8 * i], y[8 * i + 1], y[8 * i + 2]] = [bump(), compose(square, (value) => value + 0.25)(i), chosen(-3)];
      y[8 * i + 3] = firstAbove(i ** 3) + floor(PI * i) + ((...all) => all.length + Math.max(...all))(i, 4, 9);
    }),
    'array literals': onIntegers(api, (k, x, y) => {
      const i = k.globalId.x;
      const bins = [0, 0, 0];
      const grid = [
        [1, 2],
        [3, 4],
      ];
      const primes = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29];
      for (let j = 0; j <= i; j++) {
        bins[j % 3] += x[j] / 4;
        grid[j & 1][(j >> 1) & 1] += primes[j % primes.length];
      }
      let [a, b] = [0, 1];
      for (let j = 0; j < i; j++) [a, b] = [b, a + b];
      const alias = bins;
      alias[0] += a;
      const [first, , third = 9, fourth = 8] = bins;
      let at = 8 * i;
      for (const [left, right] of grid) y[at++] = left * 1000 + right;
      for (const value of [first, bins[1], third, fourth]) y[at++] = value;
    }),
    objects: onIntegers(api, (k, x, y) => {
      const i = k.globalId.x;
      const times = (p, q) => ({ re: p.re * q.re - p.im * q.im, im: p.re * q.im + p.im * q.re });
      let z = { re: 1, im: 0.5 };
      for (let j = 0; j < i; j++) {
        z = times(z, { re: 0.5, im: 0.75 });
        z.im += 0.125;
      }
      const [odd, even] = [{ total: 0 }, { total: 0 }];
      for (let j = 0; j <= i; j++) (x[j] & 1 ? odd : even).total += j;
      const { re, ...rest } = { ...z, scale: 2 };
      [y[8 * i], y[8 * i + 1], y[8 * i + 2], y[8 * i + 3]] = [re, rest.im * rest.scale, odd.total, even.total];
    }),
    'private arrays that swap': onIntegers(api, (k, x, y) => {
      const i = k.globalId.x;
      let [now, next] = [k.array(k.u8, 40), k.array(k.u8, 40)];
      now[20] = x[i];
      for (let step = 0; step < i; step++) {
        const fresh = k.array(k.i16, 2);
        fresh[step & 1] += 1;
        for (let j = 1; j < now.length - 1; j++) next[j] = now[j - 1] + 3 * now[j + 1] + fresh[0];
        [now, next] = [next, now];
      }
      for (const value of now) y[8 * i] += value;
    }),
    'exact integers': onIntegers(api, (k, x, y) => {
      const i = k.globalId.x;
      let state = i + 1;
      let hash = 0x811c9dc5;
      let least = Infinity;
      for (let j = 0; j < 50; j++) {
        state = (state * 16807) % 2147483647;
        hash = Math.imul(hash ^ state, 16777619) >>> 0;
        least = Math.min(least, state);
      }
      const n = Math.abs(x[i]);
      let factorial = 1;
      for (let j = 2; j <= 2 * i; j++) factorial *= j;
      factorial *= 0.5;
      [y[8 * i], y[8 * i + 1], y[8 * i + 2], y[8 * i + 3]] = [state, hash, least, factorial];
      [y[8 * i + 4], y[8 * i + 5]] = [Math.ceil(n / 1000), Math.floor(Math.sqrt(n))];
    }),
    'exact integers beside f32': onIntegers(
      api,
      (k, x, y) => {
        const i = k.globalId.x;
        const [row, column] = [Math.floor(i * 512.5 + 5000), Math.round(i * 0.75)];
        const place = row * 40001 + column;
        let sum = 0;
        for (let j = 0; j < 10000; j++) sum += j + i;
        [y[8 * i], y[8 * i + 1], y[8 * i + 2]] = [place | 0, x[place % 16], x[place - row * 40001]];
        [y[8 * i + 3], y[8 * i + 4], y[8 * i + 5]] = [place > 200005000 + i ? 1 : 0, (3 ** i) | 0, Math.floor(sum / 7)];
      },
      { real: api.f32 },
    ),
  };
}

function definitions(api) {
  const { kernel, func, struct, input, output, inout, bool, u8, i32, u64, f32, f64 } = api;
  const Point = struct({ x: f64, y: f64 });
  const Body = struct({ alive: bool, at: Point, mass: f32, tag: u8, id: u64 });
  const bodies = Array.from({ length: 8 }, (_, n) => ({
    alive: n % 3 > 0,
    at: { x: n, y: -n / 2 },
    mass: 8 - n,
    tag: 250 + n,
    id: 2n ** 63n + BigInt(n),
  }));
  const square = func({ args: [f64], returns: f64 }, (_, value) => value * value);
  const norm = func({ args: [Point], returns: f64, use: { square } }, (k, { x, y }) => k.square(x) + k.square(y));
  const middle = func({ args: [Point, Point], returns: Point }, (_, p, q) => ({
    x: (p.x + q.x) / 2,
    y: (p.y + q.y) / 2,
  }));
  const total = func({ args: [input(i32), i32], returns: i32 }, (_, values, count) => {
    let sum = 0;
    for (let j = 0; j < count; j++) sum += values[j];
    return sum;
  });
  const put = func({ args: [output(f64), i32, f64] }, (_, values, at, value) => {
    values[at] = value;
  });
  const constants = {
    n: 3,
    weights: [0.25, 0.5, 0.125],
    bytes: Uint8Array.of(9, 200),
    wide: [2 ** 40, 5],
    rows: [[1, 2], [3]],
    on: true,
    limits: { low: -2 },
  };
  return {
    'funcs and constants': onIntegers(
      api,
      (k, x, y) => {
        const i = k.globalId.x;
        const { n, weights, limits } = k;
        k.put(y, 8 * i, k.total(x, i) + k.total([1, 2, 3], n));
        k.put(y, 8 * i + 1, k.norm(k.middle({ x: i, y: 1 }, { x: 2, y: limits.low })));
        y[8 * i + 2] = weights[i % n] * k.bytes[i & 1] + k.wide[i & 1] + k.rows[i & 1].length + k.rows[i & 1][0];
        if (k.on) for (const weight of weights) y[8 * i + 3] += weight * k.globalSize.x;
      },
      { use: { norm, middle, total, put, ...constants } },
    ),
    structs: {
      kernel: kernel({ args: [inout(Body), Point, bool], use: { norm } }, (k, all, shift, revive) => {
        for (const body of all) {
          body.alive ||= revive && body.tag > 3;
          body.at.x += shift.x;
          body.mass = k.norm(body.at) / 3;
          body.id >>= 1n;
        }
        for (let j = 0; j < all.length / 2; j++) {
          const held = all[j];
          all[j] = all[all.length - 1 - j];
          all[all.length - 1 - j] = held;
        }
        [all[0], all[1]] = [all[1], { ...all[0], at: { x: shift.y, y: 0 } }];
        let heaviest = all[0];
        for (const body of all) if (body.mass > heaviest.mass) heaviest = body;
        heaviest.tag = 77;
      }),
      count: 1,
      args: [Body.pack(bodies), { x: 0.5, y: 9 }, true],
    },
    'variables whose type depends on the path': {
      kernel: kernel({ args: [input(i32), output(i32)] }, (k, x, y) => {
        const i = k.globalId.x;
        let least;
        let seen;
        for (let j = 0; j < i; j++) {
          least ??= x[j];
          least = Math.min(least, x[j]);
          seen = x[j] > 0;
        }
        const positive = x[i] >= 0 && x[i];
        const orFour = (value = 4) => value;
        const tests = [positive === false, positive === 0, +positive === 0, positive == 0, seen == false, seen ?? true];
        let at = 7 * i;
        for (const result of [orFour(least), ...tests]) y[at++] = +result;
      }),
      count: 4,
      args: [Int32Array.of(5, 0, -3, 1), new Int32Array(28)],
    },
    'classes from outside and inside, with results that may be missing': {
      kernel: kernel({ args: [input(i32), output(i32)] }, (k, x, y) => {
        class Doubled extends Span {
          factor = 2;
          get length() {
            return this.factor * super.length;
          }
        }
        const i = k.globalId.x;
        const span = Doubled.between(x[i - 1] ?? -7, x[i]);
        y[2 * i] = span?.length ?? (typeof x[i + 1] === 'undefined' ? -1 : -2);
        y[2 * i + 1] = Span.between(0, i)?.factor ?? 9;
      }),
      count: 4,
      args: [Int32Array.of(5, 0, 3, 1), new Int32Array(8)],
    },
    'the sum of many bytes': {
      kernel: kernel({ args: [input(u8), inout(i32), output(f32)] }, (k, bytes, counts, sums) => {
        let sum = 0;
        for (const byte of bytes) sum += byte;
        sums[k.globalId.x] = sum - 50000000;
        k.atomic.add(counts, 0, k.globalId.x);
        k.atomic.max(counts, 1, sum);
      }),
      count: 3,
      args: [new Uint8Array(200001).fill(251), new Int32Array(2), new Float32Array(3)],
    },
  };
}

/** Defines every case with `api`, which is the package or a stand-in for it. */
export function corpus(api) {
  return { ...operators(api), ...statements(api), ...definitions(api) };
}
