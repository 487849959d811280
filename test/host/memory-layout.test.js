// Accesses that the vectoriser or an emitter rearranges: short strides, tables, channels and private memory.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { forEachStatement } from '../../dist/codegen/lanes/walk.js';
import { layOutPrivateMemory } from '../../dist/codegen/vector/private-memory.js';
import { vectorise } from '../../dist/codegen/vector/vectorise.js';
import { parseFunc } from '../../dist/ir/text/parse.js';
import { compile, emitters, interpreted, resultOf } from './support.js';

/** Each group has whole vectors and a partial one, at every width. */
const GRID = { global: [74], local: [37] };
const BYTES = { i8: 1, i16: 2, i32: 4, f32: 4, i64: 8, f64: 8 };
const STRIDES = {
  i8: [2, 3, 4, 7, 16, -1, -3],
  i16: [3, 4, 6, -2, -6],
  f32: [8, 12, 16, -4, -12],
  i64: [16, 24, 32, -8, -24],
};
const AREA_BYTES = 32 * (GRID.global[0] + 1);

const kernel = (lines) =>
  [
    'kernel @test(%out: global*, %in: global*, %u: i64) {',
    '%id: i64 = builtin {name=globalId axis=0}',
    ...lines,
    'return',
    '}',
  ].join('\n');

const strides = Object.entries(STRIDES).flatMap(([type, list]) => list.map((stride) => ({ type, stride })));

/** Each stride is gathered into one area of the output and scattered into the next, whose gaps must stay as they were. */
const strided = kernel(
  strides.flatMap(({ type, stride }, n) => [
    `%steps${n}: i64 = sub %id, ${stride < 0 ? GRID.global[0] - 1 : 0}`,
    `%apart${n}: i64 = mul %steps${n}, ${stride}`,
    `%dense${n}: i64 = mul %id, ${BYTES[type]}`,
    `%gatherArea${n}: global* = offset %out, ${2 * n * AREA_BYTES}`,
    `%scatterArea${n}: global* = offset %out, ${(2 * n + 1) * AREA_BYTES + BYTES[type]}`,
    `%from${n}: global* = offset %in, %apart${n}`,
    `%value${n}: ${type} = load %from${n}`,
    `%gathered${n}: global* = offset %gatherArea${n}, %dense${n}`,
    `store %gathered${n}, %value${n}`,
    `%scattered${n}: global* = offset %scatterArea${n}, %apart${n}`,
    `store %scattered${n}, %value${n}`,
  ]),
);

/** Fills an array with 64-bit words, changes a short of it, and reads it as each type, at uniform and varying places. */
const privateArray = (extra = []) =>
  kernel([
    '%array: private* = alloca {size=64 alignment=8}',
    '%start: i64 = shl %id, 3',
    '%mine: global* = offset %in, %start',
    'jump fill(0)',
    'fill(%at: i64):',
    '%from: global* = offset %mine, %at',
    '%word: i64 = load %from',
    '%turned: i64 = xor %at, %u',
    '%to: private* = offset %array, %turned',
    'store %to, %word',
    '%next: i64 = add %at, 8',
    '%more: bool = ult %next, 64',
    'branch %more, fill(%next), read',
    'read:',
    '%shortAt: i64 = and %id, 62',
    '%short: private* = offset %array, %shortAt',
    'store %short, i16(0x1234)',
    ...extra,
    ...Object.entries(BYTES).flatMap(([type, bytes], row) =>
      ['%id', '%u'].flatMap((index, column) => {
        const n = 2 * row + column;
        return [
          `%shifted${n}: i64 = add ${index}, 7`,
          `%place${n}: i64 = and %shifted${n}, ${64 - bytes}`,
          `%element${n}: private* = offset %array, %place${n}`,
          `%value${n}: ${type} = load %element${n}`,
          `%area${n}: global* = offset %out, ${n * AREA_BYTES}`,
          `%result${n}: global* = offset %area${n}, %start`,
          `store %result${n}, %value${n}`,
        ];
      }),
    ),
  ]);

