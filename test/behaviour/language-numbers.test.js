import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bool, f16, f32, f64, func, i32, input, kernel, output, toF16Bits, u8, u32 } from 'offlane';
import { filter, map, reduce } from 'offlane/algorithms';
import { assertSameArrays } from './language/compare.js';
import { runAsJavaScript } from './language/javascript.js';
import { eachDevice, failure, fixture } from './support.js';

const EDGES = [0, 1, -1, 2, 7, -12, 94906267, 2 ** 31 - 1, -(2 ** 31)];
const SINGLES = [0, -0, 0.1, -0.1, 1e-45, 2.5, -3.5, 2 ** 24, 3e38, 5e9, Infinity, NaN];

/** Every pair of the values, as two arrays. */
function pairsOf(arrayClass, values) {
  const all = values.flatMap((a) => values.map((b) => [a, b]));
  return [0, 1].map((side) => arrayClass.from(all, (pair) => pair[side]));
}

/** For each, the types of `a` and `b` and of the result, and the expression. */
const EXPRESSIONS = [
  [i32, f64, 'a * b * a'],
  [i32, i32, '(a * b) | 0'],
  [i32, f64, 'a % b'],
  [i32, f64, '-a + -b'],
  [i32, f64, '1 / (a * b)'],
  [i32, f64, '1 / ((a & 255) * (b >> 24))'],
  [i32, f64, '1 / Math.min((a % 7) * 3, b % 5)'],
  [i32, f64, '1 / Math.ceil(a / 16)'],
  [i32, f64, 'b ? Math.round(a / b) : 1'],
  [i32, f64, '1 / Math.round(a / 4)'],
  [i32, f64, 'Math.round((a * 4194304 + (b & 3)) / 3) % 1000'],
  [i32, f64, 'b ? (a - (a % b)) / b : 1'],
  [i32, f64, 'b ? Math.trunc(a / b) : 1'],
  [i32, f64, '(a * 1103515245 + 12345) % 2147483648'],
  [i32, f64, 'a * 4194304 + b + 1 - b'],
  [i32, u8, '+(a < b / 2) + 2 * +(a === b / 7) + 4 * +(a >= -1e300) + 8 * +(a <= 6.5)'],
  [f32, f32, 'a * b + a'],
  [f32, f32, 'Math.max(a, b) / Math.abs(b)'],
  [f32, f32, 'Math.sqrt(a % b)'],
  [f32, f64, 'Math.fround(a - b) + 0.1'],
  [f32, i32, '(a | 0) ^ Math.floor(b)'],
  [f32, u8, '+(a < 0.1) + 2 * +(a <= -0.1) + 4 * +(1e-50 < a) + 8 * +(1e39 <= a) + 16 * +(a === 0.1)'],
];

