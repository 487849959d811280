// What ordinary JavaScript gains in a kernel, and what its outside names cost at each launch.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { f32, kernel, output } from 'offlane';
import { printRow, takeTurns } from './measure.js';

const LAUNCHES = 500;

/** The example checks its own picture, and times both sides. */
export function rayTracer(device) {
  const folder = mkdtempSync(join(tmpdir(), 'offlane-'));
  const example = fileURLToPath(new URL('../examples/ray-tracer.js', import.meta.url));
  const env = { ...process.env, ONEAPI_DEVICE_SELECTOR: device.id };
  const printed = execFileSync(process.execPath, [example], { cwd: folder, env, encoding: 'utf8' });
  rmSync(folder, { recursive: true });
  const [ours, plain] = [...printed.matchAll(/([\d.]+) ms/g)].map(([, ms]) => Number(ms));
  printRow('ms', ['Offlane', 'JavaScript', 'Offlane/JS']);
  printRow('ray tracer', [ours, plain, plain / ours]);
  return [{ claim: 'Speed of the ray tracer with classes, against JavaScript', value: plain / ours, atLeast: 3 }];
}

export async function outsideNames(device) {
  const [CONSTANT, object, table] = [1, { value: 1 }, new Float32Array(1024)];
  let variable = 0;
  variable++;
  const bodies = {
    none: (_, y) => y.fill(1),
    constant: (_, y) => y.fill(CONSTANT),
    property: (_, y) => y.fill(object.value),
    '4 KiB table': (k, y) => y.fill(table[k.globalId.x]),
    variable: (_, y) => y.fill(variable),
  };
  const [queue, y] = [device.createQueue(), device.alloc(f32, 1)];
  const jobs = Object.values(bodies).map((body) => {
    const made = kernel({ args: [output(f32)] }, body);
    return async () => {
      const start = performance.now();
      for (let launch = 0; launch < LAUNCHES; launch++) queue.launch(made, 1, [y]);
      await queue.finish();
      return (1000 * (performance.now() - start)) / LAUNCHES;
    };
  });
  printRow('µs', Object.keys(bodies));
  printRow('launch', await takeTurns(jobs));
}
