// biome-ignore-all lint: the cases are written in the styles under test
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, f64, func, i32, kernel, output, struct } from 'offlane';
import { checkAll, checkArrayType, checkNoise, checkScene } from '../language/packages/cases.js';
import * as counter from './language/counter.js';
import { count, STEP, step } from './language/counter.js';
import { assertAgree } from './language/plain.js';
import { eachDevice, failure } from './support.js';

/** More than it takes for the scripts to be read, after which only what they may change is compared. */
const MANY_LAUNCHES = 6;

const storing = (read) => kernel({ args: [output(f64)] }, (_, y) => void (y[0] = read()));

async function resultOf(device, made) {
  const y = new Float64Array(1);
  await device.run(made, 1, [y]);
  return y[0];
}

eachDevice('outside names', (device) => {
  test('each name means what it means where its function was written', () => {
    const SCALE = 2;
    const scaler = (SCALE) => (x) => x * SCALE;
    const [thrice, tenfold] = [scaler(3), scaler(10)];
    const shadowed = (
      (Math) => (x) =>
        Math.sqrt(x)
    )({ sqrt: (x) => -x });
    const { floor, max } = Math;
    const apply = (work, mode) => (mode === 'twice' ? (x) => work(work(x)) : work);
    const table = Float32Array.of(0.1, 0.2, 0.3, 0.4);
    const long = Array.from({ length: 100 }, (_, at) => at / 3);
    const settings = {
      mode: 'fast',
      limits: [1, { high: 2n }],
      get sum() {
        return this.limits[0] + 1;
      },
    };
    const plusFive = ((a, b) => a + b).bind(null, 5);
    return assertAgree(device, [
      (i) => thrice(i) + tenfold(i) * SCALE + step(i) + STEP + counter.STEP,
      (i) => shadowed(i) + Math.sqrt(i),
      (i) => max(floor(i / 3), 1) + plusFive(i),
      (i) => apply((x) => x + i, 'twice')(1),
      (i) => table[i & 3] + long[i * 8] + long.length,
      (i) => (settings.mode === 'fast' ? i : 0) + Number(settings.limits[1].high) + settings.sum + (settings.bias ?? 7),
      (i) => (typeof nowhere === 'undefined' ? i : nowhere) + Object.keys(settings).length,
    ]);
  });

  test('tables of rows, of strings and of booleans, and objects with numbers as keys', () => {
    const rows = Array.from({ length: 20 }, (_, row) => Array.from({ length: 70 }, (_, column) => row / (column + 1)));
    const names = Array.from({ length: 70 }, (_, at) => (at % 5 ? ['add', 'times'][at % 2] : null));
    const [flags, sparse] = [names.map(Boolean), names.map((name, at) => name && at)];
    const operations = { add: (a, b) => a + b, times: (a, b) => a * b };
    const weights = { 2: 0.5, 7: -1, other: 3 };
    return assertAgree(device, [
      (i) =>
        rows[i][i * 5] +
        rows[19 - i][3] +
        [
          [1, 2],
          [3, 4],
        ][i & 1][(i >> 1) & 1],
      (i) => (flags[i * 3] ? operations[names[i * 3]](i, 3) : (sparse[i * 3 + (i & 1)] ?? -1)),
      (i) => weights[i] ?? weights.other,
    ]);
  });

  test('funcs and types go under their own names too', async () => {
    const Pair = struct({ low: f32 });
    const half = func({ args: [f64], returns: f64 }, (_, x) => x / STEP);
    assert.equal(
      await resultOf(
        device,
        storing(() => half(f32(0.1)) + Pair({ low: 0.2 }).low),
      ),
      Math.fround(0.1) / STEP + Math.fround(0.2),
    );
  });

  test('a change is followed, however long the kernel has run', async () => {
    let gain = 1;
    let helper = () => 0;
    var later;
    class Dial {
      #turns = 0;
      turn() {
        this.#turns++;
      }
      read() {
        return this.#turns;
      }
    }
    const [dial, settings, table, list] = [new Dial(), { inner: { offset: 0 } }, new Int16Array(3), [1]];
    const loops = [];
    for (var round = 0; round < 2; round++) loops.push(() => round);
    const parts = () => [gain, helper(), later ?? 0, dial.read(), settings.inner.offset, settings.added ?? 0, table[1]];
    const read = () => [...parts(), ...list, count, counter.count, loops[0]()].reduce((sum, each) => 3 * sum + each);
    const changes = [
      () => gain++,
      () => (helper = () => 2),
      () => (later = 1),
      () => dial.turn(),
      () => (Dial.prototype.read = () => 7),
      () => settings.inner.offset++,
      () => (settings.added = 1),
      () => table[1]++,
      () => list.push(2),
      counter.increment,
      () => round++,
    ];
    for (const change of changes) {
      // A kernel for each, since one that is compiled again and again gives a warning.
      const made = storing(read);
      for (let launch = 0; launch < MANY_LAUNCHES; launch++) assert.equal(await resultOf(device, made), read());
      change();
      assert.equal(await resultOf(device, made), read(), String(change));
    }
  });

  test('each launch and each replay sees the values of the moment when it was called', async () => {
    const settings = { level: 1 };
    const made = storing(() => settings.level);
    const [queue, y] = [device.createQueue(), device.alloc(f64, 4)];
    const graph = device.createGraph((recorder) => recorder.launch(made, 1, [y.subarray(3)]));
    for (const at of [0, 1, 2]) {
      settings.level = at % 2;
      queue.launch(made, 1, [y.subarray(at)]);
    }
    for (const level of [1, 0, 5]) {
      settings.level = level;
      queue.replay(graph);
      settings.level = -1;
      assert.deepEqual([...(await y.read())], [0, 1, 0, level]);
    }
    y.dispose();
    assert.throws(() => queue.replay(graph), failure('DISPOSED', /has changed.*Pass the value as an argument/));
  });

  test('a kernel may be defined before what it uses', async () => {
    const made = storing(() => twice(LATE));
    const [twice, LATE] = [(x) => 2 * x, 4];
    assert.equal(await resultOf(device, made), 8);
  });

  test('use takes plain functions, classes and instances', async () => {
    class Box {
      constructor(side) {
        this.side = side;
      }
      get volume() {
        return this.side ** 3;
      }
    }
    const use = { twice: (x) => x + x, Box, unit: new Box(1) };
    const made = kernel({ args: [output(f64)], use }, (k, y) => {
      y[0] = k.twice(new k.Box(2).volume) + Number(k.twice(5n)) + k.unit.volume;
    });
    assert.equal(await resultOf(device, made), 27);
  });
});

eachDevice('code from npm gives what it gives in JavaScript', (device) => {
  test("simplex-noise's 2D and 3D functions", () => checkNoise(device));
  test("gl-matrix's vec3 and mat4 functions", () => checkAll(device));
  test('gl-matrix in branches and loops, with a matrix from outside', () => checkScene(device));
  test("gl-matrix's choice of array", () => checkArrayType(device));
});
