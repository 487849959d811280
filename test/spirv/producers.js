// Real compilers, as functions from source text to SPIR-V.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findTool } from '../support/tools.js';

/** Runs a tool that reads standard input and writes the file after `-o`. */
export function runTool(name, args, input) {
  const folder = mkdtempSync(join(tmpdir(), 'offlane-'));
  try {
    const output = join(folder, 'output');
    const { status, stderr } = spawnSync(findTool(name) ?? name, [...args, '-o', output], { input });
    if (status !== 0) throw new Error(`${name} failed: ${stderr}`);
    return new Uint8Array(readFileSync(output));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const INTEL_SUBGROUPS = '--spirv-ext=+SPV_INTEL_subgroups';
const OPENCL = ['-x', 'cl', '-cl-std=CL2.0'];

export function assemble(text, version = '1.2') {
  return runTool('spirv-as', ['--target-env', `spv${version}`, '-'], text);
}

export function clang(source, ...flags) {
  return runTool('clang-22', ['-c', '--target=spirv64', ...OPENCL, ...flags, '-'], source);
}

function toLlvm(source, ...flags) {
  return runTool('clang-15', ['--target=spir64', '-emit-llvm', ...flags, '-'], source);
}

export function translator(source, ...flags) {
  return runTool('llvm-spirv-19', [INTEL_SUBGROUPS, '-'], toLlvm(source, '-c', ...OPENCL, ...flags));
}

/** Hides the built-ins' names from LLVM 15's translator, so that every one of them is left as a mangled import. */
function leavingImports(source) {
  const typedPointers = ['-Xclang', '-no-opaque-pointers'];
  const assembly = Buffer.from(toLlvm(source, '-S', '-O1', ...OPENCL, ...typedPointers)).toString();
  const bitcode = toLlvm(assembly.replace(/@_(Z|_to_)/g, '@$$$1'), '-c', '-x', 'ir', ...typedPointers);
  const module = Buffer.from(runTool('llvm-spirv-15', ['-'], bitcode)).toString('latin1');
  return Buffer.from(module.replace(/\$(Z\d+[a-z_]{3}|_to_)/g, '_$1'), 'latin1');
}

export const PRODUCERS = {
  'clang-O0': (source) => clang(source, '-O0', '-mllvm', INTEL_SUBGROUPS),
  'clang-O2': (source) => clang(source, '-O2', '-mllvm', INTEL_SUBGROUPS),
  'translator-O0': (source) => translator(source, '-O0'),
  'translator-O2': (source) => translator(source, '-O2'),
  imports: leavingImports,
};
