// Builds OpenMP programs with clang, and runs them through `offlane exec`.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { outcomeOf, pathInProject, scratchFolder } from '../cli/support.js';
import { findTool, needs } from '../support/tools.js';

export const needsOpenMp = needs('clang-22', 'clang-linker-wrapper-22', 'spirv-link');
export const CLI = pathInProject('dist/cli/main.js');

const OFFLOAD = '-O2 -w -fopenmp -fopenmp-targets=spirv64-intel -nogpulib -Xoffload-linker --allow-partial-linkage';
const folder = scratchFolder();
const built = new Set();

/** Gives the path of an executable or a library. `source` is absolute, or within test/openmp/programs. */
export function buildOpenMp(source, ...flags) {
  const output = join(folder, `${basename(source)}${flags.join('').replace(/\W/g, '_')}.out`);
  if (built.has(output)) return output;
  const llvm = dirname(realpathSync(findTool('clang-22')));
  const PATH = [llvm, dirname(findTool('spirv-link')), process.env.PATH].join(delimiter);
  const file = resolve(pathInProject('test/openmp/programs'), source);
  const args = [...OFFLOAD.split(' '), `-L${llvm}/../lib`, ...flags, file, '-o', output, '-lm'];
  execFileSync(join(llvm, source.endsWith('.c') ? 'clang' : 'clang++'), args, { env: { ...process.env, PATH } });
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
