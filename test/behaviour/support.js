// The behaviour suite runs on every device present. ONEAPI_DEVICE_SELECTOR narrows it. It needs no tool but Node.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe } from 'node:test';
import { fileURLToPath } from 'node:url';
import { devices, i32, OffloadError } from 'offlane';

/** Long enough that work which fails to wait for `slowly_store` runs first. */
export const SLOW_ROUNDS = 3_000_000;

export function eachDevice(title, define) {
  const present = devices();
  assert.notEqual(present.length, 0, 'the behaviour suite found no device');
  for (const device of present) describe(`${title} on ${device.id}`, () => define(device));
}

/** In Level Zero's sync mode a command is over when its call returns, so nothing is ever in flight. */
export function runsBehind(device) {
  return device.backend !== 'level_zero' || process.env.LIBOMPTARGET_LEVEL_ZERO_COMMAND_MODE?.toLowerCase() !== 'sync';
}

export function fixture(name) {
  return readFileSync(new URL(`fixtures/${name}.spv`, import.meta.url));
}

const basicPrograms = new WeakMap();

/** The kernels of basic.cl, by name, built once for a device's default context. */
export async function basicKernels(device) {
  if (!basicPrograms.has(device)) basicPrograms.set(device, device.loadProgram(fixture('basic')));
  const program = await basicPrograms.get(device);
  return Object.fromEntries(program.kernelNames.map((name) => [name, program.kernel(name)]));
}

/** Keeps a queue busy until `open` is called. `wasOpened` tells whether it was still running then. */
export async function gateFor(device) {
  const { gate } = await basicKernels(device);
  const flags = device.alloc(i32, 2, { kind: 'host' });
  const { view } = flags;
  return {
    close: (queue) => queue.launch(gate, 1, [flags]),
    open: () => view.fill(1, 0, 1),
    wasOpened: () => view[1] === 1,
  };
}

/** For `assert.throws` and `assert.rejects`. */
export function failure(code, message = /./) {
  return (error) => {
    assert.ok(error instanceof OffloadError, error);
    assert.equal(error.code, code, error.message);
    assert.match(error.message, message);
    return true;
  };
}

export async function assertHolds(array, expected) {
  assert.deepEqual([...(await array.read())], [...expected]);
}

/** Compares large arrays without printing them. */
export function assertSame(actual, expected) {
  assert.equal(actual.length, expected.length);
  const index = actual.findIndex((value, at) => value !== expected[at]);
  assert.equal(index, -1, `element ${index} is ${actual[index]}, not ${expected[index]}`);
}

export function counting(length, ArrayClass = Int32Array) {
  return new ArrayClass(length).map((_, index) => index);
}

/** The source of a module that calls `body({ offlane, support, device })`. `body` sees nothing of its own file. */
export function scriptOf(device, body) {
  return `
    const offlane = await import('${new URL('../../dist/index.js', import.meta.url)}');
    const support = await import('${import.meta.url}');
    await (${body})({ offlane, support, device: offlane.selectDevice('${device.id}') });`;
}

/** Runs a module in a process of its own. One that hangs is ended, and shows as the signal SIGKILL. */
export function runScript(source, env = {}) {
  const { NODE_TEST_CONTEXT: _, ...inherited } = process.env;
  const cwd = fileURLToPath(new URL('../..', import.meta.url));
  const options = { cwd, env: { ...inherited, ...env }, timeout: 120_000, killSignal: 'SIGKILL' };
  return new Promise((resolve) => {
    execFile(process.execPath, ['--input-type=module', '-e', source], options, (error, stdout, stderr) => {
      resolve({ status: error?.signal ?? error?.code ?? 0, stdout, stderr });
    });
  });
}

export function inChild(device, body, env) {
  return runScript(scriptOf(device, body), env);
}
