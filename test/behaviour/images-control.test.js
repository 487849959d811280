import assert from 'node:assert/strict';
import { range, rowsOf, testImages } from './images/fixtures.js';

testImages('control', {
  async 'switches take 64-bit, negative, shared and falling cases'({ run }) {
    const selectors = BigInt64Array.of(-(2n ** 32n), -3n, 0n, 1n, 2n, 3n, 5n, 7n, 9n, 2n ** 32n + 1n, 2n ** 32n);
    const out = new Int32Array(selectors.length).fill(99);
    await run('switches', out.length, [out, selectors]);
    assert.deepEqual([...out], [3, 1002, 12, 2013, 14, -1, 99, 16, 9, 2064, -1]);
  },

  async 'a loop may have two entries'({ run }) {
    const out = new Int32Array(19);
    await run('irreducible', out.length, [out]);
    const expected = range(out.length).map((i) => {
      let sum = 0;
      for (let left = i; left >= 0; left--) sum = left % 2 ? sum ^ left : sum * 3 + 1;
      return sum;
    });
    assert.deepEqual([...out], expected);
  },

  async 'work-item functions follow the range, with its offset'({ run, device }) {
    const [global, local] = [
      [4, 6, 2],
      [2, 3, 1],
    ];
    const offset = device.platform.features.globalOffset === false ? [0, 0, 0] : [10, 20, 30];
    const out = new BigUint64Array(48 * 26);
    await run('workItems', { global, local, offset }, [out]);
    const expected = range(48).map((index) => {
      const point = [index % 4, Math.floor(index / 4) % 6, Math.floor(index / 24)];
      const alongAxes = point.flatMap((at, axis) => {
        const size = local[axis];
        return [at + offset[axis], at % size, Math.floor(at / size), global[axis], size, size, 2, offset[axis]];
      });
      return [...alongAxes, 3, (point[0] % 2) + 2 * (point[1] % 3)].map(BigInt);
    });
    assert.deepEqual(rowsOf(out, 26), expected);
  },

  async 'a required group size is used'({ run }) {
    const out = new Int32Array(32);
    await run('fixedGroup', [8, 4], [out]);
    assert.deepEqual([...out], Array(32).fill(42));
  },

  async 'a kernel calls another'({ run }) {
    const out = new Int32Array(5);
    await run('callsKernel', 5, [out]);
    assert.deepEqual([...out], [3, 4, 5, 6, 7]);
  },
});
