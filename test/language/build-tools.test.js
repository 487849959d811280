// The corpus goes through each tool, and its kernels must still give what the untouched functions give as JavaScript.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { transformSync as swc } from '@swc/core';
import { transformSync as esbuild } from 'esbuild';
import { createInstrumenter } from 'istanbul-lib-instrument';
import * as offlane from 'offlane';
import { minify_sync as terser } from 'terser';
import { require as tsxRequire } from 'tsx/cjs/api';
import { compiledKernel } from '../../dist/language/kernel.js';
import { Op } from '../../dist/spirv/generated/enums.js';
import { assertSameArrays } from '../behaviour/language/compare.js';
import { corpus } from '../behaviour/language/corpus.js';
import { asJavaScript, runAsJavaScript } from '../behaviour/language/javascript.js';
import { tsc } from './support.js';

const HEADER_WORDS = 5;

const source = readFileSync(new URL('../behaviour/language/corpus.js', import.meta.url), 'utf8');
const folder = mkdtempSync(join(tmpdir(), 'offlane-'));
after(() => rmSync(folder, { recursive: true }));

function save(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const load = (name, text) => import(pathToFileURL(save(`${name}.mjs`, text)));
const instrument = (text) =>
  createInstrumenter({ esModules: true, coverageVariable: 'corpusCoverage' }).instrumentSync(text, 'corpus.js');
const minify = (text) => esbuild(text, { minify: true, keepNames: true, format: 'esm' }).code;

/** For each tool, a trace that it must leave in some kernel, and how to load the corpus through it. */
const TOOLS = {
  'tsc to CommonJS': [
    /^ {8}let at/m,
    () => {
      const flags = ['--ignoreConfig', '--noCheck', '--target', 'es2022', '--module', 'commonjs'];
      execFileSync(process.execPath, [tsc, ...flags, save('compiled.cts', source)]);
      return createRequire(import.meta.url)(join(folder, 'compiled.cjs'));
    },
  ],
  tsx: [/__name\(/, () => tsxRequire(save('loaded.ts', source), import.meta.url)],
  'esbuild with minify and keep-names': [/,"square"\)/, () => load('esbuild', minify(source))],
  'esbuild for ES2021': [/__publicField\(/, () => load('older', esbuild(source, { target: 'es2021' }).code)],
  terser: [/1\/0/, () => load('terser', terser(source, { module: true, compress: { passes: 3 } }).code)],
  swc: [
    /1\/0/,
    () =>
      load(
        'swc',
        swc(source, { minify: true, jsc: { target: 'es2022', minify: { compress: true, mangle: true } } }).code,
      ),
  ],
  istanbul: [/cov_\w+\(\)\.s\[/, () => load('istanbul', instrument(source))],
  'istanbul, then esbuild': [/\b\w\(\)\.s\[/, () => load('both', minify(instrument(source)))],
};

const expected = corpus(asJavaScript);
for (const { kernel, count, args } of Object.values(expected)) runAsJavaScript(kernel, count, args);

/** All of a kernel's image, but for the names of its variables. */
function codeOf(kernel) {
  const { signature, spirv } = compiledKernel(kernel);
  const words = new Uint32Array(spirv.slice().buffer);
  const instructions = [];
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
    if (![Op.Name, Op.String].includes(words[at] & 0xffff))
      instructions.push(words.subarray(at, at + (words[at] >>> 16)).join());
  }
  const faultSites = signature.faultSites.map(({ array: _, ...site }) => site);
  return JSON.stringify([instructions, { ...signature, faultSites }]);
}

/** Most kernels come out of a tool with the same code, which is built once. Each still runs on its own arguments. */
const built = new Map();

function firstLike(kernel) {
  const code = codeOf(kernel);
  if (!built.has(code)) built.set(code, kernel);
  return built.get(code);
}

for (const [tool, [trace, loadCorpus]] of Object.entries(TOOLS)) {
  test(`kernels survive ${tool}`, async () => {
    const { corpus: transformed } = await loadCorpus();
    assert.match(
      Object.values(transformed(asJavaScript))
        .map(({ kernel }) => kernel.body)
        .join('\n'),
      trace,
    );
    for (const [name, { kernel, count, args }] of Object.entries(transformed(offlane))) {
      await offlane.selectDevice('host').run(firstLike(kernel), count, args);
      assertSameArrays(args, expected[name].args, `, in ${name}`);
    }
  });
}
