// device.compileProgram. The behaviour suite also compiles each of its sources this way.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { selectDevice, u32 } from 'offlane';
import { compileSource } from '../../dist/llvm/clang/compile.js';
import { reflect } from '../../dist/spirv/reflect.js';
import { sourceOf } from '../behaviour/images/fixtures.js';
import { scratchFolder } from '../cli/support.js';
import { findTool, needs } from '../support/tools.js';
import { checkValid } from './support.js';

const CLANG = needs('clang-22');
const device = selectDevice(process.env.DEVICE ?? 'host');
const folder = scratchFolder();

async function withEnvironment(settings, use) {
  const before = { ...process.env };
  Object.assign(process.env, settings);
  try {
    return await use();
  } finally {
    for (const name of Object.keys(settings)) {
      if (name in before) process.env[name] = before[name];
      else delete process.env[name];
    }
  }
}

async function compute(body, inputs, options) {
  const program = await device.compileProgram(`kernel void k(global int *x) {\n${body}\n}`, { options });
  const x = Int32Array.from(inputs);
  await device.run(program.kernel('k'), 1, [x]);
  program.dispose();
  return [...x];
}

for (const clang of ['clang-15', 'clang-22']) {
  test(`${clang}: what LLVM's SPIR-V producers get wrong comes out right`, needs(clang), async () => {
    const body = `int a = x[0], b = x[1], product = (uint)a * (uint)b;
      x[0] = convert_long(a) >> 40;
      x[1] = convert_char_sat(a);
      x[2] = a != 0 && product / a != b;
      __builtin_memcpy(x + 3, &a, 3);
      switch (b % 4) { case 1: x[4] = 10; break; case 2: x[4] = 25; break; case -2: x[4] = 7; break; case 3: x[4] = a; }
      x[5] = dot(as_uchar4(a), as_char4(b)) + 1000 * dot(as_char4(a), as_char4(b));`;
    for (const options of ['-O0', '-O2']) {
      const results = await withEnvironment({ OFFLANE_CLANG: findTool(clang) }, () =>
        compute(body, [-200, 0x01000002, 0, 0x55000000, 0, 0], options),
      );
      assert.deepEqual(results, [-1, -128, 1, 0x55ffff38, 25, 56 * 2 + 255 + 1000 * (56 * 2 - 1)]);
    }
  });

  test(`${clang}: spirv-val accepts what the sources become`, needs(clang, 'spirv-val'), async () => {
    for (const name of ['atomics', 'lanes', 'pictures', 'printing', 'cuda']) {
      const source = { ...sourceOf(name), options: [] };
      checkValid((await withEnvironment({ OFFLANE_CLANG: findTool(clang) }, () => compileSource(source))).spirv);
    }
  });
}

test('a program is cached, and follows every change to what it includes', CLANG, async () => {
  const [calls, clang] = [join(folder, 'calls'), join(folder, 'clang')];
  writeFileSync(clang, `#!/bin/sh\necho "$@" >> '${calls}'\nexec '${findTool('clang-22')}' "$@"`, { mode: 0o755 });
  const compilations = () => readFileSync(calls, 'utf8').match(/-emit-llvm/g).length;
  const early = scratchFolder();
  const valueNow = async () => (await compute('x[0] =\n#include "value.h"\n;', [0], ['-I', early, `-I${folder}`]))[0];
  await withEnvironment({ OFFLANE_CLANG: clang, OFFLANE_CACHE: join(folder, 'cache') }, async () => {
    writeFileSync(join(folder, 'value.h'), '1');
    assert.deepEqual([await valueNow(), await valueNow(), compilations()], [1, 1, 1]);
    writeFileSync(join(folder, 'value.h'), '2');
    assert.equal(await valueNow(), 2);
    // A new file hides the old one.
    writeFileSync(join(early, 'value.h'), '3');
    assert.equal(await valueNow(), 3);
  });
});

test('options stay words, and only those that are about the source are taken', CLANG, async () => {
  assert.deepEqual(await compute('x[0] = SUM * N;', [0], '-D "SUM=(1 + 2)" -DN=$X -D$X=5 -cl-mad-enable'), [15]);
  for (const options of ['-o x', '-Xclang -load', '-fplugin=x', '-Wp,-MD,x', '@file', '-I @file', '-D', '"', [1], 3]) {
    await assert.rejects(compute('', [0], options), { code: 'INVALID_ARGUMENT' });
  }
  await assert.rejects(device.compileProgram(Buffer.alloc(4)), { code: 'INVALID_ARGUMENT', message: /not a string/ });
  await assert.rejects(device.compileProgram('', { language: 'c' }), { code: 'INVALID_ARGUMENT', message: /opencl/ });
});

test('for a device without doubles, a source has them only if it asks for them', CLANG, async () => {
  const needsDoubles = async (factor, lacksDoubles) => {
    const text = `kernel void k(global float *x) { printf("%f", *x * ${factor}); }`;
    return reflect((await compileSource({ text, language: 'opencl', options: [], lacksDoubles })).spirv).needs.f64;
  };
  assert.equal(await needsDoubles('0.1', false), true);
  assert.equal(await needsDoubles('0.1', true), false);
  assert.equal(await needsDoubles('(double)0.1', true), true);
});

