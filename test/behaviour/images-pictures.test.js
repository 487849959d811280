// What kernels read from pictures and write to them. The expected values follow from OpenCL's specification.
import assert from 'node:assert/strict';
import { sampler, toF16Bits } from 'offlane';
import { isTestDriver, range, rowsOf, testImages } from './images/fixtures.js';
import { SAMPLERS, sampleOf } from './images/sampling.js';

const SIZES = [[5], [5, 3], [5, 3, 2]];
const ORDERS = ['r', 'rg', 'rgba', 'bgra'];

/** For each type: channels as they are stored, and as a kernel reads them. */
const READS = {
  unorm8: [
    [0, 255, 51, 128],
    [0, 1, 0.2, 128 / 255],
  ],
  unorm16: [
    [0, 65535, 13107, 40000],
    [0, 1, 0.2, 40000 / 65535],
  ],
  snorm8: [
    [-128, 127, -127, -50],
    [-1, 1, -1, -50 / 127],
  ],
  snorm16: [
    [-32768, 32767, 0, -300],
    [-1, 1, 0, -300 / 32767],
  ],
  f16: [[-2.5, 65504, 2 ** -14, 0.5]],
  f32: [[-2.5, 2 ** 100, 2 ** -100, 7]],
  u8: [[0, 255, 128, 7]],
  u16: [[0, 65535, 32768, 7]],
  u32: [[0, 2 ** 32 - 1, 2 ** 31, 7]],
  i8: [[-128, 127, -1, 7]],
  i16: [[-32768, 32767, -1, 7]],
  i32: [[-(2 ** 31), 2 ** 31 - 1, -1, 7]],
};

/** For each type: components as a kernel writes them, and as they are stored. */
const WRITES = {
  unorm8: [
    [-3, 7, 0.25, 0.999],
    [0, 255, 64, 255],
  ],
  unorm16: [
    [-3, 7, 0.25, 0.2],
    [0, 65535, 16384, 13107],
  ],
  snorm8: [
    [-1, 7, 0.25, -0.3],
    [-127, 127, 32, -38],
  ],
  snorm16: [
    [-1, 7, 0.25, -0.3],
    [-32767, 32767, 8192, -9830],
  ],
  f16: [[-2.5, 65504, 1 + 2 ** -12, 0], [-2.5, 65504, 1, 0].map(toF16Bits)],
  f32: [[-2.5, 2 ** 100, 2 ** -100, 7]],
  u8: [
    [256, 2 ** 32 - 1, 200, 7],
    [255, 255, 200, 7],
  ],
  u16: [
    [65536, 2 ** 32 - 1, 40000, 7],
    [65535, 65535, 40000, 7],
  ],
  u32: [[0, 2 ** 32 - 1, 2 ** 31, 7]],
  i8: [
    [-129, 128, -1, 7],
    [-128, 127, -1, 7],
  ],
  i16: [
    [-32769, 32768, -1, 7],
    [-32768, 32767, -1, 7],
  ],
  i32: [[-(2 ** 31), 2 ** 31 - 1, -1, 7]],
};

const FORMATS = Object.keys(READS)
  .flatMap((type) => ORDERS.map((order) => ({ order, type })))
  .filter(({ order, type }) => order !== 'bgra' || type.endsWith('8'));

/** The end of the names of the kernels that access a type in 2D, and the array for their components. */
function accessOf(type) {
  if (/^u\d/.test(type)) return ['_unsigned', Uint32Array];
  return /^i\d/.test(type) ? ['_signed', Int32Array] : ['2', Float32Array];
}

/** Red, green, blue and alpha, as the channels of an order. */
const storedAs = (order, components) => [...order].map((name) => components['rgba'.indexOf(name)]);
const padded = (list) => [...list, 0, 0, 0].slice(0, 4);
const product = (numbers) => numbers.reduce((total, next) => total * next, 1);
const indexIn = (size, place) => place.reduce((index, at, axis) => index + at * product(size.slice(0, axis)), 0);
const placesIn = (size) =>
  range(product(size)).map((index) =>
    size.map((side, axis) => Math.floor(index / product(size.slice(0, axis))) % side),
  );

function assertNear(actual, expected, tolerance, label) {
  const isNear = expected.every((value, index) => Math.abs(actual[index] - value) <= tolerance);
  assert.ok(isNear, `${label}: ${actual} is not ${expected}`);
}

