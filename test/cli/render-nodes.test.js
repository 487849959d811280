import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { renderNodeObstacle } from '../../dist/cli/render-nodes.js';
import { outcomeOf, scratchFolder } from './support.js';

const NOBODY = 65_534;

test("doctor tells a missing render node from a forbidden one, and ignores other makers'", async () => {
  const root = scratchFolder();
  chmodSync(root, 0o755);
  const addCard = (name, vendor) => {
    mkdirSync(join(root, 'sys/class/drm', name, 'device'), { recursive: true });
    writeFileSync(join(root, 'sys/class/drm', name, 'device/vendor'), `${vendor}\n`);
  };
  addCard('renderD128', '0x10de');
  assert.equal(renderNodeObstacle(root), undefined);
  addCard('renderD129', '0x8086');
  assert.match(renderNodeObstacle(root).reason, /renderD129 is missing/);
  mkdirSync(join(root, 'dev/dri'), { recursive: true });
  writeFileSync(join(root, 'dev/dri/renderD129'), '');
  assert.equal(renderNodeObstacle(root), undefined);

  // Nothing is forbidden to root, so the child gives that up.
  chmodSync(join(root, 'dev/dri/renderD129'), 0);
  const script = `
    import { renderNodeObstacle } from '${new URL('../../dist/cli/render-nodes.js', import.meta.url)}';
    if (process.getuid() === 0) process.setuid(${NOBODY});
    console.log(renderNodeObstacle(${JSON.stringify(root)}).reason);`;
  const { stdout, stderr } = await outcomeOf(process.execPath, ['--input-type=module', '-e', script]);
  assert.match(stdout, /no permission to open .*renderD129/, stderr);
});
