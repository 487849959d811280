import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { f32, f64, i32, inout, kernel, struct, u8, u16 } from 'offlane';
import { assertHolds, counting, eachDevice, failure } from './support.js';

const invalid = (message) => failure('INVALID_ARGUMENT', message);
const axesOf = ({ shape, strides, contiguous }) => [shape, strides, contiguous];

eachDevice('shapes', (device) => {
  const block = () => device.alloc(i32, counting(24), { shape: [2, 3, 4] });

  test('alloc takes a shape beside a length or data, or alone', async () => {
    assert.deepEqual(axesOf(block()), [[2, 3, 4], [12, 4, 1], true]);
    assert.deepEqual(device.alloc(f32, 6).shape, [6]);
    assert.deepEqual(device.alloc(f32, 6, { shape: [-1, 2] }).shape, [3, 2]);
    assert.deepEqual(device.alloc(f32, [7], { shape: [] }).shape, []);
    const zeros = device.alloc(f32, { shape: [2, 2], kind: 'host' });
    assert.deepEqual([zeros.shape, zeros.length, zeros.byteLength, zeros.kind], [[2, 2], 4, 16, 'host']);
    await assertHolds(zeros, [0, 0, 0, 0]);
    assert.match(inspect(zeros), /^DeviceArray\(f32 × 2 × 2, host/);
  });

  test('a shape is copied, and cannot be changed', () => {
    const shape = [2, 3];
    const array = device.alloc(f32, { shape });
    shape[0] = 9;
    assert.throws(() => array.shape.reverse(), TypeError);
    assert.throws(() => array.strides.reverse(), TypeError);
    assert.deepEqual(array.shape, [2, 3]);
  });

  test('a bad shape is refused', () => {
    const alloc = (shape) => () => device.alloc(f32, 6, { shape });
    assert.throws(alloc([2, 2]), invalid(/6 elements cannot take the shape \[2, 2\]/));
    assert.throws(alloc([4, -1]), invalid(/cannot take/));
    assert.throws(alloc([0, -1]), invalid(/cannot take/));
    for (const shape of [6, [-1, -1], [1.5, 4], ['6'], null])
      assert.throws(alloc(shape), invalid(/not a list of whole/));
    assert.throws(alloc([6, 1, 1, 1, 1, 1, 1, 1, 1]), invalid(/9 axes, and the limit is 8/));
    assert.throws(() => device.alloc(f32, { shape: [0, 2 ** 30, 2 ** 30] }), invalid(/2\^53/));
    assert.throws(() => device.alloc(f32, { shape: [2 ** 25, 2 ** 25] }), failure('OUT_OF_MEMORY'));
  });

  test('nested lists give their shape, and must be even', async () => {
    const rows = device.alloc(f32, [Float32Array.of(1, 2), [3, 4]]);
    assert.deepEqual(rows.shape, [2, 2]);
    await assertHolds(rows, [1, 2, 3, 4]);
    assert.deepEqual(device.alloc(f32, [[], []]).shape, [2, 0]);
    assert.deepEqual(device.alloc(struct({ x: u8, y: f32 }), [[{ x: 1, y: 2 }]]).shape, [1, 1]);
    assert.throws(
      () => device.alloc(f32, [[1, 2], [3]]),
      invalid(/data\[1\] has length 1, but must be a list of length 2/),
    );
    assert.throws(() => device.alloc(f32, [[1], 2]), invalid(/data\[1\] is 2/));
    assert.throws(() => device.alloc(f32, [1, [2]]), invalid(/data\[1\] is \[ 2 \]/));
    assert.throws(() => device.alloc(u8, [[1], [256]]), invalid(/data\[1\]\[0\] is 256/));
    const endless = [];
    endless.push(endless);
    assert.throws(() => device.alloc(f32, endless), invalid(/nested more than 8 deep/));
    await rows.write([
      [5, 6],
      [7, 8],
    ]);
    await assert.rejects(rows.write([[1, 2, 3, 4]]), invalid(/shape \[1, 4\], and the array \[2, 2\]/));
    await assertHolds(rows, [5, 6, 7, 8]);
  });

  test('views have the shapes and strides that NumPy gives', async () => {
    const array = block();
    assert.deepEqual(axesOf(array.transpose()), [[4, 3, 2], [1, 4, 12], false]);
    assert.deepEqual(axesOf(array.transpose([0, -1, 1])), [[2, 4, 3], [12, 1, 4], false]);
    assert.deepEqual(axesOf(array.transpose().transpose()), axesOf(array));
    assert.deepEqual(axesOf(array.slice([], [1], [0, -1])), [[2, 2, 3], [12, 4, 1], false]);
    assert.deepEqual(array.slice(undefined, [2, 1], [-9, 9]).shape, [2, 0, 4]);
    await assertHolds(array.slice([1, 2], [-1]).reshape([2, -1]), [20, 21, 22, 23]);
    assert.throws(() => array.transpose([0, 0, 1]), invalid(/names each axis of the shape \[2, 3, 4\] once/));
    assert.throws(() => array.slice(0, 1), invalid(/one pair of whole numbers for each axis/));
    assert.throws(() => array.slice([], [], [], []), invalid(/4 ranges are too many/));
  });

  test('a shaped array is flat to subarray and to a flat parameter, and as changes its last axis', async () => {
    const array = block();
    await device.run(
      kernel({ args: [inout(i32)] }, (k, x) => {
        x[k.globalId.x] += x.length;
      }),
      24,
      [array],
    );
    await assertHolds(array.subarray(3, 5), [27, 28]);
    assert.deepEqual(array.as(u16).shape, [2, 3, 8]);
    assert.deepEqual(axesOf(array.transpose().as(f32)), axesOf(array.transpose()));
    assert.throws(() => array.reshape([8, 3]).as(f64), invalid(/12 bytes in the last axis/));
  });

  test('a strided view has no flat form, and the error gives the remedy', async () => {
    const view = device.alloc(i32, { shape: [2, 3], kind: 'host' }).transpose();
    const refusal = invalid(/strided view of shape \[3, 2\].*queue\.copy\(device\.alloc\(i32, \{ shape: view\.shape/);
    for (const use of [() => view.reshape([6]), () => view.subarray(), () => view.as(u8), () => view.view]) {
      assert.throws(use, refusal);
    }
    await assert.rejects(
      device.run(
        kernel({ args: [inout(i32)] }, () => {}),
        1,
        [view],
      ),
      refusal,
    );
  });
});