/** Tables of each element that fill part of a register, a few, and more than a machine looks up; and pixels from them. */
const lookUps = [
  ['i8', 15],
  ['i8', 255],
  ['i16', 0xfe],
  ['f32', 0x2fc],
  ['i32', 0x7fc],
  ['f64', 0x7f8],
];
const tables = kernel([
  '%mixed: i64 = mul %id, 0x9e3779b1',
  '%hash: i64 = lshr %mixed, 5',
  '%start: i64 = shl %id, 3',
  ...lookUps.flatMap(([type, mask], n) => [
    `%index${n}: i64 = and %hash, ${mask}`,
    `%entry${n}: global* = offset %in, %index${n}`,
    `%value${n}: ${type} = load %entry${n}`,
    `%area${n}: global* = offset %out, ${n * AREA_BYTES}`,
    `%result${n}: global* = offset %area${n}, %start`,
    `store %result${n}, %value${n}`,
  ]),
]);

/** Sums scattered elements of each type, with fewer lanes in each round. */
const ragged = kernel([
  '%start: i64 = shl %id, 3',
  '%mixed: i64 = mul %id, 0x9e3779b1',
  '%rounds: i64 = urem %mixed, 19',
  'jump add(0, 0)',
  'add(%round: i64, %sum0: i64):',
  '%hash: i64 = lshr %mixed, %round',
  '%index: i64 = urem %hash, 2003',
  '%from: global* = offset %in, %index',
  ...['i8', 'i16', 'i32'].flatMap((type, n) => [
    `%value${n}: ${type} = load %from {alignment=1}`,
    `%wide${n}: i64 = zext %value${n}`,
    `%sum${n + 1}: i64 = add %sum${n}, %wide${n}`,
  ]),
  '%long: i64 = load %from {alignment=1}',
  '%sum: i64 = add %sum3, %long',
  '%next: i64 = add %round, 1',
  '%more: bool = ult %round, %rounds',
  'branch %more, add(%next, %sum), done',
  'done:',
  '%result: global* = offset %out, %start',
  'store %result, %sum',
]);

/**
 * Hashes a run of bytes and one of shorts, of each lane's own length. `inLoop` may skip the loads in some rounds, or write
 * to the byte that comes next.
 */
const walking = (start, inLoop = []) =>
  kernel([
    '%mixed: i64 = mul %id, 0x9e3779b1',
    '%length: i64 = urem %mixed, 11',
    '%rowAt: i64 = mul %id, 32',
    '%scattered: i64 = urem %mixed, 2003',
    '%row: global* = offset %out, %rowAt',
    `%text: global* = offset ${start}`,
    'jump round(0, 0)',
    'round(%at: i64, %hash: i64):',
    '%from: global* = offset %text, %at',
    ...inLoop,
    '%byte: i8 = load %from',
    '%twice: i64 = shl %at, 1',
    '%shortFrom: global* = offset %text, %twice',
    '%short: i16 = load %shortFrom {alignment=1}',
    '%wideByte: i64 = zext %byte',
    '%wideShort: i64 = sext %short',
    '%turned: i64 = mul %hash, 31',
    '%partial: i64 = add %turned, %wideByte',
    '%sum: i64 = xor %partial, %wideShort',
    'jump next(%sum)',
    'next(%kept: i64):',
    '%after: i64 = add %at, 1',
    '%more: bool = ult %at, %length',
    'branch %more, round(%after, %kept), done',
    'done:',
    '%result: global* = offset %row, 24',
    'store %result, %kept',
  ]);
const SKIPS = [
  '%bits: i64 = lshr %mixed, %at',
  '%low: i64 = and %bits, 3',
  '%skips: bool = eq %low, 0',
  'branch %skips, next(%hash), read',
  'read:',
];
const WRITES = ['%ahead: global* = offset %from, 1', '%mark: i8 = trunc %hash', 'store %ahead, %mark'];
const walks = {
  scatteredWalk: walking('%in, %scattered'),
  stridedWalk: walking('%in, %rowAt'),
  skippingWalk: walking('%in, %scattered', SKIPS),
  writingWalk: walking('%out, %rowAt', WRITES),
};

