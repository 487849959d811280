import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openImage } from '../../dist/image/open.js';
import { reflect } from '../../dist/spirv/reflect.js';
import { fixture, producersOf } from '../behaviour/images/fixtures.js';
import { fixture as basicFixture } from '../behaviour/support.js';
import { needs } from '../support/tools.js';
import { kernelModule, repeat, voidFunction } from './modules.js';
import { clang, PRODUCERS } from './producers.js';

/** Has `w` for each parameter that may be written and `-` for each other, and then the flags that are set. */
function summary(bytes, name) {
  const { entryPoints } = reflect(openImage(bytes, () => false)[0].bytes);
  const { written, isIndirect, prints } = entryPoints.find((each) => each.name === name).memoryUse();
  const letters = written.map((flag) => (flag ? 'w' : '-')).join('');
  return [letters, isIndirect && 'indirect', prints && 'prints'].filter(Boolean).join(' ');
}

const OF_EVERY_PRODUCER = {
  aggregates: { byValue: 'w-------', calleesGetCopies: 'w-', reinterpret: 'w-', link: 'w-' },
  atomics: { legacy: 'ww', standard: 'www' },
  caller: { spans: 'w indirect prints' },
  control: { switches: 'w-', callsKernel: 'w' },
  groups: { workGroup: 'ww-', subgroup: 'w-' },
  numbers: { conversions: 'w--', storedHalves: 'w-' },
  pictures: { sample2: '---w', read3: '--w', write1: 'w--', twice: 'w', describe: '---w' },
  printing: { printing: '-- prints' },
  spaces: { asyncCopies: 'w-', genericPointers: 'ww indirect', variables: 'w indirect' },
  tables: { rows: 'www- indirect' },
};

for (const [source, expected] of Object.entries(OF_EVERY_PRODUCER)) {
  test(`every producer's build of ${source} shows what its kernels touch`, () => {
    for (const producer of producersOf(source)) {
      const found = Object.keys(expected).map((name) => [name, summary(fixture(source, producer), name)]);
      assert.deepEqual(Object.fromEntries(found), expected, producer);
    }
  });
}

test('an address that is stored counts as written, and one that is loaded may be any', () => {
  assert.equal(summary(basicFixture('basic'), 'add'), '--w');
  assert.equal(summary(basicFixture('basic'), 'address_of'), 'ww');
  assert.equal(summary(basicFixture('basic'), 'store_through'), 'w- indirect');
  assert.equal(summary(basicFixture('globals'), 'rotate_table'), 'w indirect');
});

const BODIES = [
  ['-ww', '*(a[0] ? b : c) = 1;'],
  ['-ww', 'global int *p = b; for (int i = 0; i < a[0]; i++) { *p = i; p = c + i; }'],
  ['--w', 'put(c, get(a) + get(b));'],
  ['-w-', '*next(b) = a[0];'],
  ['-w-', 'vstore4(vload4(0, a), 0, b);'],
  ['-w-', '*(global Block *)b = *(global Block *)a;'],
  ['-ww', 'c[0] = frexp((float)a[0], b);'],
  ['-ww', 'c[0] = atomic_add(b, atomic_load((global atomic_int *)a));'],
  ['--w', 'if (a != b && ((ulong)a & 15) == 0) c[0] = steps[b[0]];'],
  ['www indirect', '*(global int *)((ulong)b ^ a[0]) = 1;'],
  ['--w indirect', 'c[0] = **(global int *global *)a;'],
  ['--w indirect', 'c[0] = total;'],
  ['--- indirect', 'count(a[0]);'],
];

const SOURCE = `
  typedef struct { int words[40]; } Block;
  global int total;
  constant int steps[3] = {1, 5, 9};
  __attribute__((noinline)) int get(global int *p) { return *p; }
  __attribute__((noinline)) void put(global int *p, int value) { *p = value; }
  __attribute__((noinline)) global int *next(global int *p) { return p + 1; }
  __attribute__((noinline)) void count(int value) { total += value; }
  ${BODIES.map(([, body], at) => `kernel void k${at}(global int *a, global int *b, global int *c) { ${body} }`).join('\n')}`;

for (const producer of ['clang-O0', 'clang-O2', 'translator-O0', 'translator-O2']) {
  const tools = producer.startsWith('clang') ? needs('clang-22') : needs('clang-15', 'llvm-spirv-19');
  test(`each way to reach memory is followed in the output of ${producer}`, tools, () => {
    const bytes = PRODUCERS[producer](SOURCE);
    const found = BODIES.map(([, body], at) => [summary(bytes, `k${at}`), body]);
    assert.deepEqual(found, BODIES);
  });
}

test('a pointer in a struct that is passed by value is indirect', needs('clang-22'), () => {
  const source = `typedef struct { int count; global int *data; } Span;
    kernel void held(Span span, global int *out) { *out = span.data[span.count]; }`;
  for (const level of ['-O0', '-O2']) assert.equal(summary(clang(source, level), 'held'), '-w indirect');
});

test('a variable that is overwritten in parts no longer shows what it holds', needs('spirv-as'), () => {
  const declarations = '%ppInt = OpTypePointer Function %pInt; %pOwn = OpTypePointer Function %int';
  const kept = '%v = OpVariable %ppInt Function; OpStore %v %out';
  const read = '%p = OpLoad %pInt %v; %x = OpLoad %int %p';
  const overwrite = '%part = OpBitcast %pOwn %v; OpStore %part %one';
  assert.equal(summary(kernelModule({ declarations, body: `${kept}; ${read}` }), 'test'), '-');
  assert.equal(summary(kernelModule({ declarations, body: `${kept}; ${overwrite}; ${read}` }), 'test'), 'w indirect');
});

test('calls that have more paths than could be walked are followed', needs('spirv-as'), () => {
  const twice = (at) => repeat(2, (call) => `%c${at}_${call} = OpFunctionCall %void %f${at} %f${at + 1}p`);
  const chain = (last) => `${voidFunction('f0', last)}; ${repeat(50, (at) => voidFunction(`f${at + 1}`, twice(at)))}`;
  const body = '%call = OpFunctionCall %void %f50 %out';
  assert.equal(summary(kernelModule({ functions: chain('OpStore %f0p %one'), body }), 'test'), 'w');
  assert.equal(summary(kernelModule({ functions: chain('%x = OpLoad %int %f0p'), body }), 'test'), '-');
});
