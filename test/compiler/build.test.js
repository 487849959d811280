import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { buildAsync, buildSync } from '../../dist/compiler/build.js';
import { OffloadError } from '../../dist/core/error.js';
import { sourceOf } from '../support/interpreted.js';
import { generator } from './sample-generator.js';

const folder = mkdtempSync(join(tmpdir(), 'offlane-test-'));
process.env.OFFLANE_CACHE = join(folder, 'cache');
after(() => rmSync(folder, { recursive: true }));

test('asynchronous builds share one worker, and all builds share the cache', async () => {
  const [first, second] = await Promise.all([1, 2].map((byte) => buildAsync(generator, sourceOf([byte]), {})));
  assert.ok(first.threadId > 0 && first.threadId === second.threadId && first.run !== second.run);
  assert.deepEqual(buildSync(generator, sourceOf([1]), {}), first);
  assert.equal(buildSync(generator, sourceOf([1], '-cl-mad-enable'), {}).threadId, 0);
  assert.equal(buildSync(generator, sourceOf([1]), { small: true }).threadId, 0);
});

test('errors arrive as OffloadErrors from either thread', async () => {
  for (const build of [buildAsync, async (...args) => buildSync(...args)]) {
    const refused = await build(generator, sourceOf([]), { failure: 'refusal' }).catch((error) => error);
    assert.ok(refused instanceof OffloadError);
    assert.deepEqual([refused.code, refused.message, refused.log], ['UNSUPPORTED', 'No such luck.\nline 1', 'line 1']);
    await assert.rejects(build(generator, sourceOf([]), { failure: 'bug' }), {
      code: 'BUILD_FAILED',
      log: /TypeError: a slip/,
    });
  }
});

test('a generator that the worker cannot load runs on this thread', async () => {
  const { threadId } = await buildAsync({ ...generator, url: `${generator.url}.missing` }, sourceOf([]), {});
  assert.equal(threadId, 0);
});

/** The thread on which a fresh process, started with flags that no worker accepts, builds before it ends by itself. */
function threadInChild(dist) {
  const script = `
    import { buildAsync } from '${new URL('compiler/build.js', dist)}';
    import { generator } from '${generator.url}';
    buildAsync(generator, { images: [], specConstants: new Map(), buildOptions: '' }, {}).then(({ threadId }) => console.log(threadId));`;
  const options = { encoding: 'utf8', timeout: 60_000, env: { ...process.env, OFFLANE_CACHE: 'off' } };
  return execFileSync(process.execPath, ['--input-type=module', '-e', script], options).trim();
}

test('the worker keeps the process alive only while it builds', () => {
  assert.equal(threadInChild(new URL('../../dist/', import.meta.url)), '1');
});

test("without the worker's file, builds run on this thread", () => {
  for (const file of [
    'compiler/build.js',
    'compiler/cache.js',
    'core/attempt.js',
    'core/error.js',
    'core/folders.js',
    'core/location.js',
  ]) {
    cpSync(new URL(`../../dist/${file}`, import.meta.url), join(folder, 'dist', file));
  }
  writeFileSync(join(folder, 'package.json'), '{ "name": "offlane", "version": "1.0.0", "type": "module" }');
  assert.equal(threadInChild(pathToFileURL(join(folder, 'dist/'))), '0');
});