/** An f32 picture whose channels all differ, and its model. */
function patterned(device, order, size) {
  const data = range(product(size) * order.length).map((index) => ((index * 37) % 127) / 127);
  const complete = (channels) => [0, 0, 0, 1].map((missing, component) => channels[component] ?? missing);
  const texel = (place) => complete(data.slice(indexIn(size, place) * order.length).slice(0, order.length));
  const picture = device.createPicture({ format: { order, type: 'f32' }, size, data });
  return { picture, size, texel, border: complete([...order].fill(0)) };
}

/** From well before the picture to well past it, and never on the line between two texels. */
function pointsAround(size, normalized) {
  return range(97).map((index) =>
    size.map((side, axis) => {
      const position = ((index * [7, 11, 13][axis]) % (16 * side + 1)) / 4 - 1.5 * side + 1 / 16;
      return Math.fround(normalized ? position / side : position);
    }),
  );
}

/** A GPU's sampler keeps 8 bits of each weight. */
const toleranceOn = (device) => (device.backend === 'level_zero' && !isTestDriver(device) ? 1 / 64 : 1e-5);

/** The components of a texel that a device can confirm. Where a format has no alpha, PoCL often gives 0 for it, not 1. */
const confirmable = (device, order, texel) => texel.slice(0, isTestDriver(device) && !order.includes('a') ? 3 : 4);

