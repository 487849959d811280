// Builds OpenMP programs with clang, and runs them through `offlane exec`.
import assert from 'node:assert/strict';
import { basename, join, resolve } from 'node:path';
import { outcomeOf, pathInProject, scratchFolder } from '../cli/support.js';
import { compileOpenMp } from '../support/openmp.js';

export { needsOpenMp } from '../support/openmp.js';
export const CLI = pathInProject('lib/cli/main.js');

const folder = scratchFolder();
const built = new Set();

/** Gives the path of an executable or a library. `source` is absolute, or within test/openmp/programs. */
export function buildOpenMp(source, ...flags) {
  const output = join(
    folder,
    `${basename(source)}${flags
      .map((flag) => basename(flag))
      .join('')
      .replace(/\W/g, '_')}.out`,
  );
  if (built.has(output)) return output;
  compileOpenMp(resolve(pathInProject('test/openmp/programs'), source), output, flags);
  built.add(output);
  return output;
}

/** Gives `{ status, stdout, stderr }`. `device` is a selector, or a list of them. */
export function execOpenMp(program, args = [], { device = 'host', env } = {}) {
  const selectors = [device].flat().flatMap((selector) => ['--device', selector]);
  const options = { env: { ...process.env, ...env }, timeout: 120_000, killSignal: 'SIGKILL' };
  return outcomeOf(process.execPath, [CLI, 'exec', ...selectors, program, ...args], options);
}

export async function assertRuns(program, args, options) {
  assert.deepEqual(await execOpenMp(program, args, options), { status: 0, stdout: '', stderr: '' });
}
