import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { inputOf, TARGETS, tryInput } from './targets.js';

const SAMPLE = 5000;
const LEAST = 25;
/** These accept nearly all, by design: one draws only valid modules, and a setting that cannot be read is ignored. */
const SELDOM_REFUSE = ['spirv-compiled', 'settings'];

for (const [name, { share }] of Object.entries(TARGETS)) {
  if (share === 0) continue;
  test(`${name}: each mutant gives a result or an OffloadError`, async () => {
    const outcomes = new Set();
    for (let seed = 0; seed < Math.max(LEAST, (SAMPLE * share) / 1000); seed++) {
      const failed = (cause) =>
        assert.fail(new Error(`see node scripts/fuzz.js ${name} --first ${seed} --show`, { cause }));
      outcomes.add(await tryInput(name, seed).catch(failed));
    }
    assert.ok(outcomes.has('accepted'), 'no mutant got past the checks');
    assert.ok(outcomes.size > 1 || SELDOM_REFUSE.includes(name), 'no mutant was refused');
  });
}

test('the script makes the same input from the same seed', () => {
  const script = fileURLToPath(new URL('../../scripts/fuzz.js', import.meta.url));
  const { stdout } = spawnSync(process.execPath, [script, 'npy', '--first=7', '--show']);
  assert.deepEqual(stdout, Buffer.from(inputOf('npy', 7)));
});
