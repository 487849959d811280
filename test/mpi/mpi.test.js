import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { needs } from '../support/tools.js';
import { LAUNCHERS, launch } from './launchers.js';

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));

const run = (launcher, ranks, ...args) => launch(launcher, ranks, [process.execPath, ...args]);

function outputOf(...args) {
  const { status, stdout, stderr } = run(...args);
  assert.equal(status, 0, stderr);
  return stdout;
}

test('with no launcher, the calls work in a world of one', () => {
  assert.equal(outputOf(undefined, 1, pathOf('calls.js')), '1 passed 14\n');
});

const FAILURES = {
  throw: /the plate has melted/,
  'throw early': /the plate is missing/,
  'exit early': /rank 1 has ended without sending the message/,
  kill: /signal 9|Killed/i,
  'no send': /rank 1 has ended without sending the message/,
  'no collective': /rank 1 ended without making this call/,
  'no receive': /rank 1 (has )?ended without receiving/,
};
const EXAMPLES = { 'mpi-heat.js': ['96', '50'], 'mpi-sort.js': ['100003'] };

for (const launcher of Object.keys(LAUNCHERS)) {
  describe(launcher, needs(launcher), () => {
    for (const ranks of [2, 3]) {
      test(`the calls work on ${ranks} ranks`, () => {
        assert.equal(outputOf(launcher, ranks, pathOf('calls.js')), `${ranks} passed 14\n`);
      });
    }

    for (const [ending, message] of Object.entries(FAILURES)) {
      test(`the job ends with a failure: ${ending}`, () => {
        const { status, stdout, stderr } = run(launcher, 2, pathOf('endings.js'), ending);
        assert.notEqual(status, 0);
        assert.match(stdout + stderr, message);
      });
    }

    test("a rank's exit status is the job's", () => {
      assert.equal(run(launcher, 2, pathOf('endings.js'), 'status').status, 3);
    });

    test('a message outlasts the exit of its sender', () => {
      assert.equal(outputOf(launcher, 2, pathOf('endings.js'), 'exit after a send'), '1\n');
    });

    for (const [example, args] of Object.entries(EXAMPLES)) {
      test(`${example} gives on three ranks what it gives in one process`, () => {
        const resultOn = (...where) => outputOf(...where, pathOf(`../../examples/${example}`), ...args).split('\n')[0];
        assert.match(resultOn(undefined, 1), /checksum \w{16}/);
        assert.equal(resultOn(launcher, 3), resultOn(undefined, 1));
      });
    }
  });
}
