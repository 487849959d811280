import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { root, textOf } from '../docs/pages.js';
import { tsc } from './support.js';

function check(file, ...options) {
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  const { stdout, status } = spawnSync(process.execPath, [tsc, ...flags, ...options, file], { encoding: 'utf8' });
  assert.deepEqual({ stdout, status }, { stdout: '', status: 0 });
}

test('tsc infers bodies and launch arguments from args, and rejects what is wrong', () => {
  check(fileURLToPath(new URL('types.ts', import.meta.url)));
});

test("the README's example passes tsc under noUncheckedIndexedAccess, which still checks the rest", (t) => {
  const [, example] = /^```js\n(.*?)^```$/ms.exec(textOf('README.md'));
  const mistakes = `
    import { u64 } from 'offlane';
    kernel({ args: [input(f32), inout(u64)] }, (_, x, y) => {
      // @ts-expect-error it is an input
      x[0] = 1;
      // @ts-expect-error it holds bigints
      y[0] = 1;
    });`;
  const folder = mkdtempSync(join(tmpdir(), 'offlane-'));
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(root, join(folder, 'node_modules', 'offlane'), 'junction');
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'example.mts'), example + mistakes);
  check(join(folder, 'example.mts'), '--noUncheckedIndexedAccess', '--noPropertyAccessFromIndexSignature');
});
