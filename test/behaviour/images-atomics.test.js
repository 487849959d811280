import assert from 'node:assert/strict';
import { range, sum, testImages } from './images/fixtures.js';

const COUNT = 192;
const GRID = { global: COUNT, local: 32 };
const ids = range(COUNT);

testImages('atomics', {
  async "OpenCL 1.2's atomics work across groups, with the right signedness"({ run }) {
    const cells = new Int32Array(12).with(5, -1);
    const unsignedCells = Uint32Array.of(77, 77);
    await run('legacy', GRID, [cells, unsignedCells]);
    const squares = ids.reduce((bits, i) => bits ^ (i * i), 0);
    assert.deepEqual(
      [...cells],
      [-sum(ids), -COUNT, 6 - COUNT, 5, 0xfffff, ~0xfffff, squares, COUNT - 1, 1, 7, 1, COUNT],
    );
    assert.deepEqual([...unsignedCells], [0, 0xffffffff]);
  },

  async '64-bit atomics use all their bits'({ run }) {
    const cells = new BigInt64Array(5);
    await run('wide', GRID, [cells]);
    const expected = [BigInt(sum(ids)) << 33n, BigInt(1 - COUNT) << 33n, -1n << 33n, BigInt(COUNT), 1n << 40n];
    assert.deepEqual([...cells], expected);
  },

  async "OpenCL 2's atomics load, store, swap and set flags"({ run }) {
    const [cells, greatest, real] = [new Int32Array(7), new Uint32Array(1), Float32Array.of(1.5)];
    await run('standard', GRID, [cells, greatest, real]);
    assert.deepEqual([...cells], [sum(ids), 1 - COUNT, 2 * COUNT, 1, 1, 9, 1]);
    assert.deepEqual([...greatest, ...real], [0xffffffff, 2.5]);
  },
});

testImages(
  'float-atomics',
  {
    async 'floats are added, and their least and greatest kept'({ run }) {
      const [cells, total] = [new Float32Array(3), new Float64Array(1)];
      await run('floatAtomics', GRID, [cells, total]);
      const expected = sum(ids) - 5 * COUNT;
      assert.deepEqual([...cells, ...total], [expected, -5, COUNT - 6, expected]);
    },
  },
  { needs: 'f64' },
);
