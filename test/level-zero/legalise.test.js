import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { Op } from '../../dist/spirv/generated/enums.js';
import { legalise } from '../../dist/spirv/legalise/index.js';
import { readBinary } from '../../dist/spirv/read.js';
import { fixture as built } from '../behaviour/images/fixtures.js';
import { kernelModule } from '../spirv/modules.js';
import { currentIntelBed, oldIntelBed, testDriverBed } from '../support/level-zero-beds.js';
import { findTool, needs } from '../support/tools.js';
import { assemble, compileOpenCl, fixture, testOn } from './support.js';

const source = fixture('cast-built-ins.spvasm');

test(
  'loads through a cast of a built-in become extracts, in a valid module',
  needs('spirv-as', 'spirv-val', 'spirv-dis'),
  () => {
    const input = legalise(assemble(source));
    execFileSync(findTool('spirv-val'), ['-'], { input });
    const text = String(execFileSync(findTool('spirv-dis'), ['-'], { input }));
    assert.doesNotMatch(text, /OpBitcast/);
    assert.equal(text.match(/OpCompositeExtract|OpVectorExtractDynamic/g).length, 5);
  },
);

testOn(
  testDriverBed(),
  'the rewritten loads give the same ids',
  { args: () => [assemble(source)] },
  async ({ assert }, image) => {
    const { selectDevice } = await import('offlane');
    const device = selectDevice('level_zero');
    const out = new BigUint64Array(4);
    await device.run((await device.loadProgram(image)).kernel('ids'), { global: [2, 1, 1], offset: [2, 5, 7] }, [
      out,
      1n,
    ]);
    assert.deepEqual([...out], [0n, 0n, 25752n, 35753n]);
  },
);

test('a cast that cannot be rewritten is refused', needs('spirv-as'), () => {
  const escaping = source.replace('OpReturn\n', '%address = OpConvertPtrToU %u64 %scalars\nOpReturn\n');
  assert.throws(() => legalise(assemble(escaping)), { code: 'UNSUPPORTED', message: /OpConvertPtrToU .* built-in/ });
});

test(
  'pointers are compared as integers, even in a module that has no such type',
  needs('clang-22', 'spirv-val'),
  () => {
    const image = compileOpenCl('kernel void same(global int *a, global int *b) { *a = a == b; }');
    const input = legalise(image);
    execFileSync(findTool('spirv-val'), ['-'], { input });
    const compares = (bytes) => readBinary(bytes).instructions.some(({ opcode }) => opcode === Op.PtrEqual);
    assert.deepEqual([image, input].map(compares), [true, false]);
  },
);

test('other modules reach the driver untouched', needs('clang-22'), () => {
  const image = compileOpenCl('kernel void one(global int *x) { x[get_global_id(0)] = 1; }');
  assert.equal(legalise(image), image);
});

test("clang's weak compare-exchange becomes valid", needs('clang-22', 'spirv-val'), () => {
  const image = compileOpenCl(`kernel void swap(global atomic_int *cell, global int *out) {
    int expected = *out;
    *out = atomic_compare_exchange_weak(cell, &expected, 1);
  }`);
  const isValid = (input) => spawnSync(findTool('spirv-val'), ['-'], { input }).status === 0;
  assert.deepEqual([image, legalise(image)].map(isValid), [false, true]);
});

test("imports that crash Intel's driver, or that it lacks, are refused by name", () => {
  const refusal = (message) => ({ code: 'UNSUPPORTED', message });
  assert.throws(() => legalise(built('atomics', 'imports')), refusal(/leaves atomic_compare_exchange_strong as/));
  assert.throws(() => legalise(built('spaces', 'imports')), refusal(/leaves async_work_group_strided_copy as/));
});

for (const bed of [oldIntelBed(), currentIntelBed()]) {
  const extensions = 'OpExtension "SPV_KHR_multiview"; OpExtension "SPV_NOBODY_knows"';
  testOn(
    bed,
    `${bed.name} builds SPIR-V 1.6 that names extensions which it does not know`,
    { args: () => [kernelModule({ extensions, body: 'OpStore %out %one' })] },
    async ({ assert }, image) => {
      const { selectDevice } = await import('offlane');
      const program = await selectDevice('level_zero').loadProgram(image);
      assert.deepEqual(program.kernelNames, ['test']);
      program.dispose();
    },
  );
}

test('an undefined sampled image is kept from the old driver', needs('spirv-as'), () => {
  const declarations = '%image = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly; %sampled = OpTypeSampledImage %image';
  const image = kernelModule({ capabilities: 'ImageBasic', declarations, body: '%x = OpUndef %sampled' });
  assert.throws(() => legalise(image, true), { code: 'UNSUPPORTED', message: /undefined sampled image/ });
  assert.equal(legalise(image), image);
});
