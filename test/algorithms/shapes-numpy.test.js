import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f16, f32, f64, i8, i16, i32, selectDevice, u8, u32, u64 } from 'offlane';
import { fft, matmul } from 'offlane/algorithms';
import { arrayFor, LAYOUTS, sampleOf } from '../behaviour/algorithms-support.js';
import { askNumpy, assertAgrees, needsNumpy } from '../support/numpy.js';
import { Random } from '../support/random-kernels/random.js';

const device = selectDevice();

/** Each case has NumPy's `expression` of some `samples`, and `run`s ours on them. Where NumPy raises an error, so must we. */
async function compare(cases) {
  const answers = askNumpy(cases.map(({ expression, samples }) => [expression, samples]));
  for (const [at, { expression, samples, run, layouts = [], tolerance }] of cases.entries()) {
    const what = `${expression} of ${Object.values(samples).map(({ type, shape }) => `${type.name}[${shape}]`)} ${layouts}`;
    const result = (async () =>
      run(...Object.values(samples).map((each, index) => arrayFor(device, each, layouts[index]))))();
    if (answers[at].error) await assert.rejects(result, { code: 'INVALID_ARGUMENT' }, what);
    else await assertAgrees(await result, answers[at], what, { tolerance });
  }
}

test('chains of reshape, slice and transpose agree with NumPy', needsNumpy, () => {
  const random = new Random(20);
  const cases = Array.from({ length: 300 }, () => {
    const shape = Array.from({ length: random.between(0, 4) }, () => random.pick([0, 1, 2, 3, 3, 4, 7]));
    const reshaped = random.chance(0.3)
      ? shape.map((size, axis) => (axis === 0 ? -1 : random.pick([size, size, 2])))
      : shape;
    const end = () => (random.chance(0.4) ? undefined : random.between(-5, 6));
    const [first, second] = [0, 1].map(() => shape.slice(random.between(0, 2)).map(() => [end(), end()]));
    const order = shape
      .map((_, axis) => [random.bits(), random.pick([axis, axis - shape.length])])
      .sort(([a], [b]) => a - b)
      .map(([, axis]) => axis);
    const spelt = (ranges) => `[${[...ranges.map((range) => range.join(':')), '...']}]`;
    return {
      expression: `a.reshape([${reshaped}])${spelt(first)}.transpose([${order}])${spelt(second)}`,
      samples: { a: sampleOf(i32, shape, 'bits') },
      run: (a) =>
        a
          .reshape(reshaped)
          .slice(...first)
          .transpose(order)
          .slice(...second),
    };
  });
  return compare(cases);
});

function productCase(type, [left, right], layouts, wide = '') {
  return {
    expression: `np.matmul(a${wide}, b${wide}) + a.dtype.type(0)`,
    samples: { a: sampleOf(type, left, 'small', 1), b: sampleOf(type, right, 'small', 2) },
    run: matmul,
    layouts,
  };
}

test('matmul agrees with NumPy on batches, vectors, views and empty shapes', needsNumpy, () => {
  const random = new Random(21);
  const cases = Array.from({ length: 160 }, () => {
    const [rows, columns] = [0, 1].map(() => random.pick([0, 1, 1, 3, 8, 9, 17, 67]));
    const inner = random.pick([0, 1, 5, 64, 79, 257, 1030]);
    const batch = Array.from({ length: random.pick([0, 0, 1, 2, 3]) }, () => random.pick([0, 2, 2, 2, 2, 3, 3, 3]));
    const ownBatch = () =>
      batch.slice(random.between(0, 1)).map((size) => random.pick([size, size, size, size, 1, 1, 2]));
    const shapes = [
      [rows, inner],
      [inner, columns],
    ].map((matrix) => (random.chance(0.15) ? [inner] : [...ownBatch(), ...matrix]));
    return productCase(f32, shapes, [random.pick(LAYOUTS), random.pick(LAYOUTS)]);
  });
  return compare(cases);
});

test('matmul agrees with NumPy on each kind of number, once that is widened', needsNumpy, () => {
  const widened = [[i8, 'i4'], [u8, 'u4'], [i16, 'f8'], [u32], [u64], [f16], [f64]];
  const shapes = [
    [
      [11, 70],
      [70, 37],
    ],
    [[11, 4200], [4200]],
  ];
  return compare(
    widened.flatMap(([type, wide]) => shapes.map((pair) => productCase(type, pair, [], wide && `.astype('${wide}')`))),
  );
});

test('fft agrees with NumPy', needsNumpy, () => {
  const shapes = [
    [1],
    [0, 5],
    [2, 0, 3],
    [3, 2],
    [2, 2, 13],
    [19],
    [3, 77],
    [360],
    [2, 1009],
    [4096],
    [2 ** 17],
    [100_003],
  ];
  const kinds = [...shapes.map((shape) => [f32, shape]), [f16, [8]], [f64, [2, 48]], [i32, [23]]];
  const cases = kinds.flatMap(([type, shape], at) =>
    [false, true].map((inverse) => {
      const isSingle = type === f16 || type === f32;
      const spectrum = `np.fft.${inverse ? 'ifft' : 'fft'}(a[..., 0].astype('f8') + 1j * a[..., 1].astype('f8'))`;
      return {
        expression: `(lambda z: np.stack([z.real, z.imag], -1))(${spectrum}).astype('${isSingle ? 'f4' : 'f8'}')`,
        samples: { a: sampleOf(type, [...shape, 2]) },
        run: (a) => fft(a, { inverse }),
        layouts: [LAYOUTS[at % 3]],
        tolerance: isSingle ? 1e-6 : 1e-14,
      };
    }),
  );
  return compare(cases);
});
