import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chooseGrid, chooseLeague, padded } from '../../dist/openmp/device/geometry.js';

const GPU = { type: 'gpu', computeUnits: 100, threadsPerComputeUnit: 64, maxGroupSize: 1024 };
const CPU = { type: 'cpu', computeUnits: 8, threadsPerComputeUnit: 1, maxGroupSize: 1024 };
const LOOP = { askedThreads: 0, mostThreads: Infinity, isSpmd: true, sharesLoop: true, scratchBytesPerTeam: 0 };
const OPEN = { teams: 0, threadLimit: 0, tripCount: 0 };

function league(device, facts, request) {
  const kernel = { simdWidth: device === GPU ? 32 : 16, maxGroupSize: 1024 };
  const { teams, threads } = chooseLeague({ ...LOOP, ...facts }, { ...OPEN, ...request }, device, kernel);
  return [teams, threads];
}

test('a loop gets a thread for each iteration on a GPU, and one vector for each team on a CPU', () => {
  assert.deepEqual(league(GPU, {}, { tripCount: 2 ** 24 }), [2 ** 16, 256]);
  assert.deepEqual(league(CPU, {}, { tripCount: 2 ** 24, threadLimit: 256 }), [128, 16]);
  assert.deepEqual(league(CPU, {}, { tripCount: 10, teams: 50 }), [1, 16]);
});

test('a reduction gets no more teams than are worth combining', () => {
  const reduces = { reducesTeams: true, scratchBytesPerTeam: 16 };
  assert.deepEqual(league(GPU, reduces, { tripCount: 2 ** 24 }), [400, 256]);
  assert.deepEqual(league(GPU, { ...reduces, isUneven: true }, { tripCount: 2 ** 24 }), [3200, 256]);
  const alone = { ...reduces, isSpmd: false, sharesLoop: false, mostThreads: 1 };
  assert.deepEqual(league(GPU, alone, { tripCount: 2 ** 24 }), [2048, 1]);
});

test("a region that can tell gets what it asked for, within the device's limits", () => {
  const observes = { observesThreads: true, observesTeams: true };
  assert.deepEqual(league(CPU, observes, { tripCount: 10, teams: 50, threadLimit: 300 }), [50, 300]);
  assert.deepEqual(league(GPU, { ...observes, askedThreads: 512 }, { teams: 1 }), [1, 512]);
  assert.deepEqual(league(GPU, observes, { teams: 2 ** 31 - 1, threadLimit: 5000 }), [2 ** 21 - 1, 1024]);
  assert.deepEqual(league(GPU, { ...observes, scratchBytesPerTeam: 2 ** 24 }, { teams: 100 }), [16, 256]);
});

test('a thin kernel runs a long loop whose rows are long and whole', () => {
  const kernel = { spans: [0, 1].map((argument) => ({ type: 'i64', argument })) };
  const grid = (trips, row, request) => chooseGrid(kernel, [trips, row], { ...OPEN, tripCount: 1, ...request });
  assert.deepEqual(padded(grid(10_000n, 100n)), [128, 100]);
  for (const [trips, row] of [
    [1000n, 100n],
    [10_000n, 10n],
    [10_000n, 99n],
    [10_000n, 0n],
    [2n ** 31n, 128n],
  ]) {
    assert.equal(grid(trips, row), undefined);
  }
  assert.equal(grid(10_000n, 100n, { teams: 4 }), undefined);
});
