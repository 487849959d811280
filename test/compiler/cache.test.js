import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, test } from 'node:test';
import { promisify } from 'node:util';
import { cacheKey, readCache, trimCache, writeCache } from '../../dist/compiler/cache.js';

const KEY = cacheKey('a program');
const VALUE = { code: Uint8Array.of(1, 2, 3), symbols: new Map([['x', 4n]]) };
const unix = { skip: process.platform === 'win32' && 'needs Unix permissions' };
let parent;
let folder;

beforeEach(() => {
  parent = fs.mkdtempSync(join(tmpdir(), 'offlane-test-'));
  folder = join(parent, 'cache');
  process.env.OFFLANE_CACHE = folder;
});

afterEach(() => fs.rmSync(parent, { recursive: true }));

test('an entry comes back as it went in, with buffers of its own', () => {
  assert.equal(readCache(KEY), undefined);
  writeCache(KEY, VALUE);
  assert.deepEqual(readCache(KEY), VALUE);
  assert.equal(readCache(KEY).code.buffer.byteLength, 3);
});

test('keys tell apart whatever differs', () => {
  const parts = [
    ['ab', 'c'],
    ['a', 'bc'],
    [1],
    ['1'],
    [[1]],
    [Uint8Array.of(1)],
    [Uint8Array.of(2)],
    [new Map([[1, 2]])],
    [new Map([[1, 3]])],
    [{ small: true }],
    [{ small: false }],
  ];
  assert.equal(new Set(parts.map((list) => cacheKey(...list))).size, parts.length);
  assert.equal(cacheKey(Uint8Array.of(0, 1).subarray(1)), cacheKey(Uint8Array.of(1)));
});

test('a damaged or misplaced entry is a miss, and can be written again', () => {
  const other = cacheKey('another program');
  writeCache(KEY, VALUE);
  const path = join(folder, `${KEY}.entry`);
  const bytes = fs.readFileSync(path);
  fs.writeFileSync(join(folder, `${other}.entry`), bytes);
  assert.equal(readCache(other), undefined);
  for (const damaged of [bytes.subarray(0, -1), bytes.with(bytes.length - 5, 99), '']) {
    fs.writeFileSync(path, damaged);
    assert.equal(readCache(KEY), undefined);
  }
  writeCache(KEY, VALUE);
  assert.deepEqual(readCache(KEY), VALUE);
});

test('the folder is private, and is not trusted once others can write to it', unix, () => {
  writeCache(KEY, VALUE);
  assert.deepEqual(
    [folder, join(folder, `${KEY}.entry`)].map((path) => fs.statSync(path).mode & 0o777),
    [0o700, 0o600],
  );
  fs.chmodSync(folder, 0o777);
  assert.equal(readCache(KEY), undefined);
});

test('a folder that cannot be written to still serves its entries', unix, () => {
  writeCache(KEY, VALUE);
  fs.chmodSync(folder, 0o500);
  writeCache(cacheKey('another program'), VALUE);
  assert.deepEqual(readCache(KEY), VALUE);
  fs.chmodSync(folder, 0o700);
});

test('a cache that is turned off, or cannot be made, only misses', () => {
  fs.writeFileSync(folder, 'a file in the way');
  for (const setting of ['off', folder, join(folder, 'below')]) {
    process.env.OFFLANE_CACHE = setting;
    writeCache(KEY, VALUE);
    assert.equal(readCache(KEY), undefined);
  }
});

test('trimming drops what was used longest ago, and only our own files', () => {
  const keys = [0, 1, 2, 3].map((index) => cacheKey(index));
  for (const [index, key] of keys.entries()) {
    writeCache(key, new Uint8Array(1000));
    fs.utimesSync(join(folder, `${key}.entry`), index, index);
  }
  fs.writeFileSync(join(folder, 'notes.txt'), new Uint8Array(9000));
  readCache(keys[0]);
  trimCache(folder, 2500);
  assert.deepEqual(fs.readdirSync(folder).sort(), [`${keys[0]}.entry`, `${keys[3]}.entry`, 'notes.txt'].sort());
});

test('processes that write one entry at once always read a whole one', async () => {
  const script = `
    import { readCache, writeCache } from '${new URL('../../dist/compiler/cache.js', import.meta.url)}';
    let whole = 0;
    for (let round = 0; round < 40; round++) {
      writeCache('${KEY}', new Uint8Array(200000).fill(process.pid));
      if (new Set(readCache('${KEY}')?.filter((_, index) => index % 999 === 0)).size === 1) whole++;
    }
    console.log(whole);`;
  const runs = await Promise.all(
    [0, 1, 2].map(() => promisify(execFile)(process.execPath, ['--input-type=module', '-e', script])),
  );
  assert.deepEqual(
    runs.map(({ stdout }) => Number(stdout)),
    [40, 40, 40],
  );
  assert.deepEqual(fs.readdirSync(folder), [`${KEY}.entry`]);
});
