import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createContext, f32, f64, i32, inout, kernel, struct, u8, u16 } from 'offlane';
import { Random } from '../support/random-kernels/random.js';
import { badIndex, spoil } from './order-support.js';
import { assertHolds, assertSame, counting, eachDevice, failure, inChild } from './support.js';

/** A view, and the place in the whole array of each of its elements, which is worked out apart from its strides. */
function randomView(random, whole) {
  const order = [...whole.shape.keys()]
    .map((axis) => [random.bits(), axis])
    .sort(([a], [b]) => a - b)
    .map(([, axis]) => axis);
  const ranges = whole.shape.map((size) =>
    random.chance(0.5) ? [0, size] : [random.between(0, size - 1), size - random.between(0, 1)],
  );
  const stepOf = (axis) => whole.shape.slice(axis + 1).reduce((a, b) => a * b, 1);
  const places = order.reduce(
    (outer, axis) => {
      const [from, to] = ranges[axis];
      return outer.flatMap((place) => Array.from({ length: to - from }, (_, at) => place + (from + at) * stepOf(axis)));
    },
    [0],
  );
  return { view: whole.slice(...ranges).transpose(order), places };
}

const strayInView = kernel({ args: [inout(i32, 2), i32] }, (_, view, stray) => {
  view[stray][0] = 1;
});

