import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, func, i32, inout, input, kernel, output, struct, u8 } from 'offlane';
import { assertHolds, counting, eachDevice, failure } from './support.js';

const copy = kernel({ name: 'copy', args: [input(i32, 2), output(i32, 2)] }, ({ globalId: { x, y } }, from, to) => {
  to[y][x] = from[y][x];
});

eachDevice('ranks', (device) => {
  const numbered = (...shape) => device.alloc(i32, counting(shape.reduce((a, b) => a * b)), { shape });
  const zeros = (...shape) => device.alloc(i32, { shape });

  test('one kernel takes arrays whose neighbours lie along any axis, or none', async () => {
    const walk = kernel({ args: [input(i32, 3), output(i32)] }, (_, block, found) => {
      let at = 0;
      for (const plane of block) for (const row of plane) for (const value of row) found[at++] = value;
    });
    const block = numbered(2, 3, 4);
    const views = [
      block,
      block.transpose(),
      block.transpose([0, 2, 1]),
      block.slice([], [1], [3]).transpose([2, 0, 1]),
    ];
    const firsts = [0, 0, 0, 7];
    for (const [at, view] of views.entries()) {
      const [[, rows, columns], [a, b, c]] = [view.shape, view.strides];
      const placeOf = (n) =>
        Math.floor(n / rows / columns) * a + (Math.floor(n / columns) % rows) * b + (n % columns) * c;
      const found = zeros(view.length);
      await device.run(walk, 1, [view, found]);
      await assertHolds(
        found,
        counting(view.length).map((n) => firsts[at] + placeOf(n)),
      );
    }
  });

  test('a kernel writes only the elements of a view', async () => {
    const target = zeros(3, 4);
    await device.run(copy, [2, 3], [numbered(2, 3).transpose(), target.slice([], [1, 3])]);
    await assertHolds(target, [0, 0, 3, 0, 0, 1, 4, 0, 0, 2, 5, 0]);
  });

  test('each axis is checked, though the place lies within the array', async () => {
    const pick = kernel({ args: [input(i32, 2), i32, i32, output(i32)] }, (_, table, i, j, found) => {
      found[0] = table[i][j];
    });
    const run = (i, j) => device.run(pick, 1, [numbered(2, 3), i, j, zeros(1)]);
    await assert.rejects(run(0, 3), failure('OUT_OF_BOUNDS', /index 3 .* axis 1 of argument 0 \(table\), of length 3/));
    await assert.rejects(run(1, -1), failure('OUT_OF_BOUNDS', /index -1 .* axis 1 /));
    await assert.rejects(run(2, 0), failure('OUT_OF_BOUNDS', /index 2 .* axis 0 of argument 0 \(table\), of length 2/));
    await assert.rejects(
      device.run(copy, [4, 1], [numbered(2, 3), zeros(2, 4)]),
      failure('OUT_OF_BOUNDS', /axis 1 of argument 0/),
    );
  });

  test('an array of another rank is refused, and one axis may be a typed array', async () => {
    for (const wrong of [zeros(6), zeros(1, 2, 3), new Int32Array(6)]) {
      await assert.rejects(
        device.run(copy, 1, [wrong, zeros(2, 3)]),
        failure('INVALID_ARGUMENT', /a rank of 2.*reshape/),
      );
    }
    const last = kernel({ args: [inout(i32, 1)] }, (_, x) => {
      x[x.shape[0] - 1] = x.length;
    });
    const plain = new Int32Array(3);
    await device.run(last, 1, [plain]);
    assert.deepEqual([...plain], [0, 0, 3]);
  });

  test('rows have a shape, are passed to functions, and are chosen as the kernel runs', async () => {
    const total = func({ args: [input(i32)], returns: i32 }, (_, row) => {
      let sum = 0;
      for (let at = 0; at < row.length; at++) sum += row[at];
      return sum;
    });
    const body = (k, a, b, flat, found) => {
      const { x } = k.globalId;
      const [rows, columns] = a.shape;
      let best = a[0];
      for (let at = 1; at < rows; at++) if (k.total(a[at]) > k.total(best) && at <= x) best = a[at];
      const either = (x % 2 ? a : b)[x];
      found[x][0] = best[0];
      found[x][1] = either[1];
      found[x][2] = (x === 1 ? flat : either).length;
      found[x][3] = 100 * columns + 10 * b[0].shape[0] + (best === a[1] ? 1 : 0);
    };
    const args = [input(i32, 2), input(i32, 2), input(i32), output(i32, 2)];
    const found = zeros(3, 4);
    await device.run(kernel({ args, use: { total } }, body), 3, [
      numbered(3, 2),
      numbered(4, 3).transpose(),
      zeros(7),
      found,
    ]);
    await assertHolds(found, [0, 3, 4, 240, 2, 3, 7, 241, 4, 5, 4, 240]);
  });

  test('rows have the methods of a typed array, whatever their stride', async () => {
    const summarise = kernel({ args: [inout(i32, 2), output(i32)] }, (_, matrix, found) => {
      matrix[0].subarray(1).set(matrix[0].subarray(0, 2));
      matrix[1].reverse();
      matrix.forEach((row, at) => {
        found[at] = row.reduce((sum, value) => 10 * sum + value, 9);
      });
    });
    const found = zeros(2);
    await device.run(summarise, 1, [numbered(3, 2).transpose(), found]);
    await assertHolds(found, [9002, 9531]);
  });

  test('updates from many work-items all count, in a view too', async () => {
    const tally = kernel({ args: [inout(i32, 2)] }, (k, counts) => {
      counts[k.globalId.x % 2][k.globalId.x % 3]++;
      if (k.globalId.x < 5) k.atomic.add(counts[0], 0, 1);
    });
    const counts = zeros(3, 4);
    await device.run(tally, 60_000, [counts.slice([], [1, 3]).transpose()]);
    await assertHolds(counts, [0, 10_005, 10_000, 0, 0, 10_000, 10_000, 0, 0, 10_000, 10_000, 0]);
  });

  test('sums into a view leave the bits of its gaps alone', async () => {
    const add = kernel({ args: [inout(f32, 2)], real: f32 }, (k, sums) => {
      sums[k.globalId.x % 2][0] += 1;
    });
    const bits = device.alloc(i32, [
      [0, -(2 ** 31), 0x7f800001],
      [0, 1, 2],
    ]);
    await device.run(add, 200_000, [bits.as(f32).slice([], [0, 1])]);
    await assertHolds(bits, [0x47c35000, -(2 ** 31), 0x7f800001, 0x47c35000, 1, 2]);
  });

  test('an input is read as it was, where it overlaps the output', async () => {
    const square = numbered(40, 40);
    await device.run(copy, [40, 40], [square.transpose(), square]);
    await assertHolds(
      square,
      counting(1600).map((n) => (n % 40) * 40 + Math.floor(n / 40)),
    );
    const rows = numbered(2, 3);
    await device.run(copy, [2, 2], [rows.slice([], [0, 2]), rows.slice([], [1])]);
    await assertHolds(rows, [0, 0, 1, 3, 3, 4]);
  });

  test('elements may be structs, or bytes that clamp', async () => {
    const Point = struct({ x: i32, y: u8 });
    const swap = kernel({ args: [inout(Point, 2), output(u8, 2)] }, (_, points, bytes) => {
      const first = points[0][0];
      points[0][0] = points[1][0];
      points[1][0] = first;
      bytes[1][0] = first.x;
    });
    const points = device.alloc(Point, [[{ x: 300, y: 1 }], [{ x: 2, y: 2 }]]);
    const bytes = device.alloc(u8, new Uint8ClampedArray(4), { shape: [2, 2] });
    await device.run(swap, 1, [points, bytes.transpose()]);
    assert.deepEqual(Point.unpack(await points.read()), [
      { x: 2, y: 2 },
      { x: 300, y: 1 },
    ]);
    await assertHolds(bytes, [0, 255, 0, 0]);
  });

  test('a saved kernel keeps its ranks, and a graph takes other views', async () => {
    const saved = (await device.loadProgram(copy.toSpirv())).kernel('copy');
    const target = zeros(2, 2);
    let node;
    const graph = device.createGraph((recorder) => {
      node = recorder.launch(saved, [2, 2], [numbered(2, 2), target]);
    });
    device.queue.replay(graph);
    await assertHolds(target, [0, 1, 2, 3]);
    node.update({ args: [numbered(2, 3).transpose(), target] });
    node.update({ range: [2, 2] });
    device.queue.replay(graph);
    await assertHolds(target, [0, 3, 1, 4]);
    await assert.rejects(device.run(saved, 1, [zeros(4), target]), failure('INVALID_ARGUMENT', /a rank of 2/));
  });
});

test('a row is not an element, and a flat array has no shape', () => {
  const refused = (args, body, message) =>
    assert.throws(() => kernel({ args }, body), failure('INVALID_KERNEL', message));
  refused(
    [output(f32, 2)],
    (_, x) => {
      x[0] = 1;
    },
    /Index each of its axes/,
  );
  refused([inout(f32, 2)], (k, x) => k.atomic.add(x, 0, 1), /Index each of its axes/);
  refused(
    [input(f32, 2)],
    (_, x) => {
      x[0][0] = 1;
    },
    /is an input/,
  );
  refused(
    [input(f32, 2)],
    (_, x) => {
      x.shape[0] = 1;
    },
    /cannot be changed/,
  );
  refused([input(f32)], (_, x) => x.shape, /Declare a rank/);
  for (const rank of [0, 9, 1.5, '2'])
    assert.throws(() => input(f32, rank), failure('INVALID_ARGUMENT', /from 1 to 8/));
  assert.deepEqual([f32, i32, u8].map(input), [input(f32), input(i32), input(u8)]);
});
