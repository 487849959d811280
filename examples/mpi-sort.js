// Sorts random keys that are spread over all ranks, by sample sort. Each rank ends with one stretch of the sorted whole.
// usage: mpirun -n 4 node examples/mpi-sort.js [KEYS]
import { createHash } from 'node:crypto';
import { f64, input, kernel, output, u32 } from 'offlane';
import { sort } from 'offlane/algorithms';
import { world } from 'offlane/mpi';

const total = Number(process.argv[2] ?? 1e7);
const SAMPLES = 64;
const comm = await world();
const { rank, size, device } = comm;
const ranks = [...Array(size).keys()];
const firstOf = (who) => Math.floor((total * who) / size);

const draw = kernel({ args: [output(u32), f64] }, (k, keys, first) => {
  keys[k.globalId.x] = k.randomBits(7, first + k.globalId.x);
});
const sample = kernel({ args: [input(u32), output(u32)] }, (k, keys, samples) => {
  samples[k.globalId.x] = keys[Math.floor((keys.length * k.globalId.x) / samples.length)];
});
/** Counts the sorted keys that lie below each splitter. */
const search = kernel({ args: [input(u32), input(u32), output(u32)] }, (k, keys, splitters, counts) => {
  let [low, high] = [0, keys.length];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (keys[middle] < splitters[k.globalId.x]) low = middle + 1;
    else high = middle;
  }
  counts[k.globalId.x] = low;
});

const keys = device.alloc(u32, firstOf(rank + 1) - firstOf(rank));
await device.run(draw, keys.length, [keys, firstOf(rank)]);
await sort(keys);

// All ranks choose the same splitters, from samples of everybody's keys.
const [samples, allSamples, splitters] = [SAMPLES, SAMPLES * size, size].map((length) => device.alloc(u32, length));
await device.run(sample, SAMPLES, [keys, samples]);
await comm.allGather(allSamples, samples);
await sort(allSamples);
await device.run(sample, size, [allSamples, splitters]);
const starts = new Uint32Array(size);
await device.run(search, size, [keys, splitters, starts]);

// The keys between two splitters go to one rank, which first learns how many to expect.
const cuts = [...starts, keys.length];
const counts = device.alloc(
  u32,
  ranks.map((who) => cuts[who + 1] - cuts[who]),
);
await comm.allToAll(counts, counts);
const places = [0];
for (const count of await counts.read()) places.push(places.at(-1) + count);
const stretch = device.alloc(u32, places[size]);
await Promise.all(
  ranks.flatMap((who) => [
    comm.send(keys.subarray(cuts[who], cuts[who + 1]), who),
    comm.receive(stretch.subarray(places[who], places[who + 1]), who),
  ]),
);
await sort(stretch);

// Rank 0 reads the stretches in turn, only to show what they hold.
const lengths = device.alloc(u32, size);
await Promise.all([comm.allGather(lengths, device.alloc(u32, [stretch.length])), comm.send(stretch, 0)]);
if (rank === 0) {
  const hash = createHash('sha256');
  for (const [who, length] of (await lengths.read()).entries()) {
    const part = device.alloc(u32, length);
    await comm.receive(part, who);
    hash.update(await part.read());
    part.dispose();
  }
  console.log(`${total} keys sorted, checksum ${hash.digest('hex').slice(0, 16)}`);
  console.log(`the ranks hold ${(await lengths.read()).join(', ')}`);
}
