// What a kernel costs inside a replayed graph on CUDA, beside plain launches of the same kernels.
// usage: node bench/cuda-graph.js
import assert from 'node:assert/strict';
import { i32, inout, kernel, selectDevice } from 'offlane';

const KERNELS = 200;
const REPEATS = 50;
const ROUNDS = 9;

const device = selectDevice('cuda');
const { queue } = device;
const increment = kernel({ args: [inout(i32)] }, (k, cells) => {
  cells[k.globalId.x] += 1;
});
const cells = device.alloc(i32, 32);

function launchAll(target) {
  for (let each = 0; each < KERNELS; each++) target.launch(increment, cells.length, [cells]);
}

async function medianMicroseconds(submit) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    for (let repeat = 0; repeat < REPEATS; repeat++) submit();
    await queue.finish();
    times.push((1000 * (performance.now() - start)) / (REPEATS * KERNELS));
  }
  return times.sort((a, b) => a - b)[ROUNDS >> 1].toFixed(2);
}

const graph = device.createGraph(launchAll);
console.log(`${device.name}, ${KERNELS} dependent kernels`);
console.log(`launched: ${await medianMicroseconds(() => launchAll(queue))} µs a kernel`);
console.log(`replayed: ${await medianMicroseconds(() => queue.replay(graph))} µs a kernel`);
assert.deepEqual(await cells.read(), new Int32Array(cells.length).fill(2 * ROUNDS * REPEATS * KERNELS));
