// Opens, reflects and translates mutated SPIR-V, ELF and OffloadBinary images, and reports any that misbehave.
// usage: node --max-old-space-size=512 scripts/fuzz-images.js [COUNT] [FIRST_SEED]
import { tryMutant } from '../test/spirv/mutate.js';

const MOST_MS = 2000;
const [count = 100_000, first = 0] = process.argv.slice(2).map(Number);

const outcomes = { failed: 0 };
for (let seed = first; seed < first + count; seed++) {
  const start = process.cpuUsage();
  let outcome = 'failed';
  try {
    const result = tryMutant(seed);
    const ms = process.cpuUsage(start).user / 1000;
    if (ms <= MOST_MS) outcome = result;
    else console.log(`mutant ${seed} took ${ms} ms`);
  } catch (error) {
    console.log(error.message, error.cause.stack.split('\n', 4).join('\n'));
  }
  outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
}
console.log(outcomes);
process.exitCode = outcomes.failed > 0 ? 1 : 0;
