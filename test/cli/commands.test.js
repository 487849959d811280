import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { devices, f32, f64, input, kernel, output } from 'offlane';
import { decodeNpy, encodeNpy } from '../../dist/npy/format.js';
import { testDriverBed } from '../support/level-zero-beds.js';
import { needs } from '../support/tools.js';
import { outcomeOf, pathInProject, scratchFolder } from './support.js';

const cwd = scratchFolder();
const MAIN = pathInProject('dist/cli/main.js');
const PATHS = {
  KERNELS: pathInProject('test/cli/kernels.js'),
  BASIC: pathInProject('test/behaviour/fixtures/basic.spv'),
  GRAVITY: pathInProject('examples/gravity.spv'),
  CALLER: pathInProject('test/behaviour/fixtures/caller.spv'),
};

function offlane(line, env = {}) {
  const args = line.split(' ').map((word) => PATHS[word] ?? word);
  return outcomeOf(process.execPath, [MAIN, ...args], { cwd, env: { ...process.env, ...env } });
}

async function textOf(line) {
  const { status, stdout, stderr } = await offlane(line);
  assert.equal(status, 0, stderr);
  return stdout;
}

const dataOf = async (line) => JSON.parse(await textOf(`${line} --json`));

function save(name, type, shape, values) {
  writeFileSync(join(cwd, name), encodeNpy({ type, shape, data: type.arrayClass.from(values) }));
}

const load = (name) => decodeNpy(name, readFileSync(join(cwd, name)));

