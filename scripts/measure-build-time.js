// Shows how the time to lower a kernel grows with its size, on random kernels that clang compiles at -O0.
import { execFileSync } from 'node:child_process';
import { lowerIr } from '../dist/compiler/lower.js';
import { sizeOf } from '../dist/ir/edit.js';
import { translate } from '../dist/spirv/translate/index.js';
import { TARGET } from '../test/support/interpreted.js';
import { generateProgram } from '../test/support/random-kernels/generate.js';
import { findTool } from '../test/support/tools.js';

const CLANG_FLAGS = '-w -c -x cl -cl-std=CL1.2 -O0 --target=spir64 -emit-llvm - -o -'.split(' ');
const pipe = (tool, args, input) => execFileSync(findTool(tool), args, { input, maxBuffer: Infinity });

/** Time on the processor, which other work on the machine disturbs less than time on the clock. */
function cpuMs(action) {
  const start = process.cpuUsage();
  action();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

console.log('statements  instructions  ms  microseconds for each instruction');
for (const statements of [10, 100, 1000]) {
  const bitcode = pipe('clang-15', CLANG_FLAGS, generateProgram(1, statements).source);
  const module = translate([new Uint8Array(pipe('llvm-spirv-19', ['-', '-o', '-'], bitcode))]);
  const size = sizeOf(module.functions.flatMap(({ blocks }) => blocks));
  const repeats = Math.max(1, 200 / statements);
  const ms = Math.min(
    ...Array.from({ length: repeats }, () => cpuMs(() => lowerIr({ module }, TARGET, { small: true }))),
  );
  console.log(statements, size, Math.round(ms), Math.round((ms * 1000) / size));
}
