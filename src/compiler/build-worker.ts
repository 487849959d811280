/** The thread behind `buildAsync`. It does one job at a time, in order. */
import { parentPort } from 'node:worker_threads';
import type { OffloadError } from '../core/error.js';
import { importModule } from '../core/location.js';
import { type Generator, generateOrRefuse, type Job, type Reply } from './build.js';

async function perform({ id, url, source, options }: Job): Promise<Reply> {
  const loaded = await importModule<{ generator?: Generator<unknown, unknown> }>(url).catch(() => undefined);
  if (!loaded?.generator) return { id };
  try {
    return { id, output: generateOrRefuse(loaded.generator, source, options) };
  } catch (error) {
    const { code, message, log } = error as OffloadError;
    // The message ends with the log, and the other side will add it again.
    return { id, error: { code, log, message: log ? message.slice(0, -log.length - 1) : message } };
  }
}

let last = Promise.resolve();
parentPort!.on('message', (job: Job) => {
  last = last.then(async () => parentPort!.postMessage(await perform(job)));
});
