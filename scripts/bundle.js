// Bundles the compiler's output in dist/ into lib/, which is what the package exports. Node takes four times as long to load
// the separate modules. Each entry keeps its path, so that code finds its workers in either folder.
import { readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const { exports, dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const publicEntries = Object.values(exports).flatMap(({ types }) => (types ? [types.replace('.d.ts', '.js')] : []));
const startedByPath = [
  'dist/cli/main.js',
  'dist/cli/self-test.js',
  'dist/compiler/build-worker.js',
  'dist/codegen/c/generate.js',
  'dist/codegen/wasm/generate.js',
  'dist/plugins/cuda/generator.js',
];
const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  external: Object.keys(dependencies),
  logLevel: 'warning',
};

// The host's threads start from text, so that they still can once an application has bundled the package in its turn.
const thread = await build({
  ...common,
  entryPoints: ['dist/plugins/host/thread/main.js'],
  format: 'cjs',
  write: false,
});

rmSync('lib', { recursive: true, force: true });
await build({
  ...common,
  entryPoints: [...publicEntries, ...startedByPath],
  format: 'esm',
  splitting: true,
  outbase: 'dist',
  outdir: 'lib',
  chunkNames: 'chunks/[hash]',
  define: { BUNDLED_THREAD: JSON.stringify(thread.outputFiles[0].text) },
});