describe('the command line', { concurrency: 2 }, () => {
  before(async () => {
    await textOf('compile KERNELS');
    save('x.npy', f32, [2, 2], [1, 2, 3, 4]);
    save('doubles.npy', f64, [4], [1, 2, 3, 4]);
    save('half.npy', f64, [], [0.5]);
    writeFileSync(
      join(cwd, 'stranger.mjs'),
      `import { kernel } from '${import.meta.resolve('offlane')}';\nkernel({ args: [] }, () => outside);`,
    );
  });

  test('every command has help', async () => {
    const names = [...(await textOf('--help')).matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
    assert.deepEqual(names, ['devices', 'doctor', 'inspect', 'compile', 'run', 'exec', 'bench']);
    for (const name of names)
      assert.match(await textOf(`${name} --help`), new RegExp(`^Usage: offlane ${name}.*--json`, 's'));
  });

  test('devices lists each device with its limits', async () => {
    const listed = (await dataOf('devices')).platforms.flatMap((platform) => platform.devices);
    assert.deepEqual(
      listed.map(({ id }) => id).sort(),
      devices()
        .map(({ id }) => id)
        .sort(),
    );
    assert.match(await textOf('devices host'), /^host: .*\n {2}host:0 .*local memory/s);
  });

  test('doctor tests each device, and says why a back end has none', async () => {
    const { ok, backends } = await dataOf('doctor');
    assert.equal(ok, true);
    for (const { status, reason, remedy, devices: tested } of backends) {
      if (status === 'absent') assert.ok(reason && remedy);
      else
        assert.deepEqual(
          tested[0].tests.map(({ passed }) => passed),
          [true, true, true, true],
        );
    }
  });

  test('doctor reports a selector that hides devices, and a bad setting', async () => {
    const hidden = await offlane('doctor', { ONEAPI_DEVICE_SELECTOR: 'cuda:99' });
    assert.match(hidden.stdout, /host: hidden\n.*ONEAPI_DEVICE_SELECTOR hides host:0.*No device can be used/s);
    const broken = await offlane('doctor', { OFFLANE_HOST_THREADS: 'many', ONEAPI_DEVICE_SELECTOR: 'host:0' });
    assert.match(broken.stdout, /host: broken\n.*OFFLANE_HOST_THREADS is "many"/);
    assert.deepEqual([hidden.status, broken.status], [1, 1]);
  });

  const bed = testDriverBed({ cards: [{ tiles: 2 }] });
  test('devices shows tiles within their card', { skip: bed.skip }, async () => {
    const { stdout } = await bed.run([MAIN, 'devices', 'level_zero'], {
      env: { ZE_FLAT_DEVICE_HIERARCHY: 'COMPOSITE' },
    });
    assert.match(stdout, /^ {2}level_zero:0 .*^ {4}level_zero:0\.1 /ms);
  });

  test('inspect shows signatures, and who can run the image', async () => {
    assert.match(
      await textOf('inspect saxpy.spv'),
      /kernel\(a: f32, x: input\(f32\), y: inout\(f32\)\).*host:0 +can run it/s,
    );
    const { container, devices: verdicts } = await dataOf('inspect CALLER --device host');
    assert.equal(container.format, 'SPIR-V');
    assert.deepEqual(
      verdicts.map(({ canRun }) => canRun),
      [false],
    );
  });

  test('compile prints IR, PTX and C, of a module or an image', async () => {
    assert.match(await textOf('compile KERNELS --to ir -k saxpy'), /\bstore\b/);
    assert.match(await textOf('compile BASIC --to ptx -k add'), /\.entry k0_add/);
    const { kernels } = await dataOf('compile KERNELS --to c --out made/c');
    assert.deepEqual(
      kernels.map(({ name }) => name),
      ['ramp', 'saxpy'],
    );
    assert.match(readFileSync(join(cwd, kernels[0].file), 'utf8'), /typedef/);
  });

  test('run takes and gives .npy files, and keeps their shape', async () => {
    await textOf('run saxpy.spv saxpy -2.5 x.npy x.npy --global 4 --out y=y.npy');
    assert.deepEqual(load('y.npy'), { type: f32, shape: [2, 2], data: Float32Array.of(-1.5, -3, -4.5, -6) });
    await textOf('run saxpy.spv saxpy half.npy x.npy y.npy --global 4 --out 2=y.npy');
    assert.deepEqual([...load('y.npy').data], [-1, -2, -3, -4]);
    assert.deepEqual([...load('x.npy').data], [1, 2, 3, 4]);
  });

  test('a kernel that declares ranks gets the shapes of its files', async () => {
    const transpose = kernel({ args: [input(f32, 2), output(f32, 2)] }, ({ globalId: { x, y } }, from, to) => {
      to[x][y] = from[y][x];
    });
    writeFileSync(join(cwd, 'transpose.spv'), transpose.toSpirv());
    save('wide.npy', f32, [2, 3], [1, 2, 3, 4, 5, 6]);
    await textOf('run transpose.spv kernel wide.npy zeros:f32:3x2 -g 3x2 --out to=tall.npy');
    assert.deepEqual(load('tall.npy'), { type: f32, shape: [3, 2], data: Float32Array.of(1, 4, 2, 5, 3, 6) });
    const { stderr } = await offlane('run transpose.spv kernel f32:1,2 zeros:f32:3x2 -g 1');
    assert.match(stderr, /\(from\) is input\(f32, 2\), but its array has the shape \[2\]/);
  });

  test('run takes bigints, structs, lists, zeros and local memory', async () => {
    const valuesOf = async (line) => (await dataOf(line)).arrays.map(({ values }) => values);
    assert.deepEqual(await valuesOf('run ramp.spv ramp 9007199254740993 {"step":-2} zeros:i64:2 -g 2'), [
      ['9007199254740993', '9007199254740991'],
    ]);
    assert.deepEqual(await valuesOf('run saxpy.spv kernel 1 f32: zeros:f32:0 -g 0'), [[]]);
    assert.deepEqual(await valuesOf('run BASIC add i32:1,2 i32:10,-20 zeros:i32:2 -g 2'), [
      [1, 2],
      [10, -20],
      [11, -18],
    ]);
    const [, pulls] = await valuesOf('run GRAVITY accelerate f32:0,0,0,1,3,0,0,125 zeros:f32:2x4 4 local:32 -g 2 -l 2');
    assert.ok(Math.abs(pulls[0] - 3) < 1e-5, `${pulls}`);
  });

  test('compile, inspect and run take sources, and what is saved needs no clang', needs('clang-22'), async () => {
    mkdirSync(join(cwd, 'kernels'));
    writeFileSync(join(cwd, 'kernels/factor.h'), '#define FACTOR (BASE + 1)');
    const openCl = 'kernel void scale(global float *x) { x[get_global_id(0)] *= FACTOR; }';
    writeFileSync(join(cwd, 'kernels/scale.cl'), `#include "factor.h"\n${openCl}`);
    writeFileSync(join(cwd, 'twice.cu'), '__global__ void twice(double *x) { x[threadIdx.x] *= 2; }');
    assert.match(await textOf('run twice.cu twice f64:1,2 -g 2 -l 2'), /\(x\): f64\[2\] 2 4/);
    assert.match(await textOf('inspect kernels/scale.cl -DBASE=1 -d host'), /scale\(x: pointer to f32\)/);
    assert.match(await textOf('compile kernels/scale.cl -D BASE=2'), /wrote scale\.spv \(kernels: scale\)/);
    const withoutClang = { OFFLANE_CLANG: 'no-such-clang' };
    assert.match((await offlane('run scale.spv scale f32:1,2 -g 2', withoutClang)).stdout, / 3 6\n/);

    const failures = [
      ['run scale.spv scale f64:1,2 -g 2', {}, 2, /is pointer to f32, but f64:1,2 holds f64; convert it/],
      ['compile kernels/scale.cl', {}, 1, /scale\.cl:2:.*undeclared identifier 'BASE'/],
      ['compile twice.cu', withoutClang, 4, /needs clang 15 or later.*apt install clang/],
    ];
    for (const [line, env, code, message] of failures) {
      const { status, stderr } = await offlane(line, env);
      assert.equal(status, code);
      assert.match(stderr, message);
    }
  });

  test('run keeps -0, and takes large integers in a struct as --json prints them', async () => {
    const line = 'run saxpy.spv saxpy -1 f32:0 f32:-0 -g 1';
    assert.deepEqual((await dataOf(line)).arrays[0].values, [-0]);
    assert.match(await textOf(line), / -0\n$/);
    const { arrays } = await dataOf('run ramp.spv ramp 0 {"step":"9007199254740993"} zeros:i64:2 -g 2');
    assert.deepEqual(arrays[0].values, ['0', '9007199254740993']);
  });

  test('what a module or a kernel prints stays out of the JSON', async () => {
    const loud = `import { bool, input, kernel } from '${import.meta.resolve('offlane')}';
      console.log('imported');
      export const say = kernel({ args: [input(bool)] }, (k, flags) => k.print(flags[0], flags[1]));`;
    writeFileSync(join(cwd, 'loud.mjs'), loud);
    assert.equal((await dataOf('compile loud.mjs')).kernels[0].file, 'say.spv');
    const { stdout, stderr } = await offlane('run say.spv say bool:1,false -g 1 --json');
    assert.deepEqual([JSON.parse(stdout).kernel, stderr], ['say', 'true false\n']);
  });

  test('a reader that leaves early is no failure, and a full disk is', async () => {
    const unread = spawn(process.execPath, [MAIN, 'devices', 'cuda:99', '--json']);
    unread.stdout.destroy();
    unread.stderr.destroy();
    assert.deepEqual(await once(unread, 'exit'), [4, null]);
    const full = await outcomeOf('sh', ['-c', '"$0" "$1" --help >/dev/full', process.execPath, MAIN]);
    assert.deepEqual(
      [full.status, full.stderr],
      [3, 'offlane: the output cannot be written: no space left on device\n'],
    );
  });

  test('bench measures, with its progress apart from its data', async () => {
    const { stdout, stderr } = await offlane('bench host --seconds 0 --json');
    const [{ results }] = JSON.parse(stdout).devices;
    assert.deepEqual(
      results.map(({ name }) => name),
      ['bandwidth', 'write', 'read', 'f32', 'f64', 'launch', 'roundTrip'],
    );
    assert.ok(results.every(({ value }) => value > 0));
    assert.match(stderr, /^\[7\/7\] host:0/m);
  });

  const MISTAKES = [
    [1, 'run saxpy.spv saxpy 2 x.npy x.npy -g 5 -o 2=spoilt.npy', /index 4/],
    [2, 'launch', /no command "launch"/],
    [2, 'devices --all', /Unknown option '--all'/],
    [2, 'inspect', /needs IMAGE/],
    [2, 'compile KERNELS -k notAKernel', /it has ramp, saxpy/],
    [2, 'run saxpy.spv saxpy 2 x.npy x.npy', /--global/],
    [2, 'run saxpy.spv saxpy 2 x.npy x.npy -g 1,000', /not a size/],
    [2, 'run saxpy.spv saxpy 2 x.npy -g 4', /takes 3 arguments, not 2/],
    [2, 'run saxpy.spv saxpy 2,5 x.npy x.npy -g 4', /argument 0 \(a\) is "2,5"/],
    [2, 'run saxpy.spv saxpy 2 doubles.npy x.npy -g 4', /doubles.npy holds f64/],
    [2, 'run saxpy.spv saxpy 2 x.npy x.npy -g 4 -o a=spoilt.npy', /those are 1 \(x\), 2 \(y\)/],
    [2, 'run saxpy.spv saxpy 2 1,2,3 x.npy -g 3', /starts with its type/],
    [3, 'run KERNELS saxpy -g 1', /is a module, not an image; offlane compile/],
    [4, 'inspect saxpy.spv --device cuda:99', /no device matches/],
    [3, 'inspect missing.spv', /missing.spv: cannot be read: no such file/],
    [3, 'inspect x.npy', /x.npy: The image is/],
    [3, 'compile stranger.mjs', /outside/],
    [3, 'run saxpy.spv saxpy 2 saxpy.spv x.npy -g 4', /not a .npy file/],
    [3, 'compile KERNELS --out /proc/offlane/made', /cannot be written/],
    [4, 'devices cuda:99', /no device matches/],
  ];
  for (const [expected, line, message] of MISTAKES) {
    test(`"${line}" ends with ${expected}`, async () => {
      const { status, stdout, stderr } = await offlane(`${line} --json`);
      assert.equal(status, expected, stderr);
      assert.match(stderr, message);
      assert.match(JSON.parse(stdout).error.message, message);
      assert.equal(existsSync(join(cwd, 'spoilt.npy')), false);
    });
  }
});