eachDevice('numbers', (device) => {
  async function assertAsJavaScript(args, count, values, body) {
    const expected = values.map((value) => value.slice?.() ?? value);
    runAsJavaScript({ args, body }, count, expected);
    await device.run(kernel({ args }, body), count, values);
    assertSameArrays(values, expected);
  }

  for (const [from, to, expression] of EXPRESSIONS) {
    test(`${expression} of ${from.name} is JavaScript's`, () => {
      const [as, bs] = pairsOf(from.arrayClass, from === f32 ? SINGLES : EDGES);
      const body = `(k, as, bs, y) => { const i = k.globalId.x, a = as[i], b = bs[i]; y[i] = ${expression}; }`;
      const values = [as, bs, new to.arrayClass(as.length)];
      return assertAsJavaScript(
        [input(from), input(from), output(to)],
        as.length,
        values,
        new Function(`return ${body}`)(),
      );
    });
  }

  test('a product that a loop carries rounds once it passes 2^53', () =>
    assertAsJavaScript([output(f64)], 200, [new Float64Array(200)], (k, y) => {
      let product = 1;
      for (let factor = 2; factor <= k.globalId.x; factor++) product *= factor;
      y[k.globalId.x] = product;
    }));

  test('a sum that a loop carries rounds too, and a count sticks at 2^53', () =>
    assertAsJavaScript(
      [input(u32), output(f64)],
      1,
      [new Uint32Array(9).fill(2 ** 32 - 1), new Float64Array(2)],
      (_, x, y) => {
        let [sum, count] = [0, 2 ** 53 - 3];
        for (const term of x) {
          sum += term * 1048573;
          count++;
        }
        [y[0], y[1]] = [sum % 1000, count % 1000];
      },
    ));

  test('an f32 array does not round the arithmetic around it', () =>
    assertAsJavaScript([input(f32), output(f32)], 1, [Float32Array.of(3), new Float32Array(2)], (_, x, y) => {
      let [root, steps] = [x[0], 0];
      while (Math.abs(root * root - x[0]) > 1e-12 && ++steps < 100) root = (root + x[0] / root) / 2;
      [y[0], y[1]] = [root, steps];
    }));

  test('an f16 is rounded once, from the double', async () => {
    const y = new Uint16Array(1);
    const store = kernel({ args: [f32, f32, output(f16)] }, (_, a, b, y) => {
      y[0] = a + b;
    });
    await device.run(store, 1, [2049, 2 ** -30, y]);
    assert.equal(y[0], toF16Bits(2050));
  });

  test('one kernel is right whether or not a launch keeps its products exact', async () => {
    const args = [input(i32), output(f64), i32, i32];
    const body = (k, table, y, step, size) => {
      const i = k.globalId.x;
      y[i] = table[Math.abs((i * step * step + 1) % size) || 0] + ((i * step) % size);
    };
    const lookUp = kernel({ args }, body);
    const table = Int32Array.from({ length: 97 }, (_, at) => at * at);
    for (const scalars of [
      [3, 97],
      [2 ** 31 - 1, 97],
      [-5, 97],
      [3, -97],
      [3, 0],
      [3, 97],
    ]) {
      const [actual, expected] = [0, 1].map(() => [table, new Float64Array(50), ...scalars]);
      runAsJavaScript({ args, body }, 50, expected);
      await device.run(lookUp, 50, actual);
      assertSameArrays(actual, expected, ` with ${scalars}`);
    }
  });

  test('a quotient of arguments in an index keeps its fraction', async () => {
    const args = [input(i32), output(f64), i32, i32];
    const body = (k, table, y, size, parts) => {
      const part = size / parts;
      y[k.globalId.x] = table[8 + part * 2] + part;
    };
    const lookUp = kernel({ args }, body);
    const table = Int32Array.from({ length: 20 }, (_, at) => at * at);
    for (const size of [6, 5, -3, -4]) {
      const [actual, expected] = [0, 1].map(() => [table, new Float64Array(1), size, 2]);
      runAsJavaScript({ args, body }, 1, expected);
      await device.run(lookUp, 1, actual);
      assertSameArrays(actual, expected, ` with ${size}`);
    }
    for (const parts of [3, 0]) {
      await assert.rejects(device.run(lookUp, 1, [table, new Float64Array(1), 4, parts]), failure('OUT_OF_BOUNDS'));
    }
  });

  test('doubles are not fused unless the kernel allows it', async () => {
    const [a, y] = [1 + 2 ** -30, new Float64Array(1)];
    const square = (math) => kernel({ args: [f64, output(f64)], math }, (_, a, y) => (y[0] = a * a - 1));
    await device.run(square(undefined), 1, [a, y]);
    assert.equal(y[0], 2 ** -29);
    await device.run(square('fused'), 1, [a, y]);
    assert.ok([2 ** -29, 2 ** -29 + 2 ** -60].includes(y[0]));
  });

  test("an algorithm's func computes in doubles, unless it is asked not to", async () => {
    const lost = func({ args: [f32], returns: f32 }, (_, x) => x + 1 - x);
    const array = device.alloc(f32, [2 ** 24, 2 ** 30]);
    assert.deepEqual([...(await (await map(array, lost)).read())], [1, 1]);
    assert.deepEqual([...(await (await map(array, lost, { real: f32 })).read())], [0, 0]);
    const integers = device.alloc(i32, [2 ** 31 - 1, 2 ** 31 - 3]);
    const times = func({ args: [i32, i32], returns: i32 }, (_, a, b) => a * b);
    assert.equal(await reduce(integers, times), ((2 ** 31 - 1) * (2 ** 31 - 3)) | 0);
    const hasOddSquare = func({ args: [i32], returns: bool }, (_, a) => (a * a) % 2 === 1);
    assert.equal((await filter(integers, hasOddSquare)).length, 0);
  });

  const single = (body, checked = true) =>
    kernel({ name: 'single', args: [i32, i32, output(f64)], real: f32, checked }, body);

  async function resultOf(compiled, a, b) {
    const y = new Float64Array(1);
    await device.run(compiled, 1, [a, b, y]);
    return y[0];
  }

  test('under real: f32, an integer is exact up to 2^53 and an error beyond', async () => {
    const tooLarge = failure('OVERFLOW', /^single: an integer passed 2\^53.*work-item \(0, 0, 0\)\n.*y\[0\] = /);
    const sum = single((_, a, b, y) => (y[0] = a * 8388608 + b));
    assert.equal(await resultOf(sum, 2 ** 30, -1), 2 ** 53 - 1);
    assert.equal(await resultOf(sum, -(2 ** 30), 0), -(2 ** 53));
    await assert.rejects(resultOf(sum, 2 ** 30, 1), tooLarge);
    await assert.rejects(resultOf(sum, -(2 ** 30) - 1, 2 ** 30), tooLarge);
    const product = single((_, a, b, y) => (y[0] = a * a * (b * b)));
    assert.equal(await resultOf(product, 9741, -9741), 9741 ** 4);
    assert.equal(await resultOf(product, 2 ** 26, 0), 0);
    await assert.rejects(resultOf(product, 9743, 9743), tooLarge);
    // This one would wrap to 0.
    await assert.rejects(resultOf(product, 2 ** 16, 2 ** 16), tooLarge);
    const ofQuotient = single((_, a, b, y) => (y[0] = Math.floor(a / b) * a * a));
    assert.equal(await resultOf(ofQuotient, 200001, 2), 100000 * 200001 ** 2);
    assert.equal(await resultOf(ofQuotient, 5, 0), Infinity);
    await assert.rejects(resultOf(ofQuotient, 2 ** 20 + 1, 2), tooLarge);
  });

  test('under real: f32, a sum over a group is exact or an error', async () => {
    const total = kernel({ args: [i32, output(f64)], real: f32 }, (k, a, y) => {
      y[k.globalId.x] = k.group.reduce(a * 4194304 + 1);
    });
    const [range, y] = [{ global: 4, local: 4 }, new Float64Array(4)];
    await device.run(total, range, [2 ** 28, y]);
    assert.equal(y[0], 2 ** 52 + 4);
    await assert.rejects(device.run(total, range, [2 ** 30, y]), failure('OVERFLOW'));
  });

  test('under real: f32, a remainder by zero is NaN or an error', async () => {
    await assert.rejects(
      resultOf(
        single((_, a, b, y) => (y[0] = a % b)),
        5,
        0,
      ),
      failure('OVERFLOW', /divided by zero/),
    );
    assert.equal(
      await resultOf(
        single((_, a, b, y) => (y[0] = Math.floor(a / 2 / 1) % b)),
        5,
        0,
      ),
      NaN,
    );
    assert.equal(
      await resultOf(
        single((_, a, b, y) => (y[0] = Math.floor(a / a) % b)),
        5,
        0,
      ),
      NaN,
    );
    assert.equal(
      await resultOf(
        single((_, _a, _b, y) => (y[0] = 5 % 0)),
        5,
        0,
      ),
      NaN,
    );
  });

  test('checked: false drops those checks, and changes nothing in doubles', async () => {
    const body = (_, a, b, y) => (y[0] = ((a * a) % 1000) + (a % b));
    const a = 2 ** 31 - 1;
    assert.equal(await resultOf(single(body, false), a, 0), Number(BigInt(a) ** 2n % 1000n));
    const doubles = kernel({ args: [i32, i32, output(f64)], checked: false }, body);
    assert.equal(await resultOf(doubles, a, 1), (a * a) % 1000);
  });

  // These files have signature version 1, whose integers and bigints wrapped, and whose precision followed the arguments.
  test('a kernel that was saved by 0.1.0 gives what it gave', async () => {
    const [departures, singles] = await Promise.all(
      ['departures', 'singles'].map(async (name) => (await device.loadProgram(fixture(`${name}-1`))).kernel(name)),
    );
    const [y, z, pixel, x] = [
      new Float64Array(3),
      new BigUint64Array(1),
      Uint8ClampedArray.of(250),
      Float32Array.of(2 ** 24),
    ];
    await device.run(departures, 1, [25, BigUint64Array.of(1n, 3n), y, z, pixel]);
    await device.run(singles, 1, [x]);
    assert.deepEqual([...y, ...z, ...pixel, ...x], [7034535277573964000, 0, 0, 2n ** 63n - 1n, 44, 0]);
  });
});
