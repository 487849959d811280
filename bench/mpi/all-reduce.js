// The twin of all-reduce.c.
import { f32 } from 'offlane';
import { world } from 'offlane/mpi';

const ROUNDS = 15;
const comm = await world({ devices: 'host' });
const data = comm.device.alloc(f32, new Float32Array(Number(process.argv[2])).fill(1));
const times = [];
for (let round = 0; round < ROUNDS; round++) {
  await comm.barrier();
  const start = performance.now();
  await comm.allReduce(data, 'sum');
  times.push(performance.now() - start);
}
const [last] = await data.subarray(data.length - 1).read();
if (comm.rank === 0) console.log(`${times.sort((a, b) => a - b)[ROUNDS >> 1]} ${last}`);
