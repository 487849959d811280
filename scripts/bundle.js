// Makes lib/, which is what the package exports, from the compiler's output in dist/: two libraries, two loaders, and a small
// file for each entry. src/loader says how they meet. An entry keeps its path, so that code finds it in either folder.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, posix, relative, resolve, sep } from 'node:path';
import { build } from 'esbuild';
import { SHARED_MODULES } from '../dist/loader/link.js';

const { exports, dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const PUBLIC_ENTRIES = Object.values(exports).flatMap((targets) => targets.default?.replace('./lib/', '') ?? []);
/** The build thread imports these. */
const GENERATORS = [
  'codegen/c/generate.js',
  'codegen/wasm/generate.js',
  'codegen/spirv/generate.js',
  'plugins/cuda/generator.js',
  'openmp/device/generate.js',
];
/** These start work as they load, and export nothing. */
const PROGRAMS = ['cli/main.js', 'cli/self-test.js', 'compiler/build-worker.js'];
/** The lean library calls these in the whole one, which has its own classes. So they must take and give plain data. */
const DEFERRED = [
  'codegen/c/generate.js',
  'codegen/wasm/generate.js',
  'codegen/ptx/generate.js',
  'compiler/evaluate-maths.js',
  'llvm/clang/compile.js',
  'openmp/device/generate.js',
  'codegen/spirv/generate.js',
];
const ENTRIES = [...PUBLIC_ENTRIES, ...GENERATORS, ...PROGRAMS];

const importBuilt = (path) => import(`../dist/${path}`);

async function bundleText(options) {
  const common = { bundle: true, platform: 'node', target: 'node20', write: false, logLevel: 'warning' };
  const { outputFiles } = await build({ ...common, external: Object.keys(dependencies), ...options });
  return outputFiles[0].text;
}

/** A module that opens the real one at the first call. It lacks the constants, so importing one fails the build. */
async function forwarderText(path) {
  const real = `openWhole('${path}')`;
  const lines = Object.entries(await importBuilt(path)).flatMap(([name, value]) => {
    if (typeof value === 'function') return `export const ${name} = (...args) => ${real}.${name}(...args);`;
    if (name !== 'generator') return [];
    const generate = `(...args) => ${real}.generator.generate(...args)`;
    return `export const generator = { url: entryUrl('${path}').href, generate: ${generate} };`;
  });
  return ["import { entryUrl } from './core/location.js';", ...lines].join('\n');
}

function resolver(deferred) {
  const resolveOwn = ({ path: specifier, resolveDir }) => {
    const file = resolve(resolveDir, specifier);
    const path = relative('dist', file).replaceAll(sep, '/');
    if (path in SHARED_MODULES) return { path, external: true };
    if (deferred.includes(path)) return { path, namespace: 'deferred' };
    return { path: file, sideEffects: PROGRAMS.includes(path) };
  };
  const loadForwarder = async ({ path }) => ({ contents: await forwarderText(path), resolveDir: 'dist' });
  const setup = ({ onResolve, onLoad }) => {
    onResolve({ filter: /^\./ }, resolveOwn);
    onLoad({ filter: /./, namespace: 'deferred' }, loadForwarder);
  };
  return { name: 'own modules', setup };
}

// The host's threads start from text, so that they still can once an application has bundled the package in its turn.
const thread = await bundleText({ entryPoints: ['dist/plugins/host/thread/main.js'], format: 'cjs' });

/** `lines` fill in `modules`, which has a function for each path. */
async function libraryText(lines, deferred) {
  const body = await bundleText({
    stdin: { contents: lines.join('\n'), resolveDir: 'dist' },
    format: 'cjs',
    define: { BUNDLED_THREAD: JSON.stringify(thread) },
    // Names stay, for stack traces. Node prints the whole line of an uncaught error.
    minifyWhitespace: true,
    lineLimit: 120,
    plugins: [resolver(deferred)],
  });
  const text = [
    "export default (function (require, openWhole) { 'use strict'; const modules = {};",
    body,
    'return (path) => modules[path](); });',
    `/*! This file includes Acorn.\n\n${readFileSync('node_modules/acorn/LICENSE', 'utf8')}*/\n`,
  ].join('\n');
  if (Buffer.byteLength(text) !== text.length) throw new Error('A library is read as Latin-1, so it must be ASCII.');
  return text;
}

/** An application's bundler must find a `require` as it was written, and not esbuild's stand-in for it. */
async function loaderText(loader) {
  const text = await bundleText({ entryPoints: [`dist/${loader}`], format: 'esm', external: ['./whole.js'] });
  return text.replaceAll('__require("', 'require("');
}

/** Only Node starts the entries that are not public, so they need no choice of loader. */
async function entryText(entry) {
  const head = PUBLIC_ENTRIES.includes(entry)
    ? "import { open } from '#loader';"
    : `import { openWhole as open } from '${posix.relative(posix.dirname(entry), 'loader/cached.js')}';`;
  if (PROGRAMS.includes(entry)) return `#!/usr/bin/env node\n${head}\n\nopen('${entry}');\n`;
  return `${head}\n\nexport const { ${Object.keys(await importBuilt(entry)).join(', ')} } = open('${entry}');\n`;
}

function write(path, text) {
  mkdirSync(dirname(`lib/${path}`), { recursive: true });
  writeFileSync(`lib/${path}`, text, { mode: PROGRAMS.includes(path) ? 0o755 : 0o644 });
}

const evaluatedOnDemand = (path) => `modules['${path}'] = () => require('./${path}');`;
const evaluatedAtOnce = (path) => `import * as main from './${path}'; modules['${path}'] = () => main;`;

rmSync('lib', { recursive: true, force: true });
write('loader/whole.js', await libraryText([...new Set([...ENTRIES, ...DEFERRED])].map(evaluatedOnDemand), []));
// Every program needs the main entry, and few need all the others.
const [main, ...others] = PUBLIC_ENTRIES;
write('loader/lean.js', await libraryText([evaluatedAtOnce(main), ...others.map(evaluatedOnDemand)], DEFERRED));
for (const loader of ['loader/cached.js', 'loader/plain.js']) write(loader, await loaderText(loader));
for (const entry of ENTRIES) write(entry, await entryText(entry));
