// The process of one contestant. Each module in this folder exports `open(options)`, which gives a function from a workload
// to `{ launch, finish, read, dispose }`. One that loops by itself has `repeat(times)` in the place of the first two.
// The function may have a method `build(image)`.
import { makeWorkload, sampleOf } from '../workloads.js';

let bind;
let job;

const requests = {
  async open({ module, options }) {
    const { open } = await import(`./${module}.js`);
    bind = await open(options);
  },

  /** The time in ms until every kernel of an image is ready to launch. */
  async build(image) {
    const start = performance.now();
    await bind.build(image);
    return performance.now() - start;
  },

  /** Runs the workload once, and gives a sample of its result. */
  async prepare({ name, size }) {
    await job?.dispose?.();
    const workload = makeWorkload(name, size);
    job = await bind(workload);
    await (job.repeat ? job.repeat(1) : job.launch());
    await job.finish?.();
    return sampleOf(workload.summarise(await job.read()));
  },

  /** The time of one launch in ms, when `waits` batches of `launches` are each waited for. */
  async time({ launches = 1, waits = 1 }) {
    const start = performance.now();
    if (job.repeat) await job.repeat(launches * waits);
    for (let wait = 0; wait < waits && !job.repeat; wait++) {
      for (let launch = 0; launch < launches; launch++) job.launch();
      await job.finish?.();
    }
    return (performance.now() - start) / (launches * waits);
  },
};

process.on('message', async ({ request, details }) => process.send({ answer: await requests[request](details) }));
process.on('disconnect', () => process.exit());
