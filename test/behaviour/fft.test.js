import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, f64, i16 } from 'offlane';
import { fft } from 'offlane/algorithms';
import { arrayFor, sampleOf } from './algorithms-support.js';
import { assertHolds, eachDevice, failure } from './support.js';

/** By the definition. */
function transformOf({ shape, data }, inverse) {
  const length = shape.at(-2);
  return Array.from(data, (_, at) => {
    const [start, frequency] = [at - (at % (2 * length)), (at >> 1) % length];
    let sum = 0;
    for (let time = 0; time < length; time++) {
      const angle = ((inverse ? 2 : -2) * Math.PI * ((frequency * time) % length)) / length;
      const [re, im] = [data[start + 2 * time], data[start + 2 * time + 1]];
      sum += at % 2 ? re * Math.sin(angle) + im * Math.cos(angle) : re * Math.cos(angle) - im * Math.sin(angle);
    }
    return inverse ? sum / length : sum;
  });
}

eachDevice('fft', (device) => {
  async function check(type, shape, resultType, tolerance, layout) {
    const sample = sampleOf(type, [...shape, 2]);
    for (const inverse of [false, true]) {
      const result = await fft(arrayFor(device, sample, layout), { inverse });
      assert.deepEqual([result.type, result.shape], [resultType, sample.shape]);
      const [got, wanted] = [await result.read(), transformOf(sample, inverse)];
      const allowed = tolerance * Math.max(...wanted.map(Math.abs));
      const at = got.findIndex((value, index) => !(Math.abs(value - wanted[index]) <= allowed));
      assert.equal(at, -1, `${shape}: element ${at} is ${got[at]}, not ${wanted[at]}`);
    }
  }

  test('it takes any length, and batches', async () => {
    for (const shape of [[1], [0], [0, 4], [3, 2, 6], [2, 80], [2, 101]]) await check(f32, shape, f32, 1e-6);
  });

  test('integers give doubles, and a view may be transposed', () => check(i16, [2, 17], f64, 1e-14, 'transposed'));

  test('a typed array is one row, and gives a typed array', async () => {
    assert.deepEqual(await fft(Float32Array.of(1, 2, 3, 5), { device }), Float32Array.of(4, 7, -2, -3));
  });

  test('it works in place, in a graph', async () => {
    const pairs = device.alloc(f32, [
      [1, 2],
      [3, 5],
    ]);
    const graph = device.createGraph((queue) => void fft(pairs, { queue, into: pairs }));
    device.queue.replay(graph);
    device.queue.replay(graph);
    await assertHolds(pairs, [2, 4, 6, 10]);
  });

  test('an array that is not of pairs is refused', async () => {
    for (const array of [device.alloc(f32, 8), device.alloc(f32, { shape: [2, 3] }), new Float32Array(3)]) {
      await assert.rejects(fft(array, { device }), failure('INVALID_ARGUMENT', /not \[\.\.\., length, 2\]/));
    }
  });
});
