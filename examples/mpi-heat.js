// Lets heat spread through an insulated plate, of which each rank holds a band of rows.
// usage: mpirun -n 4 node examples/mpi-heat.js [SIDE] [STEPS]
import { createHash } from 'node:crypto';
import { f32, i32, input, kernel, output } from 'offlane';
import { world } from 'offlane/mpi';

const [side = 2048, steps = 200] = process.argv.slice(2).map(Number);
const comm = await world();
const { rank, size, device } = comm;
const { queue } = device;
const firstRowOf = (who) => Math.floor((side * who) / size);
const rows = firstRowOf(rank + 1) - firstRowOf(rank);

const ignite = kernel({ name: 'ignite', args: [output(f32), i32, i32] }, ({ globalId: { x, y } }, band, side, top) => {
  const squared = (x / side - 0.5) ** 2 + ((top + y) / side - 0.5) ** 2;
  band[y * side + x] = squared > 0.03 && squared < 0.06 ? 1 : 0;
});

/** `now` has one more row than `next`, above and below. Every row is computed alike, so the bands' edges leave no trace. */
const diffuse = kernel(
  { name: 'diffuse', args: [input(f32), output(f32), i32] },
  ({ globalId: { x, y } }, now, next, side) => {
    const heatAt = (dx, dy) => now[(y + 1 + dy) * side + Math.min(Math.max(x + dx, 0), side - 1)];
    const around = heatAt(-1, 0) + heatAt(1, 0) + heatAt(0, -1) + heatAt(0, 1);
    next[y * side + x] = heatAt(0, 0) + 0.2 * (around - 4 * heatAt(0, 0));
  },
);

/** Rows 0 and `rows + 1` are the halo: copies of the neighbours' rows, or of our own at the plate's edge. */
let [now, next] = [0, 1].map(() => device.alloc(f32, (rows + 2) * side));
const rowsOf = (band, from, count = 1) => band.subarray(from * side, (from + count) * side);

function exchange(edge, halo, neighbour) {
  if (neighbour < 0 || neighbour === size) return queue.copy(rowsOf(now, halo), rowsOf(now, edge));
  return Promise.all([comm.send(rowsOf(now, edge), neighbour), comm.receive(rowsOf(now, halo), neighbour)]);
}

function advance(from, count) {
  if (count > 0)
    queue.launch(diffuse, [side, count], [rowsOf(now, from - 1, count + 2), rowsOf(next, from, count), side]);
}

await Promise.all([
  device.run(ignite, [side, rows], [rowsOf(now, 1, rows), side, firstRowOf(rank)]),
  device.prepare(diffuse),
]);
await comm.barrier();
const start = performance.now();
for (let step = 0; step < steps; step++) {
  const halos = [exchange(1, 0, rank - 1), exchange(rows, rows + 1, rank + 1)];
  // The inner rows need no halo, so they are computed while that is on its way.
  advance(2, rows - 2);
  advance(1, 1);
  advance(rows, 1);
  [now, next] = [next, now];
  await Promise.all(halos);
}
await queue.finish();
await comm.barrier();
const seconds = (performance.now() - start) / 1000;

await comm.send(rowsOf(now, 1, rows), 0);
if (rank === 0) {
  const plate = device.alloc(f32, side * side);
  for (let who = 0; who < size; who++)
    await comm.receive(rowsOf(plate, firstRowOf(who), firstRowOf(who + 1) - firstRowOf(who)), who);
  const heat = await plate.read();
  const checksum = createHash('sha256').update(heat).digest('hex').slice(0, 16);
  console.log(`total heat ${heat.reduce((a, b) => a + b).toFixed(1)}, checksum ${checksum}`);
  console.log(`${steps} steps took ${seconds.toFixed(3)} s on ${size} × ${device.backend}`);
}
