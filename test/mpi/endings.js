// Rank 1 ends in the way that the argument names, while rank 0 waits for it.
import { execFileSync } from 'node:child_process';
import { f32 } from 'offlane';
import { world } from 'offlane/mpi';

if ((process.env.PMI_RANK ?? process.env.OMPI_COMM_WORLD_RANK) === '1') {
  if (process.argv[2] === 'throw early') throw new Error('the plate is missing');
  if (process.argv[2] === 'exit early') {
    // A child that loads the module must not take the rank's place.
    execFileSync(process.execPath, ['-e', `import('${import.meta.resolve('offlane/mpi')}')`]);
    process.exit();
  }
}

const comm = await world({ devices: 'host' });
const array = comm.device.alloc(f32, new Float32Array(1e6).fill(comm.rank));
const receive = () => comm.receive(array, 1);

const ENDINGS = {
  throw: [receive, () => Promise.reject(new Error('the plate has melted'))],
  'throw early': [receive],
  'exit early': [receive],
  kill: [receive, () => process.kill(process.pid, 'SIGKILL')],
  status: [() => comm.barrier(), () => process.exit(3)],
  'no send': [receive, () => {}],
  'no collective': [() => comm.allReduce(array).catch(() => {}), () => {}],
  'no receive': [() => comm.send(array.subarray(0, 1), 1), () => {}],
  'exit after a send': [
    () =>
      new Promise((resolve) => setTimeout(resolve, 300))
        .then(receive)
        .then(async () => console.log(`${(await array.read()).at(-1)}`)),
    () => comm.send(array, 0).then(() => process.exit()),
  ],
};

await ENDINGS[process.argv[2]][comm.rank]();
