// The package as `npm pack` makes it, in a project of its own. Its dependencies are linked, so no registry is needed.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { PNG } from 'pngjs';
import { needs } from '../support/tools.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const project = mkdtempSync(join(tmpdir(), 'offlane-project-'));
const installed = join(project, 'node_modules', 'offlane');
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

before(() => {
  const pack = ['pack', '--ignore-scripts', '--json', '--pack-destination', project];
  const [{ filename }] = JSON.parse(execFileSync('npm', pack, { cwd: root, encoding: 'utf8' }));
  mkdirSync(installed, { recursive: true });
  execFileSync('tar', ['-xzf', join(project, filename), '-C', installed, '--strip-components=1']);
  for (const name of [...Object.keys(manifest.dependencies), '@types', 'pngjs']) {
    symlinkSync(join(root, 'node_modules', name), join(project, 'node_modules', name), 'junction');
  }
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
});
after(() => rmSync(project, { recursive: true }));

function node(args, env = {}) {
  const { NODE_OPTIONS: _, NODE_TEST_CONTEXT: __, ...inherited } = process.env;
  const options = { cwd: project, env: { ...inherited, ...env }, encoding: 'utf8', timeout: 120_000 };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, options);
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

function write(name, text) {
  writeFileSync(join(project, name), text);
  return name;
}

const NAMES = '{ f32, inout, input, kernel, selectDevice }';
const SAXPY = `
  const saxpy = kernel({ args: [f32, input(f32), inout(f32)] }, ({ globalId }, a, x, y) => {
    y[globalId.x] = a * Math.exp(0 * x[globalId.x]) * x[globalId.x] + y[globalId.x];
  });
  const device = selectDevice('host:0');
  const y = device.alloc(f32, Float32Array.of(10, 20, 30));
  device.run(saxpy, 3, [2, Float32Array.of(1, 2, 3), y]).then(() => reduce(y, 'sum')).then(console.log);`;
const MODULE = `import ${NAMES} from 'offlane'; import { reduce } from 'offlane/algorithms'; ${SAXPY}`;
const SUM = '72\n';

test('it runs a kernel, and the script ends by itself', () => {
  assert.equal(node([write('main.js', MODULE)]), SUM);
});

test('every entry point loads', () => {
  const entries = Object.keys(manifest.exports).filter((entry) => !entry.endsWith('.json'));
  const imports = entries.map(
    (entry) => `console.log(Object.keys(await import('offlane${entry.slice(1)}')).length > 0);`,
  );
  assert.equal(node([write('entries.js', imports.join('\n'))]), 'true\n'.repeat(entries.length));
});

const RESOLUTIONS = {
  nodenext: '--module nodenext --target esnext --types node',
  // With no types of Node's, and a library from before `Symbol.dispose`.
  bundler: '--module esnext --moduleResolution bundler --target es2022',
};
for (const [resolution, settings] of Object.entries(RESOLUTIONS)) {
  test(`its declarations check a user’s TypeScript, under ${resolution} resolution`, () => {
    const flags = `--ignoreConfig --noEmit --declaration --strict --exactOptionalPropertyTypes ${settings}`.split(' ');
    const text = `${MODULE}
      import { startTrace } from 'offlane';
      export * as cuda from 'offlane/cuda';
      export * as levelZero from 'offlane/level-zero';
      export const inferred = [saxpy, y, device.info, startTrace().totals(), startTrace().toJSON()] as const;
      // @ts-expect-error
      device.run(saxpy, 3, ['2', y, y]);`;
    assert.equal(node([join(root, 'node_modules/typescript/bin/tsc'), ...flags, write('main.ts', text)]), '');
  });
}

test('it loads through require', { skip: !process.features.require_module && 'needs Node 20.19 or later' }, () => {
  const text = `const ${NAMES} = require('offlane'); const { reduce } = require('offlane/algorithms'); ${SAXPY}`;
  assert.equal(node([write('main.cjs', text)]), SUM);
});

test('it works in a worker thread', () => {
  const text = `import { Worker } from 'node:worker_threads'; new Worker('./${write('worker.js', MODULE)}');`;
  assert.equal(node([write('parent.js', text)]), SUM);
});

const BUNDLES = {
  'esm bundle': { format: 'esm' },
  'cjs bundle': { format: 'cjs' },
  'esm bundle, made without the condition "module"': { format: 'esm', conditions: [] },
  'cjs bundle, made without the condition "module"': { format: 'cjs', conditions: [], logLevel: 'error' },
};
for (const [title, options] of Object.entries(BUNDLES)) {
  test(`it works inside an application's minified ${title}`, async (t) => {
    const outfile = join(project, 'out', options.format === 'esm' ? 'bundle.mjs' : 'bundle.cjs');
    const entryPoints = [join(project, write('application.js', MODULE))];
    await build({ entryPoints, outfile, ...options, bundle: true, minify: true, keepNames: true, platform: 'node' });
    assert.equal(node([outfile], { OFFLANE_HOST_CODE: 'wasm' }), SUM);
    await t.test('with native code too', needs('gcc'), () => {
      assert.equal(node([outfile], { OFFLANE_HOST_CODE: 'native' }), SUM);
    });
  });
}

