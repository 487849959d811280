import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, selectDevice } from 'offlane';
import { MOST_SPAN, tilesKernel } from '../../dist/algorithms/matmul/kernels.js';

// A GPU sums in blocks only for products that are too large for a test.
test('the tiles of a GPU keep their accuracy in the longest slice', async () => {
  const device = selectDevice('cpu');
  const inner = MOST_SPAN - 3;
  const [a, b, product] = [
    [1, 2, inner],
    [1, inner, 3],
    [1, 2, 3],
  ].map((shape) => device.alloc(f32, { shape }));
  device.queue.fill(a, 0.1);
  device.queue.fill(b, 0.7);
  const slicing = { span: MOST_SPAN, slices: 1, repeatsOfA: 1, repeatsOfB: 1 };
  await device.run(tilesKernel(4, true, f32, f32, f32), { global: [4, 4, 1], local: [4, 4, 1] }, [
    a,
    b,
    product,
    slicing,
  ]);
  for (const sum of await product.read()) assert.ok(Math.abs(sum / (0.07 * inner) - 1) < 1e-5, `${sum}`);
});
