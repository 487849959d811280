import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bool, f16, f32, f64, i32, struct, u8, u16, u32 } from 'offlane';
import { sort } from 'offlane/algorithms';
import {
  arrayOf,
  assertIdentical,
  INTEGERS,
  LENGTHS,
  randomBits,
  smallNumbers,
  valuesOf,
} from './algorithms-support.js';
import { assertHolds, counting, eachDevice, failure } from './support.js';

const SPECIAL = [NaN, 0, -0, Infinity, 1, -Infinity, -0, -1, 0];

eachDevice('sort', (device) => {
  // Keys are only moved, so even a device without f64 sorts them.
  for (const type of [...INTEGERS, f16, f32, f64]) {
    test(`${type.name} keys come in the order of a typed array's sort`, async () => {
      const isFloat = type.name.startsWith('f');
      for (const length of type === f32 ? LENGTHS : [4097]) {
        const data = randomBits(type, length);
        if (isFloat) data.set(arrayOf(type, SPECIAL.slice(0, length)));
        const keys = device.alloc(type, data);
        await sort(keys);
        const expected = isFloat ? Float64Array.from(valuesOf(type, data)).sort() : data.sort();
        assertIdentical(valuesOf(type, await keys.read()), expected, type.name);
      }
    });
  }

  for (const descending of [false, true]) {
    test(`equal keys keep their order, ${descending ? 'falling' : 'rising'}`, async () => {
      const data = smallNumbers(70_001, 700).map((number) => number - 350);
      const [keys, values] = [device.alloc(i32, data), device.alloc(i32, counting(data.length))];
      await sort(keys, { values, descending });
      const order = [...data.keys()].sort((a, b) => (descending ? data[b] - data[a] : data[a] - data[b]));
      assertIdentical(await values.read(), order, 'values');
      assertIdentical(
        await keys.read(),
        order.map((at) => data[at]),
        'keys',
      );
    });
  }

  test('NaNs keep their bits and their order', async () => {
    const bits = Uint32Array.of(0xffc0_0001, 0x3f80_0000, 0x7f80_0001, 0xff80_0000);
    const keys = device.alloc(f32, new Float32Array(bits.buffer));
    await sort(keys);
    assert.deepEqual([...new Uint32Array((await keys.read()).buffer)], [bits[3], bits[1], bits[0], bits[2]]);
  });

  test('values may be structs, and subarrays leave their neighbours alone', async () => {
    const Pair = struct({ id: u16, weight: f32, tag: u8 });
    const pairs = [0, 1, 2, 3, 4].map((id) => ({ id, weight: id / 2, tag: 9 - id }));
    const [keys, values] = [device.alloc(u8, [9, 7, 3, 5, 0]), device.alloc(Pair, pairs)];
    await sort(keys.subarray(1, 4), { values: values.subarray(1, 4) });
    await assertHolds(keys, [9, 3, 5, 7, 0]);
    assert.deepEqual(
      Pair.unpack(await values.read()),
      [0, 2, 3, 1, 4].map((at) => pairs[at]),
    );
  });

  test('bad arguments are refused, and the keys kept', async () => {
    const keys = device.alloc(u32, [3, 1, 2]);
    const refused = (work, message) => assert.rejects(work, failure('INVALID_ARGUMENT', message));
    await refused(sort([1]), /not a DeviceArray or a typed array; make one with device.alloc/);
    await refused(sort(device.alloc(bool, 2)), /bool, which is not a numeric type/);
    await refused(sort(keys, { values: device.alloc(u32, 2) }), /values has length 2, not 3/);
    await refused(sort(keys, { values: keys }), /overlaps/);
    await refused(sort(keys, { value: keys }), /no option value/);
    await assertHolds(keys, [3, 1, 2]);
    keys.dispose();
    await assert.rejects(sort(keys), failure('DISPOSED'));
  });
});
