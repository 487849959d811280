// Runs a test on each device with each producer's build of a source.
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { devices } from 'offlane';

const built = new URL('built/', import.meta.url);

export function fixture(source, producer) {
  return readFileSync(new URL(`${source}.${producer}.spv`, built));
}

export function producersOf(source) {
  const names = readdirSync(built).map((file) => file.split('.'));
  return names.filter(([name]) => name === source).map(([, producer]) => producer);
}

/**
 * Each of `checks` is named for what it shows, and is given `run(kernelName, range, args)` with the program and device.
 * `needs` names a field of `device.info`.
 */
export function testImages(source, checks, { needs } = {}) {
  for (const device of devices()) {
    if (needs && !device.info[needs]) continue;
    for (const producer of producersOf(source)) {
      // A Level Zero driver resolves imports and computes in its own way: these builds test our translator alone.
      if (device.backend === 'level_zero' && producer === 'imports') continue;
      test(`${device.id}: ${source} from ${producer}`, async (t) => {
        const program = await device.loadProgram(fixture(source, producer));
        const run = (name, range, args) => device.run(program.kernel(name), range, args);
        for (const [name, check] of Object.entries(checks)) await t.test(name, () => check({ run, program, device }));
        program.dispose();
      });
    }
  }
}

export const range = (length) => Array.from({ length }, (_, index) => index);
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Splits a typed array into plain arrays of one length. */
export function rowsOf(array, length) {
  return range(array.length / length).map((row) => [...array.subarray(row * length, (row + 1) * length)]);
}