test('errors name their cause', CLANG, async () => {
  const cases = [
    [
      'opencl',
      'kernel void k() {\n  missing = 1;\n}',
      'BUILD_FAILED',
      /:2:3: error: use of undeclared identifier 'missing'/,
    ],
    ['opencl', 'int absent(int); kernel void k(global int *x) { *x = absent(1); }', 'BUILD_FAILED', /calls absent/],
    [
      'opencl',
      'int f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2); } kernel void k(global int *x) { *x = f(*x); }',
      'UNSUPPORTED',
      /recurs/,
    ],
    ['cuda', '__global__ void k(long *x) { *x = clock64(); }', 'BUILD_FAILED', /undeclared identifier 'clock64'/],
    ['cuda', '__global__ void k(long *x) { *x = clock64(); }', 'BUILD_FAILED', /clock64/],
    ['cuda', '__global__ void k() { asm volatile("exit;"); }', 'UNSUPPORTED', /inline assembly/],
  ];
  for (const [language, text, code, message] of cases) {
    await assert.rejects(device.compileProgram(text, { language }), { code, message });
  }
});

test('without a clang that will do, the error says how to get one', async () => {
  const old = join(scratchFolder(), 'clang-14');
  writeFileSync(old, '#!/bin/sh\necho "clang version 14.0.6"', { mode: 0o755 });
  const refusal = (PATH, message) =>
    withEnvironment({ PATH, OFFLANE_CLANG: '' }, () =>
      assert.rejects(device.compileProgram(''), { code: 'UNSUPPORTED', message }),
    );
  await refusal('', /needs clang 15 or later, but there is none on the PATH\. Install it with `apt install clang`/);
  await refusal(join(old, '..'), /clang-14 is version 14\. Install/);
});

test('CUDA C prints', CLANG, () => {
  const script = `import { selectDevice } from 'offlane';
    const device = selectDevice('host');
    const text = '__global__ void k(float x) { printf("%s %u %.1f\\\\n", "lane", threadIdx.x, x); }';
    await device.run((await device.compileProgram(text, { language: 'cuda' })).kernel('k'), 1, [1.5]);`;
  assert.equal(
    execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' }),
    'lane 0 1.5\n',
  );
});

test('a source that only OpenCL C 1.2 allows is compiled as that, and follows its own includes', CLANG, async () => {
  const header = join(folder, 'old.h');
  const source = `#if __OPENCL_C_VERSION__ < 200
    #include "old.h"
    #else
    #define STEP 0
    #endif
    void add(private int *to) { *to += STEP; }
    void pass(int *to) { add(to); }
    kernel void k(global int *x) { int pipe = 1; pass(&pipe); *x = pipe; }`;
  for (const step of [2, 3]) {
    writeFileSync(header, `\uFEFF#define STEP ${step}\r\n`);
    const x = new Int32Array(1);
    await device.run((await device.compileProgram(source, { options: ['-I', folder] })).kernel('k'), 1, [x]);
    assert.equal(x[0], 1 + step);
  }
  await assert.rejects(device.compileProgram(source, { options: '-cl-std=CL2.0' }), { code: 'BUILD_FAILED' });
});

for (const clang of ['clang-15', 'clang-22']) {
  test(`${clang}: the unused functions of a long source change nothing in its image`, needs(clang), async () => {
    const used = `__attribute__((noinline)) int inner(int a) { return a * a + 1; }
      __attribute__((noinline)) int outer(int a) { return inner(a) + inner(a + 1); }
      kernel void k(global int *x) { x[0] = outer(x[0]); }`;
    const unused = Array.from({ length: 2500 }, (_, at) => `int unused${at}(int a) { return outer(a) + ${at}; }`);
    const sizeOf = async (text) => (await compileSource({ text, language: 'opencl', options: [] })).spirv.length;
    await withEnvironment({ OFFLANE_CLANG: findTool(clang) }, async () => {
      assert.equal(await sizeOf([used, ...unused].join('\n')), await sizeOf(used));
    });
  });
}

test('a source of the other language, or with code for the host, gets a remedy', CLANG, async () => {
  const kernel = '__global__ void k(int *x) { *x = 1; }';
  const cuda = { language: 'cuda', options: '-arch=sm_80 --std=c++14 -lineinfo' };
  assert.deepEqual((await device.compileProgram(kernel, cuda)).kernelNames, ['k']);
  await assert.rejects(device.compileProgram(kernel), /needs \{ language: 'cuda' \}.*\n.*unknown type name/);
  await assert.rejects(device.compileProgram('kernel void k() {}', cuda), /needs \{ language: 'opencl' \}/);
  await assert.rejects(
    device.compileProgram(`${kernel} int main() { cudaFree(0); }`, cuda),
    /Leave out the host's code/,
  );
});

test(
  "CUDA's assert is a fault, even in a function that stays a call, and ends only its own thread",
  CLANG,
  async () => {
    const rounds = Array.from({ length: 60 }, (_, round) => `a = (a ^ a >> 7) * 5 + ${round};`).join(' ');
    const source = `__device__ __noinline__ unsigned check(unsigned a, int bad) { assert(threadIdx.x != bad); ${rounds} return a; }
    __device__ __noinline__ unsigned twice(unsigned a, int bad) { return check(check(a, -1), bad) + 1; }
    __global__ void k(unsigned *done, int bad) {
      unsigned a = threadIdx.x;
      ${'a = twice(a, bad);'.repeat(30)}
      done[threadIdx.x] = a | 1;
    }`;
    const k = (await device.compileProgram(source, { language: 'cuda' })).kernel('k');
    const done = device.alloc(u32, 20, { kind: 'shared' });
    const { view } = done;
    const message = /assert\(threadIdx.x != bad\) failed at <stdin>:1, in check, in work-item \(13, 0, 0\)/;
    await assert.rejects(device.run(k, { global: 20, local: 20 }, [done, 13]), { code: 'KERNEL_FAULT', message });
    if (device.backend === 'host')
      assert.deepEqual(
        [...view.keys()].filter((at) => view[at] === 0),
        [13],
      );
    await device.run(k, { global: 20, local: 20 }, [new Uint32Array(20), -1]);
  },
);