testImages('pictures', {
  async 'every format is read as it should be'({ run, device }) {
    for (const { order, type } of FORMATS) {
      const [channels, values = channels] = READS[type];
      const [name, ArrayClass] = accessOf(type);
      const data = [...storedAs(order, [0, 0, 0, 0]), ...storedAs(order, channels)];
      const picture = device.createPicture({ format: { order, type }, size: [1, 2], data });
      const out = new ArrayClass(4);
      await run(`read${name}`, 1, [picture, Int32Array.of(0, 1, 0, 0), out]);
      const expected = [0, 0, 0, 1].map((missing, at) => (order.includes('rgba'[at]) ? values[at] : missing));
      for (const [at, value] of confirmable(device, order, expected).entries()) {
        assertNear([out[at]], [value], Number.isInteger(value) ? 0 : 1e-7, `${order} ${type}`);
      }
      picture.dispose();
    }
  },

  async 'every format is written rounded and saturated, and its neighbours are left alone'({ run, device }) {
    for (const { order, type } of FORMATS) {
      const [values, channels = values] = WRITES[type];
      const [name, ArrayClass] = accessOf(type);
      const picture = device.createPicture({ format: { order, type }, size: [3, 1] });
      await run(`write${name}`, 1, [picture, Int32Array.of(1, 0, 0, 0), ArrayClass.from(values)]);
      const expected = [[0, 0, 0, 0], channels, [0, 0, 0, 0]].flatMap((texel) => storedAs(order, texel));
      assert.deepEqual([...(await picture.read())], expected, `${order} ${type}`);
      picture.dispose();
    }
  },

  async 'each texel has its place in 1, 2 and 3 dimensions'({ run, device }) {
    for (const size of SIZES) {
      const places = Int32Array.from(placesIn(size).toReversed().flatMap(padded));
      const texels = Float32Array.from(range(places.length));
      const out = new Float32Array(texels.length);
      const picture = device.createPicture({ format: { order: 'rgba', type: 'f32' }, size });
      await run(`write${size.length}`, product(size), [picture, places, texels]);
      await run(`read${size.length}`, product(size), [picture, places, out]);
      assert.deepEqual(rowsOf(await picture.read(), 4), rowsOf(texels, 4).toReversed());
      assert.deepEqual(out, texels);
    }
  },

  async 'samplers address and filter'({ run, device }) {
    for (const model of SIZES.flatMap((size) => [patterned(device, 'rgba', size), patterned(device, 'rg', size)])) {
      for (const settings of SAMPLERS) {
        const points = pointsAround(model.size, settings.normalized);
        const [at, out] = [Float32Array.from(points.flatMap(padded)), new Float32Array(4 * points.length)];
        await run(`sample${model.size.length}`, points.length, [model.picture, sampler(settings), at, out]);
        for (const [index, row] of rowsOf(out, 4).entries()) {
          const { order } = model.picture.format;
          const label = `${JSON.stringify(settings)} at ${points[index]} in ${order} ${model.size}`;
          assertNear(
            row,
            confirmable(device, order, sampleOf(model, settings, points[index])),
            toleranceOn(device),
            label,
          );
        }
      }
    }
  },

  async 'constant samplers do the same, also through a call'({ run, device }) {
    const model = patterned(device, 'rgba', [5, 3]);
    const points = pointsAround(model.size, false);
    const [mirrored, bordered] = [new Float32Array(4 * points.length), new Float32Array(4 * points.length)];
    const at = Float32Array.from(points.flatMap(padded));
    await run('sample_constant', points.length, [model.picture, at, mirrored, bordered]);
    for (const [out, settings] of [
      [mirrored, { addressing: 'mirror', filter: 'linear', normalized: true }],
      [bordered, { addressing: 'border', filter: 'nearest', normalized: false }],
    ]) {
      const expected = points.flatMap((point) => sampleOf(model, settings, point));
      assertNear(out, expected, toleranceOn(device), settings.addressing);
    }
  },

  async 'integers are sampled at whole coordinates'({ run, device }) {
    const picture = device.createPicture({ format: { order: 'r', type: 'u16' }, size: [2, 2], data: [1, 2, 3, 4] });
    const at = Int32Array.from(
      [
        [1, 0],
        [-1, 1],
        [2, 2],
        [0, -7],
      ].flatMap(padded),
    );
    for (const [addressing, reds] of Object.entries({ edge: [2, 3, 4, 1], border: [2, 0, 0, 0] })) {
      const out = new Uint32Array(16);
      await run('sample_whole', 4, [picture, sampler({ addressing }), at, out]);
      for (const [index, row] of rowsOf(out, 4).entries()) {
        assertNear(row, confirmable(device, 'r', [reds[index], 0, 0, 1]), 0, addressing);
      }
    }
  },

  async 'one kernel reads and writes a picture'({ run, device }) {
    const data = range(33 * 7);
    const picture = device.createPicture({ format: { order: 'r', type: 'f32' }, size: [33, 7], data });
    await run('twice', [33, 7], [picture]);
    assert.deepEqual(
      [...(await picture.read())],
      data.map((value) => 2 * value),
    );
  },

  async 'queries give the size and the format'({ run, device, producer }) {
    const format = { order: 'bgra', type: 'unorm8' };
    const pictures = [9, [8, 7], [6, 5, 4]].map((size) => device.createPicture({ format, size }));
    const out = new Int32Array(12);
    await run('describe', 1, [...pictures, out]);
    const [CLK_BGRA, CLK_UNORM_INT8] = [0x10b6, 0x10d2];
    // clang 22 leaves the fourth lane of get_image_dim undefined, and gives SPIR-V's number for the type, not OpenCL's.
    const [fourth, type] = producer.startsWith('clang') ? [out[7], 2] : [0, CLK_UNORM_INT8];
    assert.deepEqual([...out], [9, 8, 7, 4, 6, 5, 4, fourth, 8, 7, CLK_BGRA, type]);
  },

  async 'in plain memory, no coordinate reaches outside the picture'({ run, device }) {
    if (device.info.maxPictureSides) return;
    const create = (red) => {
      return device.createPicture({ format: { order: 'r', type: 'f32' }, size: [2, 2, 2], data: Array(8).fill(red) });
    };
    const pictures = [1, 2, 3].map(create);
    const onEachAxis = (values) =>
      values.flatMap((value) => range(3).flatMap((axis) => [0, 0, 0, 0].with(axis, value)));
    const places = Int32Array.from(onEachAxis([-1, 2, 64, 128, -64, 2 ** 30, 2 ** 31 - 1, -(2 ** 31)]));
    const points = Float32Array.from(onEachAxis([-1, 3, 64, 2 ** 31, -1e30, NaN, Infinity, -Infinity]));
    const out = new Float32Array(places.length).fill(9);
    const reds = () => new Set(rowsOf(out, 4).map(([red]) => red));

    await run('write3', out.length / 4, [pictures[1], places, out]);
    for (const [index, picture] of pictures.entries()) {
      assert.deepEqual([...(await picture.read())], Array(8).fill(index + 1));
    }
    await run('read3', out.length / 4, [pictures[1], places, out]);
    assert.deepEqual(reds(), new Set([2]));
    for (const settings of [...SAMPLERS, { addressing: 'none' }]) {
      await run('sample3', out.length / 4, [pictures[1], sampler(settings), points, out]);
      for (const red of reds()) assert.ok([0, 2, NaN].includes(red), `${JSON.stringify(settings)} gave ${red}`);
    }
  },
});

const halves = {
  async 'texels are read and written as halves'({ run, device }) {
    const format = { order: 'rgba', type: 'f16' };
    const from = device.createPicture({ format, size: [2, 1], data: [1, 2, -3, 0.5, 2, 4, -6, 0] });
    const to = device.createPicture({ format, size: [1, 1] });
    await run('blend', 1, [from, sampler({ filter: 'linear' }), to]);
    assert.deepEqual([...(await to.read())], [0.25, -4.5, 3, 1.5].map(toF16Bits));
  },
};

testImages('pictures-half', halves, { needs: 'f16' });
