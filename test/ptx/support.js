import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LaunchHeader } from '../../dist/codegen/ptx/launch.js';
import { openImage } from '../../dist/image/open.js';
import { Interpreter } from '../../dist/ir/interpreter/interpreter.js';
import { findTool } from '../support/tools.js';

/** The options for a current device and driver. */
export const HOPPER = { small: true, proveChecks: true, computeCapability: 90, cudaVersion: 13000 };

/** The facts of a large launch in which everything is aligned. */
export function idealFacts(changes = {}) {
  return { dimensions: 1, roundWidth: true, roundMask: -1, naturalMask: -1, disjoint: true, mergeLimit: 4, ...changes };
}

export function sourceOf(spirv) {
  return { images: openImage(spirv, () => false), specConstants: new Map(), buildOptions: '' };
}

export function compileOpenCL(file, ...flags) {
  const args = ['-c', '--target=spirv64', '-cl-std=CL2.0', '-O2', ...flags, file, '-o', '-'];
  return execFileSync(findTool('clang-22'), args, { maxBuffer: 2 ** 26 });
}

/** Throws the assembler's complaints. */
export function assemble(text, architecture = 'sm_90') {
  const folder = mkdtempSync(join(tmpdir(), 'offlane-ptx-'));
  try {
    writeFileSync(join(folder, 'module.ptx'), text);
    const args = [`-arch=${architecture}`, '-O0', '--warning-as-error', 'module.ptx', '-o', 'module.cubin'];
    execFileSync(findTool('ptxas'), args, { cwd: folder, stdio: 'pipe' });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const hooks = {
  math(name, _result, _types, [a, b, c]) {
    if (name !== 'fma') throw new Error(`these tests have no ${name}`);
    return Math.fround(a * b + c);
  },
};

export function interpretLowered({ func, description }, grid, args) {
  new Interpreter(hooks).launch(func, { ...grid, localMemoryBytes: description.localMemoryBytes }, args);
}

/** Runs a function that has been through `tune` as the plugin would launch it, but on the interpreter. */
export function interpretTuned({ func, description }, tuned, { global, local, offset = [] }, args) {
  const axes = [0, 1, 2];
  const perThread = (sizes) =>
    axes.map((axis) => Math.ceil((sizes[axis] ?? 1) / (axis === tuned.mergeAxis ? tuned.itemsPerThread : 1)));
  const block = tuned.observesGroups ? perThread(local) : [3, global[1] > 1 ? 2 : 1, 1];
  const threads = perThread(global).map((size, axis) => Math.ceil(size / block[axis]) * block[axis]);
  const header = new Map([[LaunchHeader.dimensions, global.length]]);
  for (const axis of axes) {
    header.set(LaunchHeader.globalSize + 8 * axis, global[axis] ?? 1);
    header.set(LaunchHeader.groupCount + 8 * axis, (global[axis] ?? 1) / (local?.[axis] ?? 1));
    header.set(LaunchHeader.globalOffset + 8 * axis, offset[axis] ?? 0);
  }
  const fields = func.entryPoint.sources.slice(args.length).map((source) => header.get(source.offset) ?? 0);
  interpretLowered({ func, description }, { global: threads, local: block }, [...args, ...fields]);
}
