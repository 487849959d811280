// What the tests of the Level Zero back end share.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { findTool, needs } from '../support/tools.js';

/** Runs `body` with a folder that is removed afterwards. */
export async function inTemporaryFolder(body) {
  const folder = mkdtempSync(join(tmpdir(), 'offlane-level-zero-'));
  try {
    return await body(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function compileOpenCl(source, standard = 'CL2.0') {
  const flags = ['-c', '--target=spirv64', `-cl-std=${standard}`, '-O2', '-x', 'cl', '-', '-o', '-'];
  return execFileSync(findTool('clang-22'), flags, { input: source });
}

export function assemble(text) {
  return execFileSync(findTool('spirv-as'), ['--target-env', 'spv1.4', '-', '-o', '-'], { input: text });
}

export function fixture(name) {
  return readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8');
}

let kernels;

/** The SPIR-V of fixtures/kernels.cl. */
export function kernelsImage() {
  kernels ??= compileOpenCl(fixture('kernels.cl'));
  return kernels;
}

/**
 * A test whose body runs in a child process on a bed, as `body({ assert, driver, drivers }, ...args)`. Any leak or
 * misuse fails it. `args` is a function, so that a skipped test compiles nothing; by default it gives `kernelsImage()`.
 */
export function testOn(bed, name, ...rest) {
  const [{ args = () => [kernelsImage()], env, ...options }, body] = rest.length === 1 ? [{}, ...rest] : rest;
  test(name, { skip: bed.skip || needs('clang-22', 'spirv-as').skip }, () =>
    inTemporaryFolder(async (cache) => {
      await bed.call(body, { ...options, args: await args(), env: { OFFLANE_CACHE: cache, ...env } });
    }),
  );
}
