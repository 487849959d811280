import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { devices, f32, i32 } from 'offlane';
import { syclArray, syclProgram } from '../image/containers.js';
import { fixture } from './images/fixtures.js';
import { kernels, second } from './sycl/fixtures.js';

const GROUPS = { global: 32, local: 16 };
const evens = (at, value) => new Int32Array(32).fill(8).fill(value, at, at + 1);
const invalid = (message) => ({ code: 'INVALID_ARGUMENT', message });

for (const device of devices()) {
  describe(`${device.id}: an image from icpx`, () => {
    let program;
    const run = (name, range, args) => device.run(program.kernel(name), range, args);
    before(async () => {
      program = await device.loadProgram(kernels, { specConstants: { Fit: [3, 0.25] } });
    });
    after(() => program.dispose());

    test('a kernel is found by its C++ name, before its wrapper', async () => {
      const y = new Float32Array(4);
      await run('Axpy<float, 2>', 2, [y, 10, Float32Array.of(1, 2)]);
      assert.deepEqual([...y], [10, 0, 20, 0]);
      const twice = program.kernel('Twice');
      for (const name of ['submit::Twice', twice.name]) assert.equal(program.kernel(name), twice);
      assert.match(program.kernel('__pf_kernel_wrapper<Twice>').name, /wrapper.*Twice/);
      assert.throws(() => program.kernel('Axpy'), invalid(/any of blas::Axpy<float, 1>, blas::Axpy<float, 2>$/));
      assert.throws(() => program.kernel('wice'), invalid(/it has blas::Axpy.*, submit::Libraries$/));
    });

    test('a struct is a list of its fields, with or without its padding', async () => {
      const out = new Int32Array(1);
      await run('Gaps', 1, [
        [out, 3],
        [5, 0, 0, 0, 10],
      ]);
      assert.equal(out[0], 35);
      await run('Gaps', 1, [
        [out, 2],
        [5, ...Array(12).fill(9), 0, 0, 0, 10],
      ]);
      assert.equal(out[0], 25);
      await assert.rejects(
        run('Gaps', 1, [[out, 3], [5]]),
        invalid(/argument 1 is a list of 1, not .* a list of 5 fields/),
      );
      await assert.rejects(
        run('Gaps', 1, [
          [out, 0.5],
          [5, 0, 0, 0, 1],
        ]),
        invalid(/argument 0, field 1 is 0.5, not a whole/),
      );
      await assert.rejects(
        run('Gaps', 1, [
          [7, 1],
          [5, 0, 0, 0, 1],
        ]),
        invalid(/argument 0, field 0 is 7, not a DeviceArray/),
      );
    });

    test('arrays in structs are ordered across queues, and outlive their disposal', async () => {
      const arrays = Array.from({ length: 6 }, () => device.alloc(f32, 1000));
      const queues = [device.createQueue(), device.createQueue()];
      const [source, result] = [new Float32Array(1000).fill(4), new Float32Array(1000)];
      for (const [at, to] of [...arrays, result].entries()) {
        queues[at % 2].launch(program.kernel('Copy'), 1, [
          [arrays[at - 1] ?? source, 1000],
          [to, 1000],
        ]);
        arrays[at - 1]?.dispose();
      }
      // The kernel only reads it, so nothing is written back over this.
      source[0] = 5;
      await queues[0].finish();
      assert.deepEqual([source[0], result[0], result[999]], [5, 4, 4]);
      await assert.rejects(
        run('Copy', 1, [
          [arrays[0], 1],
          [result, 1],
        ]),
        { code: 'DISPOSED' },
      );
      for (const queue of queues) queue.dispose();
    });

    test('a fault spoils the array that a struct has for writing, and not the other', async () => {
      const [from, to] = [device.alloc(f32, [1, 2]), device.alloc(f32, 1)];
      const failure = { code: 'KERNEL_FAULT', message: /source\.length <= target\.length/ };
      const launch = run('Copy', 1, [
        [from, 2],
        [to, 1],
      ]);
      const reads = [from.read(), assert.rejects(to.read(), failure), assert.rejects(launch, failure)];
      assert.deepEqual([...(await Promise.all(reads))[0]], [1, 2]);
    });

    test('a graph keeps the arrays in its structs, and reports an assertion', async () => {
      const [from, to, other] = [device.alloc(f32, [1, 2]), device.alloc(f32, 2), device.alloc(f32, [3, 4])];
      const [queue, copy, target] = [device.createQueue(), program.kernel('Copy'), [to, 2]];
      let node;
      const graph = device.createGraph((recorder) => {
        node = recorder.launch(copy, 1, [[from, 2], target]);
      });
      from.dispose();
      target[1] = 0;
      const replay = () => queue.batch(() => queue.replay(graph)).then(async () => [...(await to.read())]);
      assert.deepEqual(await replay(), [1, 2]);
      node.update({
        args: [
          [other, 2],
          [to, 2],
        ],
      });
      assert.deepEqual(await replay(), [3, 4]);
      assert.throws(
        () =>
          node.update({
            args: [
              [new Float32Array(2), 2],
              [to, 2],
            ],
          }),
        invalid(/plain typed array/),
      );
      node.update({
        args: [
          [other, 2],
          [to, 1],
        ],
      });
      await assert.rejects(replay(), { code: 'KERNEL_FAULT' });
      for (const each of [graph, queue]) each.dispose();
    });

    test('a failed assert names its condition, its line and its work-item', async () => {
      const fails = (name, values, message) =>
        assert.rejects(run(name, GROUPS, [values]), { code: 'KERNEL_FAULT', message });
      await fails(
        'Checked',
        evens(3, -2),
        /^submit::Checked: assert\(n\[i\] >= 0\) failed at kernels.cpp:48, .*\(3, 0, 0\)$/,
      );
      await fails('Checked', evens(20, 5000), /"100% too large"\) failed at kernels.cpp:49, .*\(20, 0, 0\)$/);
      await fails('Checked', evens(31, 7), /value % 2 == 0\) failed at kernels.cpp:24, in int halved\(int\)/);
      await fails('Meeting', evens(17, 13), /n\[i\] != 13/);
      const values = evens(0, 2);
      await run('Checked', GROUPS, [values]);
      assert.deepEqual([values[0], values[31], program.kernel('Checked').parameters.length], [1, 4, 1]);
    });

    test('it has device_global variables of both kinds, constants, and the device library', async () => {
      const [n, y] = [new Int32Array(1), new Float32Array(3)];
      await program.global('weights', i32).write([0, 20, 0, 0]);
      for (const count of [1, 2]) await run('Count', 1, [n]).then(() => assert.equal(n[0], 120 + count));
      assert.deepEqual(
        [...(await program.global('launches', i32).read()), ...(await program.global('base', i32).read())],
        [2, 100],
      );
      await run('Constants', 1, [y]);
      assert.equal(y[0], 3 * 7 + 0.25);
      await run('Libraries', 1, [Float32Array.of(-4, 0, 257.5), y]);
      assert.deepEqual([...y], [0, 2, 258]);
    });

    test('a saved binary keeps its names, fields and assertions', async () => {
      const saved = await device.loadProgram(program.nativeBinary());
      const args = [
        [new Float32Array(2), 2],
        [new Float32Array(1), 1],
      ];
      await assert.rejects(device.run(saved.kernel('Copy'), 1, args), { message: /source\.length <= target\.length/ });
      assert.equal(saved.global('tables::weights', i32).length, 4);
      saved.dispose();
    });
  });

  test(`${device.id}: the images of a linked program share variables, and have their properties`, async () => {
    const sets = {
      'SYCL/specialization constants': { uid1____ZN2nsL4PairE: syclArray([0, 0, 4, 1, 4, 4]) },
      'SYCL/specialization constants default values': { all: syclArray([4, 0x40000000]) },
      'SYCL/kernel param opt': { specialised: syclArray([0b101], 3) },
    };
    const images = [
      { image: kernels },
      { image: second },
      { image: second },
      { image: fixture('specialised', 'assembled'), sets },
    ];
    const program = await device.loadProgram(syclProgram(images, { shared: true }), { specConstants: { Weight: 30 } });
    const out = new Int32Array(6);
    await device.run(program.kernel('SetWeight'), 1, [1]);
    await device.run(program.kernel('Count'), 1, [out]);
    assert.equal(out[0], 131);
    for (const args of [[out], ['unused', out, null]]) {
      await device.run(program.kernel('specialised'), 1, args);
      assert.equal(out[1], (4 + 1) * 2);
      out.fill(0);
    }
    await assert.rejects(
      device.run(program.kernel('specialised'), 1, []),
      invalid(/1 argument, or 3 with those that were dropped/),
    );
    program.dispose();
  });
}
