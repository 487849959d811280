// Intel's own drivers, with no hardware. They build, check and record, but run no kernel.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { legalise } from '../../dist/spirv/legalise/index.js';
import { currentIntelBed, currentIntelProducts, oldIntelBed } from '../support/level-zero-beds.js';
import { findTool } from '../support/tools.js';
import { assemble, compileOpenCl, fixture, inTemporaryFolder, kernelsImage, testOn } from './support.js';

const oldBeds = ['tgllp', 'dg2'].map(oldIntelBed);
const currentBeds = currentIntelProducts.map(currentIntelBed);
const compiled = (...names) => names.map((name) => compileOpenCl(fixture(`${name}.cl`)));

for (const bed of [...oldBeds, ...currentBeds]) {
  testOn(bed, `${bed.name} accepts every kind of command`, async ({ assert }, image) => {
    const { open, i32, localMemory } = await import('./test/level-zero/child.js');
    const { device, add, times, reverse, isNull } = await open(image);
    const length = 3 * 2 ** 13;
    const [x, host, shared] = ['device', 'host', 'shared'].map((kind) => device.alloc(i32, length, { kind }));
    for (const options of [{}, { inOrder: false }, { profiling: true, mode: 'sync' }]) {
      const queue = device.createQueue(options);
      queue.copy(x, host);
      queue.fill(x, Int32Array.of(1, 2, 3));
      queue.advise(shared, 'preferDevice');
      queue.prefetch(shared);
      queue.barrier();
      queue.launch(add, { global: 64, offset: 64 }, [shared, 1]);
      queue.launch(reverse, { global: 64, local: 32 }, [x, localMemory(128)]);
      queue.launch(isNull, { teams: 2 }, [x, null]);
      device.queue.wait(queue.record());
      let node;
      const graph = device.createGraph((recorder) => {
        node = recorder.launch(add, 64, [x, 1]);
        recorder.copy(host, x);
      });
      for (const update of [
        { args: [shared, 2] },
        { range: { global: 96, local: 48, offset: 4 } },
        { kernel: times },
        { after: device.queue.record(), record: true },
        { after: queue.record() },
      ]) {
        queue.replay(graph);
        await queue.finish();
        node.update(update);
      }
      queue.replay(graph);
      await Promise.all([queue.finish(), device.queue.finish()]);
      assert.equal(queue.pending, 0);
    }
  });
}

const PRINTS = `
  kernel void quiet(global int *x) { *x = 1; }
  kernel void loud(global int *x) { printf("%d", *x); }`;

testOn(
  currentBeds[0],
  "Intel's driver takes a graph of a kernel that prints, or whose sibling does",
  { args: () => [compileOpenCl(PRINTS)] },
  async ({ assert }, image) => {
    const { open, i32 } = await import('./test/level-zero/child.js');
    const { device, quiet, loud } = await open(image);
    const x = device.alloc(i32, 1);
    for (const kernel of [quiet, loud])
      device.queue.replay(device.createGraph((recorder) => recorder.launch(kernel, 1, [x])));
    await device.queue.finish();
    assert.equal(device.queue.pending, 0);
  },
);

