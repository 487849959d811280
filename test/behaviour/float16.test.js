import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f16, inout, kernel, toF16Bits, u16 } from 'offlane';
import { eachDevice } from './support.js';

/** Before Node 24, a Uint16Array of the same bits under its name stands in. */
function halves(...values) {
  const bits = Uint16Array.from(values, toF16Bits);
  if (globalThis.Float16Array) return new Float16Array(bits.buffer);
  return Object.defineProperty(bits, Symbol.toStringTag, { value: 'Float16Array' });
}

eachDevice('a Float16Array', (device) => {
  test('gives and takes f16 elements, and no others', async () => {
    const double = kernel({ args: [inout(f16)] }, (k, values) => {
      values[k.globalId.x] *= 2;
    });
    const plain = halves(1.5, -3);
    await device.run(double, 2, [plain]);
    assert.deepEqual(plain, halves(3, -6));
    const array = device.alloc(f16, plain);
    assert.deepEqual([...(await array.read())], [3, -6].map(toF16Bits));
    await array.write(halves(0.25, 7));
    assert.deepEqual([...(await array.read())], [0.25, 7].map(toF16Bits));
    assert.throws(() => device.alloc(u16, plain), { code: 'INVALID_ARGUMENT' });
  });
});
