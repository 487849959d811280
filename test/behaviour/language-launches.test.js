// What a TypeScript kernel gets from its launch: a seed, the lengths of local arrays, pictures and samplers.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { format } from 'node:util';
import { f32, f64, i32, i64, inout, input, kernel, output, picture, sampler, struct, u8, u32 } from 'offlane';
import { streamOf } from './language/math-random.js';
import { assertSame, counting, eachDevice, failure, fixture } from './support.js';

const saved = async (device, made) => (await device.loadProgram(made.toSpirv())).kernel('kernel');

const drawThree = (k, y) => {
  const at = 3 * (k.globalId.y * 50 + k.globalId.x);
  y[at] = Math.random();
  for (let j = 1; j < 3; j++) y[at + j] = Math.random();
};
const draw = kernel({ args: [output(f64)] }, drawThree);

function drawn(seed) {
  const streams = Array.from({ length: 100 }, (_, item) => streamOf(seed, item % 50, Math.floor(item / 50)));
  return streams.flatMap((next) => [next(), next(), next()]);
}

eachDevice('Math.random', (device) => {
  test('with a seed, depends on the work-item alone, in a saved kernel too', async () => {
    for (const [made, range] of [
      [draw, { global: [50, 2], seed: 7 }],
      [draw, { global: [50, 2], local: [5, 2], seed: -1 }],
      [await saved(device, draw), { loops: [{ to: 50 }, { to: 2 }], seed: 2n ** 63n + 5n }],
    ]) {
      const y = new Float64Array(300);
      await device.run(made, range, [y]);
      assertSame(y, drawn(range.seed));
    }
  });

  test('with a seed, gives the same numbers in a simulation', () => {
    const [y, { random }] = [new Float64Array(300), Math];
    draw.simulate({ global: [50, 2], seed: 7 }, [y]);
    assertSame(y, drawn(7));
    assert.equal(Math.random, random);
  });

  test('under real: f32, gives the first 24 bits of the same numbers', async () => {
    const y = new Float64Array(300);
    await device.run(kernel({ args: [output(f64)], real: f32 }, drawThree), { global: [50, 2], seed: 0 }, [y]);
    assertSame(
      y,
      drawn(0).map((each) => Math.floor(each * 2 ** 24) / 2 ** 24),
    );
  });

  test('with no seed, differs in each launch and each replay', async () => {
    const queue = device.createQueue();
    const arrays = Array.from({ length: 7 }, () => device.alloc(f64, 300));
    const [last] = arrays;
    let node;
    const graph = device.createGraph((recorder) => {
      node = recorder.launch(draw, [50, 2], [last]);
    });
    queue.launch(draw, { global: [50, 2], seed: 1 }, [last]);
    for (const array of arrays.slice(1, 4)) queue.launch(draw, [50, 2], [array]);
    for (const array of arrays.slice(4)) {
      queue.replay(graph);
      queue.copy(array, last);
    }
    node.update({ range: { global: [50, 2], seed: 9 } });
    for (const _ of [1, 2]) queue.replay(graph);
    assertSame(await last.read(), drawn(9));
    node.update({ range: [50, 2] });
    queue.replay(graph);
    const all = (await Promise.all(arrays.map((array) => array.read()))).flatMap((each) => [...each]);
    assert.equal(new Set([...all, ...drawn(1), ...drawn(9)]).size, 9 * 300);
  });

  test('is drawn once in an update that has to be tried again, and beside barriers', async () => {
    const count = kernel({ args: [inout(f64), inout(u32)] }, (k, most, bins) => {
      most[0] = Math.max(most[0], Math.random());
      k.barrier();
      bins[Math.floor(Math.random() * 4)]++;
    });
    const [most, bins] = [new Float64Array(1), new Uint32Array(4)];
    await device.run(count, { global: 4096, seed: 3 }, [most, bins]);
    const [wantedMost, wantedBins] = [[0], [0, 0, 0, 0]];
    for (let x = 0; x < 4096; x++) {
      const next = streamOf(3, x);
      wantedMost[0] = Math.max(wantedMost[0], next());
      wantedBins[Math.floor(next() * 4)]++;
    }
    assert.deepEqual([[...most], [...bins]], [wantedMost, wantedBins]);
  });

  test('refuses a seed that is not whole', async () => {
    for (const seed of [0.5, '1', null, 2n ** 64n]) {
      await assert.rejects(
        device.run(draw, { global: 1, seed }, [new Float64Array(3)]),
        failure('INVALID_ARGUMENT', /seed is/),
      );
    }
  });
});