eachDevice('strided views', (device) => {
  const { queue } = device;
  const numbered = (shape, options) => device.alloc(i32, counting(shape[0] * shape[1]), { shape, ...options });

  const Triple = struct({ a: u8, b: u8, c: u8 });
  for (const [type, shape] of [
    [u8, [5, 8, 4]],
    [u16, [7, 3]],
    [f32, [2, 3, 2, 2, 3, 2, 2]],
    [f64, [33, 18]],
    [Triple, [4, 3, 5]],
  ]) {
    test(`unawaited reads, writes, fills and copies of ${type.name} move the right bits, and no others`, async () => {
      const random = new Random(shape.length + type.size);
      const whole = device.alloc(type, { shape });
      const model = new Uint8Array(whole.byteLength);
      const noise = (length) => Uint8Array.from({ length: length * type.size }, () => random.bits());
      const elementsIn = (bytes) => new type.arrayClass(bytes.buffer);
      const bytesAt = (places) =>
        places.flatMap((place) => Array.from({ length: type.size }, (_, at) => place * type.size + at));
      const checks = [];
      const expectHeld = (array, expected) =>
        checks.push(array.read().then(({ buffer }) => assertSame(new Uint8Array(buffer), expected)));
      for (let round = 0; round < 40; round++) {
        const { view, places } = randomView(random, whole);
        const bytes = bytesAt(places);
        const store = (data) =>
          bytes.forEach((place, at) => {
            model[place] = data[at % data.length];
          });
        const held = bytes.map((place) => model[place]);
        const data = noise(places.length);
        expectHeld(view, held);
        if (round % 5 === 0) checks.push(view.write(elementsIn(data)));
        else if (round % 5 === 1) queue.copy(view, elementsIn(data));
        else if (round % 5 === 2) {
          const dense = device.alloc(type, { shape: view.shape });
          queue.copy(dense, view);
          expectHeld(dense, held);
          queue.copy(view, device.alloc(type, elementsIn(data)));
        }
        const pattern = round % 5 < 3 ? data : noise(round % 5 === 3 ? 1 : view.shape.at(-1) || 1);
        if (round % 5 >= 3) queue.fill(view, pattern);
        store(pattern);
        expectHeld(whole, model.slice());
      }
      await Promise.all(checks);
    });
  }

  test('views that overlap are copied as if through another array', async () => {
    const square = numbered([50, 50]);
    queue.copy(square, square.transpose());
    await assertHolds(
      square,
      counting(2500).map((n) => (n % 50) * 50 + Math.floor(n / 50)),
    );
    const rows = numbered([2, 3]);
    queue.copy(rows.slice([], [1]), rows.slice([], [0, 2]));
    await assertHolds(rows, [0, 0, 1, 3, 3, 4]);
  });

  test('shapes must agree, unless one side has a single axis', async () => {
    const [rows, columns] = [numbered([2, 3]), numbered([6, 2])];
    assert.throws(
      () => queue.copy(numbered([2, 3]), rows.transpose()),
      failure('INVALID_ARGUMENT', /shape \[2, 3\] and the source \[3, 2\]/),
    );
    await assert.rejects(rows.transpose().write([1]), failure('INVALID_ARGUMENT', /length 1/));
    queue.copy(columns.slice([], [1]), rows.transpose());
    await assertHolds(columns, [0, 0, 2, 3, 4, 1, 6, 4, 8, 2, 10, 5]);
    const bytes = device.alloc(u8, 25).subarray(1);
    queue.copy(bytes, rows.transpose());
    await assertHolds(bytes, new Uint8Array(Int32Array.of(0, 3, 1, 4, 2, 5).buffer));
  });

  test('a view goes to and from another context, a picture, and its own mapping', async () => {
    const other = createContext(device);
    const far = other.alloc(i32, { shape: [3, 3] });
    queue.copy(far.slice([], [1]), numbered([2, 3]).transpose());
    const read = far.transpose().read();
    other.dispose();
    assert.deepEqual([...(await read)], [0, 0, 0, 0, 1, 2, 3, 4, 5]);
    const picture = device.createPicture({ format: { order: 'r', type: 'f32' }, size: [2, 2] });
    queue.copy(
      picture,
      device
        .alloc(f32, [
          [1, 2],
          [3, 4],
        ])
        .transpose(),
    );
    await assertHolds(picture, [1, 3, 2, 4]);
    const mapped = numbered([2, 3], { kind: 'host' });
    await mapped.transpose().read(mapped.view);
    assert.deepEqual([...mapped.view], [0, 3, 1, 4, 2, 5]);
    await mapped.transpose().write(mapped.view);
    assert.deepEqual([...mapped.view], [0, 1, 2, 3, 4, 5]);
  });

  test('a graph copies and fills views at each replay', async () => {
    const [source, target] = [numbered([2, 2]), device.alloc(i32, { shape: [2, 3] })];
    const graph = device.createGraph((recorder) => {
      recorder.copy(source, source.transpose());
      recorder.copy(target.slice([], [1]), source);
      recorder.fill(source.slice([], [1]), 7);
    });
    queue.replay(graph);
    await assertHolds(target, [0, 0, 2, 0, 1, 3]);
    queue.replay(graph);
    await assertHolds(target, [0, 0, 1, 0, 7, 7]);
  });

  test('a large view is written and read in pieces', async () => {
    const view = device
      .alloc(i32, { shape: [1500, 1501] })
      .slice([], [1])
      .transpose();
    const data = counting(view.length);
    await view.write(data);
    assertSame(await view.read(), data);
  });

  test('a fault in a view spoils its elements, and not its gaps', async () => {
    const whole = numbered([3, 4]);
    const [left, right] = [whole.slice([], [0, 2]), whole.slice([], [2])];
    queue.launch(strayInView, 1, [left, 7]);
    await assert.rejects(queue.finish(), badIndex(7));
    await assertHolds(right, [2, 3, 6, 7, 10, 11]);
    const twin = device.alloc(i32, { shape: [3, 4] });
    queue.copy(twin.subarray(0), whole);
    await assertHolds(twin.subarray(6, 8), [6, 7]);
    await assert.rejects(twin.subarray(5, 7).read(), badIndex(7));
    await assert.rejects(left.slice([2]).read(), badIndex(7));
    await assert.rejects(left.read(), badIndex(7));
  });

  test('to overwrite a view, or to hear of its fault, clears only its own elements', async () => {
    const whole = numbered([3, 3]);
    const [first, second, third] = [0, 1, 2].map((at) => whole.slice([], [at, at + 1]));
    spoil(queue, whole, 99);
    await assert.rejects(queue.finish(), badIndex(99));
    queue.fill(first, 5);
    await assertHolds(first, [5, 5, 5]);
    await assert.rejects(second.read(), badIndex(99));
    await second.read();
    await assert.rejects(third.read(), badIndex(99));
    await whole.read();
  });

  test('a transposed copy does not hand out a spoiled element in its new place', async () => {
    const [source, target] = [numbered([2, 2]), numbered([2, 2])];
    spoil(queue, source.subarray(1, 2), 42);
    queue.copy(target, source.transpose());
    await assert.rejects(target.subarray(2, 3).read(), badIndex(42));
  });

  test('the first copy of a process can be flushed, or waited for by blocking', async () => {
    const { status, stdout, stderr } = await inChild(device, async ({ offlane: { i32, u8 }, device }) => {
      const bytes = device.alloc(u8, { shape: [2, 2], kind: 'host' });
      bytes.transpose().write([1, 2, 3, 4]);
      device.queue.finishSync();
      const words = device.alloc(i32, { shape: [2, 2], kind: 'host' });
      device.queue.fill(words, 9);
      words.transpose().write([5, 6, 7, 8]);
      const read = words.slice([], [1]).read();
      device.queue.fill(words.subarray(3), 1);
      device.queue.flush();
      device.queue.finishSync();
      console.log(`${bytes.view} ${words.view} ${await read}`);
    });
    assert.deepEqual([status, stdout], [0, '1,3,2,4 5,7,6,1 7,8\n'], stderr);
  });
});