for (const bed of [oldBeds[0], currentBeds[0]]) {
  const awkward = () => [assemble(fixture('cast-built-ins.spvasm')), compileOpenCl(fixture('mangled.cl'), 'CL1.2')];
  testOn(
    bed,
    `${bed.name} builds cast built-ins and mangled imports`,
    { args: awkward },
    async ({ assert }, ids, mangled) => {
      const { open } = await import('./test/level-zero/child.js');
      assert.ok((await open(ids)).ids);
      assert.ok((await open(mangled)).mangled);
    },
  );

  const images = () => [compiled('caller', 'library', 'globals'), assemble(fixture('spec-constants.spvasm'))];
  testOn(
    bed,
    `${bed.name} links, specialises, finds globals and reloads`,
    { args: images },
    async ({ assert }, images, constants) => {
      const { open, i32 } = await import('./test/level-zero/child.js');
      const [caller, library, globals] = images;
      const { device, program } = await open([caller, library]);
      assert.ok((await open(program.nativeBinary())).caller);
      await assert.rejects(open(caller), { code: 'BUILD_FAILED', message: /triple/ });
      const withGlobals = await open((await open(globals)).program.nativeBinary());
      assert.equal(withGlobals.program.global('counters', i32).length, 3);
      const binaries = [];
      for (const value of [0x11223344, 0x55667788]) {
        const binary = (await device.loadProgram(constants, { specConstants: { 7: value } })).nativeBinary();
        binaries.push(Buffer.from(binary).includes(new Uint8Array(Uint32Array.of(value).buffer)));
      }
      assert.deepEqual(binaries, [true, true]);
    },
  );

  testOn(
    bed,
    `${bed.name} links dynamically where it must`,
    { args: () => compiled('caller', 'library') },
    async ({ assert }, caller, library) => {
      const { discoverDrivers } = await import('./test/level-zero/child.js');
      const [driver] = await discoverDrivers();
      const [device] = driver.devices;
      driver.features = { ...driver.features, moduleProgram: false };
      const images = [caller, library].map((bytes) => ({ format: 'spirv', bytes, options: '' }));
      const module = driver
        .createContext([device])
        .build(device, { images, specConstants: new Map(), buildOptions: '' });
      assert.equal(module.parts.length, 2);
      assert.equal(module.kernel('caller').parameters.length, 1);
    },
  );
}

testOn(oldBeds[0], 'the old driver falls back on all that it lacks', async ({ assert }) => {
  const { selectDevice } = await import('offlane');
  const { platform, info } = selectDevice('level_zero');
  assert.deepEqual(
    Object.keys(platform.features).filter((name) => platform.features[name]),
    ['globalOffset', 'moduleProgram'],
  );
  assert.deepEqual([platform.apiVersion, info.architecture, info.discrete, info.f64], ['1.3', 'Gen', false, false]);
});

testOn(currentBeds[0], 'the current driver has every feature, and moves data', async ({ assert }) => {
  const { selectDevice, f32 } = await import('offlane');
  const device = selectDevice('level_zero');
  assert.ok(Object.values(device.platform.features).every(Boolean));
  assert.ok(device.platform.isDriverAtLeast(1, 15, 0));
  const data = Float32Array.from({ length: 100_000 }, (_, index) => index);
  assert.deepEqual(await device.alloc(f32, data).read(), data);
});

for (const [mode, tiles] of [
  ['COMPOSITE', [2, 2]],
  ['FLAT', [0, 0, 0, 0]],
  ['COMBINED', [0, 0, 0, 0]],
]) {
  const options = { env: { ZE_FLAT_DEVICE_HIERARCHY: mode }, args: () => [tiles] };
  testOn(currentIntelBed('pvc'), `two cards of two tiles, as ${mode}`, options, async ({ assert }, tiles) => {
    const { devices, createContext, u8 } = await import('offlane');
    const roots = devices('level_zero');
    assert.deepEqual(
      roots.map(({ subDevices }) => subDevices.length),
      tiles,
    );
    const all = roots.flatMap((root) => [root, ...root.subDevices]);
    const context = createContext(all);
    for (const device of all) context.alloc(u8, 64, { device });
  });
}

/** Debian 12's offline compiler, whose binaries the current driver rebuilds from their SPIR-V. */
function compileOffline(spirv) {
  return inTemporaryFolder((cwd) => {
    writeFileSync(join(cwd, 'image.spv'), spirv);
    execFileSync(findTool('ocloc'), ['compile', '-q', '-spirv_input', '-file', 'image.spv', '-device', 'tgllp'], {
      cwd,
    });
    return readFileSync(
      join(
        cwd,
        readdirSync(cwd).find((name) => name.endsWith('.bin')),
      ),
    );
  });
}

testOn(
  oldBeds[0],
  "ocloc's binary loads",
  { args: async () => [await compileOffline(legalise(kernelsImage()))] },
  async ({ assert }, binary) => {
    const { open } = await import('./test/level-zero/child.js');
    const { device, add } = await open(binary);
    await device.run(add, 1, [new Int32Array(1), 1]);
    await assert.rejects(device.run(add, 1, [1, 1]), { code: 'INVALID_ARGUMENT' });
  },
);

