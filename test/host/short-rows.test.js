import assert from 'node:assert/strict';
import { test } from 'node:test';
import { i32, input, kernel, output, selectDevice } from 'offlane';
import { HostKernel } from '../../dist/plugins/host/kernel.js';

test('short rows get narrow vectors, and only the shortest are packed', () => {
  const first = { needs: { width: 32, regionCount: 1, privateBytes: 0, assumesDisjoint: false } };
  const wide = new HostKernel({ name: 'wide', parameters: [] }, 0, first, {
    compile: (options) => options,
    load: (options) => options,
  });
  const variantFor = (...groupSize) => wide.codeFor({ groupSize, small: false, clamps: false, args: new Uint8Array() });
  const general = {
    small: false,
    proveChecks: false,
    disjoint: false,
    only: 'wide',
    mayClamp: false,
    unitAxes: 0,
    exclusive: true,
    privateCopies: 0,
    wide: false,
  };
  assert.deepEqual(variantFor(8, 8, 1), { ...general, layout: 'rows', mostLanes: 8 });
  assert.deepEqual(variantFor(16, 4, 1), { ...general, layout: 'rows' });
  assert.deepEqual(variantFor(3, 8, 1), { ...general, layout: 'packed' });
});

test('a kernel gives the same results in groups of any shape', async () => {
  const side = 48;
  const sumAbove = kernel({ args: [output(i32), input(i32), i32] }, ({ globalId: { x, y } }, sums, cells, side) => {
    let sum = 0;
    for (let row = 0; row <= y; row++) sum += cells[row * side + x];
    sums[y * side + x] = sum;
  });
  const cells = Int32Array.from({ length: side ** 2 }, (_, at) => (at * 7) % 31);
  const expected = cells.slice();
  for (let at = side; at < expected.length; at++) expected[at] += expected[at - side];
  for (const width of [3, 6, 12, 16]) {
    const sums = new Int32Array(side ** 2);
    await selectDevice('host').run(sumAbove, { global: [side, side], local: [width, 4] }, [sums, cells, side]);
    assert.deepEqual(sums, expected, `in rows of ${width}`);
  }
});
