import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { devices, i32 } from 'offlane';
import { fixture, isTestDriver, producersOf, range } from './images/fixtures.js';

const PRINT_SCRIPT = `
  import { selectDevice } from 'offlane';
  import { fixture } from ${JSON.stringify(new URL('images/fixtures.js', import.meta.url))};
  const [id, ...producers] = process.argv.slice(1);
  const device = selectDevice(id);
  for (const producer of producers) {
    const program = await device.loadProgram(fixture('printing', producer));
    await device.run(program.kernel('printing'), 1, [3, 1.5]);
  }`;

const PRINTED = `plain 100%
-3     3 0xff D 3298534883328
1.50 1,2,3,3 1.5,-1.5
[50%] [ab   ] [xy] many
`;

for (const device of devices()) {
  test(`${device.id}: specialization constants change values, types and what is derived from them`, async () => {
    const results = async (specConstants) => {
      const program = await device.loadProgram(fixture('specialised', 'assembled'), { specConstants });
      const out = new Int32Array(6);
      await device.run(program.kernel('specialised'), 1, [out]);
      program.dispose();
      return [...out];
    };
    assert.deepEqual(await results({}), [2, 4, 0, 7, 0, 0]);
    assert.deepEqual(await results({ 0: 4, 1: -3, 2: true, 30: 9n << 32n }), [-4, -15, 0, 0, 0, 9]);
  });

  test(`${device.id}: images from different producers are linked by name`, async () => {
    for (const [caller, library] of [
      ['clang-O2', 'clang-O0'],
      ['translator-O0', 'translator-O2'],
      ['clang-O0', 'translator-O2'],
    ]) {
      // spirv-link wants the very same types on both sides, and the producers' array types differ.
      if (isTestDriver(device) && caller[0] !== library[0]) continue;
      const program = await device.loadProgram([fixture('caller', caller), fixture('library', library)]);
      const out = new Int32Array(7);
      await device.run(program.kernel('spans'), 7, [out]);
      assert.deepEqual(
        [...out],
        range(7).map((i) => i * i - 100 ** (i % 3)),
      );
      assert.deepEqual([...(await program.global('calls', i32).read())], [7]);
      program.dispose();
    }
  });

  test(`${device.id}: a symbol that nothing defines fails the build by name`, async () => {
    await assert.rejects(device.loadProgram(fixture('caller', 'clang-O2')), {
      code: 'BUILD_FAILED',
      message: /around|steps/,
    });
  });

  // A Level Zero driver prints by itself.
  if (device.backend === 'level_zero') continue;
  test(`${device.id}: printf formats numbers, vectors and strings`, () => {
    const producers = producersOf('printing');
    const args = ['--input-type=module', '--eval', PRINT_SCRIPT, device.id, ...producers];
    assert.equal(execFileSync(process.execPath, args, { encoding: 'utf8' }), PRINTED.repeat(producers.length));
  });
}
