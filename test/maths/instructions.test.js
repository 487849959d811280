// The geometric, common, relational and vector instructions of OpenCL.std.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { devices } from 'offlane';
import { precise } from '../../scripts/maths/precise.js';
import { FORMATS, ulpsApart } from './support/formats.js';
import { apply, column, INDEX, needing, pointer } from './support/instruction.js';
import { Random } from './support/random.js';

const { f32, f64 } = FORMATS;
const NAN = Number.NaN;

/** Runs one work-item. Each operand is a list of lanes of `type`, or a ready-made operand. */
function once(device, name, type, operands, lanes = operands[0].length) {
  const columns = operands.map((operand) => (Array.isArray(operand) ? column(type, operand, operand.length) : operand));
  return apply(device, { name, items: 1, operands: columns, result: type, lanes });
}

function assertNear(format, got, wanted, ulps) {
  assert.equal(got.length, wanted.length);
  got.forEach((value, lane) => {
    const error = ulpsApart(format, value, precise(wanted[lane]));
    assert.ok(error <= ulps, `lane ${lane} is ${value}, which is ${error} ulp out`);
  });
}

const lengthOf = (vector) => vector.reduce((sum, x) => sum.add(precise(x).square()), precise(0)).sqrt();

function testGeometry(device, format) {
  const options = needing(device, format.name);
  const run = (name, operands, lanes) => once(device, name, format.name, operands, lanes);

  test(`length and normalize of ${format.name} hold over the whole range`, options, async () => {
    const random = new Random('geometry');
    for (const lanes of [1, 2, 3, 4]) {
      const vectors = Array.from({ length: 100 }, () => {
        const exponent = random.whole(format.leastExponent, format.maxExponent);
        return Array.from({ length: lanes }, () => random.real(format, exponent - random.whole(0, 3), exponent));
      }).filter((vector) => vector.some((x) => x !== 0));
      const common = {
        items: vectors.length,
        operands: [column(format.name, vectors.flat(), lanes)],
        result: format.name,
      };
      assertNear(format, await apply(device, { ...common, name: 'length' }), vectors.map(lengthOf), 3);
      const directions = vectors.flatMap((vector) => vector.map((x) => precise(x).div(lengthOf(vector))));
      assertNear(format, await apply(device, { ...common, name: 'normalize', lanes }), directions, 2 + lanes);
    }
  });

  test(`normalize of ${format.name} at zero, infinity and NaN`, options, async () => {
    assert.deepEqual(await run('normalize', [[0, -0]]), [0, -0]);
    assert.deepEqual(await run('normalize', [[5, -Infinity, -5]]), [0, -1, -0]);
    assert.deepEqual(await run('normalize', [[1, NAN, Infinity]]), [NAN, NAN, NAN]);
    assert.deepEqual(await run('length', [[1, -Infinity]], 1), [Infinity]);
  });

  test(`cross and distance of ${format.name}`, options, async () => {
    assert.deepEqual(
      await run('cross', [
        [1, 2, 3],
        [4, 5, 7],
      ]),
      [-1, 5, -3],
    );
    assert.deepEqual(
      await run('cross', [
        [1, 2, 3, 9],
        [4, 5, 7, 9],
      ]),
      [-1, 5, -3, 0],
    );
    const big = 2 ** (format.maxExponent - 4);
    assertNear(
      format,
      await run(
        'distance',
        [
          [4 * big, big],
          [big, 5 * big],
        ],
        1,
      ),
      [5 * big],
      3,
    );
  });

  test(`the common functions of ${format.name}`, options, async () => {
    assert.deepEqual(
      await run('fclamp', [
        [-5, 0.5, 5],
        [0, 0, 0],
        [1, 1, 1],
      ]),
      [0, 0.5, 1],
    );
    assert.deepEqual(
      await run('mix', [
        [2, 2],
        [10, 10],
        [0.25, 1],
      ]),
      [4, 10],
    );
    assert.deepEqual(
      await run('mad', [
        [2, 3],
        [10, 10],
        [0.25, 1],
      ]),
      [20.25, 31],
    );
    assert.deepEqual(
      await run('smoothstep', [
        [1, 1, 1],
        [5, 5, 5],
        [0, 2, 9],
      ]),
      [0, 0.15625, 1],
    );
    assert.deepEqual(
      await run('fmin_common', [
        [1, 4],
        [2, 3],
      ]),
      [1, 3],
    );
    assert.deepEqual(
      await run('fmax_common', [
        [1, 4],
        [2, 3],
      ]),
      [2, 4],
    );
    assertNear(format, await run('degrees', [[0.5]]), [90 / Math.PI], 2);
    assertNear(format, await run('radians', [[90]]), [Math.PI / 2], 2);
  });

  test(`sincos, lgamma_r and nan of ${format.name}`, options, async () => {
    const cosine = pointer(format.name, [0]);
    assertNear(format, [...(await run('sincos', [[2], cosine])), ...cosine.values], [Math.sin(2), Math.cos(2)], 4);
    const signs = pointer('i32', Array(4).fill(9n));
    const operands = [column(format.name, [3, -0.5, -1.5, -20.5]), signs];
    const [ofThree] = await apply(device, { name: 'lgamma_r', items: 4, operands, result: format.name });
    assertNear(format, [ofThree], [Math.LN2], 16);
    assert.deepEqual(signs.values, [1n, -1n, 1n, -1n]);
    assert.deepEqual(await run('nan', [column(format.name.replace('f', 'u'), [0n, 12345n], 2)], 2), [NAN, NAN]);
  });
}

