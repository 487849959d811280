// Rebuilds test/behaviour/fixtures/*.spv from the OpenCL C beside them. They are committed, so that the behaviour suite
// needs no tool.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { findTool } from '../test/support/tools.js';

const folder = fileURLToPath(new URL('../test/behaviour/fixtures/', import.meta.url));
const [clang, translator] = ['clang-15', 'llvm-spirv-19'].map((name) => {
  const path = findTool(name);
  if (!path) throw new Error(`${name} is missing; run scripts/install-tools.sh`);
  return path;
});

for (const source of readdirSync(folder).filter((name) => name.endsWith('.cl'))) {
  const flags = ['-c', '--target=spir64', '-emit-llvm', '-cl-std=CL2.0', '-O2', '-o', '-'];
  const bitcode = execFileSync(clang, [...flags, source], { cwd: folder });
  const output = source.replace(/\.cl$/, '.spv');
  execFileSync(translator, ['--spirv-max-version=1.2', '-', '-o', output], { cwd: folder, input: bitcode });
}