testOn(
  currentBeds[0],
  "a zebin's parameters come from its SPIR-V, or else from .ze_info",
  { args: () => compiled('parameters') },
  async ({ assert }, image) => {
    const { discoverDrivers } = await import('./test/level-zero/child.js');
    const { nativeCodeOf } = await import('./dist/plugins/level-zero/program/module.js');
    const [driver] = await discoverDrivers();
    const [device] = driver.devices;
    const context = driver.createContext([device]);
    const build = (format, bytes) =>
      context.build(device, { images: [{ format, bytes, options: '' }], specConstants: new Map(), buildOptions: '' });
    const parametersOf = (module) =>
      module.kernel('many').parameters.map(({ kind, size, scalar }) => [kind, size, scalar]);
    const original = build('spirv', image);
    const zebin = nativeCodeOf(original.parts[0].resource.handle);
    const withoutSpirv = Buffer.from(zebin);
    withoutSpirv.fill(0, zebin.indexOf(image), zebin.indexOf(image) + image.length);
    for (const [bytes, hasSpirv] of [
      [zebin, true],
      [withoutSpirv, false],
    ]) {
      assert.ok(device.claims(bytes));
      const module = build('native', bytes);
      assert.equal(module.signatureSources.length > 0, hasSpirv);
      assert.deepEqual(parametersOf(module), parametersOf(build('spirv', image)));
    }
  },
);

testOn(oldBeds[0], 'the old driver builds negations that feed a select', async ({ assert }) => {
  const { open, kernel, output, u32, i32, f32 } = await import('./test/level-zero/child.js');
  const choose = kernel({ name: 'choose', args: [u32, u32, i32, f32, output(i32)] }, (k, a, b, c, r, y) => {
    y[k.globalId.x] = c > 0 && !(r < 1) ? a : b;
  });
  const capped = kernel({ name: 'capped', args: [i32, i32, output(i32)], real: f32 }, (k, a, b, y) => {
    y[k.globalId.x] = Math.min(Math.floor(a / b), 9);
  });
  for (const each of [choose, capped]) assert.ok((await open(each.toSpirv()))[each.name]);
});

testOn(currentIntelBed('dg2'), "variants keep the first one's width where that matters", async ({ assert }) => {
  const { discoverDrivers, kernel, input, output, f32, i32 } = await import('./test/level-zero/child.js');
  const [driver] = await discoverDrivers();
  const [device] = driver.devices;
  const context = driver.createContext([device]);
  // With their checks, these sums take so many registers that the driver would make the code narrower.
  function build(first) {
    const each = (line) => Array.from({ length: 12 }, (_, at) => line(at)).join('\n');
    const body = `const i = k.globalId.x; ${each((at) => `let sum${at} = ${first};`)}
      for (let round = 0; round < n; round++) { ${each((at) => `sum${at} += x[i * ${at + 1} + round];`)} }
      ${each((at) => `y[i * 12 + ${at}] = sum${at};`)}`;
    const sums = kernel({ args: [input(f32), i32, output(f32)], real: f32 }, new Function('k', 'x', 'n', 'y', body));
    const images = [{ format: 'spirv', bytes: sums.toSpirv(), options: '' }];
    return context.build(device, { images, specConstants: new Map(), buildOptions: '' }).kernel('kernel');
  }
  const widthOf = ({ properties }) => properties.simdWidth;
  const observing = build('k.subgroup.size');
  assert.equal(widthOf(observing.generalVariant()), widthOf(observing));

  const plain = build('0');
  const launch = { small: false, groupSize: [1024, 1, 1], groupCount: [1, 1, 1], globalOffset: [0, 0, 0] };
  const variant = () => plain.variantFor({ ...launch, args: new Uint8Array(128) }, false);
  assert.ok(widthOf(variant()) < widthOf(plain));
  // This product allows groups of any size at any width, so the test stands in for one that does not.
  variant().properties.maxGroupSize = 512;
  assert.equal(widthOf(variant()), widthOf(plain));
});