/** Each step moves one channel, as `[type, array, from, to]`. A batch's loads all come before its stores. */
function movesChannels(...batches) {
  const lines = batches.flatMap((batch, b) => [
    ...batch.flatMap(([type, array, from], n) => [
      `%from${b}_${n}: global* = offset %${array}Pixel, ${from}`,
      `%channel${b}_${n}: ${type} = load %from${b}_${n}`,
    ]),
    ...batch.flatMap(([, , , to], n) => [
      `%to${b}_${n}: global* = offset %outPixel, ${to}`,
      `store %to${b}_${n}, %channel${b}_${n}`,
    ]),
  ]);
  const pixels = ['in', 'out'].map((array) => `%${array}Pixel: global* = offset %${array}, %start`);
  return kernel(['%start: i64 = shl %id, 4', ...pixels, ...lines]);
}

const bytesMoved = (array, pairs) => pairs.map(([from, to]) => ['i8', array, from, to]);

/** A whole word backwards, a word of mixed parts, a word with a gap, and parts that overlap. */
const channels = movesChannels(
  bytesMoved(
    'in',
    [3, 2, 1, 0].map((from, to) => [from, to]),
  ),
  [
    ['i16', 'out', 0, 6],
    ...bytesMoved('out', [
      [3, 4],
      [2, 5],
    ]),
  ],
  bytesMoved('out', [
    [7, 8],
    [1, 9],
    [4, 11],
  ]),
  [
    ['i16', 'in', 6, 12],
    ...bytesMoved('in', [
      [9, 13],
      [10, 14],
    ]),
  ],
);

const UNALIGNED = ['%odd: private* = offset %array, 3', 'store %odd, i32(0x01020304) {alignment=1}'];
const KERNELS = {
  strided,
  tables,
  ragged,
  ...walks,
  channels,
  interleaved: privateArray(),
  unaligned: privateArray(UNALIGNED),
};

test('private memory is interleaved unless something could tell', () => {
  const strideOf = (extra) => layOutPrivateMemory([parseFunc(privateArray(extra))]).stride;
  assert.equal(strideOf([]), 4);
  assert.equal(strideOf(UNALIGNED), 64);
  assert.equal(strideOf(['%seen: i64 = pointerToInt %array', '%low: i64 = and %seen, 255']), 64);
  assert.equal(strideOf(['%seen: i64 = pointerToInt %array', '%before: bool = ult %seen, %seen']), 4);
  assert.equal(strideOf(['%generic: generic* = spaceCast %array']), 64);
  assert.equal(strideOf(['barrier {scope=group}']), 64);
});

test('a gather serves several rounds only where each lane loads in every round, and nothing is written', () => {
  const machine = { chooseWidth: () => 16, maskedStores: false, byteLanes: false, mostTableBytes: 0 };
  const loadsWords = (text) => {
    const sizes = new Set();
    for (const { body } of vectorise(parseFunc(text), machine, 'rows').program.functions) {
      forEachStatement(body, ({ kind, target, bytes }) => kind === 'load' && target.vector && sizes.add(bytes));
    }
    return !sizes.has(1) && !sizes.has(2);
  };
  assert.deepEqual(Object.values(walks).map(loadsWords), [true, true, false, false]);
});

for (const emitter of emitters) {
  test(`rearranged accesses: ${emitter.title}`, { skip: emitter.skip }, () => {
    // With bit 6 clear in every byte no float is a NaN, whose bits a copy need not keep.
    const input = Uint8Array.from({ length: AREA_BYTES }, (_, at) => (at * 37 + (at >> 8)) & 0xbf);
    const args = [new Uint8Array(2 * strides.length * AREA_BYTES).fill(0x55), input, 24n];
    const runs = compile(emitter, Object.values(KERNELS));
    for (const [index, [name, text]] of Object.entries(KERNELS).entries()) {
      const [[actual], [expected]] = [runs[index], interpreted(text)].map((run) => resultOf(run, GRID, args));
      const wrong = actual.findIndex((byte, at) => byte !== expected[at]);
      assert.equal(wrong, -1, `${name}: area ${Math.floor(wrong / AREA_BYTES)} differs at ${wrong % AREA_BYTES}`);
    }
  });
}
