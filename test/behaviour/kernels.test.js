// How the runtime launches TypeScript kernels. The language itself is tested in test/language.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bool, f16, f32, i8, i32, i64, inout, input, kernel, output, struct, u32, u64 } from 'offlane';
import { assertHolds, assertSame, counting, eachDevice, failure, inChild } from './support.js';

const saxpy = kernel({ name: 'saxpy', args: [f32, input(f32), inout(f32)] }, ({ globalId }, a, x, y) => {
  y[globalId.x] = a * x[globalId.x] + y[globalId.x];
});

const visit = kernel({ args: [inout(u32)] }, ({ globalId, globalSize }, visits) => {
  visits[(globalId.z * globalSize.y + globalId.y) * globalSize.x + globalId.x] += 1;
});

const reverseGroups = kernel({ name: 'reverseGroups', args: [inout(i32)] }, (k, data) => {
  const tile = k.local(k.i32, 64);
  tile[k.localId.x] = data[k.globalId.x];
  k.barrier();
  data[k.globalId.x] = tile[k.localSize.x - 1 - k.localId.x];
});

eachDevice('TypeScript kernels', (device) => {
  const { queue } = device;

  test('a kernel runs on plain typed arrays, and on device arrays', async () => {
    const [x, y] = [Float32Array.of(1, 2, 3), Float32Array.of(10, 20, 30)];
    await device.run(saxpy, y.length, [2, x, y]);
    assert.deepEqual([...y], [12, 24, 36]);
    const total = device.alloc(f32, y);
    queue.launch(saxpy, 2, [-1, device.alloc(f32, x).subarray(1), total]);
    await assertHolds(total, [10, 21, 36]);
  });

  test('a run keeps its place among the uses of its arrays while its kernel is built', async () => {
    const unbuilt = () => kernel({ args: [inout(u32)] }, (_, y) => (y[0] *= 10));
    await device.prepare(visit);
    const plain = Uint32Array.of(1);
    await Promise.all([device.run(unbuilt(), 1, [plain]), device.run(visit, 1, [plain])]);
    assert.equal(plain[0], 11);

    const y = device.alloc(u32, [1]);
    const runs = [device.run(unbuilt(), 1, [y]), device.run(visit, 1, [y])];
    device.queue.launch(visit, 1, [y]);
    runs.push(device.run(unbuilt(), 1, [y]));
    device.queue.replay(device.createGraph((recorder) => recorder.launch(visit, 1, [y])));
    runs.push(device.run(unbuilt(), 1, [y]));
    const read = y.read();
    runs.push(device.run(unbuilt(), 1, [y]));
    y.dispose();
    await Promise.all(runs);
    assert.equal((await read)[0], 1210);
  });

  test('a run that is aborted while its kernel is built fails only those that need its result', async () => {
    const [plain, apart, controller] = [Uint32Array.of(1), Uint32Array.of(1), new AbortController()];
    const unbuilt = kernel({ args: [inout(u32)] }, (_, y) => (y[0] *= 10));
    const aborted = device.run(unbuilt, 1, [plain], { signal: controller.signal });
    const [dependent, independent] = [plain, apart].map((array) => device.run(visit, 1, [array]));
    controller.abort();
    await Promise.all([aborted, dependent].map((run) => assert.rejects(run, failure('ABORTED'))));
    await Promise.all([independent, device.run(visit, 1, [plain])]);
    assert.deepEqual([plain[0], apart[0]], [2, 2]);
  });

  test('an input is read at each launch and never written back', async () => {
    const [x, y] = [Float32Array.of(1), Float32Array.of(0)];
    for (const value of [1, 20, 300]) queue.launch(saxpy, 1, [1, x.fill(value), y]);
    x[0] = -1;
    await queue.finish();
    assert.deepEqual([x[0], y[0]], [-1, 321]);
  });

  test('exactly the work-items asked for run, whatever the size and the group', async () => {
    const cases = [[1], [10_007], [67, 31], [5, 3, 7], [1, 1009]].map((global) => ({ global }));
    for (const range of [...cases, { global: [10, 3], local: [8, 2] }]) {
      const visits = new Uint32Array(range.global.reduce((a, b) => a * b));
      await device.run(visit, range, [visits]);
      assertSame(visits, new Uint32Array(visits.length).fill(1));
    }
  });

  test('a kernel with a barrier needs groups that divide its range', async () => {
    const data = counting(8);
    await device.run(reverseGroups, { global: [8], local: [4] }, [data]);
    assert.deepEqual([...data], [3, 2, 1, 0, 7, 6, 5, 4]);
    const ragged = device.run(reverseGroups, { global: [10], local: [8] }, [new Int32Array(16)]);
    await assert.rejects(ragged, failure('INVALID_ARGUMENT', /does not divide the range 10.*up to 16/));
  });

  test('loops give each iteration once, whichever is distributed', async () => {
    const iterate = kernel({ args: [inout(i32)] }, ({ loop, globalId }, out) => {
      out[globalId.y * 3 + globalId.x] += 100 * loop.y + loop.x;
    });
    for (const distributeDim of [0, 1]) {
      const out = new Int32Array(6);
      const loops = [
        { from: -2, to: 5, step: 3 },
        { from: 9, to: 7, step: -1 },
      ];
      await device.run(iterate, { loops, distributeDim }, [out]);
      assert.deepEqual([...out], [898, 901, 904, 798, 801, 804]);
    }
  });

  test('a kernel that is launched by teams strides over its work', async () => {
    const stride = kernel({ args: [inout(u32)] }, ({ globalId, globalSize }, visits) => {
      for (let i = globalId.x; i < visits.length; i += globalSize.x) visits[i] += 1;
    });
    for (const range of [{}, { teams: 3, threadLimit: 5 }, { tripCount: 5000 }]) {
      const visits = new Uint32Array(5000);
      await device.run(stride, range, [visits]);
      assertSame(visits, new Uint32Array(5000).fill(1));
    }
  });

  test('values of every shape arrive whole', async () => {
    const Shape = struct({ small: i8, inner: struct({ wide: i64, flag: bool }) });
    const args = [output(i64), output(f32), u64, u32, f16, bool, Shape, i32];
    const echo = kernel({ args }, (k, whole, real, big, word, half, flag, shape) => {
      whole[0] = k.i64(big);
      whole[1] = BigInt(word);
      whole[2] = BigInt(shape.small);
      whole[3] = shape.inner.wide;
      real[0] = half;
      real[1] = (flag ? 1 : 0) + (shape.inner.flag ? 2 : 0);
    });
    const [whole, real] = [new BigInt64Array(5).fill(7n), new Float32Array(2)];
    const shape = { small: -3, inner: { wide: -(2n ** 62n), flag: true } };
    for (const given of [shape, Shape.pack([shape])]) {
      await device.run(echo, 1, [whole, real, 2n ** 64n - 1n, 2 ** 32 - 1, 1.5, false, given, 0]);
      assert.deepEqual([...whole, ...real], [-1n, 2n ** 32n - 1n, -3n, -(2n ** 62n), 7n, 1.5, 2]);
    }
    const refusals = [
      [2, -1n],
      [3, -1],
      [4, 1e6],
      [5, 1],
      [6, { ...shape, small: 128 }],
      [6, { small: 1 }],
      [7, 2 ** 31],
    ];
    for (const [index, value] of refusals) {
      const wrong = [whole, real, 0n, 0, 0, false, shape, 0].with(index, value);
      assert.throws(() => queue.launch(echo, 1, wrong), failure('INVALID_ARGUMENT', new RegExp(`argument ${index}`)));
    }
  });

  test('an array of another type is refused', () => {
    for (const x of [new Float64Array(1), device.alloc(i32, 1), null, [1]]) {
      const launch = () => queue.launch(saxpy, 1, [1, x, new Float32Array(1)]);
      assert.throws(launch, failure('INVALID_ARGUMENT', /^launch of saxpy: argument 1/));
    }
  });

  test('a saved kernel launches as the original does, from SPIR-V and from native code', async () => {
    const saved = await device.loadProgram(saxpy.toSpirv());
    for (const program of [saved, await device.loadProgram(saved.nativeBinary())]) {
      const y = Float32Array.of(1, 1, 1);
      await device.run(program.kernel('saxpy'), 3, [2, Float32Array.of(1, 2, 3), y]);
      assert.deepEqual([...y], [3, 5, 7]);
      await assert.rejects(device.run(program.kernel('saxpy'), 4, [2, y, y]), failure('OUT_OF_BOUNDS'));
    }
  });

  test('saved kernels link into one program, and each keeps its checks', async () => {
    const program = await device.loadProgram([saxpy.toSpirv(), visit.toSpirv()]);
    const y = Float32Array.of(1, 2);
    await device.run(program.kernel('saxpy'), 2, [2, y, y]);
    assert.deepEqual([...y], [3, 6]);
    await assert.rejects(device.run(program.kernel('kernel'), 2, [new Uint32Array(1)]), failure('OUT_OF_BOUNDS'));
  });

  test('print writes a line for each call, from a launch and from each replay', async () => {
    const { status, stdout, stderr } = await inChild(device, async ({ offlane, device }) => {
      const say = offlane.kernel({ args: [offlane.i32, offlane.f32] }, (k, whole, real) => {
        k.print('seen', whole, real, whole < 0);
      });
      device.queue.launch(say, 1, [-3, 0.5]);
      const graph = device.createGraph((recorder) => recorder.launch(say, 1, [4, 2]));
      device.queue.replay(graph);
      device.queue.replay(graph);
      await device.queue.finish();
    });
    assert.equal(status, 0, stderr);
    assert.ok(stdout.startsWith('seen -3 0.5 true\nseen 4 2 false\nseen 4 2 false\n'), stdout);
  });
});
