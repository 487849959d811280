// The behaviour suite on the driver that executes, and all that it builds on Intel's. PoCL's own cache is shared.
import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { currentIntelBed, currentIntelProducts, testDriverBed } from '../support/level-zero-beds.js';

const names = readdirSync(new URL('../behaviour', import.meta.url)).filter((name) => name.endsWith('.test.js'));
const files = names.map((name) => `test/behaviour/${name}`);

/** These are about what kernels compute, on which neither a queue's mode nor an extension bears. They run once. */
const isAboutCode = (file) => /\/(images|language)-/.test(file);

const MUTABLE_BY_ADDRESS = { mutableByAddress: true, without: ['ZE_experimental_mutable_command_list'] };

/** Each mode is run with extensions and without. Without, they take turns on the three kinds of list. */
const RUNS = {
  'async, with every extension': { mode: 'async' },
  'sync, with every extension': { mode: 'sync' },
  'ordered, on the second of two drivers': { mode: 'async_ordered', drivers: [{}, MUTABLE_BY_ADDRESS], device: 1 },
  'async, on regular lists under the old loader': {
    mode: 'async',
    drivers: { apiVersion: '1.3', extensions: [] },
    loader: 'old',
  },
  'sync, with no extension': { mode: 'sync', drivers: { extensions: [] } },
  'ordered, with no extension or in-order list': {
    mode: 'async_ordered',
    drivers: { extensions: [], driverVersion: '1.3.30000' },
  },
};

const captured = mkdtempSync(join(tmpdir(), 'offlane-programs-'));
after(() => rmSync(captured, { recursive: true }));

async function runSuite(bed, chosen, { mode = 'async', device = 0 } = {}) {
  const env = {
    ONEAPI_DEVICE_SELECTOR: `level_zero:${device}`,
    LIBOMPTARGET_LEVEL_ZERO_COMMAND_MODE: mode,
    OFFLANE_CACHE: 'off',
    OFFLANE_TEST_CAPTURE: captured,
    NODE_OPTIONS: `--import=${new URL('capture.js', import.meta.url)}`,
  };
  const { stdout } = await bed.test(chosen, { env, timeout: 900_000 });
  assert.match(stdout, new RegExp(`^ok \\d+ - .* on level_zero:${device}$`, 'm'));
  return stdout.match(/^# (pass|skipped) \d+$/gm).join(' ');
}

for (const [name, run] of Object.entries(RUNS)) {
  const bed = testDriverBed(run.drivers, { loader: run.loader });
  test(`the behaviour suite passes ${name}`, { skip: bed.skip }, async (context) => {
    const counts = await runSuite(
      bed,
      files.filter((file) => !isAboutCode(file)),
      run,
    );
    context.diagnostic(counts);
  });
}

const executing = testDriverBed();

test('images and TypeScript kernels compute what they should, as far as PoCL can show', {
  skip: executing.skip,
}, async (context) => {
  context.diagnostic(await runSuite(executing, files.filter(isAboutCode)));
});

async function buildCorpus({ assert }, captured) {
  const { readdirSync, readFileSync } = await import('node:fs');
  const { deserialize } = await import('node:v8');
  const { discoverDrivers } = await import('./test/level-zero/child.js');
  const { openImage } = await import('./dist/image/open.js');
  const { reflect } = await import('./dist/spirv/reflect.js');
  const programs = readdirSync(captured).map((name) => deserialize(readFileSync(`${captured}/${name}`)));
  // The test driver skips these, so they were not captured.
  const built = 'test/behaviour/images/built';
  for (const name of readdirSync(built).filter((name) =>
    /^(aggregates|lanes|pictures|spaces)\.(?!imports)|^pictures-half\.translator/.test(name),
  )) {
    const images = openImage(readFileSync(`${built}/${name}`), () => false);
    programs.push({ images, specConstants: new Map(), buildOptions: '' });
  }
  const [driver] = await discoverDrivers();
  const [device] = driver.devices;
  const context = driver.createContext([device]);
  const has = { f64: device.info.f64, images: !device.info.maxPictureSides.includes(0) };
  const fits = ({ bytes }) => Object.keys(has).every((need) => has[need] || !reflect(bytes).needs[need]);
  const fitting = programs.filter(({ images }) => images.every(fits));
  let kernels = 0;
  for (const program of fitting) {
    const module = await context.buildAsync(device, program);
    for (const name of module.kernelNames) assert.ok(module.kernel(name).properties.simdWidth >= 8, name);
    kernels += module.kernelNames.length;
    module.destroy();
  }
  return { kernels, programs: fitting.length, needMore: programs.length - fitting.length };
}

test('every kernel of the suite builds for Xe', { skip: executing.skip, concurrency: 2 }, async (context) => {
  assert.ok(readdirSync(captured).length > 0, 'the tests above capture the programs');
  const builds = currentIntelProducts.map(currentIntelBed).map((bed) =>
    context.test(bed.name, { skip: bed.skip }, async (subtest) => {
      const counts = await bed.call(buildCorpus, { args: [captured], env: { OFFLANE_CACHE: 'off' }, timeout: 900_000 });
      subtest.diagnostic(JSON.stringify(counts));
    }),
  );
  await Promise.all(builds);
});
