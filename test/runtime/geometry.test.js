import assert from 'node:assert/strict';
import { test } from 'node:test';
import { planGeometry } from '../../dist/runtime/launch/geometry.js';
import { RangeRequest } from '../../dist/runtime/launch/range.js';

function device(computeUnits, threadsPerComputeUnit, maxGroupSize, type = 'gpu') {
  return { type, computeUnits, threadsPerComputeUnit, maxGroupSize, maxGroupSizes: [maxGroupSize, maxGroupSize, 64] };
}

function kernel(simdWidth, width, maxGroupSize, preferredGroupSize = 256) {
  return { simdWidth, width, maxGroupSize, preferredGroupSize };
}

function plan(limits, range) {
  const geometry = { groupSize: [0, 0, 0], groupCount: [0, 0, 0] };
  planGeometry(new RangeRequest().read(range), { source: 'image', halfThreads: false, ...limits }, geometry);
  return geometry;
}

const [A, B, C, E] = [device(32, 128, 1024), device(64, 64, 1024), device(6, 112, 512), device(20, 64, 1024)];
const [simd16, simd32] = [kernel(16, 32, 1024), kernel(32, 64, 1024)];

// Worked from the formulas of LLVM's Level Zero plugin. It would give row 10 a size of 0, and row 11 one past the limit.
const EXAMPLES = [
  [A, simd16, {}, 1024, [256]],
  [A, simd16, {}, 1024, [128], { halfThreads: true }],
  [A, simd16, { threadLimit: 100 }, 100, [2432]],
  [A, simd16, { teams: 10 }, 32, [10]],
  [A, kernel(16, 32, 512), { teams: 7, threadLimit: 2000 }, 512, [7]],
  [B, simd32, {}, 1024, [512]],
  [B, kernel(1, 2, 64), { threadLimit: 256 }, 64, [256]],
  [C, kernel(16, 16, 512), {}, 448, [96]],
  [E, kernel(16, 32, 768), {}, 512, [160]],
  [E, kernel(16, 48, 960), {}, 48, [5120]],
  [B, kernel(32, 64, 32), { teams: 3 }, 32, [3]],
  [B, simd32, { tripCount: 5000 }, 1024, [20]],
  [B, simd32, { tripCount: 100, threadLimit: 64, teamsNDRange: true }, 64, [416]],
  [B, simd32, { loops: [{ to: 1_000_000 }] }, 64, [15625]],
  [B, simd32, { loops: [{ to: 1000 }] }, 4, [250]],
  [A, simd16, { loops: [{ to: 1920 }, { to: 1080 }] }, 32, [60, 1080]],
  [A, simd16, { loops: [{ to: 10 }, { from: 1, to: 101, step: 3 }], distributeDim: 1 }, 32, [1, 34]],
  [A, simd16, { loops: [{ from: 5, to: 5 }, { to: 50 }], distributeDim: 1 }, 1, [1, 50]],
];

for (const [index, [device, kernel, range, size, counts, more]] of EXAMPLES.entries()) {
  test(`worked example ${index + 1}: ${JSON.stringify(range)}`, () => {
    const expected = { groupSize: [size, 1, 1], groupCount: [...counts, 1, 1].slice(0, 3) };
    assert.deepEqual(plan({ device, kernel, ...more }, range), expected);
  });
}

const GPU = { device: device(132, 64, 1024), kernel: kernel(32, 32, 1024) };
const CPU = { device: device(8, 1, 4096, 'cpu'), kernel: kernel(8, 8, 4096, 1024) };

test('a GPU gets tiles, and a CPU long rows', () => {
  const shapes = [
    [GPU, [1 << 24], [256, 1, 1]],
    [GPU, [8192, 8192], [32, 8, 1]],
    [GPU, [1 << 20, 2], [128, 2, 1]],
    [GPU, [1, 1 << 20], [1, 256, 1]],
    [GPU, [8192], [32, 1, 1]],
    [CPU, [1 << 24], [1024, 1, 1]],
    [CPU, [4096, 4096], [1024, 1, 1]],
    [CPU, [256, 4096], [256, 4, 1]],
    [CPU, [8192], [128, 1, 1]],
  ];
  for (const [limits, global, expected] of shapes) {
    for (const source of ['image', 'padded']) assert.deepEqual(plan({ ...limits, source }, global).groupSize, expected);
  }
});

test('a prime size gets full groups if it may be padded', () => {
  assert.deepEqual(plan({ ...GPU, source: 'padded' }, 1_000_003), { groupSize: [256, 1, 1], groupCount: [3907, 1, 1] });
  assert.deepEqual(plan(GPU, 1_000_003).groupSize, [1, 1, 1]);
  assert.deepEqual(plan(GPU, 1021).groupSize, [1021, 1, 1]);
});

test('every chosen group is within the limits, and its grid covers the range with no group to spare', () => {
  const sizes = [1, 2, 7, 31, 33, 100, 257, 1021, 1030, 4096, 100_003];
  const narrow = { device: device(4, 8, 256), kernel: kernel(16, 48, 40) };
  for (const limits of [GPU, CPU, narrow].flatMap((each) =>
    ['exact', 'padded'].map((source) => ({ ...each, source })),
  )) {
    for (const global of sizes.flatMap((x) => sizes.flatMap((y) => [1, 3, 128].map((z) => [x, y, z])))) {
      const { groupSize, groupCount } = plan(limits, global);
      assert.ok(groupSize[0] * groupSize[1] * groupSize[2] <= limits.kernel.maxGroupSize, `${global}: ${groupSize}`);
      for (const [axis, size] of groupSize.entries()) {
        const spare = size * groupCount[axis] - global[axis];
        assert.ok(Number.isInteger(size) && size >= 1 && size <= limits.device.maxGroupSizes[axis]);
        assert.ok(spare >= 0 && spare < (limits.source === 'padded' ? size : 1), `${global}: ${groupSize}`);
      }
    }
  }
});
