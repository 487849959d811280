// Two ranks on this machine, under each MPI that is installed: allReduce against C, and the heat example against one rank.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { LAUNCHERS, launch } from '../test/mpi/launchers.js';
import { findTool } from '../test/support/tools.js';
import { printRow, takeTurns } from './measure.js';

const FLOATS = String(2 ** 24);
const ROUNDS = 3;
const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Times programs whose output has a time and a result, and checks that all agree on the result. */
async function compare(pattern, ...runs) {
  const results = new Set();
  const jobs = runs.map((run) => () => {
    const { status, stdout, stderr } = run();
    if (status !== 0) throw new Error(stderr);
    const { time, result } = pattern.exec(stdout).groups;
    if (results.add(result).size > 1) throw new Error(`the results differ: ${[...results]}`);
    return Number(time);
  });
  return takeTurns(jobs, ROUNDS);
}

export async function benchMpi(device) {
  const launchers = Object.keys(LAUNCHERS).filter((name) => findTool(name.replace('run', 'cc')));
  if (device.backend !== 'host' || launchers.length === 0)
    return console.log('This needs the host, and Open MPI or MPICH.');
  const folder = mkdtempSync(join(tmpdir(), 'offlane-mpi-'));
  const oneCore = { OFFLANE_HOST_THREADS: '1', ONEAPI_DEVICE_SELECTOR: 'host:*' };
  const findings = [];
  printRow('', ['C, ms', 'allReduce, ms', 'allReduce/C', 'heat 1, s', 'heat 2, s', 'heat 2/1']);
  for (const launcher of launchers) {
    const [name, twin] = [launcher.split('.')[1], join(folder, launcher)];
    execFileSync(findTool(launcher.replace('run', 'cc')), ['-O2', pathOf('mpi/all-reduce.c'), '-o', twin]);
    const [c, ours] = await compare(
      /(?<time>\S+) (?<result>\S+)/,
      () => launch(launcher, 2, [twin, FLOATS]),
      () => launch(launcher, 2, [process.execPath, pathOf('mpi/all-reduce.js'), FLOATS]),
    );
    const heat = [process.execPath, pathOf('../examples/mpi-heat.js'), '8192', '20'];
    const [one, two] = await compare(
      /checksum (?<result>\w+).*took (?<time>\S+)/s,
      ...[1, 2].map((ranks) => () => launch(launcher, ranks, heat, oneCore, 'core')),
    );
    printRow(name, [c, ours, c / ours, one, two, one / two]);
    findings.push(
      { claim: `allReduce of 64 MiB against C, ${name}`, value: c / ours, atLeast: 0.9 },
      { claim: `The heat example on two one-core ranks against one, ${name}`, value: one / two, atLeast: 1.7 },
    );
  }
  rmSync(folder, { recursive: true });
  return findings;
}
