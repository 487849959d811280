import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f64, i32, input, kernel, output } from 'offlane';
import { eachDevice } from './support.js';

/** Enough for a back end to tune the kernel. */
const ROWS = 2 ** 16 + 5;

/** A GPU takes another way through a warp whose rows are all aligned. */
const ROW_LENGTHS = {
  'are all aligned': (row) => 4 * (row % 6),
  'are ragged': (row) => (row * 7) % 19,
  'are aligned in stretches': (row) => (row % 100 === 0 ? 9 : 8),
};

function offDiagonalSums({ globalId }, sums, starts, columns, values, x) {
  const row = globalId.x;
  const end = starts[row + 1];
  let sum = 0;
  for (let j = starts[row]; j < end; j = (j + 1) | 0) {
    const column = columns[j];
    const value = values[j];
    if (column !== 3) sum += value * x[column];
    else sum -= value;
  }
  sums[row] = sum;
}

const args = [output(f64), input(i32), input(i32), input(f64), input(f64)];
const unchecked = kernel({ args, checked: false }, offDiagonalSums);

function matrixOf(lengthOf) {
  const starts = new Int32Array(ROWS + 1);
  for (let row = 0; row < ROWS; row++) starts[row + 1] = starts[row] + lengthOf(row);
  const columns = Int32Array.from({ length: starts[ROWS] }, (_, j) => (j * 5) % 11);
  const values = Float64Array.from(columns, (_, j) => j % 101);
  return { starts, columns, values, x: Float64Array.from({ length: 11 }, (_, column) => column * column + 1) };
}

eachDevice('sparse rows', (device) => {
  function allocShifted(type, data, shift) {
    const padded = new data.constructor(shift + data.length);
    padded.set(data, shift);
    return device.alloc(type, padded).subarray(shift, padded.length);
  }

  for (const [layout, lengthOf] of Object.entries(ROW_LENGTHS)) {
    test(`rows that ${layout} give their sums, wherever their arrays start`, async () => {
      const { starts, columns, values, x } = matrixOf(lengthOf);
      const expected = new Float64Array(ROWS);
      for (let row = 0; row < ROWS; row++)
        offDiagonalSums({ globalId: { x: row } }, expected, starts, columns, values, x);
      for (const shift of [0, 1]) {
        const sums = device.alloc(f64, ROWS);
        const matrix = [device.alloc(i32, starts), device.alloc(i32, columns), allocShifted(f64, values, shift)];
        // A graph always waits for the tuned variant.
        const graph = device.createGraph((recorder) =>
          recorder.launch(unchecked, ROWS, [sums, ...matrix, device.alloc(f64, x)]),
        );
        device.queue.replay(graph);
        assert.deepEqual(await sums.read(), expected);
      }
    });
  }
});