test('a launch that builds on the spot has the code generators, and throws the one class of error', () => {
  const text = `
    import { f32, kernel, OffloadError, output, selectDevice } from 'offlane';
    const device = selectDevice('host:0');
    const roots = new Float32Array(3);
    const store = kernel({ args: [output(f32)] }, ({ globalId }, out) => {
      out[globalId.x] = Math.cbrt(globalId.x ** 3);
    });
    device.queue.launch(store, 3, [roots]);
    device.queue.finishSync();
    const [header] = new Uint32Array(store.toSpirv().buffer);
    const failure = await device.loadProgram(Uint32Array.of(header, 0, 0, 0, 0)).catch((error) => error);
    console.log(roots.join(), failure instanceof OffloadError, failure.code);`;
  assert.equal(node([write('blocking.js', text)], { OFFLANE_CACHE: 'off' }), '0,1,2 true INVALID_IMAGE\n');
});

/** Prints whether the engine took bytecode for the first script that the package compiles. */
const WATCHED = `
  import { syncBuiltinESMExports } from 'node:module';
  import vm from 'node:vm';
  const scripts = [];
  vm.Script = class extends vm.Script {
    constructor(...args) {
      super(...args);
      scripts.push(this);
    }
  };
  syncBuiltinESMExports();
  await import('./main.js');
  console.log(scripts[0].cachedDataRejected === false);`;

test('its bytecode is cached, and is not used once it is damaged, or the flags or the code differ', () => {
  const cache = join(project, 'bytecode-cache');
  const run = (...flags) => node([...flags, write('watched.js', WATCHED)], { OFFLANE_CACHE: cache });
  const files = () => readdirSync(cache).map((name) => `${name} ${statSync(join(cache, name)).ino}`);
  const [COLD, WARM] = [`false\n${SUM}`, `true\n${SUM}`];
  write('main.js', MODULE);
  assert.equal(run(), COLD);
  const saved = files();
  assert.equal(run(), WARM);
  assert.deepEqual(files(), saved);
  assert.deepEqual([run('--no-opt'), run('--no-opt'), run()], [COLD, WARM, WARM]);

  for (const name of readdirSync(cache)) {
    const bytes = readFileSync(join(cache, name));
    bytes[bytes.length >> 1] ^= 1;
    writeFileSync(join(cache, name), bytes);
  }
  assert.deepEqual([run(), run()], [COLD, WARM]);

  const library = join(installed, 'lib/loader/lean.js');
  writeFileSync(library, readFileSync(library));
  assert.deepEqual([run(), run()], [COLD, WARM]);
});

test('an application mends bytecode that was saved without its functions, and then all leave it alone', () => {
  const cache = join(project, 'shared-cache');
  const run = (script) => node([script], { OFFLANE_CACHE: cache });
  const files = () => readdirSync(cache).map((name) => ({ name, ...statSync(join(cache, name)) }));
  const versions = () => files().map(({ name, ino, size }) => `${name} ${ino} ${size}`);
  const totalBytes = () => files().reduce((sum, { size }) => sum + size, 0);
  const ofKernel = write('main.js', MODULE);
  const ofImage = write(
    'image.js',
    `import { readFileSync } from 'node:fs';
    import { selectDevice } from 'offlane';
    await selectDevice('host:0').loadProgram(readFileSync(${JSON.stringify(join(root, 'bench/kernels.spv'))}));`,
  );
  run(ofKernel);
  run(ofImage);
  // Both programs stay built, but the next bytecode comes from a run that compiles no TypeScript kernel.
  for (const { name } of files()) {
    if (readFileSync(join(cache, name)).includes('bytecode')) rmSync(join(cache, name));
  }
  run(ofImage);
  const before = totalBytes();
  assert.equal(run(ofKernel), SUM);
  assert.ok(totalBytes() > before + 100_000);

  for (const script of [ofImage, ofKernel, ofImage]) run(script);
  const settled = versions();
  for (const script of [ofKernel, ofImage]) run(script);
  assert.deepEqual(versions(), settled);
});

test('it loads when it has been published under another name', () => {
  const copy = join(project, 'node_modules', 'renamed');
  cpSync(installed, copy, { recursive: true });
  writeFileSync(join(copy, 'package.json'), JSON.stringify({ ...manifest, name: 'renamed' }));
  assert.equal(node([write('renamed.js', "import { f32 } from 'renamed'; console.log(f32.name);")]), 'f32\n');
});

test('importing it writes nothing', () => {
  const cache = join(project, 'unused-cache');
  node([write('import.js', "import 'offlane';")], { OFFLANE_CACHE: cache });
  assert.equal(existsSync(cache), false);
});

test('its command runs', () => {
  assert.equal(node([join(installed, manifest.bin.offlane), '--version']).trim(), manifest.version);
  assert.match(node([join(installed, manifest.bin.offlane), 'doctor']), /host:0/);
});

test('the example behind npm start draws its picture', () => {
  const example = write('mandelbrot.js', readFileSync(join(root, 'examples/mandelbrot.js')));
  assert.match(node([example]), /^speed-up +\d+\.\dx$/m);
  const { width, height, data } = PNG.sync.read(readFileSync(join(project, 'mandelbrot.png')));
  const blueAt = (x, y) => data[4 * (Math.floor(y * height) * width + Math.floor(x * width)) + 2];
  assert.deepEqual([blueAt(0.7, 0.5), blueAt(0.9, 0.5) > 0], [0, true]);
});
