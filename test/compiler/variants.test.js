import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Variants } from '../../dist/compiler/variants.js';

const POINTER = { kind: 'pointer', size: 8, alignment: 8 };

/** Its code is the text of its options. It notes each step, and fails as often as `failures` says. */
function setUp(more = {}) {
  const steps = [];
  const step = (name, value) => {
    steps.push(name);
    if (builder.failures-- > 0) throw new Error(`${name} failed`);
    return value;
  };
  const builder = {
    failures: 0,
    compile: (options) => step('compile', options),
    compileAsync: async (options) => step('compileAsync', options),
    load: (options) => step('load', `width ${options.width}`),
    ...more,
  };
  const variants = new Variants({ parameters: [] }, builder);
  return { steps, builder, variants, variant: variants.add([1], { width: 4 }) };
}

test('a variant keeps its own copy of its key and options', () => {
  const { variants } = setUp();
  const [key, options] = [[1, 2], { width: 8 }];
  const added = variants.add(key, options);
  key[1] = 3;
  options.width = 0;
  assert.equal(variants.find(key), undefined);
  assert.equal(variants.find([1, 2]), added);
  assert.equal(added.get(false), 'width 8');
});

test('launches that may wait share one build', async () => {
  const { steps, variant } = setUp();
  const build = variant.get(true);
  assert.equal(variant.get(true), build);
  await build;
  assert.deepEqual([variant.get(true), steps], ['width 4', ['compileAsync', 'load']]);
});

test('a build in the background is not loaded once a launch has built the code on the spot', async () => {
  const { steps, variant } = setUp();
  const build = variant.get(true);
  await Promise.resolve();
  assert.equal(variant.get(false), 'width 4');
  await build;
  assert.deepEqual(steps, ['compileAsync', 'compile', 'load']);
});

test('nor is it begun, if that happens in the same turn', async () => {
  const { steps, variant } = setUp();
  const build = variant.get(true);
  variant.get(false);
  await build;
  assert.deepEqual(steps, ['compile', 'load']);
});

test('code that turns out poor is built again with other options', async () => {
  const reconsider = (_, { width }) => (width > 1 ? { width: width / 2 } : undefined);
  assert.equal(setUp({ reconsider }).variant.get(false), 'width 1');
  const { variant } = setUp({ reconsider });
  await variant.get(true);
  assert.equal(variant.code, 'width 1');
});

test('eight launches fall back on general code, and the ninth waits', async () => {
  const { variant } = setUp();
  const answers = Array.from({ length: 9 }, () => variant.getOptional(true));
  assert.deepEqual(answers.slice(0, 8), Array(8).fill(undefined));
  await answers[8];
  assert.equal(variant.getOptional(true), 'width 4');
});

test('optional code that cannot be built fails one launch, and the rest fall back', async () => {
  const { builder, variant } = setUp();
  builder.failures = Infinity;
  for (let launch = 0; launch < 8; launch++) variant.getOptional(true);
  await variant.getOptional(true);
  assert.throws(() => variant.getOptional(true), /compile failed/);
  assert.equal(variant.getOptional(true), undefined);
});

test('arrays are disjoint unless a written one overlaps another that is used', () => {
  const description = { parameters: [POINTER, POINTER, POINTER], writtenMask: 0b010, accessedMask: 0b111 };
  const isDisjoint = (addresses, { extents = [16, 16, 16], usedMask } = {}) => {
    // These addresses are too large for a number, and lie on both sides of a carry into the high word.
    const words = new Uint32Array(BigUint64Array.from(addresses, (at) => 0xffff_8000_ffff_fff0n + BigInt(at)).buffer);
    return new Variants(description, {}, usedMask).overlap.isDisjoint(words, Float64Array.from(extents));
  };
  assert.equal(isDisjoint([0, 16, 32]), true);
  assert.equal(isDisjoint([0, 16, 0]), true);
  assert.equal(isDisjoint([0, 2 ** 32, 2 ** 33]), true);
  assert.equal(isDisjoint([1, 16, 32]), false);
  assert.equal(isDisjoint([0, 16, 31]), false);
  assert.equal(isDisjoint([0, 16, 31], { usedMask: 0b011 }), true);
  assert.equal(isDisjoint([0, 16, 32], { extents: [16, 16, Infinity] }), false);
});
