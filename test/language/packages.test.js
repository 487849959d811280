// Code from npm must work in kernels after whatever tools an application has been through. With OFFLANE_ALL_PACKAGES=1,
// each of gl-matrix's functions goes through each tool, and not just a scene that uses some.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { minify_sync as terser } from 'terser';

const cases = fileURLToPath(new URL('packages/cases.js', import.meta.url));
// Within the package, so that a bundle finds `offlane`.
const scratch = fileURLToPath(new URL('../../dist/', import.meta.url));
mkdirSync(scratch, { recursive: true });
const folder = mkdtempSync(join(scratch, 'bundles-'));
after(() => rmSync(folder, { recursive: true }));

function bundle(options) {
  const common = { entryPoints: [cases], bundle: true, platform: 'node', format: 'esm', external: ['offlane'] };
  return buildSync({ ...common, write: false, ...options }).outputFiles[0].text;
}

const TOOLS = {
  'esbuild with minify and keep-names': () => bundle({ mainFields: ['module', 'main'], minify: true, keepNames: true }),
  'esbuild from CommonJS, and then terser': () => terser(bundle({}), { module: true }).code,
};

for (const [at, [tool, make]] of Object.entries(TOOLS).entries()) {
  test(`simplex-noise and gl-matrix survive ${tool}`, async () => {
    const file = join(folder, `${at}.mjs`);
    writeFileSync(file, make());
    const { checkNoise, checkScene, checkArrayType, checkAll } = await import(pathToFileURL(file));
    for (const check of [checkNoise, checkScene, checkArrayType]) await check();
    if (process.env.OFFLANE_ALL_PACKAGES) await checkAll();
  });
}

test('simplex-noise and gl-matrix survive vitest', async () => {
  const vitest = join(dirname(createRequire(import.meta.url).resolve('vitest/package.json')), 'vitest.mjs');
  const config = join(folder, 'vitest.config.mjs');
  const settings = { cacheDir: folder, test: { server: { deps: { inline: ['simplex-noise'] } } } };
  writeFileSync(config, `export default ${JSON.stringify(settings)}`);
  const args = [vitest, 'run', '--root', dirname(cases), '--config', config, '--reporter', 'tap-flat'];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  assert.equal(stdout.match(/^ok \d/gm)?.length, process.env.OFFLANE_ALL_PACKAGES ? 4 : 3, stdout);
});
