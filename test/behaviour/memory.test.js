import assert from 'node:assert/strict';
import { test } from 'node:test';

import { f32, i32, struct, u8, u16, u64 } from 'offlane';
import { SCALAR_TYPES } from '../../dist/core/types.js';
import { assertHolds, assertSame, basicKernels, counting, eachDevice, failure, SLOW_ROUNDS } from './support.js';

const KINDS = ['device', 'shared', 'host'];
const EXTREMES = {
  bool: Uint8Array.of(0, 1),
  i8: Int8Array.of(-128, 127),
  u8: Uint8Array.of(0, 255),
  i16: Int16Array.of(-32768, 32767),
  u16: Uint16Array.of(0, 65535),
  i32: Int32Array.of(-(2 ** 31), 2 ** 31 - 1),
  u32: Uint32Array.of(0, 2 ** 32 - 1),
  i64: BigInt64Array.of(-(2n ** 63n), 2n ** 63n - 1n),
  u64: BigUint64Array.of(0n, 2n ** 64n - 1n),
  f16: Uint16Array.of(0x8001, 0x7bff),
  f32: Float32Array.of(-0, 3e38),
  f64: Float64Array.of(Number.MIN_VALUE, -Infinity),
};

eachDevice('memory', (device) => {
  const { queue } = device;

  for (const kind of KINDS) {
    test(`${kind} memory holds every type`, async () => {
      for (const [name, data] of Object.entries(EXTREMES)) {
        assert.deepEqual(await device.alloc(SCALAR_TYPES[name], data, { kind }).read(), data);
      }
    });

    test(`${kind} memory is zeroed before it is seen again`, async () => {
      for (const length of [3, 5000, 600_000]) {
        const used = device.alloc(i32, length, { kind });
        queue.fill(used, -1);
        await queue.finish();
        used.dispose();
        const fresh = device.alloc(i32, length, { kind });
        assertSame(await fresh.read(), new Int32Array(length));
        fresh.dispose();
      }
    });

    test(`a read of ${kind} memory waits for its last use on any queue, and so does a write`, async () => {
      const { slowly_store } = await basicKernels(device);
      const [data, other] = [device.alloc(i32, 2, { kind }), device.createQueue()];
      other.launch(slowly_store, 2, [data, 7, SLOW_ROUNDS]);
      await assertHolds(data, [7, 7]);
      other.launch(slowly_store, 2, [data, 8, SLOW_ROUNDS]);
      await data.write([1, 2]);
      await other.finish();
      await assertHolds(data, [1, 2]);
    });

    test(`reads and writes of ${kind} memory keep their order even if they are not awaited`, async () => {
      const { slowly_store, scale_and_add } = await basicKernels(device);
      const data = device.alloc(i32, 2, { kind });
      const source = Int32Array.of(1, 2);
      queue.launch(slowly_store, 2, [data, 7, SLOW_ROUNDS]);
      const before = data.read();
      const written = data.write(source);
      source.fill(0);
      queue.launch(scale_and_add, 2, [data, 10, 0]);
      await assertHolds(data, [10, 20]);
      assert.deepEqual(await before, Int32Array.of(7, 7));
      await written;
    });
  }

  test('data of many staging pieces goes there and back', async () => {
    const data = counting(5_000_003);
    const array = device.alloc(i32, data);
    assertSame(await array.read(), data);
    await array.write(data.reverse());
    const target = new Int32Array(data.length);
    assert.equal(await array.read(target), target);
    assertSame(target, data);
    array.dispose();
  });

  test('an array is ready for a queue that was made before it', async () => {
    const { scale_and_add } = await basicKernels(device);
    const other = device.createQueue();
    const [zeros, data] = [device.alloc(i32, 1 << 21), device.alloc(i32, counting(1 << 21))];
    other.launch(scale_and_add, zeros.length, [zeros, 1, 5]);
    other.launch(scale_and_add, data.length, [data, -1, 0]);
    assertSame(await zeros.read(), new Int32Array(1 << 21).fill(5));
    assertSame(
      await data.read(),
      counting(1 << 21).map((value) => -value),
    );
  });

  test('a large write lets the event loop turn, and comes before later commands', async () => {
    const data = new Int32Array(9 * 2 ** 20).fill(7, 0, 1);
    const [array, last] = [device.alloc(i32, data.length), device.alloc(i32, 1)];
    let hasTurned = false;
    setImmediate(() => (hasTurned = true));
    await array.write(data);
    assert.ok(hasTurned);
    const written = array.write(data.reverse());
    device.queue.copy(last, array.subarray(data.length - 1));
    await written;
    await assertHolds(last, [data.at(-1)]);
    const interrupted = array.write(data);
    structuredClone(data.buffer, { transfer: [data.buffer] });
    await assert.rejects(interrupted, failure('INVALID_ARGUMENT', /detached/));
  });

  test('a large array is zeroed before it is read, written or used again', async () => {
    const length = 17 * 2 ** 18;
    const recycled = async () => {
      const used = device.alloc(i32, length);
      queue.fill(used, -1);
      await queue.finish();
      used.dispose();
      return device.alloc(i32, length);
    };
    const [read, written, copied] = [await recycled(), await recycled(), device.alloc(i32, 2)];
    await written.subarray(length - 2).write([1, 2]);
    await assertHolds(written.subarray(length - 3), [0, 1, 2]);
    await assertHolds(read.subarray(length - 2), [0, 0]);
    for (const array of [read, written]) array.dispose();
    const source = await recycled();
    queue.copy(copied, source.subarray(length - 2));
    await assertHolds(copied, [0, 0]);
    await assertHolds((await recycled()).subarray(length - 2), [0, 0]);
    source.dispose();
  });

  test('a read may go to a part of its own view', async () => {
    const data = counting(2 ** 20 + 100);
    const array = device.alloc(i32, data, { kind: 'shared' });
    await array.subarray(0, data.length - 5).read(array.view.subarray(5));
    assertSame(array.view, data.copyWithin(5, 0));
  });

  test('a view shows shared and host memory with no copy', async () => {
    const { scale_and_add } = await basicKernels(device);
    for (const kind of ['shared', 'host']) {
      const array = device.alloc(i32, 4, { kind });
      const { view } = array;
      view.set([1, 2, 3, 4]);
      await device.run(scale_and_add, 4, [array, 2, 0]);
      assert.deepEqual([...view], [2, 4, 6, 8]);
      assert.deepEqual([...array.subarray(1, 3).view], [4, 6]);
      await array.subarray(1).write(view.subarray(0, 3));
      assert.deepEqual([...view], [2, 2, 4, 6]);
    }
    assert.throws(() => device.alloc(i32, 1).view, failure('INVALID_ARGUMENT', /'shared' or 'host'/));
  });

  test('a subarray shares memory, and lasts as long as its array', async () => {
    const array = device.alloc(i32, counting(6));
    const middle = array.subarray(1, 5).subarray(1, 3);
    assert.equal(middle.address, array.address + 8n);
    await middle.write([-1, -2]);
    array.subarray(0, 1).dispose();
    await assertHolds(array, [0, 1, -1, -2, 4, 5]);
    for (const [from, to] of [
      [-1, 2],
      [3, 2],
      [0, 7],
      [0.5, 2],
      [Number.NaN, 1],
    ]) {
      assert.throws(() => array.subarray(from, to), failure('INVALID_ARGUMENT'));
    }
    array.dispose();
    await assert.rejects(middle.read(), failure('DISPOSED'));
  });

  test('an address is what a kernel sees, and a kernel can reach memory through it', async () => {
    const { address_of, store_through } = await basicKernels(device);
    const [target, seen] = [device.alloc(i32, 4), device.alloc(u64, 1)];
    queue.launch(address_of, 1, [seen, target.subarray(2)]);
    await assertHolds(seen, [target.address + 8n]);
    queue.launch(store_through, 2, [seen, 9]);
    await assertHolds(target, [0, 0, 9, 9]);
  });

  test('an empty array can be used in every way', async () => {
    const empty = device.alloc(f32, 0);
    queue.fill(empty, 1);
    queue.copy(empty, device.alloc(f32, []));
    await empty.write(new Float32Array());
    assert.deepEqual(await empty.read(), new Float32Array());
  });

  test('structs are bytes, or lists of objects', async () => {
    const point = struct({ tag: u8, x: f32 });
    const array = device.alloc(point, [
      { tag: 1, x: 0.5 },
      { tag: 2, x: 1.5 },
    ]);
    assert.deepEqual([array.length, array.byteLength], [2, 16]);
    queue.fill(array.subarray(1), { tag: 3, x: -2 });
    assert.deepEqual(point.unpack(await array.read()), [
      { tag: 1, x: 0.5 },
      { tag: 3, x: -2 },
    ]);
  });

  test('a fill repeats a pattern of any length, and touches nothing else', async () => {
    for (const length of [1, 2, 3, 4, 7, 8, 16, 24, 300]) {
      const pattern = counting(length, Uint8Array).map((value) => value + 1);
      const array = device.alloc(u8, 5 * length + 2);
      queue.fill(array.subarray(1, array.length - 1), pattern);
      const expected = [
        0,
        ...Array(5)
          .fill([...pattern])
          .flat(),
        0,
      ];
      pattern.fill(0);
      await assertHolds(array, expected);
    }
    const array = device.alloc(u16, 6);
    queue.fill(array, [1, 2, 3]);
    await assertHolds(array, [1, 2, 3, 1, 2, 3]);
    assert.throws(() => queue.fill(array, [1, 2, 3, 4]), failure('INVALID_ARGUMENT', /8 bytes does not divide .* 12/));
    assert.throws(() => queue.fill(array, 65536), failure('INVALID_ARGUMENT', /0 to 65535/));
  });

  test('a copy goes between any kinds of memory, and to and from typed arrays', async () => {
    for (const from of KINDS) {
      for (const to of KINDS) {
        const target = device.alloc(i32, 5, { kind: to });
        queue.copy(target.subarray(1, 4), device.alloc(i32, [1, 2, 3], { kind: from }));
        await assertHolds(target, [0, 1, 2, 3, 0]);
      }
    }
    const [source, array, result] = [Int32Array.of(4, 5), device.alloc(i32, 2), new Int32Array(2)];
    queue.copy(array, source);
    source.fill(0);
    queue.copy(result, array);
    await queue.finish();
    assert.deepEqual(result, Int32Array.of(4, 5));
  });

  test('a copy is refused if it overlaps, or if sizes or types differ', async () => {
    const array = device.alloc(i32, counting(4));
    assert.throws(() => queue.copy(array.subarray(1), array.subarray(0, 3)), failure('INVALID_ARGUMENT', /overlap/));
    assert.throws(() => queue.copy(array, device.alloc(i32, 3)), failure('INVALID_ARGUMENT', /16 bytes .* 12/));
    assert.throws(() => queue.copy(array, device.alloc(f32, 4)), failure('INVALID_ARGUMENT', /does not convert/));
    queue.copy(array.subarray(2), array.subarray(0, 2));
    await assertHolds(array, [0, 1, 0, 1]);
  });

  test('hints leave shared memory as it is', async () => {
    const array = device.alloc(i32, [1, 2], { kind: 'shared' });
    queue.advise(array, 'readMostly');
    queue.prefetch(array);
    queue.advise(array, 'none');
    await queue.finish();
    await assertHolds(array, [1, 2]);
  });

  test('bad sizes and data are refused', async () => {
    for (const length of [-1, 1.5, Number.NaN, '4', undefined, null, 4n]) {
      assert.throws(() => device.alloc(f32, length), failure('INVALID_ARGUMENT'));
    }
    assert.throws(() => device.alloc(f32, 2 ** 50), failure('OUT_OF_MEMORY', /4503599627370496 bytes/));
    assert.throws(() => device.alloc(f32, new Float64Array(1)), failure('INVALID_ARGUMENT', /needs Float32Array/));
    assert.throws(() => device.alloc(u8, [1, 256]), failure('INVALID_ARGUMENT', /\[1\] is 256/));
    assert.throws(() => device.alloc('f32', 1), failure('INVALID_ARGUMENT'));
    assert.throws(() => device.alloc(f32, 1, { kind: 'pinned' }), failure('INVALID_ARGUMENT'));
    await assert.rejects(device.alloc(f32, 2).write(new Float32Array(3)), failure('INVALID_ARGUMENT', /length 3/));
    const detached = new Float32Array(4);
    structuredClone(detached.buffer, { transfer: [detached.buffer] });
    assert.throws(() => device.alloc(f32, detached), failure('INVALID_ARGUMENT', /detached/));
  });
});