for (const device of devices()) {
  describe(device.id, () => {
    testGeometry(device, f32);
    testGeometry(device, f64);
    const run = (name, operands, lanes) => once(device, name, 'f32', operands, lanes);

    test('the fast, half and native forms of division and roots', async () => {
      assertNear(f32, await run('fast_length', [[3, 4]], 1), [5], 8192);
      assertNear(
        f32,
        await run(
          'fast_distance',
          [
            [4, 5],
            [1, 1],
          ],
          1,
        ),
        [5],
        8192,
      );
      assertNear(f32, await run('fast_normalize', [[3, -4]]), [0.6, -0.8], 8192);
      assert.deepEqual(await run('fast_normalize', [[0, 0]]), [0, 0]);
      for (const prefix of ['half', 'native']) {
        assertNear(f32, await run(`${prefix}_divide`, [[1], [3]]), [1 / 3], 8192);
        assertNear(f32, await run(`${prefix}_recip`, [[7]]), [1 / 7], 8192);
        assertNear(f32, await run(`${prefix}_sqrt`, [[2]]), [Math.SQRT2], 8192);
      }
    });

    test("select reads a vector's top bits, and bitselect takes reals apart", async () => {
      const condition = column('i32', [1n, -1n, 0n, -(2n ** 31n)], 4);
      assert.deepEqual(await run('select', [[1, 2, 3, 4], [5, 6, 7, 8], condition]), [1, 6, 3, 8]);
      assert.deepEqual(
        await run('bitselect', [
          [3, 3],
          [-1, -1],
          [-0, 0],
        ]),
        [-3, 3],
      );
    });

    test('shuffles read only the low bits of their mask', async () => {
      const mask = column('u32', [3n, 0n, 6n, 2n ** 32n - 3n], 4);
      assert.deepEqual(await run('shuffle', [[10, 11, 12, 13], mask]), [13, 10, 12, 11]);
      assert.deepEqual(await run('shuffle2', [[10, 11, 12, 13], [14, 15, 16, 17], mask]), [13, 10, 16, 15]);
      assert.deepEqual(await run('shuffle', [[10, 11], mask], 4), [11, 10, 10, 11]);
    });

    test('vloadn and vstoren pack three lanes, and prefetch changes nothing', async () => {
      const values = [1n, 2n, 3n, 4n, 5n, 6n];
      const memory = pointer('u8', Array(7).fill(9n), { whole: true });
      await apply(device, { name: 'vstoren', items: 2, operands: [column('u8', values, 3), INDEX, memory] });
      await apply(device, { name: 'prefetch', items: 2, operands: [memory, INDEX] });
      assert.deepEqual(memory.values, [...values, 9n]);
      const loaded = await apply(device, {
        name: 'vloadn',
        items: 2,
        operands: [INDEX, memory, 3],
        result: 'u8',
        lanes: 3,
      });
      assert.deepEqual(loaded, values);
    });
  });
}
