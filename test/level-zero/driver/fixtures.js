// What the driver's own tests share.
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { testDriverBed } from '../../support/level-zero-beds.js';
import { findTool, needs } from '../../support/tools.js';

/** OpenCL C, or SPIR-V assembly, as a SPIR-V module. */
function compile(source) {
  const [tool, ...args] = source.includes('OpMemoryModel')
    ? ['spirv-as', '--target-env', 'spv1.2']
    : ['clang-22', '-c', '--target=spirv64', '-cl-std=CL2.0', '-O1', '-xcl'];
  return execFileSync(findTool(tool), [...args, '-o', '-', '-'], { input: source });
}

/**
 * Runs `body` on the test driver. Besides what a bed gives, it gets the exports of client.js, an open `client`, and
 * `images`: the compiled `sources`. Other options go to the bed.
 */
export function driverTest(name, { settings, loader, sources = [], check, ...options }, body) {
  const bed = testDriverBed(settings, { loader });
  const script = `(async () => {
    const tools = await import('./test/level-zero/driver/client.js');
    const { testDriverControls } = await import('./test/level-zero/driver/control.js');
    const { default: assert } = await import('node:assert/strict');
    const images = process.argv.slice(1).map((image) => Buffer.from(image, 'base64'));
    const drivers = testDriverControls();
    const client = new tools.Client();
    await (${body})({ ...tools, assert, drivers, driver: drivers[0], client, images });
    client.close();
  })()`;
  test(name, { skip: bed.skip || needs('clang-22', 'spirv-as').skip }, async () => {
    const images = sources.map((source) => compile(source).toString('base64'));
    const outcome = await bed.run(['--eval', script, ...images], { timeout: 120_000, ...options });
    check?.(outcome);
  });
}

export const store = `kernel void store(global int *to, int value) { to[get_global_id(0)] = value; }
kernel void negate(global int *to, int value) { to[get_global_id(0)] = -value; }`;

export const chase = 'kernel void chase(global ulong *link) { *(global int *)*link = 7; }';