eachDevice('a local array that the launch sizes', (device) => {
  const mirror = kernel({ args: [u32, input(i32), output(i32)] }, (k, bins, x, y) => {
    const fixed = k.local(k.i32, 3);
    const flags = k.local(k.u8, Math.ceil(x.length / k.groupCount.x / 2) + 1);
    const tile = k.local(k.i32, k.localSize.x + (bins % bins));
    const counts = k.local(k.u32, bins);
    const [i, lane] = [k.globalId.x, k.localId.x];
    tile[lane] += x[i];
    counts[lane % bins]++;
    flags[lane >> 1] |= 1 << (lane & 1);
    fixed[2]++;
    k.barrier();
    y[i] = tile.at(-1 - lane) + 1000 * counts[0] + 1e5 * flags.reduce((a, b) => a + b) + 1e7 * (fixed[2] - tile.length);
  });

  function mirrored(length, size, bins) {
    const flags = 3 * (size >> 1) + (size & 1);
    return counting(length).map(
      (i) => i - (i % size) + size - 1 - (i % size) + 1000 * Math.ceil(size / bins) + 1e5 * flags,
    );
  }

  test('follows the group and the arguments, in saved kernels and graphs too', async () => {
    for (const [made, local, bins] of [
      [mirror, 8, 3],
      [mirror, 15, 1],
      [await saved(device, mirror), 40, 1000],
    ]) {
      const y = new Int32Array(120);
      await device.run(made, { global: 120, local }, [bins, counting(120), y]);
      assertSame(y, mirrored(120, local, bins));
    }
    const [x, y] = [device.alloc(i32, counting(120)), device.alloc(i32, 120)];
    let node;
    const graph = device.createGraph((recorder) => {
      node = recorder.launch(mirror, { global: 120, local: 4 }, [2, x, y]);
    });
    for (const [local, changes] of [
      [4, {}],
      [60, { range: { global: 120, local: 60 } }],
    ]) {
      node.update(changes);
      device.queue.replay(graph);
      assertSame(await y.read(), mirrored(120, local, 2));
    }
  });

  test('gets groups that are small enough, unless the range says how large', async () => {
    const wide = kernel({ args: [u32, output(i32)] }, (k, each, y) => {
      const rows = k.local(k.u8, k.localSize.x * each);
      rows[(k.localId.x + 1) * each - 1] = 7;
      y[k.globalId.x] = rows[(k.localId.x + 1) * each - 1] + rows[k.localId.x * each];
    });
    const [each, y] = [Math.floor(device.info.localMemoryBytes / 5), new Int32Array(256)];
    await device.run(wide, 256, [each, y]);
    assertSame(y, new Int32Array(256).fill(7));
    await assert.rejects(
      device.run(wide, { global: 256, local: 8 }, [each, y]),
      failure('INVALID_ARGUMENT', /bytes of local memory/),
    );
  });

  test('has its length and its indices checked', async () => {
    const half = kernel({ args: [i32, output(u8)] }, (k, n, y) => {
      y[0] = k.local(k.u8, n / 2)[2];
    });
    const run = (n) => device.run(half, 1, [n, new Uint8Array(1)]);
    await run(6);
    for (const n of [0, 4]) await assert.rejects(run(n), failure('OUT_OF_BOUNDS', /index 2 .* local array/));
    for (const n of [-2, 7]) await assert.rejects(run(n), failure('INVALID_ARGUMENT', new RegExp(`comes to ${n / 2}`)));
  });
});

