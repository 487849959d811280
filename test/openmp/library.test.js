// `loadLibrary` of offlane/openmp.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { devices } from 'offlane';
import { loadLibrary } from 'offlane/openmp';
import { failure } from '../behaviour/support.js';
import { outcomeOf, pathInProject, scratchFolder } from '../cli/support.js';
import { buildOpenMp, needsOpenMp } from './support.js';

const SAXPY = 'bool saxpy(int n, float a, const float *restrict x, float y[]);';
const scratch = scratchFolder();
const path = () => buildOpenMp('library.c', '-shared', '-fPIC', '-g');
const load = (device = 'host') => loadLibrary(path(), { device });

for (const device of devices()) {
  test(`calls take effect in order on ${device.id}, on arrays as they were`, needsOpenMp, async () => {
    const library = await load(device);
    const saxpy = library.func(SAXPY);
    const [x, y] = [Float32Array.of(1, 2, 3), new Float32Array(4)];
    const calls = [saxpy(3, 2, x, y), saxpy(2, 10, y.subarray(0, 2), y.subarray(2))];
    x.fill(-1);
    library.dispose();
    assert.deepEqual(await Promise.all(calls), [true, true]);
    assert.deepEqual([...x, ...y], [-1, -1, -1, 2, 4, 26, 40]);
    await assert.rejects(saxpy(3, 2, x, y), failure('DISPOSED'));
  });
}

describe('a library', needsOpenMp, () => {
  let library;
  before(async () => {
    library = await load();
  });
  after(() => library.dispose());

  test('takes and gives each kind of value', async () => {
    const types =
      'int8_t double uint16_t float int double int64_t double int double int double int double int double int float int double';
    const values = types.split(' ').map((type, at) => (type.includes('int') ? at - 1 : at + 0.5));
    const weigh = library.func(`double weigh(${types.replaceAll(' ', ', ')})`);
    assert.equal(
      await weigh(...values),
      values.reduce((sum, value, at) => sum + (at + 1) * value, 0),
    );
    const negate = library.func('int64_t negate(int64_t)');
    assert.deepEqual([await negate(5), await negate(2n ** 62n)], [-5, -(2n ** 62n)]);
    const skip = library.func('const char *skip(const char *text, int count)');
    assert.deepEqual([await skip('a né', 2), await skip(null, 0)], ['né', null]);
    const counter = await library.func('struct counter *make_counter(void)')();
    const count = library.func('int count(void *)');
    assert.deepEqual([await count(counter), await count(counter), await count(Int32Array.of(7))], [1, 2, 8]);
  });

  test('sees a buffer at one address, so data stays mapped between calls', async () => {
    const x = Float32Array.of(1, 2, 3, 4);
    assert.equal(await library.func('int64_t distance(const void *, const void *)')(x.subarray(3), x), -12);
    await library.func('void keep(int, const float *)')(4, x);
    await library.func(SAXPY)(4, 2, new Float32Array(4).fill(1), x);
    assert.deepEqual([...x], [1, 2, 3, 4]);
    await library.func('void take_back(int, float *)')(4, x);
    assert.deepEqual([...x], [3, 4, 5, 6]);
  });

  test('takes arrays that are copied in pieces', async () => {
    const x = new Float32Array(2_500_001).map((_, at) => at % 1000);
    const y = new Float32Array(new SharedArrayBuffer(x.byteLength));
    await library.func(SAXPY)(x.length, 2, x, y);
    assert.equal(
      y.findIndex((value, at) => value !== 2 * x[at]),
      -1,
    );
  });

  test('leaves the event loop running, and survives an array that is detached meanwhile', async () => {
    const [file, result] = [join(scratch, 'go'), new Float32Array(1)];
    const call = library.func('void await_file(const char *, float *)')(file, result);
    await setTimeout(20);
    structuredClone(result, { transfer: [result.buffer] });
    writeFileSync(file, '');
    await assert.rejects(call, failure('INVALID_ARGUMENT', /await_file: argument 1 was detached/));
    assert.equal(await library.func('int64_t negate(int64_t)')(1), -1);
  });

  test('refuses what does not suit a prototype', async () => {
    const [saxpy, x] = [library.func(SAXPY), new Float32Array(1)];
    await assert.rejects(saxpy(1, 1, x), failure('INVALID_ARGUMENT', /takes 4 arguments, not 3/));
    await assert.rejects(
      saxpy(1, 1, new Float64Array(1), x),
      failure('INVALID_ARGUMENT', /argument 2.*not Float32Array/),
    );
    await assert.rejects(saxpy(2 ** 31, 1, x, x), failure('INVALID_ARGUMENT', /argument 0.*within its range/));
    await assert.rejects(saxpy(1, 1, [1], x), failure('INVALID_ARGUMENT', /argument 2.*a typed array/));
    assert.throws(() => library.func('void absent(void)'), failure('INVALID_ARGUMENT', /exports no absent/));
    assert.throws(() => library.func('saxpy'), failure('INVALID_ARGUMENT', /not a C prototype/));
    assert.throws(() => library.func('void saxpy(vector v)'), failure('INVALID_ARGUMENT', /vector/));
  });
});

