import assert from 'node:assert/strict';
import { rowsOf, testImages } from './images/fixtures.js';

const bitsOf = (value) => new Int32Array(Float32Array.of(value).buffer)[0];

testImages('numbers', {
  async 'conversions round and saturate as they are told'({ run }) {
    const out = new Int32Array(32);
    await run('conversions', 4, [out, Float32Array.of(2.5, -200.5, 3e9, NaN), Int32Array.of(3, -1, 2 ** 31 - 1, 300)]);
    assert.deepEqual(rowsOf(out, 8), [
      [2, 3, 2, 3, 3, bitsOf(3), 7, 3],
      [-200, -128, 0, 0, 32767, bitsOf(-1), -1, -1],
      [2 ** 31 - 1, 127, 65535, 255, 32767, bitsOf(2 ** 31 - 128), 2 ** 31 - 1, 5],
      [0, 0, 0, 255, 300, bitsOf(300), 300, 5],
    ]);
  },

  async 'comparisons tell ordered from unordered'({ run }) {
    const pairs = [
      [1, 2],
      [2, 2],
      [1, NaN],
      [-Infinity, -0],
      [0, -1],
      [Infinity, Infinity],
    ];
    const out = new Int32Array(pairs.length);
    await run('relations', out.length, [out, Float32Array.from(pairs.flat())]);
    const expected = pairs.map(([a, b]) => {
      const [finite, isNegative] = [Number.isFinite(a), b < 0 || Object.is(b, -0)];
      const compared = [a < b, !(a >= b), a !== b, a < b || a > b, Number.isNaN(b)];
      const classified = [finite && a !== 0, !finite, isNegative, Number.isNaN(b), finite || Number.isFinite(b)];
      return [...compared, ...classified, a > 0 && b > 0].reduce((bits, holds, bit) => bits | (holds << bit), 0);
    });
    assert.deepEqual([...out], expected);
  },

  async 'halves are loaded and stored as floats'({ run }) {
    const out = new Uint16Array(2);
    // 1 + 3 / 4096 and 1 - 1 / 4096 both round toward zero.
    await run('storedHalves', 2, [out, Uint16Array.of(0x3c00, 0x4200, 0x3c00, 0xbc00)]);
    assert.deepEqual([...out], [0x3c00, 0x3bff]);
  },
});

testImages(
  'halves',
  {
    async 'arithmetic on halves rounds to a half at each step'({ run }) {
      const [one, two, three, greatest] = [0x3c00, 0x4000, 0x4200, 0x7bff];
      const out = new Uint16Array(8);
      await run('halves', 2, [out, Uint16Array.of(two, one, three, greatest), Uint16Array.of(two)]);
      assert.deepEqual(rowsOf(out, 4), [
        [three, 0xc000, one, 0x6802],
        [greatest, 0xfc00, three, 0x6802],
      ]);
    },
  },
  { needs: 'f16' },
);

testImages('same-width', {
  async 'a conversion to the same width keeps the bits'({ run }) {
    const [bits, real] = [new Uint32Array(8), Float32Array.of(2.5, 0)];
    await run('sameWidth', 1, [bits, Int32Array.of(-2, -4, 6, 0), real]);
    assert.deepEqual([...bits], [2 ** 31 - 1, 2 ** 31 - 2, 3, 0, 2 ** 32 - 1, 2 ** 32 - 2, 3, 0]);
    assert.deepEqual([...real], [2.5, 2.5]);
  },
});
