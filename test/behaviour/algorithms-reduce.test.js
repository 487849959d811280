import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createContext, f16, f32, func, i32, inout, kernel, struct, u32 } from 'offlane';
import { reduce, scan } from 'offlane/algorithms';
import {
  arrayOf,
  assertIdentical,
  FLOATS,
  INTEGERS,
  LENGTHS,
  randomBits,
  smallNumbers,
  valuesOf,
} from './algorithms-support.js';
import { assertHolds, eachDevice, failure } from './support.js';

/** Composing maps of the form `scale * x + shift` is associative, but does not commute. */
const Affine = struct({ scale: i32, shift: i32 });
const composeBody = (_, f, g) => ({
  scale: Math.imul(f.scale, g.scale),
  shift: (Math.imul(f.shift, g.scale) + g.shift) | 0,
});
const compose = func({ args: [Affine, Affine], returns: Affine }, composeBody);

function running(values, combine) {
  let total;
  return values.map((value, at) => {
    total = at === 0 ? value : combine(total, value);
    return total;
  });
}

eachDevice('reduce and scan', (device) => {
  for (const type of INTEGERS) {
    test(`sums of ${type.name} are exact, and its scans wrap`, async () => {
      for (const length of type === i32 ? LENGTHS : [4097]) {
        const data = randomBits(type, length);
        const array = device.alloc(type, data);
        const sums = running(Array.from(data, BigInt), (a, b) => a + b);
        assert.equal(await reduce(array, 'sum'), type.size === 8 ? sums.at(-1) : Number(sums.at(-1) ?? 0));
        if (length > 0) assert.equal(await reduce(array, 'max'), data.toSorted().at(-1));
        await scan(array);
        assertIdentical(
          await array.read(),
          arrayOf(
            type,
            sums.map((sum) => BigInt.asIntN(type.size * 8, sum)),
          ),
          'scan',
        );
      }
    });
  }

  test('a sum that no number holds is a bigint', async () => {
    const array = device.alloc(u32, 2 ** 21 + 3);
    device.queue.fill(array, 2 ** 32 - 1);
    assert.equal(await reduce(array), BigInt(array.length) * (2n ** 32n - 1n));
  });

  for (const type of FLOATS) {
    test(`${type.name} is summed and scanned, and its least is Math.min's`, async () => {
      const numbers = smallNumbers(5000, 8);
      const array = device.alloc(type, arrayOf(type, numbers));
      const sums = running(numbers, (a, b) => a + b);
      assert.equal(await reduce(array), sums.at(-1));
      await scan(array);
      assertIdentical(await array.read(), arrayOf(type, sums), 'scan');
      for (const odd of [-0, NaN, -Infinity]) {
        assert.equal(await reduce(device.alloc(type, arrayOf(type, numbers.with(4321, odd))), 'min'), odd);
      }
    });
  }

  test('float sums repeat exactly, and keep their small terms', async () => {
    const data = Float32Array.from(randomBits(u32, 300_001), (bits) => bits / 2 ** 32);
    const array = device.alloc(f32, data);
    const sums = await Promise.all([1, 2, 3].map(() => reduce(array)));
    assert.equal(new Set(sums).size, 1);
    const exact = data.reduce((a, b) => a + b);
    assert.ok(Math.abs(sums[0] / exact - 1) < 1e-6, `${sums[0]} is far from ${exact}`);
    await scan(array);
    assert.ok(Math.abs((await array.read()).at(-1) / exact - 1) < 1e-6);
  });

  test('scans may be exclusive, or of extremes', async () => {
    const numbers = smallNumbers(2500, 2000);
    const [sums, greatest] = [device.alloc(i32, numbers), device.alloc(f16, arrayOf(f16, numbers))];
    await Promise.all([scan(sums, 'sum', { exclusive: true }), scan(greatest, 'max')]);
    assertIdentical(
      await sums.read(),
      running([0, ...numbers.slice(0, -1)], (a, b) => a + b),
      'exclusive',
    );
    assertIdentical(valuesOf(f16, await greatest.read()), running(numbers, Math.max), 'max');
  });

  test('a func combines the elements in their order', async () => {
    for (const length of [1, 17, 5000]) {
      const maps = Array.from(randomBits(i32, length), (bits) => ({ scale: bits | 1, shift: bits >> 3 }));
      const expected = running(maps, (f, g) => composeBody(undefined, f, g));
      const array = device.alloc(Affine, maps);
      assert.deepEqual(await reduce(array, compose), expected.at(-1));
      await scan(array, compose);
      assert.deepEqual(Affine.unpack(await array.read()), expected);
    }
  });

  const slowlyCount = kernel({ args: [inout(i32), i32] }, (_, items, index) => {
    let state = items[0];
    for (let round = 0; round < 1_000_000; round++) state = Math.imul(state, 3) ^ round;
    items[index] = state === 0 ? 0 : 5;
  });

  test('they wait for work on another queue, in any context, and hear of its fault', async () => {
    const context = createContext(device);
    const [array, queue] = [context.alloc(i32, [1, 2, 3]), context.createQueue()];
    assert.equal(await reduce(array), 6);
    queue.launch(slowlyCount, 1, [array, 2]);
    assert.equal(await reduce(array), 8);
    queue.launch(slowlyCount, 1, [array, 3]);
    await assert.rejects(reduce(array), failure('OUT_OF_BOUNDS'));
    context.dispose();
  });

  test('they come after a run that is still being built', async () => {
    const array = device.alloc(i32, [1, 2]);
    assert.equal(await reduce(array), 3);
    const unbuilt = kernel({ args: [inout(i32)] }, (_, items) => {
      items[0] = 40;
    });
    const [, total] = await Promise.all([device.run(unbuilt, 1, [array]), reduce(array)]);
    assert.equal(total, 42);
  });

  test("they leave another array's fault to its owner", async () => {
    const [spoilt, sound] = [device.alloc(i32, [1]), device.alloc(i32, [4, 5])];
    await device.prepare(slowlyCount);
    const faulty = assert.rejects(device.run(slowlyCount, 1, [spoilt, 1]), failure('OUT_OF_BOUNDS'));
    assert.equal(await reduce(sound), 9);
    await faulty;
  });

  test('bad arguments are refused', async () => {
    const [empty, array] = [device.alloc(f32, 0), device.alloc(f32, [1, 2])];
    const refused = (work, message) => assert.rejects(work, failure('INVALID_ARGUMENT', message));
    assert.equal(await reduce(empty), 0);
    await refused(reduce(empty, 'min'), /empty/);
    await refused(reduce(device.alloc(Affine, 0), compose), /empty/);
    await refused(reduce(array, 'mode'), /'mode', not 'sum', 'mean', 'min', 'max', 'argmin', 'argmax' or a func/);
    await refused(reduce(array, 0), /0 is not a function or a func/);
    await refused(scan(array, compose), /but needs { args: \[f32, f32\], returns: f32 }/);
    await refused(scan(array, 'min', { exclusive: true }), /only 'sum'/);
    await refused(scan(device.alloc(Affine, 1)), /not a numeric type/);
    await assertHolds(array, [1, 2]);
  });
});