test('a failure ends the library and not Node, and writes nothing back', needsOpenMp, async () => {
  const [failing, crashing] = await Promise.all([load(), load()]);
  const x = Float32Array.of(1);
  const [first, second] = [failing.func('void take_back(int, float *)')(1, x), failing.func(SAXPY)(1, 1, x, x)];
  await assert.rejects(first, failure('INVALID_ARGUMENT', /^take_back: .*library.c:\d+:\d+: .*present modifier/));
  await assert.rejects(second, failure('DISPOSED', /must be loaded again/));
  assert.equal(x[0], 1);
  await assert.rejects(crashing.func('void crash(void)')(), failure('ABORTED', /ended by SIGSEGV/));
});

test('a file that is no library is refused', needsOpenMp, async () => {
  await assert.rejects(loadLibrary(join(scratch, 'absent.so')), failure('INVALID_ARGUMENT', /no such file/));
  await assert.rejects(loadLibrary(pathInProject('package.json')), failure('INVALID_IMAGE', /not a shared library/));
  await assert.rejects(loadLibrary(process.execPath), failure('INVALID_IMAGE', /cannot dynamically load/));
});

test('Node exits by itself beside an idle library, and at once beside a busy one', needsOpenMp, async () => {
  for (const ending of [
    '',
    "library.func('void await_file(const char *, void *)')('', null); setTimeout(process.exit, 50);",
  ]) {
    const script = `import { loadLibrary } from 'offlane/openmp';
      const library = await loadLibrary(${JSON.stringify(path())}, { device: 'host' });
      console.log(await library.func('int process_id(void)')()); ${ending}`;
    const options = { cwd: pathInProject(''), timeout: 60_000 };
    const { status, stdout } = await outcomeOf(process.execPath, ['--input-type=module', '-e', script], options);
    assert.equal(status, 0);
    const maps = `/proc/${Number(stdout)}/maps`;
    assert.equal(existsSync(maps) ? readFileSync(maps, 'utf8') : '', '');
  }
});

test('a signal that ends Node leaves neither the library nor its files', needsOpenMp, async () => {
  const TMPDIR = join(scratch, 'temporary files');
  mkdirSync(TMPDIR);
  const script = `import { loadLibrary } from 'offlane/openmp';
    const [idle, busy] = await Promise.all([0, 1].map(() => loadLibrary(${JSON.stringify(path())}, { device: 'host' })));
    busy.func('void await_file(const char *, void *)')('', null);
    setTimeout(() => process.kill(process.pid, 'SIGINT'), 50, idle);`;
  const options = { cwd: pathInProject(''), env: { ...process.env, TMPDIR }, timeout: 60_000 };
  // The pipes close only once the libraries have ended too.
  const { status } = await outcomeOf(process.execPath, ['--input-type=module', '-e', script], options);
  assert.deepEqual([status, readdirSync(TMPDIR)], ['SIGINT', []]);
});
