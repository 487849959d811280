// Makes lib/, which is what the package exports, from the compiler's output in dist/: the library, its two loaders, and a
// small file for each entry. src/loader says how they meet. An entry keeps its path, so that code finds it in either folder.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, posix, relative, resolve, sep } from 'node:path';
import { build } from 'esbuild';
import { SHARED_MODULES } from '../dist/loader/link.js';

const { exports, dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const PUBLIC_ENTRIES = Object.values(exports).flatMap((targets) => targets.default?.replace('./lib/', '') ?? []);
const GENERATORS = ['codegen/c/generate.js', 'codegen/wasm/generate.js', 'plugins/cuda/generator.js'];
/** These start work as they load, and export nothing. */
const PROGRAMS = ['cli/main.js', 'cli/self-test.js', 'compiler/build-worker.js'];
const ENTRIES = [...PUBLIC_ENTRIES, ...GENERATORS, ...PROGRAMS];

const COMMON = { bundle: true, platform: 'node', target: 'node20', write: false, logLevel: 'warning' };

async function bundleText(options) {
  const { outputFiles } = await build({ ...COMMON, external: Object.keys(dependencies), ...options });
  return outputFiles[0].text;
}

function write(path, text, mode) {
  mkdirSync(dirname(`lib/${path}`), { recursive: true });
  writeFileSync(`lib/${path}`, text, { mode });
}

const leaveOutSharedModules = {
  name: 'leave out shared modules',
  setup({ onResolve }) {
    onResolve({ filter: /^\./ }, ({ path, resolveDir }) => {
      const name = relative('dist', resolve(resolveDir, path)).replaceAll(sep, '/');
      return name in SHARED_MODULES ? { path: name, external: true } : undefined;
    });
  },
};

async function libraryText() {
  // The host's threads start from text, so that they still can once an application has bundled the package in its turn.
  const thread = await bundleText({ entryPoints: ['dist/plugins/host/thread/main.js'], format: 'cjs' });
  const table = ENTRIES.map((entry) => `entries['${entry}'] = () => require('./${entry}');`);
  const body = await bundleText({
    stdin: { contents: table.join('\n'), resolveDir: 'dist' },
    format: 'cjs',
    define: { BUNDLED_THREAD: JSON.stringify(thread) },
    // Names stay, for stack traces. Node prints the whole line of an uncaught error.
    minifyWhitespace: true,
    lineLimit: 120,
    plugins: [leaveOutSharedModules],
  });
  const notice = `/*! This file includes Acorn.\n\n${readFileSync('node_modules/acorn/LICENSE', 'utf8')}*/`;
  const text = `export default (function (require) { 'use strict'; const entries = {};\n${body}return entries;\n});\n${notice}\n`;
  if (Buffer.byteLength(text) !== text.length) throw new Error('The library is read as Latin-1, so it must be ASCII.');
  return text;
}

/** An application's bundler must find a `require` as it was written, and not esbuild's stand-in for it. */
async function loaderText(loader) {
  const text = await bundleText({ entryPoints: [`dist/${loader}`], format: 'esm', external: ['./library.js'] });
  return text.replaceAll('__require("', 'require("');
}

/** Only Node starts the entries that are not public, so they need no choice of loader. */
async function entryText(entry) {
  const loader = PUBLIC_ENTRIES.includes(entry) ? '#library' : posix.relative(posix.dirname(entry), 'loader/cached.js');
  const head = `import { entries } from '${loader}';\n\n`;
  if (PROGRAMS.includes(entry)) return `#!/usr/bin/env node\n${head}entries['${entry}']();\n`;
  const names = Object.keys(await import(`../dist/${entry}`));
  return `${head}export const { ${names.join(', ')} } = entries['${entry}']();\n`;
}

rmSync('lib', { recursive: true, force: true });
write('loader/library.js', await libraryText());
for (const loader of ['loader/cached.js', 'loader/plain.js']) write(loader, await loaderText(loader));
for (const entry of ENTRIES) write(entry, await entryText(entry), PROGRAMS.includes(entry) ? 0o755 : 0o644);
