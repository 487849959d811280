// The device runtime. Each program in programs/device checks its own results, and prints only what is wrong.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { devices, selectDevice } from 'offlane';
import { outcomeOf, pathInProject } from '../cli/support.js';
import { testDriverBed } from '../support/level-zero-beds.js';
import { assertRuns, buildOpenMp, CLI, execOpenMp, needsOpenMp } from './support.js';

const EXTENSIONS = [
  'INTEL_function_pointers',
  'EXT_shader_atomic_float_add',
  'EXT_relaxed_printf_string_address_space',
];
const UNOPTIMISED = ['-Xarch_device', '-O0'];
const env = { OFFLANE_HOST_CODE: 'wasm' };

function build(name, ...flags) {
  const extensions = `--spirv-ext=${EXTENSIONS.map((extension) => `+SPV_${extension}`)}`;
  return buildOpenMp(`device/${name}`, '-mllvm', extensions, '-latomic', ...flags);
}

const PROGRAMS = [
  ['loops.c'],
  ['grids.c', '-O3', '-g'],
  ['grids.c', ...UNOPTIMISED],
  ['reductions.c'],
  ['teams.c'],
  ['exclusion.c'],
  ['library.c'],
  ['unoptimised.c', ...UNOPTIMISED],
  ['classes.cpp', ...UNOPTIMISED],
];

for (const { id: device } of devices()) {
  describe(`on ${device}`, needsOpenMp, () => {
    for (const program of PROGRAMS) test(program.join(' '), () => assertRuns(build(...program), [], { device, env }));
    test('a program of two files', () => {
      const other = pathInProject('test/openmp/programs/device/other-file.cpp');
      return assertRuns(build('files.cpp', ...UNOPTIMISED, other), [], { device, env });
    });
  });
}

const bed = testDriverBed();

describe('on the Level Zero test driver', { skip: needsOpenMp.skip || bed.skip }, () => {
  for (const name of ['teams.c', 'exclusion.c']) {
    test(name, async () => {
      const { status, misuse } = await bed.run([CLI, 'exec', '--device', 'level_zero:0', build(name)], {
        allow: ['leaks'],
      });
      assert.deepEqual({ status, misuse }, { status: 0, misuse: [] });
    });
  }
});

test('an image can be inspected, but does not load without its program', needsOpenMp, async () => {
  const { stdout } = await outcomeOf(process.execPath, [CLI, 'inspect', build('teams.c')]);
  assert.match(stdout, /__omp_offloading_\w+_main_l\d+/);
  const loading = selectDevice('host').loadProgram(readFileSync(build('teams.c')));
  await assert.rejects(loading, /has OpenMP regions. Run its program with `offlane exec`/);
});

test('a variable is never taken for a static one of another file', needsOpenMp, async () => {
  const other = pathInProject('test/openmp/programs/device/namesake-static.c');
  const { status, stderr } = await execOpenMp(build('namesake.c', other), [], { env });
  assert.equal(status, 1);
  assert.match(stderr, /several variables named level.*--create-library/);
  await assertRuns(build('namesake.c', other, '-Xoffload-linker', '--create-library'), [], { env });
});

describe("another file's function with the name of a built-in", needsOpenMp, () => {
  const other = pathInProject('test/openmp/programs/device/built-in-names-defined.c');
  const buildWith = (...flags) => build('built-in-names.c', ...UNOPTIMISED, '-fno-exceptions', ...flags, other);

  for (const language of ['c', 'c++']) {
    test(`is called in ${language}`, () => assertRuns(buildWith('-x', language), [], { env }));

    test(`is refused in ${language} where clang leaves no trace of the call`, async () => {
      const { status, stderr } = await execOpenMp(buildWith('-DWITH_DOT', '-x', language), [], { env });
      assert.equal(status, 1);
      assert.match(stderr, /a call of dot from another file.*Rename it/);
    });
  }
});

describe('a region', needsOpenMp, () => {
  const run = (name, more) => execOpenMp(build('failures.c'), [name], { env: { ...env, ...more } });

  async function assertFails(name, message) {
    const { status, stderr } = await run(name);
    assert.notEqual(status, 0);
    assert.match(stderr, message);
  }

  test('prints, though others in its image cannot be built', async () => {
    const stdout = 'café| café|ca |7\nfirst 3 1.50 1099511627776\n100% of one thread\n';
    assert.deepEqual(await run('print'), { status: 0, stdout, stderr: '' });
  });

  test('ends at a failed assertion, whoever waits for that thread', () =>
    assertFails('assert', /assert\(omp_get_thread_num\(\) != three\) failed at .*failures\.c:30/));

  test('recurses as far as its stack allows', async () => {
    await assertFails('recurse', /depth has filled the stack of 8192 bytes; raise LIBOMPTARGET_STACK_SIZE/);
    assert.equal((await run('recurse', { LIBOMPTARGET_STACK_SIZE: '65536' })).stdout, '900\n');
  });

  test('names a function that the device lacks', () => assertFails('missing', /line 39.* it uses rand, which/));

  test("is refused if clang's optimiser has dropped some of it", async () => {
    await assertFails('task', /left out the body of one of its tasks.*-Xarch_device -O0/);
    await assertFails('reduce', /left out the combiner/);
  });
});