eachDevice('pictures in a TypeScript kernel', (device) => {
  const make = (order, type, size, data) => device.createPicture({ format: { order, type }, size, data });

  describe('where the device has them', { skip: device.info.maxPictureSides?.[0] === 0 }, () => {
    const scale = kernel({ args: [input(picture(2)), sampler, output(picture(2))] }, (k, from, how, to) => {
      const { x, y } = k.globalId;
      const [red, green] = from.sample(how, (x + 0.5) / to.width, (y + 0.5) / to.height);
      to.write(x, y, [red, green + from.read(from.width - 1, 0)[3]]);
    });

    test('are sampled, read and written, in a saved kernel too', async () => {
      const from = make('rg', 'f32', [2, 1], [0, 8, 4, 0]);
      for (const [made, settings, row] of [
        [scale, { filter: 'linear' }, [0, 9, 1, 7, 3, 3, 4, 1]],
        [await saved(device, scale), { filter: 'linear', addressing: 'repeat' }, [1, 7, 1, 7, 3, 3, 3, 3]],
        [scale, {}, [0, 9, 0, 9, 4, 1, 4, 1]],
      ]) {
        const to = make('rg', 'f32', [4, 2]);
        await device.run(made, to.size, [from, sampler({ normalized: true, ...settings }), to]);
        assertSame(await to.read(), [...row, ...row]);
      }
    });

    test('hold integers, which a write clamps, in one or three dimensions', async () => {
      const spread = kernel({ args: [input(picture(1, i32)), output(picture(3, u32))] }, (k, line, block) => {
        const { x, y, z } = k.globalId;
        k.barrier();
        block.write(x, y, z, line.read(x)[0] * (y + 1) + z * block.depth);
      });
      const block = make('r', 'u8', [3, 2, 2]);
      await device.run(spread, block.size, [make('r', 'i16', 3, [-5, 7, 200]), block]);
      assertSame(await block.read(), [0, 7, 200, 0, 14, 255, 0, 9, 202, 0, 16, 255]);
    });

    test('have their kinds and their coordinates checked', async () => {
      const [from, to] = [make('r', 'unorm8', [2, 2]), make('r', 'unorm8', [2, 2])];
      for (const [args, message] of [
        [[make('r', 'u8', [2, 2]), sampler(), to], /argument 0 \(from\) is a picture of u8, .*picture\(2, u32\)/],
        [[make('r', 'f32', 2), sampler(), to], /is a 1D picture/],
        [[from, {}, to], /not sampler\(options\)/],
        [[new Float32Array(4), sampler(), to], /not a whole picture/],
        [[to, sampler(), to], /same picture/],
      ]) {
        await assert.rejects(device.run(scale, [2, 2], args), failure('INVALID_ARGUMENT', message));
      }
      await assert.rejects(
        device.run(scale, [2, 3], [from, sampler(), to]),
        failure('OUT_OF_BOUNDS', /index 2 .* the height of argument 2 \(to\)/),
      );
    });
  });
});

class Point {
  constructor(x) {
    this.x = x;
  }
}

eachDevice('printing', (device) => {
  test('is as it was in a kernel that was saved with signature version 2', async (t) => {
    const log = t.mock.method(console, 'log', () => {});
    const all = struct({ x: f32, n: i32 }).pack([{ x: 0.5, n: 1 }]);
    await device.run((await device.loadProgram(fixture('prints-2'))).kernel('kernel'), 1, [3, all]);
    assert.deepEqual(
      [log.mock.calls.map((call) => call.arguments), all[4]],
      [[[`n is 3 -0 true ${3n << 70n} [0.5]`]], 4],
    );
  });

  test('gives console the values that it would get in JavaScript, from a saved kernel too', async (t) => {
    const body = (k, n, x, big) => {
      const kept = [];
      for (let at = 0; at < n; at++) kept.push(at / 2);
      console.log('%d of %s', n, 'abc'[n], -0, n * -0, big[0] * big[0], 5n, n > 1, null, x.at(9), x.at(1));
      console.info(x, big, kept, Uint8ClampedArray.of(300), [[n, 'text'], { near: n > 9 ? { n } : null }]);
      console.warn(`${n / 3} ${-0 * n} ${[n, 1]}`, (n / 3).toFixed(2), n.toString(2), [n, 4].join('; '), String(n));
      console.error(new Point(n), n > 1 ? 'many' : 'one');
      console.log(k.globalId);
      console.assert(n > 1, 'never');
      console.assert(n > 2, 'it is', n);
    };
    const made = kernel({ args: [i32, input(f32), input(i64)] }, body);
    const lines = [];
    for (const method of ['log', 'info', 'warn', 'error'])
      t.mock.method(console, method, (...values) => lines.push(`${method} ${format(...values)}`));
    for (const [each, x] of [
      [made, Float32Array.of(0.1, 2)],
      [await saved(device, made), counting(150, Float32Array)],
    ]) {
      const args = [2, x, BigInt64Array.of(-(2n ** 62n))];
      body({ globalId: { x: 0, y: 0, z: 0 } }, ...args);
      const expected = lines.splice(0);
      await device.run(each, 1, args);
      assert.deepEqual(lines.splice(0), expected);
    }
  });
});
