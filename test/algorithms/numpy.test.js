// Each algorithm beside its NumPy twin, on seeded data with awkward shapes. The arrays take turns at being strided views.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { bool, f16, f32, f64, i8, i16, i32, i64, selectDevice, u8, u32, u64 } from 'offlane';
import { argsort, filter, gather, groupBy, map, quantile, reduce, scan, sort, topK, unique } from 'offlane/algorithms';
import { arrayFor, arrayOf, countOf, LAYOUTS, sampleOf, smallNumbers } from '../behaviour/algorithms-support.js';
import { failure } from '../behaviour/support.js';
import { askNumpy, assertAgrees, needsNumpy } from '../support/numpy.js';

const SHAPES = [
  [0],
  [1],
  [33],
  [1025],
  [70_001],
  [0, 3],
  [4, 0],
  [1, 1],
  [7, 1],
  [5, 131],
  [300, 3],
  [2, 1100],
  [3, 70, 9],
  [2, 0, 3],
];
const FEW_SHAPES = [[5, 131], [4099]];

const device = selectDevice();

/** Every shape for the first type, and a few for each of the others. */
function samplesOf(types, values) {
  return types.flatMap((type, at) =>
    (at > 0 ? FEW_SHAPES : SHAPES).map((shape, seed) => sampleOf(type, shape, values, seed + 1)),
  );
}

function withAxes(samples) {
  return samples.flatMap((a) => (a.type === samples[0].type ? a.shape : [0]).map((_, at) => [a, -1 - at]));
}

/** A case is `[expression, samples, call, options]`. Where NumPy refuses one, so must the algorithm. */
async function compare(cases) {
  const answers = askNumpy(cases);
  for (const [at, [expression, samples, call, options]] of cases.entries()) {
    const given = Object.values(samples);
    const layouts = given.map(({ type }, index) => LAYOUTS[type.size === 4 ? (at + index) % LAYOUTS.length : 0]);
    const what = `${expression} of ${given.map(({ type, shape }, index) => `${layouts[index]} ${type.name} [${shape}]`)}`;
    const calling = call(...given.map((sample, index) => arrayFor(device, sample, layouts[index])));
    if (answers[at].error) await assert.rejects(calling, failure(options?.code ?? 'INVALID_ARGUMENT'), what);
    else if (!Array.isArray(answers[at])) await assertAgrees(await calling, answers[at], what, options);
    else
      for (const [part, array] of Object.values(await calling).entries())
        await assertAgrees(array, answers[at][part], what);
  }
}

const asArray = async (type, making) => device.alloc(type, [await making].flat());

