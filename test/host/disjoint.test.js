// What the host gains from knowing that a launch's arrays do not overlap, and that it assumes nothing otherwise.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { forEachStatement } from '../../dist/codegen/lanes/walk.js';
import { vectorise } from '../../dist/codegen/vector/vectorise.js';
import { parseFunc } from '../../dist/ir/text/parse.js';
import { compile, emitters, interpreted, resultOf } from './support.js';

const kernel = (body) => `kernel @k(%out: global*, %in: global*, %n: i32) {
  %id: i64 = builtin {name=globalId axis=0}
  %at: i64 = shl %id, 5
  %to: global* = offset %out, %at
  %from: global* = offset %in, %at
  ${body}
  return
}`;

const invert = (byte, from, to) => `
  %from${byte}: global* = offset ${from}, ${byte}
  %small${byte}: i8 = load %from${byte}
  %old${byte}: i32 = zext %small${byte}
  %inverse${byte}: i32 = xor %old${byte}, 255
  %new${byte}: i8 = trunc %inverse${byte}
  %to${byte}: global* = offset ${to}, ${byte}
  store %to${byte}, %new${byte}`;

const pixel = (from, to) => kernel([0, 1, 2, 3].map((byte) => invert(byte, from, to)).join(''));

const reload = (between) =>
  kernel(`
  %first: i32 = load %from
  ${between}
  %again: i32 = load %from
  %sum: i32 = add %first, %again
  store %to, %sum`);

/** Each kernel, with the bytes in a lane of each load whose lanes differ: without the fact, and with it. */
const CASES = {
  'a pixel that is read and written byte by byte': [pixel('%from', '%to'), [1, 1, 1, 1], [4]],
  'a load that is repeated after a store': [reload('store %to, %n'), [4, 4], [4]],
  'a load that is repeated after an atomic': [reload('%old: i32 = atomic %to, %n {atomic=add}'), [4, 4], [4]],
  'a load after a store that may be to either array': [
    reload(`%odd: bool = eq %n, 7
      %either: global* = select %odd, %from, %to
      store %either, %n`),
    [4, 4],
    [4, 4],
  ],
  'a load after a store through a pointer of unknown origin': [
    reload(`%bits: i64 = pointerToInt %from
      %wide: i64 = zext %n
      %none: i64 = lshr %wide, 8
      %same: i64 = add %bits, %none
      %unknown: global* = intToPointer %same
      store %unknown, %n`),
    [4, 4],
    [4, 4],
  ],
  'a walk along bytes in a loop that stores': [
    kernel(`jump loop(0)
    loop(%i: i32):
      %wide: i64 = sext %i
      %source: global* = offset %from, %wide
      %target: global* = offset %to, %wide
      ${invert(0, '%source', '%target')}
      %next: i32 = add %i, 1
      %more: bool = slt %next, %n
      branch %more, loop(%next), done
    done:`),
    [1],
    [4],
  ],
};

const MACHINE = { chooseWidth: () => 16, maskedStores: false, byteLanes: false, mostTableBytes: 0 };
const vectorised = (text, disjoint) => vectorise(parseFunc(text), MACHINE, 'rows', { disjoint });

function vectorLoads({ program }) {
  const sizes = [];
  for (const { body } of program.functions) {
    forEachStatement(body, ({ kind, target, address, stride, bytes }) => {
      if (kind === 'load' && target.vector && (address.vector || stride !== 0)) sizes.push(bytes);
    });
  }
  return sizes;
}

for (const [name, [text, mayOverlap, disjoint]] of Object.entries(CASES)) {
  test(`the loads of ${name}`, () => {
    assert.deepEqual(vectorLoads(vectorised(text, false)), mayOverlap);
    assert.deepEqual(vectorLoads(vectorised(text, true)), disjoint);
  });
}

test('code relies on the fact only if it was given and some load follows a write', () => {
  const assumes = (text, disjoint) => vectorised(text, disjoint).needs.assumesDisjoint;
  assert.equal(assumes(pixel('%from', '%to'), true), true);
  assert.equal(assumes(pixel('%from', '%to'), false), false);
  assert.equal(assumes(reload(''), true), false);
});

for (const emitter of emitters) {
  test(`code for disjoint arrays gives the same results: ${emitter.title}`, { skip: emitter.skip }, () => {
    const texts = [...Object.values(CASES).map(([text]) => text), pixel('%to', '%to')];
    const grid = { global: [40], local: [20] };
    const args = [new Uint8Array(40 * 32).fill(3), Uint8Array.from({ length: 40 * 32 }, (_, at) => at * 37), 7n];
    for (const [index, run] of compile(emitter, texts, 'rows', { disjoint: true }).entries()) {
      assert.deepEqual(resultOf(run, grid, args), resultOf(interpreted(texts[index]), grid, args), texts[index]);
    }
  });
}
