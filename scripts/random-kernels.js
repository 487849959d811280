// Compares a device with PoCL on random kernels, each compiled by clang at -O0 and -O2.
import { appendFileSync, readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { checkBatch, isFailure, loaderFor, makeBatch } from '../test/support/random-kernels/batch.js';
import { generateProgram } from '../test/support/random-kernels/generate.js';

const USAGE = `usage: node scripts/random-kernels.js [options]
  --device SELECTOR   where to run them; "interpreter" runs the lowered IR
  --source            compile them as compileProgram does, and not with LLVM's SPIR-V producers
  --helpers N         give each program so many functions of random statements (0)
  --from SEED         the first seed (1)
  --count N           how many programs (100, or all those saved)
  --save FILE         append the programs and PoCL's results to a file
  --replay FILE       run saved programs, which needs neither clang nor PoCL
  --show SEED         print a program's source`;
const BATCH_SIZE = 20;

const names = ['device', 'helpers', 'from', 'count', 'save', 'replay', 'show'];
const withValues = Object.fromEntries(names.map((name) => [name, { type: 'string' }]));
const { values: options } = parseArgs({ options: { ...withValues, source: { type: 'boolean' } } });
const helpers = Number(options.helpers ?? 0);
const first = Number(options.from ?? 1);
const end = first + Number(options.count ?? (options.replay ? Infinity : 100));

async function* batches() {
  if (options.replay) {
    for (const line of readFileSync(options.replay, 'utf8').split('\n').filter(Boolean)) {
      const { images, programs } = JSON.parse(line);
      const wanted = programs.filter(({ seed }) => seed >= first && seed < end);
      if (wanted.length > 0) yield { images, programs: wanted };
    }
    return;
  }
  for (let seed = first; seed < end; seed += BATCH_SIZE) {
    yield makeBatch(
      Array.from({ length: Math.min(BATCH_SIZE, end - seed) }, (_, index) => seed + index),
      options.source,
      helpers,
    );
  }
}

async function loaderOf(selector) {
  if (selector === 'interpreter') return (await import('../test/support/interpreted.js')).loadInterpreted;
  return loaderFor((await import('offlane')).selectDevice(selector));
}

async function run() {
  const load = options.device && (await loaderOf(options.device));
  const totals = { programs: 0 };
  for await (const batch of batches()) {
    totals.programs += batch.programs.length;
    if (options.save) appendFileSync(options.save, `${JSON.stringify(batch)}\n`);
    for (const result of load ? await checkBatch(batch, load) : []) {
      const { seed, level, outcome, detail = '' } = result;
      totals[`${level} ${outcome}`] = (totals[`${level} ${outcome}`] ?? 0) + 1;
      if (outcome !== 'equal') console.log(`seed ${seed} at ${level}: ${outcome} ${detail}`);
      if (isFailure(result)) process.exitCode = 1;
    }
  }
  console.log(totals);
}

if (options.show) {
  const { source, range } = generateProgram(Number(options.show), undefined, helpers);
  console.log(`// ${JSON.stringify(range)}\n${source}`);
} else if (options.device || options.save) {
  await run();
} else {
  console.error(USAGE);
  process.exitCode = 2;
}
