// Gives mutated inputs to the parsers and the compiler, in a child process under a time and memory cap. Each input must
// give a result or an OffloadError. The targets are in test/fuzz/targets.js.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, statSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect, parseArgs } from 'node:util';

const USAGE = `usage: node scripts/fuzz.js [--count N] [--first SEED] [--show] [TARGET...]
  With no target, N inputs are shared among all. Otherwise each target gets N.
  --show writes the input of the first seed to the standard output, and runs nothing.`;

const MOST_HEAP_MIB = 512;
const MOST_RESIDENT_MIB = 1536;
const MOST_CPU_SECONDS = 5;
/** An input that never ends is stopped by the clock. This leaves room for a busy machine. */
const MOST_IDLE_SECONDS = 120;

/** The targets import inner modules from dist/, so `offlane` must mean those too. */
const CHILD_FLAGS = ['--conditions=offlane-modules', `--max-old-space-size=${MOST_HEAP_MIB}`];
const CHILD_VARIABLES = { OFFLANE_CACHE: 'off', OFFLANE_HOST_CODE: 'wasm' };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    count: { type: 'string', default: '10000' },
    first: { type: 'string', default: '0' },
    show: { type: 'boolean' },
    journal: { type: 'string' },
  },
});
const [count, first] = [values.count, values.first].map(Number);
const { inputOf, TARGETS, tryInput } = await import('../test/fuzz/targets.js');

function cpuSeconds({ userCPUTime, systemCPUTime }) {
  return (userCPUTime + systemCPUTime) / 1e6;
}

async function outcomeOf(name, seed) {
  const before = process.resourceUsage();
  const outcome = await tryInput(name, seed).catch((error) => {
    return `failed: ${String(error?.stack).split('\n', 3).join(' ').replace(/\s+/g, ' ').slice(0, 400)}`;
  });
  const after = process.resourceUsage();
  if (after.maxRSS > MOST_RESIDENT_MIB * 1024) throw new Error(`it took over ${MOST_RESIDENT_MIB} MiB`);
  const seconds = cpuSeconds(after) - cpuSeconds(before);
  return seconds > MOST_CPU_SECONDS ? `failed: it took ${seconds.toFixed(1)} s` : outcome;
}

/** The child writes a line for each input, so the parent can tell which one ended it. */
async function work(name, journal) {
  const file = openSync(journal, 'w');
  // Whatever the target makes once is not charged to its first input.
  inputOf(name, first);
  for (let seed = first; seed < first + count; seed++) writeSync(file, `${await outcomeOf(name, seed)}\n`);
  closeSync(file);
}

/** Gives the outcomes from `from` up to `to`, or up to the input that ended the child. */
async function runChild(name, from, to, journal) {
  closeSync(openSync(journal, 'w'));
  const args = [
    fileURLToPath(import.meta.url),
    name,
    `--first=${from}`,
    `--count=${to - from}`,
    `--journal=${journal}`,
  ];
  const env = { ...process.env, ...CHILD_VARIABLES };
  const child = spawn(process.execPath, [...CHILD_FLAGS, ...args], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let written = 0;
  const watchdog = setInterval(() => {
    const { size } = statSync(journal);
    if (size === written) child.kill('SIGKILL');
    written = size;
  }, 1000 * MOST_IDLE_SECONDS);
  const [[status, signal], errors] = await Promise.all([once(child, 'close'), child.stderr.toArray()]);
  clearInterval(watchdog);
  const outcomes = readFileSync(journal, 'utf8').split('\n').slice(0, -1);
  if (status === 0 && outcomes.length === to - from) return outcomes;
  const [lastWords = ''] =
    Buffer.concat(errors)
      .toString()
      .match(/.*(error|assert|abort).*/gi)
      ?.slice(-1) ?? [];
  return [...outcomes, `failed: the process ended with ${signal ?? status} ${lastWords.slice(0, 300)}`];
}

async function fuzz(name, inputs, journal) {
  const totals = { inputs: 0, accepted: 0, refused: 0, failed: 0 };
  while (totals.inputs < inputs) {
    for (const outcome of await runChild(name, first + totals.inputs, first + inputs, journal)) {
      const hasFailed = outcome.startsWith('failed');
      if (hasFailed) console.log(`${name} --first ${first + totals.inputs} ${outcome}`);
      totals[hasFailed ? 'failed' : outcome === 'accepted' ? 'accepted' : 'refused']++;
      totals.inputs++;
    }
  }
  return totals;
}

async function supervise(names) {
  const shares = Object.entries(TARGETS).map(([name, { share }]) => [name, Math.ceil((count * share) / 1000)]);
  const plan = names.length > 0 ? names.map((name) => [name, count]) : shares.filter(([, inputs]) => inputs > 0);
  const folder = mkdtempSync(join(tmpdir(), 'offlane-fuzz-'));
  const table = {};
  for (const [name, inputs] of plan) table[name] = await fuzz(name, inputs, join(folder, 'journal'));
  rmSync(folder, { recursive: true });
  console.table(table);
  process.exitCode = Object.values(table).some(({ failed }) => failed > 0) ? 1 : 0;
}

function show(input) {
  process.stdout.write(input instanceof Uint8Array ? input : `${input.text ?? inspect(input, { depth: 4 })}\n`);
}

if (!positionals.every((name) => Object.hasOwn(TARGETS, name)) || ![count, first].every(Number.isSafeInteger)) {
  console.error(`${USAGE}\n  The targets are ${Object.keys(TARGETS).join(', ')}.`);
  process.exitCode = 2;
} else if (values.show) show(inputOf(positionals[0], first));
else if (values.journal) await work(positionals[0], values.journal);
else await supervise(positionals);
