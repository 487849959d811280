// Random kernels on bytes. Some of their values can be computed in lanes of a byte, and some only seem to.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { forEachStatement } from '../../dist/codegen/lanes/walk.js';
import { vectorise } from '../../dist/codegen/vector/vectorise.js';
import { parseFunc } from '../../dist/ir/text/parse.js';
import { Random } from '../support/random-kernels/random.js';
import { compile, emitters, interpreted, resultOf } from './support.js';

const KERNELS = Number(process.env.OFFLANE_BYTE_KERNELS ?? 16);
const STEPS = 8;
const ITEMS = 150;
const GRID = { global: [ITEMS], local: [75] };

/** A work-item's place in a row: forwards, backwards, and clamped, which has a slow path. */
const PLACES = ['%id', '%backwards', '%clamped'];

function randomKernel(seed) {
  const random = new Random(seed);
  const lines = [
    'kernel @bytes(%out: global*, %in: global*, %u: i32) {',
    '%id: i64 = builtin {name=globalId axis=0}',
    '%complement: i64 = xor %id, -1',
    `%backwards: i64 = add %complement, ${ITEMS}`,
    '%clamped: i64 = umin %id, 100',
  ];
  const emit = (type, text) => {
    lines.push(`%t${lines.length}: ${type} = ${text}`);
    return `%t${lines.length - 1}`;
  };
  const at = (array, row, place) =>
    emit('global*', `offset ${emit('global*', `offset ${array}, ${row * ITEMS}`)}, ${place}`);
  const load = (row) => emit('i32', `zext ${emit('i8', `load ${at('%in', row, random.pick(PLACES))}`)}`);
  const values = [load(0), load(1), load(2)];
  const uniforms = ['%u', emit('i32', 'and %u, 255'), 'i32(7)', 'i32(255)', 'i32(256)', 'i32(-1)'];
  const pair = () => `${random.pick(values)}, ${random.pick(random.chance(0.7) ? values : uniforms)}`;
  const compare = () => emit('bool', `${random.pick(['eq', 'ne', 'slt', 'sle', 'ult', 'ule'])} ${pair()}`);
  const combine = () =>
    emit('i32', `${random.pick(['add', 'sub', 'and', 'or', 'xor', 'smin', 'smax', 'umin', 'umax'])} ${pair()}`);
  const select = (condition) => emit('i32', `select ${condition}, ${pair()}`);

  /** Each lane goes round as often as a byte of its own says. */
  const loop = (step) => {
    const rounds = emit('i32', `and ${random.pick(values)}, 3`);
    lines.push(`jump loop${step}(${random.pick(values)}, 0)`, `loop${step}(%kept${step}: i32, %round${step}: i32):`);
    const kept = emit('i32', `${random.pick(['add', 'umax', 'xor'])} %kept${step}, ${random.pick(values)}`);
    const more = emit('bool', `ult %round${step}, ${rounds}`);
    lines.push(
      `branch ${more}, loop${step}(${kept}, ${emit('i32', `add %round${step}, 1`)}), done${step}`,
      `done${step}:`,
    );
    return kept;
  };

  for (let step = 0; step < STEPS; step++) {
    const value = random.choose([
      [6, combine],
      [3, () => select(compare())],
      [1, () => select(emit('bool', 'slt %u, 100'))],
      [1, () => loop(step)],
    ]);
    values.push(value);
    const isMasked = random.chance(0.3);
    if (isMasked) lines.push(`branch ${compare()}, keep${step}, after${step}`, `keep${step}:`);
    lines.push(`store ${at('%out', step, random.pick(PLACES.slice(0, 2)))}, ${emit('i8', `trunc ${value}`)}`);
    if (isMasked) lines.push(`jump after${step}`, `after${step}:`);
  }
  return [...lines, 'return', '}'].join('\n');
}

test('a machine with lanes of a byte gets them, and no other does', () => {
  const usesBytes = (byteLanes) => {
    const machine = { chooseWidth: () => 16, maskedStores: true, byteLanes, mostTableBytes: 0 };
    const elements = new Set();
    for (const { body } of vectorise(parseFunc(randomKernel(1)), machine, 'rows').program.functions) {
      forEachStatement(body, ({ target }) => elements.add(target?.element));
    }
    return elements.has('i8');
  };
  assert.deepEqual([true, false].map(usesBytes), [true, false]);
});

for (const [index, emitter] of emitters.filter(({ features }) => features.byteLanes).entries()) {
  test(`lanes of a byte hold what wider ones would: ${emitter.title}`, { skip: emitter.skip }, () => {
    const seeds = Array.from({ length: KERNELS }, (_, kernel) => 1 + index * KERNELS + kernel);
    const runs = compile(emitter, seeds.map(randomKernel));
    for (const [kernel, seed] of seeds.entries()) {
      const random = new Random(seed);
      const input = Uint8Array.from({ length: 3 * ITEMS }, () => random.pick([0, 7, 128, 255, random.between(0, 255)]));
      const args = [new Uint8Array(STEPS * ITEMS).fill(0x55), input, BigInt(random.pick([-3, 90, 200, 300]))];
      assert.deepEqual(
        resultOf(runs[kernel], GRID, args),
        resultOf(interpreted(randomKernel(seed)), GRID, args),
        `seed ${seed}`,
      );
    }
  });
}