describe('the algorithms agree with NumPy', needsNumpy, () => {
  test('map broadcasts', () => {
    const pairs = [
      [[], [3]],
      [
        [4, 1],
        [1, 50],
      ],
      [[9, 40], [40]],
      [
        [9, 3],
        [9, 1],
      ],
      [
        [2, 1, 33],
        [5, 1],
      ],
      [[0, 3], [3]],
      [[1], [0]],
      [[2, 3], [2]],
      [
        [3, 4, 5],
        [3, 4, 5],
      ],
    ];
    return compare(
      pairs.map(([one, other]) => [
        'a * np.float32(3) - b',
        { a: sampleOf(f32, one, 'awkward'), b: sampleOf(f32, other, 'awkward', 2) },
        (a, b) => map([a, b, 3], (x, y, factor) => x * factor - y),
      ]),
    );
  });

  test('filter', () =>
    compare(
      samplesOf([f32, i8], 'awkward').map((a) => [
        '(a[a > b], b[a > b])',
        { a, b: sampleOf(i32, a.shape, 'small', 9) },
        (...columns) => filter(columns, (x, y) => x > y),
      ]),
    ));

  for (const [name, types, values, options] of [
    ['sum', [f32, f16, f64, i8, u32, i64, bool], 'small'],
    ['sum', [f32], 'awkward'],
    ['mean', [f32, i16, u64, bool], 'small'],
    ['max', [f32, u8, i64, bool], 'awkward', { tolerance: 0 }],
    ['argmin', [f32, f16, f64, i64], 'awkward', { type: u32 }],
    ['argmax', [f32, u8, bool], 'small', { type: u32 }],
  ]) {
    test(`reduce by ${name}, of ${values} values`, () =>
      compare(
        withAxes(samplesOf(types, values)).map(([a, axis]) => [
          `a.${name}(axis=${axis})`,
          { a },
          (array) => reduce(array, name, { axis }),
          options,
        ]),
      ));
  }

  test('reduce of all elements', () =>
    compare(
      ['sum', 'mean', 'argmax'].flatMap((name) =>
        samplesOf([f32, i8], name === 'argmax' ? 'awkward' : 'small').map((a) => [
          `[np.float64(a.astype('f8').${name}())]`,
          { a },
          (array) => asArray(f64, reduce(array, name)),
        ]),
      ),
    ));

  test('reduce with a map that broadcasts', () =>
    compare(
      [0, 1, 2].map((axis) => [
        `(a * b).sum(axis=${axis})`,
        { a: sampleOf(f32, [3, 70, 45]), b: sampleOf(f32, [70, 1], 'small', 2) },
        (...arrays) => reduce(arrays, 'sum', { axis, map: (x, y) => x * y }),
      ]),
    ));

  test('scan', () =>
    compare([
      ...withAxes(samplesOf([f32, i8, u64], 'small')).map(([a, axis]) => [
        `a.cumsum(axis=${axis}, dtype=a.dtype)`,
        { a },
        (array) => scan(array, 'sum', { axis }),
      ]),
      ['a.cumsum().reshape(a.shape)', { a: sampleOf(f32, [40, 50], 'awkward') }, (array) => scan(array)],
      ['np.maximum.accumulate(a)', { a: sampleOf(i32, [150, 20], 'bits') }, (array) => scan(array, 'max', { axis: 0 })],
    ]));

  test('sort and argsort', () =>
    compare(
      withAxes(samplesOf([f32, f16, f64, i8, u64], 'awkward')).flatMap(([a, axis]) => [
        [`np.sort(a, axis=${axis})`, { a }, (array) => sort(array, { axis }), { tolerance: 0 }],
        [`np.argsort(a, axis=${axis}, kind='stable')`, { a }, (array) => argsort(array, { axis }), { type: u32 }],
      ]),
    ));

  test('topK', () =>
    compare(
      samplesOf([f32, f64, i8], 'awkward').flatMap((a) => {
        const length = a.shape.at(-1);
        // The last of the reversed row's stable order is the first of the greatest.
        const falling = `${length - 1} - np.argsort(a[..., ::-1], kind='stable')[..., ::-1]`;
        return [...new Set([0, 1, 10, 40, 1050].map((k) => Math.min(k, length)))].map((k) => [
          `(lambda at: (np.take_along_axis(a, at, -1), at.astype('u4')))((${falling})[..., :${k}])`,
          { a },
          (array) => topK(array, k),
        ]);
      }),
    ));

  test('quantile', () => {
    const many = Array.from({ length: 41 }, (_, at) => at / 40);
    const fractions = (a) => ({
      ...a,
      data: arrayOf(
        a.type,
        smallNumbers(a.data.length, 2000).map((x) => x / 7 - 99),
      ),
    });
    const samples = [
      ...samplesOf([f32, f64, f16], 'small').map(fractions),
      ...samplesOf([i32, i8, u64], 'bits'),
      sampleOf(f32, [99], 'bits'),
      sampleOf(f64, [500], 'awkward'),
    ];
    return compare(
      samples.flatMap((a) =>
        [[0.5], [1, 0.999, 0, 0.25, 0.1], many].map((q) => [
          `np.quantile(a.astype('f8'), ${JSON.stringify(q)})`,
          { a },
          (array) => asArray(f64, quantile(array, q)),
        ]),
      ),
    );
  });

  test('gather', () =>
    compare(
      withAxes(samplesOf([f32, u8], 'small').filter(({ shape }) => countOf(shape) > 0)).flatMap(([a, axis]) =>
        [[0], [2, 9], []].map((shape) => [
          `np.take(a, at, axis=${axis})`,
          { a, at: sampleOf(a.type === f32 ? i32 : i64, shape) },
          (values, indices) => gather(values, indices, { axis }),
          { code: 'OUT_OF_BOUNDS' },
        ]),
      ),
    ));

  test('unique', () =>
    compare(
      [...samplesOf([f32, f64, i8, bool], 'awkward'), ...samplesOf([i32, u64], 'bits')].map((a) => [
        'np.unique(a)',
        { a },
        (array) => unique(array),
        { tolerance: 0 },
      ]),
    ));

  test('groupBy', () => {
    const scattered = (keys) => ({
      ...keys,
      data: keys.data.map((key) => key * (keys.type === i64 ? 2n ** 60n : 5e8)),
    });
    const close = samplesOf([i32, i64], 'small');
    return compare(
      [...close, ...close.map(scattered), sampleOf(i8, [999], 'bits'), sampleOf(u32, [999], 'bits')].flatMap((keys) =>
        (keys.type === i32 ? ['sum', 'mean'] : ['sum']).map((name) => [
          `(np.unique(keys), np.array([values[keys == key].${name}() for key in np.unique(keys)], 'f8'))`,
          { keys, values: sampleOf(f64, keys.shape, 'small', 99) },
          (...arrays) => groupBy(...arrays, name),
        ]),
      ),
    );
  });
});
