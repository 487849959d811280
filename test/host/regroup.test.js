import assert from 'node:assert/strict';
import { test } from 'node:test';
import { profileOf } from '../../dist/codegen/vector/profile.js';
import { parseFunc } from '../../dist/ir/text/parse.js';
import { rowCountFor, rowLengthFor } from '../../dist/plugins/host/regroup.js';
import { compile, emitters, interpreted, resultOf } from './support.js';

const ROW = 1024;

/** Adds a mix of the range's size and of `extra` to the work-item's own element, so that a second visit shows. */
const counting = (extra, [major, minor] = ['%y', '%x']) => `
  kernel @count(%out: global*) {
    %x: i64 = builtin {name=globalId axis=0}
    %y: i64 = builtin {name=globalId axis=1}
    %size: i64 = builtin {name=globalSize axis=0}
    %extra: i64 = builtin {name=${extra} axis=0}
    %row: i64 = mul ${major}, ${ROW}
    %index: i64 = add %row, ${minor}
    %bytes: i64 = shl %index, 3
    %place: global* = offset %out, %bytes
    %old: i64 = load %place
    %high: i64 = shl %extra, 16
    %mix: i64 = add %high, %size
    %new: i64 = add %old, %mix
    store %place, %new
    return
  }`;

test('only a kernel that cannot tell its group ignores groups', () => {
  const ignores = (text) => profileOf(parseFunc(text)).ignoresGroups;
  assert.equal(ignores(counting('globalOffset')), true);
  for (const name of ['localId', 'localSize', 'groupId', 'groupCount'])
    assert.equal(ignores(counting(name)), false, name);
  const spinning = `
    kernel @spin(%flag: global*) {
      jump wait
    wait:
      %seen: i32 = load %flag {volatile}
      %set: bool = ne %seen, 0
      branch %set, done, wait
    done:
      return
    }`;
  assert.equal(ignores(spinning), false);
});

test('rows are merged as far as leaves each thread several groups', () => {
  const lengthOf = (groupSize, groupCount) =>
    rowLengthFor({ width: 16, ignoresGroups: true }, { groupSize, groupCount }, 4);
  assert.equal(lengthOf([1, 1, 1], [1_000_003, 1, 1]), 1024);
  assert.equal(lengthOf([8, 8, 1], [100, 100, 1]), 128);
  assert.equal(lengthOf([1, 1, 1], [2003, 1, 1]), 48);
  assert.equal(lengthOf([1, 1, 1], [64, 1, 1]), 1);
});

const TRANSPOSED = ['%x', '%y'];

test('a kernel whose neighbours in memory lie along y is run in tall tiles', () => {
  assert.equal(profileOf(parseFunc(counting('globalOffset'))).isTranspose, false);
  assert.equal(profileOf(parseFunc(counting('globalOffset', TRANSPOSED))).isTranspose, true);
  const needs = { width: 16, ignoresGroups: true, byColumns: true };
  const shapeOf = (groupSize, groupCount) =>
    [rowLengthFor, rowCountFor].map((size) => size(needs, { groupSize, groupCount }, 4));
  assert.deepEqual(shapeOf([1024, 1, 1], [1, 1024, 1]), [16, 64]);
  assert.deepEqual(shapeOf([8, 8, 1], [100, 100, 1]), [16, 40]);
  assert.deepEqual(shapeOf([1024, 1, 1], [1, 1021, 1]), [1024, 1]);
});

const TALL_GRIDS = [
  { global: [70, 96], local: [70, 1], offset: [3, 5] },
  { global: [39, 60], local: [3, 4], offset: [0, 1] },
];

const GRIDS = [
  { global: [1009, 1], local: [1, 1], offset: [7, 0] },
  { global: [303, 4], local: [3, 2], offset: [0, 1] },
];

for (const emitter of emitters.filter(({ title }) => /WebAssembly|gcc, avx512/.test(title))) {
  test(`merged groups run each work-item once: ${emitter.title}`, { skip: emitter.skip }, () => {
    const texts = ['globalOffset', 'groupId'].map((extra) => counting(extra));
    const args = [new BigInt64Array(6 * ROW)];
    for (const [index, run] of compile(emitter, texts).entries()) {
      for (const grid of GRIDS)
        assert.deepEqual(resultOf(run, grid, args), resultOf(interpreted(texts[index]), grid, args));
    }
  });

  test(`tall tiles run each work-item once: ${emitter.title}`, { skip: emitter.skip }, () => {
    const texts = ['globalOffset', 'groupId'].map((extra) => counting(extra, TRANSPOSED));
    const args = [new BigInt64Array(80 * ROW)];
    for (const [index, run] of compile(emitter, texts).entries()) {
      for (const grid of TALL_GRIDS)
        assert.deepEqual(resultOf(run, grid, args), resultOf(interpreted(texts[index]), grid, args));
    }
  });
}
