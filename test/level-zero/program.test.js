import { testDriverBed } from '../support/level-zero-beds.js';
import { assemble, compileOpenCl, fixture, testOn } from './support.js';

const bed = testDriverBed();
const compiled = (...names) => names.map((name) => compileOpenCl(fixture(`${name}.cl`)));

testOn(
  bed,
  "options are joined, and spelt the driver's way",
  { env: { LIBOMPTARGET_LEVEL_ZERO_COMPILATION_OPTIONS: '-g -O0' } },
  async ({ assert, driver }, image) => {
    const { selectDevice } = await import('offlane');
    await selectDevice('level_zero').loadProgram(image, { buildOptions: '-foffload-fp32-prec-div -DO2=-O2' });
    const wanted =
      /^-cl-std=CL2.0 -g -ze-opt-disable -ze-fp32-correctly-rounded-divide-sqrt -DO2=-O2 -cl-take-global-address /;
    assert.match(driver.calls('zeModuleCreate')[0].flags, wanted);
  },
);

testOn(bed, 'only TypeScript kernels are built to round correctly', async ({ assert, driver }, image) => {
  const { open, kernel, inout, f32 } = await import('./test/level-zero/child.js');
  const { device } = await open(image);
  await device.prepare(
    kernel({ args: [inout(f32)] }, (_, x) => {
      x[0] = Math.sqrt(x[0]);
    }),
  );
  assert.deepEqual(
    driver.calls('zeModuleCreate').map(({ flags }) => flags.includes('correctly-rounded')),
    // The image, and then the kernel's usual and general variants.
    [false, true, true],
  );
});

testOn(
  bed,
  'specialization constants are applied, and kept apart in the cache',
  { env: { INTEL_ENABLE_OFFLOAD_ANNOTATIONS: '' }, args: () => [assemble(fixture('spec-constants.spvasm'))] },
  async ({ assert }, image) => {
    const { selectDevice } = await import('offlane');
    const device = selectDevice('level_zero');
    for (const [specConstants, expected] of [
      [{}, 70],
      [{ 7: 8 }, 8],
      [{ 7: 9 }, 9],
      [{ 7: 8 }, 8],
    ]) {
      const out = new Uint32Array(2);
      await device.run((await device.loadProgram(image, { specConstants })).kernel('constants'), 1, [out]);
      assert.deepEqual([...out], [expected, 1]);
    }
  },
);

for (const [linking, without, calls] of [
  ['statically', [], ['ModuleCreate']],
  ['dynamically', ['ZE_experimental_module_program'], ['ModuleCreate', 'ModuleCreate', 'ModuleDynamicLink']],
]) {
  testOn(
    testDriverBed({ without }),
    `images are linked ${linking}, and saved as one binary`,
    { args: () => [compiled('caller', 'library'), calls] },
    async ({ assert, driver }, images, calls) => {
      const { open, callsDuring } = await import('./test/level-zero/child.js');
      assert.deepEqual(await callsDuring(driver, /^zeModule(Create|DynamicLink)$/, () => open(images)), calls);
      const { device, program, caller } = await open(images);
      const x = Int32Array.of(1, 2);
      await device.run(caller, 2, [x]);
      await device.run((await open(program.nativeBinary())).caller, 2, [x]);
      assert.deepEqual([...x], [9, 18]);
    },
  );
}

testOn(
  bed,
  'a missing import fails the build, with the log',
  { args: () => compiled('caller') },
  async ({ assert }, image) => {
    const { open } = await import('./test/level-zero/child.js');
    await assert.rejects(open(image), { code: 'BUILD_FAILED', message: /triple/ });
  },
);

testOn(
  bed,
  'globals are found by name, with their size',
  { args: () => compiled('globals') },
  async ({ assert }, image) => {
    const { open, i32, i64 } = await import('./test/level-zero/child.js');
    const { device, program, count } = await open(image);
    const counters = program.global('counters', i32);
    await device.run(count, 3, [10]);
    assert.deepEqual([...(await counters.read())], [11, 12, 13]);
    await assert.rejects(async () => counters.write(new Int32Array(4)), { code: /INVALID_ARGUMENT|OUT_OF_BOUNDS/ });
    assert.throws(() => program.global('counters', i64), { code: 'INVALID_ARGUMENT' });
    assert.throws(() => program.global('absent', i32), { code: 'INVALID_ARGUMENT' });
  },
);

testOn(bed, "a TypeScript kernel's native binary keeps its signature, and damage is noticed", async ({ assert }) => {
  const { open, kernel, inout, i32 } = await import('./test/level-zero/child.js');
  const bump = kernel({ name: 'bump', args: [inout(i32), i32] }, (k, x, by) => {
    x[k.globalId.x] += by;
  });
  const binary = (await open(bump.toSpirv())).program.nativeBinary();
  const { device, program, bump: loaded } = await open(binary);
  const x = Int32Array.of(1, 2, 3);
  await device.run(loaded, 3, [x, 4]);
  assert.deepEqual([...x], [5, 6, 7]);
  await assert.rejects(device.run(loaded, 4, [x, 4]), { code: 'OUT_OF_BOUNDS' });
  await open(program.nativeBinary());
  binary[binary.length >> 1] ^= 1;
  await assert.rejects(open(binary), { code: 'INVALID_IMAGE', message: /changed since it was saved/ });
});

testOn(bed, 'a native binary of the first format still runs', async ({ assert }) => {
  const { open } = await import('./test/level-zero/child.js');
  const { oldBinary } = await import('./test/compiler/saved/files.js');
  const { device, bump, constants } = await open(oldBinary('level-zero'));
  const [x, out] = [Int32Array.of(1, 2), new Int32Array(2)];
  await device.run(bump, 2, [x, 4]);
  await device.run(constants, 1, [out]);
  assert.deepEqual([...x, out[0]], [5, 6, 123]);
});

testOn(
  bed,
  'a second build comes from the disk, unless the driver refuses what is there',
  async ({ assert, driver }, image) => {
    const { open } = await import('./test/level-zero/child.js');
    const [SPIRV, NATIVE] = [0, 1];
    async function formatsBuilt() {
      driver.clearCalls();
      const { device, add } = await open(image);
      const x = Int32Array.of(1);
      await device.run(add, 1, [x, 1]);
      assert.equal(x[0], 2);
      return driver.calls('zeModuleCreate').map(({ format }) => format);
    }
    assert.deepEqual(await formatsBuilt(), [SPIRV]);
    assert.deepEqual(await formatsBuilt(), [NATIVE]);
    driver.setFaults({ call: 'zeModuleCreate', result: 0x7800000f });
    assert.equal((await formatsBuilt()).at(-1), SPIRV);
  },
);

testOn(
  bed,
  'where the application has fixed small stacks in koffi, builds run on the calling thread',
  async ({ assert }, image) => {
    (await import('koffi')).default.load('libc.so.6');
    const { open } = await import('./test/level-zero/child.js');
    const { canCompileAsync } = await import('./dist/core/koffi.js');
    assert.equal(canCompileAsync(), false);
    assert.ok((await open(image)).add);
  },
);
