// Each pass and emitter has a small input here, with what its stage of the compiler makes of it. A case runs the whole
// stage, so it fails if its pass stops firing or is dropped from the order. Other tests check that results are right.
//
// After a deliberate change, run this with OFFLANE_UPDATE_OUTPUT=1. Then read the difference, and check that each
// case still shows what its title says.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { STAGES } from './stages.js';

/** A title, perhaps a line of options in JSON, the input in the IR's text form, and the output. */
const CASE = /^== (.*)\n(?:-- with (.*)\n)?([\s\S]*?)^-- gives\n([\s\S]*)/m;

for (const [stage, run] of Object.entries(STAGES)) {
  const file = new URL(`${stage}.txt`, import.meta.url);
  const casesOf = () => readFileSync(file, 'utf8').split(/^(?=== )/m);
  const outputOf = (text) => {
    const [, , options = '{}', input] = text.match(CASE);
    return run(input, JSON.parse(options)).trim();
  };

  if (process.env.OFFLANE_UPDATE_OUTPUT) {
    const updated = casesOf().map((text) => `${text.split(/^-- gives\n/m)[0]}-- gives\n${outputOf(text)}\n`);
    writeFileSync(file, updated.join('\n'));
  }

  describe(`${stage}.txt`, () => {
    for (const text of casesOf()) {
      const [, title, , , stored] = text.match(CASE);
      test(title, () => assert.equal(outputOf(text), stored.trim()));
    }
  });
}
