import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as arrow from 'apache-arrow';
import { bool, f16, f32, f64, i8, i32, i64, toF16Bits, u16, u64 } from 'offlane';
import { assertHolds, eachDevice, failure } from './support.js';

const { vectorFromArray } = arrow;
const pairs = new arrow.FixedSizeList(2, new arrow.Field('item', new arrow.Float32(), true));

/** The vector as it comes back from a file. */
function throughFile(vector) {
  return arrow.tableFromIPC(arrow.tableToIPC(new arrow.Table({ vector }))).getChild('vector');
}

eachDevice('Arrow vectors', (device) => {
  test('a vector of another type is refused as such, whatever stands for its nulls', () => {
    const vector = vectorFromArray([1, null], new arrow.Int32());
    assert.throws(() => device.alloc(f64, vector, { nulls: NaN }), failure('INVALID_ARGUMENT', /of i32, not of f64/));
  });

  test('every slice of a vector of chunks with nulls has its values', async () => {
    const kinds = [
      [i8, new arrow.Int8(), (at) => -at, 99],
      [u16, new arrow.Uint16(), (at) => 3000 * at, 1],
      [u64, new arrow.Uint64(), (at) => 2n ** 63n + BigInt(at), 7n],
      [f64, new arrow.Float64(), (at) => at / 3, Number.NaN],
      [bool, new arrow.Bool(), (at) => at % 3 === 0, true],
      [i32, new arrow.Dictionary(new arrow.Int32(), new arrow.Int8()), (at) => 100 * (at % 4), -1],
    ];
    for (const [type, arrowType, valueAt, nulls] of kinds) {
      const values = Array.from({ length: 21 }, (_, at) => (at % 5 === 0 ? null : valueAt(at)));
      const built = vectorFromArray(values, arrowType);
      const chunked = built.slice(0, 11).concat(built.slice(11));
      for (const vector of [chunked, throughFile(chunked)]) {
        for (const [from, to] of [
          [0, 21],
          [3, 20],
          [9, 12],
          [12, 21],
          [4, 4],
        ]) {
          const expected = values.slice(from, to).map((value) => value ?? nulls);
          await assertHolds(device.alloc(type, vector.slice(from, to), { nulls }), type.arrayClass.from(expected));
        }
        assert.deepEqual([...vector], values);
      }
    }
  });

  test('nulls are refused unless they are given a value, but not those outside a slice', async () => {
    const vector = vectorFromArray([null, 1, 2], new arrow.Int32());
    assert.throws(() => device.alloc(i32, vector), failure('INVALID_ARGUMENT', /has nulls.*\{ nulls: 0 \}/));
    assert.throws(() => device.alloc(i32, vector, { nulls: 0.5 }), failure('INVALID_ARGUMENT', /nulls is 0.5/));
    await assertHolds(device.alloc(i32, vector.slice(1)), [1, 2]);
    await assertHolds(device.alloc(i32, vectorFromArray([null, null], new arrow.Int32()), { nulls: 4 }), [4, 4]);
  });

  test('a list of a fixed size is an axis', async () => {
    const vector = vectorFromArray([[1, 2], null, [3, null], [5, 6], null], pairs);
    const array = device.alloc(f32, vector.slice(1), { nulls: 9 });
    assert.deepEqual(array.shape, [4, 2]);
    await assertHolds(array, [9, 9, 3, 9, 5, 6, 9, 9]);
  });

  test('halves keep their bits, and times are the integers that Arrow stores', async () => {
    await assertHolds(device.alloc(f16, vectorFromArray([1.5], new arrow.Float16())), [toF16Bits(1.5)]);
    await assertHolds(device.alloc(i64, vectorFromArray([new Date(1234)])), [1234n]);
  });

  test('a vector of another type is refused', () => {
    assert.throws(() => device.alloc(f32, vectorFromArray([1.5])), failure('INVALID_ARGUMENT', /of f64, not of f32/));
    assert.throws(
      () => device.alloc(i32, vectorFromArray(['a'])),
      failure('INVALID_ARGUMENT', /Dictionary<Int32, Utf8>/),
    );
  });
});
