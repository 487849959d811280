// The library is compiled from its own source text, so it must survive whatever a user's build does to the package.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { minify } from 'terser';
import { Interpreter } from '../../dist/ir/interpreter/interpreter.js';
import { libraryFunction } from '../../dist/maths/library.js';
import { APPROXIMATE } from './support/approximate.js';
import { EXACT } from './support/exact.js';
import { FORMATS } from './support/formats.js';
import { sampleRows, typesOf } from './support/sweep.js';

const ENTRY = `
  export { Interpreter } from './ir/interpreter/interpreter.js';
  export { libraryFunction } from './maths/library.js';`;

async function bundle(options) {
  const stdin = { contents: ENTRY, resolveDir: fileURLToPath(new URL('../../dist', import.meta.url)) };
  const { outputFiles } = await build({
    stdin,
    bundle: true,
    format: 'esm',
    platform: 'node',
    write: false,
    ...options,
  });
  return outputFiles[0].text;
}

const BUILDS = {
  'esbuild, keeping names': () => bundle({ minify: true, keepNames: true }),
  terser: async () => (await minify(await bundle({}), { module: true })).code,
};

const { fma, fmod, remainder, ldexp, frexp, logb } = EXACT;

/** Runs each function on a few operands. */
function resultsOf(library) {
  const interpreter = new library.Interpreter({
    math: (name, result, types) => library.libraryFunction(name, result, types),
  });
  const call = (name, result, types, row) => {
    const args = row.map((value, index) => (types[index].startsWith('i') ? BigInt(value) : value));
    return [name, row, interpreter.call(library.libraryFunction(name, result, types), args)];
  };
  const ofFormat = (format) => [
    ...Object.entries({ ...APPROXIMATE, fma, fmod, remainder, ldexp, frexp, logb }).flatMap(([name, entry]) => {
      const rows = sampleRows(entry, format, 15, name).slice(-40);
      return rows.map((row) => call(name, format.name, typesOf(entry.operands, format), row));
    }),
    ...['ilogb', 'frexp_exponent', 'lgamma_sign'].map((name) => call(name, 'i32', [format.name], [-20.5])),
    call('remquo_quotient', 'i32', [format.name, format.name], [-20.5, 3]),
    call('floatToHalf', 'i16', [format.name], [-20.5]),
  ];
  const products = ['s_mul_hi', 'u_mul_hi'].flatMap((name) => {
    return ['i32', 'i64'].map((type) => call(name, type, [type, type], [-123456789, -987654321]));
  });
  return [
    ...ofFormat(FORMATS.f32),
    ...ofFormat(FORMATS.f64),
    ...products,
    call('halfToFloat', 'f32', ['i16'], [-5000]),
  ];
}

for (const [name, make] of Object.entries(BUILDS)) {
  test(`the library gives the same results after ${name}`, async (t) => {
    const folder = mkdtempSync(join(tmpdir(), 'offlane-maths-'));
    t.after(() => rmSync(folder, { recursive: true }));
    const file = join(folder, 'library.mjs');
    writeFileSync(file, await make());
    assert.deepEqual(resultsOf(await import(pathToFileURL(file))), resultsOf({ Interpreter, libraryFunction }));
  });
}
