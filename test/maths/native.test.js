// The routines that native code has instructions for. The other tests of this folder run WebAssembly.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { f32, f64, input, kernel, output, selectDevice } from 'offlane';
import { needs } from '../support/tools.js';
import { APPROXIMATE } from './support/approximate.js';
import { exactCases } from './support/exact-cases.js';
import { FORMATS } from './support/formats.js';
import { applyToRows } from './support/instruction.js';
import { mismatches, sampleRows, sweep } from './support/sweep.js';

process.env.OFFLANE_HOST_CODE = 'native';

const SAMPLES = 300;

/** The second power is of values that all lanes share, and so is computed in scalars. */
function powersOf(type) {
  return kernel({ args: [input(type), input(type), output(type), output(type)] }, (k, x, y, inLanes, shared) => {
    inLanes[k.globalId.x] = x[k.globalId.x] ** y[k.globalId.x];
    shared[k.globalId.x] = x[k.groupId.x] ** y[k.groupId.x];
  });
}

for (const [type, Reals] of [
  [f32, Float32Array],
  [f64, Float64Array],
]) {
  const format = FORMATS[type.name];

  test(`native functions of ${format.name} keep their bounds`, needs('gcc'), async () => {
    for (const name of ['pow', 'log2', 'tan', 'hypot']) {
      const worst = await sweep(selectDevice('host'), name, format, SAMPLES);
      assert.ok(worst.ulps <= APPROXIMATE[name].bound, `${name}: ${inspect(worst)}`);
    }
  });

  test(`native functions of ${format.name} are exact where they should be`, needs('gcc'), async () => {
    const device = selectDevice('host');
    for (const name of ['ldexp', 'frexp', 'remquo'])
      assert.deepEqual(await mismatches(device, name, format, SAMPLES), []);
    const rows = exactCases(format).pow;
    const results = await applyToRows(device, { name: 'pow', result: format.name }, [format.name, format.name], rows);
    assert.deepEqual(
      rows.filter((row, index) => results[index] !== row.at(-1)),
      [],
    );
  });

  test(`a native power of ${format.name} is the same in scalars as in lanes`, needs('gcc'), async () => {
    const rows = sampleRows(APPROXIMATE.pow, format, SAMPLES, 'scalars');
    const [x, y, inLanes, shared] = [0, 1, 0, 1].map((column) => Reals.from(rows, (row) => row[column]));
    await selectDevice('host').run(powersOf(type), { global: [rows.length], local: [1] }, [x, y, inLanes, shared]);
    assert.deepEqual([...shared], [...inLanes]);
  });
}
