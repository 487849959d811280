// A quick sample of each function against its bound. scripts/sweep-maths.js runs the long one.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { inspect } from 'node:util';
import { devices } from 'offlane';
import { PI } from '../../scripts/maths/functions.js';
import { APPROXIMATE } from './support/approximate.js';
import { FORMATS, roundTo } from './support/formats.js';
import { applyToRows, constant, needing } from './support/instruction.js';
import { Random } from './support/random.js';
import { sampleRows, sweep, worstError, worstOf } from './support/sweep.js';

const SAMPLES = 300;
const { f16, f32, f64 } = FORMATS;

function assertWithin(worst, bound) {
  assert.ok(worst.ulps <= bound, `past ${bound} ulp: ${inspect(worst)}`);
}

const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

/** Rows of operands, each ending with a result that the format holds exactly. */
function exactCases({ precision, leastExponent, maxExponent }) {
  const fits = (integer) => integer < 2n ** BigInt(precision);
  const powers = [...range(2, 40), 255, 1001, 4095].flatMap((base) => {
    const rows = range(1, precision).map((n) => [base, n, BigInt(base) ** BigInt(n)]);
    return rows.filter(([, , power]) => fits(power)).map((row) => row.map(Number));
  });
  const twos = range(leastExponent, maxExponent).map((n) => [n, 2 ** n]);
  const tens = range(0, 30)
    .filter((n) => fits(5n ** BigInt(n)))
    .map((n) => [n, Number(`1e${n}`)]);
  const scaledPowers = powers.map(([base, n, power]) => [-base / 8, n, (n % 2 ? -power : power) / 8 ** n]);
  const random = new Random('first powers');
  const firstPowers = range(1, 200)
    .map(() => random.real(precision === 24 ? f32 : f64))
    .map((x) => [x, 1, x]);
  const wholePowers = [
    ...powers,
    ...scaledPowers,
    ...firstPowers,
    ...[...twos].map((row) => [2, ...row]),
    ...tens.map((row) => [10, ...row]),
  ];
  return {
    pow: wholePowers,
    pown: wholePowers,
    exp2: twos,
    log2: twos.map((row) => row.toReversed()),
    log10: tens.map((row) => row.toReversed()),
    cbrt: range(-255, 255).map((n) => [n ** 3, n]),
    tgamma: range(1, 11).map((n) => [n, range(1, n - 1).reduce((product, factor) => product * factor, 1)]),
  };
}

for (const device of devices()) {
  describe(device.id, () => {
    for (const format of [f32, f64]) {
      const options = needing(device, format.name);
      for (const [name, { bound }] of Object.entries(APPROXIMATE)) {
        test(`${name} of ${format.name} is within ${bound} ulp`, options, async () => {
          assertWithin(await sweep(device, name, format, SAMPLES), bound);
        });
      }
      // On Level Zero these functions are the driver's, and OpenCL promises only the bounds.
      for (const [name, rows] of device.backend === 'level_zero' ? [] : Object.entries(exactCases(format))) {
        test(`${name} of ${format.name} is exact where the result fits`, options, async () => {
          const types = APPROXIMATE[name].operands.map((kind) => (kind === 'real' ? format.name : kind));
          const results = await applyToRows(device, { name, result: format.name }, types, rows);
          assert.deepEqual(
            rows.filter((row, index) => results[index] !== row.at(-1)),
            [],
          );
        });
      }
    }

    test('tan of f32 keeps its bound at every multiple of pi / 2 until past the short reduction', async () => {
      const rows = range(1, 10_000).map((n) => [Math.fround(PI.mul(n / 2).toNumber())]);
      assertWithin(await worstError(device, 'tan', f32, rows), APPROXIMATE.tan.bound);
    });

    test('pow and pown keep their bound and special cases with a constant exponent', async () => {
      const bases = sampleRows({ operands: ['real'] }, f32, 100, 'bases');
      for (const [name, type] of Object.entries({ pow: 'f32', pown: 'i32' })) {
        for (const n of [-1, 2, 3, 4, 5]) {
          const results = await applyToRows(device, { name, result: 'f32' }, ['f32'], bases, constant(type, n));
          const rows = bases.map(([x]) => [x, n]);
          assertWithin(worstOf(name, f32, rows, results), APPROXIMATE[name].bound);
        }
      }
    });

    for (const name of ['exp', 'log', 'sin', 'pow', 'rootn']) {
      test(`${name} of f16 is within 2 ulp`, needing(device, 'f16'), async () => {
        assertWithin(await sweep(device, name, f16, SAMPLES), 2);
      });
    }

    for (const name of ['cos', 'exp', 'exp10', 'exp2', 'log', 'log10', 'log2', 'powr', 'rsqrt', 'sin', 'tan']) {
      test(`half_${name} and native_${name} have at least 10 good bits`, async () => {
        const random = new Random(name);
        const draw = () => roundTo(f32, random.between(1.8, 3));
        const rows = range(1, 100).map(() => APPROXIMATE[name].operands.map(draw));
        assertWithin(await worstError(device, name, f32, rows, `half_${name}`), 8192);
        assertWithin(await worstError(device, name, f32, rows, `native_${name}`), 8192);
      });
    }
  });
}
