import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { selectDevice } from 'offlane';
import { engineFuses } from '../../dist/codegen/wasm/fusing.js';
import { APPROXIMATE } from '../maths/support/approximate.js';
import { FORMATS } from '../maths/support/formats.js';
import { applyToRows } from '../maths/support/instruction.js';
import { mismatches, sweep } from '../maths/support/sweep.js';

// Node 20 has relaxed SIMD behind a flag.
if (!engineFuses()) setFlagsFromString('--experimental-wasm-relaxed-simd');
process.env.OFFLANE_HOST_CODE = 'wasm';
const device = selectDevice('host:0');
const options = { skip: !engineFuses() && 'needs a processor with a fused multiply-add' };

for (const format of [FORMATS.f32, FORMATS.f64]) {
  test(`with relaxed SIMD, multiply-adds of ${format.name} round once`, options, async () => {
    const step = 2 ** (1 - format.precision);
    const types = Array(3).fill(format.name);
    const rows = [[1 + step, 1 - step, -1]];
    assert.deepEqual(await applyToRows(device, { name: 'mad', result: format.name }, types, rows), [-step * step]);
    assert.deepEqual(await mismatches(device, 'fma', format, 100), []);
    assert.ok((await sweep(device, 'pow', format, 50)).ulps <= APPROXIMATE.pow.bound);
  });
}
