// Runs contestants side by side. Each has a process of its own, since the environment chooses an OpenCL runtime and the kind
// of host code, and so that none pays for another's garbage.
import { fork } from 'node:child_process';
import { takeTurns } from './measure.js';
import { verify } from './workloads.js';

class Runner {
  #child;
  #pending;

  constructor({ title, env }) {
    const script = new URL('contestants/serve.js', import.meta.url);
    this.title = title;
    this.#child = fork(script, { env: { ...process.env, ...env }, serialization: 'advanced' });
    this.#child.on('message', ({ answer }) => this.#pending.resolve(answer));
    this.#child.on('exit', (code, signal) => this.#pending.reject(new Error(`${title} ended with ${signal ?? code}`)));
  }

  ask(request, details) {
    return new Promise((resolve, reject) => {
      this.#pending = { resolve, reject };
      this.#child.send({ request, details });
    });
  }

  stop() {
    this.#child.kill();
  }
}

/** Starts `{ title, module, options, env }` for each contestant, and stops them once `use` is done. */
export async function withRunners(contestants, use) {
  const runners = contestants.map((contestant) => new Runner(contestant));
  try {
    await Promise.all(runners.map((runner, index) => runner.ask('open', contestants[index])));
    return await use(runners);
  } finally {
    for (const runner of runners) runner.stop();
  }
}

/** Gives the runners a workload, and verifies their results against the first one's. */
export async function prepare(runners, name, size) {
  const [expected, ...results] = await Promise.all(runners.map((runner) => runner.ask('prepare', { name, size })));
  for (const [index, result] of results.entries()) verify(name, runners[index + 1].title, result, expected);
}

/** Each runner's median time for a launch of its workload, in ms. */
export function race(runners, { rounds, ...batch } = {}) {
  const jobs = runners.map((runner) => () => runner.ask('time', batch));
  return takeTurns(jobs, rounds);
}
