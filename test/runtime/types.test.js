import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

test("tsc infers a launch's arguments from the kernel, and refuses wrong ones", () => {
  const cwd = fileURLToPath(new URL('../..', import.meta.url));
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target esnext --types node'.split(
    ' ',
  );
  const args = ['node_modules/typescript/bin/tsc', ...flags, 'test/runtime/launch-types.ts'];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
});
