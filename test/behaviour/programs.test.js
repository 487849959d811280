import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f64, i32 } from 'offlane';
import { assertHolds, eachDevice, failure, fixture, inChild } from './support.js';

eachDevice('programs', (device) => {
  async function constantsOf(options) {
    const program = await device.loadProgram(fixture('constants'), options);
    const [whole, real] = [new BigInt64Array(2), new Float32Array(1)];
    await device.run(program.kernel('constants'), 1, [whole, real]);
    return [...whole, ...real];
  }

  test('a program names its kernels, and does not mind its bytes changing', async () => {
    const bytes = fixture('globals');
    const loading = device.loadProgram(bytes);
    bytes.fill(0);
    const program = await loading;
    assert.deepEqual(program.kernelNames, ['rotate_table']);
    assert.equal(program.kernel('rotate_table'), program.kernel('rotate_table'));
    assert.throws(() => program.kernel('rotate'), failure('INVALID_ARGUMENT', /it has rotate_table/));
  });

  test('specialization constants keep their defaults or take values that fit', async () => {
    assert.deepEqual(await constantsOf(), [7n, 8n, 0.5]);
    assert.deepEqual(await constantsOf({ specConstants: { 1: -1, 2: 2n ** 40n, 3: 3 } }), [-1n, 2n ** 40n, 3]);
    await assert.rejects(constantsOf({ specConstants: { 1: 0.5 } }), failure('INVALID_ARGUMENT', /constant 1 is 0.5/));
    await assert.rejects(constantsOf({ specConstants: { 9: 1 } }), failure('INVALID_ARGUMENT', /no .* constant 9/));
  });

  test('a global is read and written by name, with its size checked', async () => {
    const program = await device.loadProgram(fixture('globals'));
    const [table, first] = [program.global('table', i32), device.alloc(i32, 1)];
    await assertHolds(table, [10, 20, 30]);
    await table.write([1, 2, 3]);
    device.queue.launch(program.kernel('rotate_table'), 1, [first]);
    await assertHolds(table, [2, 3, 1]);
    await assert.rejects(table.write([1, 2, 3, 4]), failure('INVALID_ARGUMENT', /length 4/));
    assert.throws(() => program.global('table', f64), failure('INVALID_ARGUMENT', /12 bytes/));
    assert.throws(() => program.global('chair', i32), failure('INVALID_ARGUMENT', /no variable 'chair'/));
    await assertHolds((await device.loadProgram(fixture('globals'))).global('table', i32), [10, 20, 30]);
    program.dispose();
    await assertHolds(table, [2, 3, 1]);
  });

  test('a list of images is linked', async () => {
    const program = await device.loadProgram([fixture('caller'), fixture('library')]);
    const data = Int32Array.of(1, 2);
    await device.run(program.kernel('call_triple'), 2, [data]);
    assert.deepEqual([...data], [3, 6]);
    await assert.rejects(device.loadProgram(fixture('caller')), failure('BUILD_FAILED', /triple/));
  });

  test('a native binary loads again', async () => {
    const binary = (await device.loadProgram(fixture('globals'))).nativeBinary();
    assert.equal(device.canLoad(binary), true);
    const first = new Int32Array(1);
    await device.run((await device.loadProgram(binary)).kernel('rotate_table'), 1, [first]);
    assert.equal(first[0], 10);
  });

  test('bytes that are no image are refused', async () => {
    assert.equal(device.canLoad(fixture('basic')), true);
    for (const bytes of [new Uint8Array(), Buffer.from('kernel void f() {}'), fixture('basic').subarray(0, 400)]) {
      assert.equal(device.canLoad(bytes), false);
      await assert.rejects(device.loadProgram(bytes), failure('INVALID_IMAGE'));
    }
    await assert.rejects(device.loadProgram('basic.spv'), failure('INVALID_ARGUMENT', /readFile/));
  });

  test('printf writes to standard output', async () => {
    const { status, stdout } = await inChild(device, async ({ support, device }) => {
      const program = await device.loadProgram(support.fixture('print'));
      await device.run(program.kernel('print'), 1, [-4, 1.5]);
    });
    assert.equal(status, 0);
    assert.ok(stdout.includes('-4| 1.50|0xff|text|-4,2\n'), stdout);
  });
});
