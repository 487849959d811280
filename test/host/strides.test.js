// The vectoriser guesses that integers follow a stride, and tests the guess with scalars. These kernels chain the operations
// that it guesses about, on values at the edges where lanes wrap, and use each result as an address and as a condition.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Random } from '../support/random-kernels/random.js';
import { compile, emitters, interpreted, resultOf } from './support.js';

const KERNELS = Number(process.env.OFFLANE_STRIDE_KERNELS ?? 120);
const STEPS = 7;
const EDGES = [0n, 2n ** 8n, 2n ** 31n, 2n ** 32n, 2n ** 63n];
const COMPARES = ['eq', 'ne', 'slt', 'sle', 'ult', 'ule'];
const GRID = { global: [80], local: [40] };

function randomKernel(seed) {
  const random = new Random(seed);
  const lines = [
    'kernel @strides(%out: global*, %table: global*, %u32: i32, %v32: i32, %u64: i64, %v64: i64) {',
    '%id: i64 = builtin {name=globalId axis=0}',
    `%rowAt: i64 = mul %id, ${24 * STEPS}`,
    '%row: global* = offset %out, %rowAt',
  ];
  const emit = (type, text) => {
    lines.push(`%t${lines.length}: ${type} = ${text}`);
    return `%t${lines.length - 1}`;
  };
  const keep = (cell, value) => lines.push(`store ${emit('global*', `offset %row, ${8 * cell}`)}, ${value}`);
  let type = 'i64';
  let value = emit(type, 'add %id, %u64');
  const uniform = () => random.pick(['%u', '%v']) + type.slice(1);
  const either = (a, b) => (random.chance(0.5) ? `${a}, ${b}` : `${b}, ${a}`);
  const compare = () => emit('bool', `${random.pick(COMPARES)} ${either(value, uniform())}`);
  const resize = () => {
    type = type === 'i64' ? 'i32' : 'i64';
    return `${type === 'i32' ? 'trunc' : random.pick(['sext', 'zext'])} ${value}`;
  };
  const divisor = () => emit(type, `or ${emit(type, `and ${uniform()}, 126`)}, 32`);

  for (let step = 0; step < STEPS; step++) {
    const text = random.choose([
      [4, resize],
      [3, () => `${random.pick(['add', 'sub'])} ${either(value, uniform())}`],
      [1, () => `mul ${value}, ${random.pick([-1, 2, 3, -4, 2 ** 28])}`],
      [2, () => `${random.pick(['shl', 'lshr', 'ashr'])} ${value}, ${random.pick([1, 2, 5, 6])}`],
      [
        2,
        () =>
          `${random.pick(['and', 'and', 'or', 'xor'])} ${value}, ${random.pick([1, 3, 63, 255, -1, -4, -64, 0x3f0, 0x51f])}`,
      ],
      [2, () => `${random.pick(['smin', 'smax', 'umin', 'umax'])} ${either(value, uniform())}`],
      [2, () => `${random.pick(['sdiv', 'udiv', 'srem', 'urem'])} ${value}, ${divisor()}`],
      [2, () => `select ${compare()}, ${either(value, uniform())}`],
    ]);
    value = emit(type, text);
    keep(3 * step, value);
    const index = emit(type, `and ${value}, 1023`);
    const wide = type === 'i64' ? index : emit('i64', `zext ${index}`);
    keep(3 * step + 1, emit('i32', `load ${emit('global*', `offset %table, ${emit('i64', `shl ${wide}, 2`)}`)}`));
    const condition = random.chance(0.7)
      ? compare()
      : emit('bool', `${random.pick(['and', 'or'])} ${compare()}, ${compare()}`);
    lines.push(`branch ${condition}, ${either(`taken${step}`, `after${step}`)}`, `taken${step}:`);
    keep(3 * step + 2, 'i32(1)');
    lines.push(`jump after${step}`, `after${step}:`);
  }
  return [...lines, 'return', '}'].join('\n');
}

function randomArguments(random) {
  const nearEdge = (bits) => BigInt.asIntN(bits, random.pick(EDGES) + BigInt(random.between(-70, 50)));
  const table = Int32Array.from({ length: 1024 }, (_, index) => index * 7 + 1);
  return [new BigInt64Array(GRID.global[0] * 3 * STEPS), table, ...[32, 32, 64, 64].map(nearEdge)];
}

for (const [index, emitter] of emitters.entries()) {
  test(`strides and their guards hold at the edges: ${emitter.title}`, { skip: emitter.skip }, () => {
    // The guesses are the vectoriser's, so a few kernels are enough to show that C can say what it asks.
    const count = emitter.title.startsWith('WebAssembly') ? KERNELS : Math.ceil(KERNELS / 40);
    const seeds = Array.from({ length: count }, (_, kernel) => index * KERNELS + kernel);
    const texts = seeds.map(randomKernel);
    for (const [kernel, run] of compile(emitter, texts).entries()) {
      const random = new Random(seeds[kernel]);
      const reference = interpreted(texts[kernel]);
      for (let launch = 0; launch < 8; launch++) {
        const args = randomArguments(random);
        const [[actual], [expected]] = [run, reference].map((each) => resultOf(each, GRID, args));
        const cell = actual.findIndex((value, at) => value !== expected[at]);
        assert.equal(cell, -1, `cell ${cell} differs for ${args.slice(2)} in\n${texts[kernel]}`);
      }
    }
  });
}
