// Builds OpenMP programs with clang, for the tests and the benchmark.
import { execFileSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { findTool, needs } from './tools.js';

export const needsOpenMp = needs('clang-22', 'clang-linker-wrapper-22', 'spirv-link');

const OFFLOAD = '-O2 -w -fopenmp -fopenmp-targets=spirv64-intel -nogpulib -Xoffload-linker --allow-partial-linkage';

export function compileOpenMp(file, output, flags) {
  const llvm = dirname(realpathSync(findTool('clang-22')));
  const PATH = [llvm, dirname(findTool('spirv-link')), process.env.PATH].join(delimiter);
  const args = [...OFFLOAD.split(' '), `-L${llvm}/../lib`, ...flags, file, '-o', output, '-lm'];
  execFileSync(join(llvm, file.endsWith('.c') ? 'clang' : 'clang++'), args, { env: { ...process.env, PATH } });
}
