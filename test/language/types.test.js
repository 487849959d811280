import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { tsc } from './support.js';

test('tsc infers bodies and launch arguments from args, and rejects what is wrong', () => {
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  const file = fileURLToPath(new URL('types.ts', import.meta.url));
  const { stdout, status } = spawnSync(process.execPath, [tsc, ...flags, file], { encoding: 'utf8' });
  assert.deepEqual({ stdout, status }, { stdout: '', status: 0 });
});
