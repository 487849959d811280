/**
 * The disk cache of built programs. It only ever saves time: whatever goes wrong with it counts as a miss.
 *
 * An entry is one file, a digest and then its value. It is written under another name and renamed, so that no process
 * sees half of one. Entries become code that runs, so a folder that others could write to is not used.
 */

import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { Deserializer, Serializer } from 'node:v8';
import { attempt } from '../core/attempt.js';
import { makeFolder } from '../core/folders.js';
import { entryUrl, ownUrl, packageVersion } from '../core/location.js';

const MAX_BYTES = 256 * 2 ** 20;
const MAX_ENTRIES = 4096;
/** After its first write, a thread looks at the folder's size again only once it has written this share of a limit. */
const TRIM_SHARE = 1 / 16;
const DIGEST_BYTES = 32;
const NOTED_KEYS = 8;
/** The names of our own files. Nothing else in the folder is ever removed. */
const OWN_FILE = /^[0-9a-f]{64}\.entry(\.[0-9a-f-]{36})?$/;

let stamp: string | undefined;
let shareWritten = TRIM_SHARE;

/** How many entries this thread has found, how many it has made, and the first few that it has looked for. */
export const cacheUse = { hits: 0, writes: 0, firstKeys: new Set<string>() };

function defaultFolder(): string {
  const { LOCALAPPDATA, XDG_CACHE_HOME } = process.env;
  const usual = process.platform === 'darwin' ? join('Library', 'Caches') : '.cache';
  return join((process.platform === 'win32' ? LOCALAPPDATA : XDG_CACHE_HOME) || join(homedir(), usual), 'offlane');
}

/** The cache's folder; undefined if it is turned off. */
function cacheFolder(): string | undefined {
  const setting = process.env.OFFLANE_CACHE;
  return setting === 'off' || setting === '0' ? undefined : attempt(() => resolve(setting || defaultFolder()));
}

function isPrivate(folder: string): boolean {
  const { uid, mode } = fs.statSync(folder);
  return !process.getuid || (uid === process.getuid() && (mode & 0o022) === 0);
}

/**
 * Names the code that is running. An installed package has its version. A checkout also has tsc's record of its last
 * build, and a bundle has only its own file; each changes whenever the code does.
 */
function buildStamp(): string {
  const files = [entryUrl('.tsbuildinfo'), new URL(ownUrl)].map((url) => attempt(() => fs.statSync(url)));
  // Code that cannot be told from other code shares nothing between processes.
  if (!files[1]) return randomUUID();
  return [
    packageVersion(),
    process.arch,
    ...files.flatMap((file) => [file?.size, file?.mtimeMs, file?.ctimeMs]),
  ].join();
}

function feed(hash: ReturnType<typeof createHash>, value: unknown): void {
  if (ArrayBuffer.isView(value)) {
    hash.update(`bytes ${value.byteLength} `).update(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  } else if (typeof value === 'object' && value !== null) {
    const entries = value instanceof Map || value instanceof Set ? [...value.entries()] : Object.entries(value);
    hash.update(`entries ${entries.length} `);
    for (const part of entries.flat()) feed(hash, part);
  } else {
    hash.update(`${typeof value} ${JSON.stringify(String(value))} `);
  }
}

/** A key for all that a build depends on, given as plain data. Offlane's own version is added to it. */
export function cacheKey(...parts: unknown[]): string {
  stamp ??= buildStamp();
  const hash = createHash('sha256');
  feed(hash, [stamp, ...parts]);
  return hash.digest('hex');
}

const digestOf = (key: string, payload: Uint8Array) => createHash('sha256').update(key).update(payload).digest();

// `v8.serialize` and its inverse would give typed arrays that share the file's buffer. These give each its own.
function serialize(value: unknown): Buffer {
  const serializer = new Serializer();
  serializer.writeHeader();
  serializer.writeValue(value);
  return serializer.releaseBuffer();
}

function deserialize(payload: Buffer): unknown {
  const deserializer = new Deserializer(payload);
  deserializer.readHeader();
  return deserializer.readValue();
}

export function readCache<T>(key: string): T | undefined {
  const folder = cacheFolder();
  if (cacheUse.firstKeys.size < NOTED_KEYS) cacheUse.firstKeys.add(key);
  return attempt(() => {
    if (!folder || !isPrivate(folder)) return undefined;
    const path = join(folder, `${key}.entry`);
    const bytes = fs.readFileSync(path);
    const payload = bytes.subarray(DIGEST_BYTES);
    if (!digestOf(key, payload).equals(bytes.subarray(0, DIGEST_BYTES))) return undefined;
    attempt(() => fs.utimesSync(path, new Date(), new Date()));
    cacheUse.hits++;
    return deserialize(payload) as T;
  });
}

/** Removes the entries that were used longest ago, until the rest lie within the limits. */
export function trimCache(folder: string, maxBytes = MAX_BYTES, maxEntries = MAX_ENTRIES): void {
  const paths = fs
    .readdirSync(folder)
    .filter((name) => OWN_FILE.test(name))
    .map((name) => join(folder, name));
  const entries = paths.flatMap((path) => attempt(() => ({ path, stats: fs.statSync(path) })) ?? []);
  let bytes = 0;
  for (const [index, { path, stats }] of entries.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs).entries()) {
    bytes += stats.size;
    if (bytes > maxBytes || index >= maxEntries) attempt(() => fs.unlinkSync(path));
  }
}

/** `value` is plain data. */
export function writeCache(key: string, value: unknown): void {
  const folder = cacheFolder();
  if (!folder) return;
  const path = join(folder, `${key}.entry`);
  const draft = `${path}.${randomUUID()}`;
  attempt(() => {
    makeFolder(folder, 0o700);
    const payload = serialize(value);
    if (!isPrivate(folder) || payload.length > MAX_BYTES / 4) return;
    try {
      fs.writeFileSync(draft, Buffer.concat([digestOf(key, payload), payload]), { mode: 0o600, flag: 'wx' });
      fs.renameSync(draft, path);
    } finally {
      fs.rmSync(draft, { force: true });
    }
    cacheUse.writes++;
    shareWritten += Math.max(payload.length / MAX_BYTES, 1 / MAX_ENTRIES);
    if (shareWritten < TRIM_SHARE) return;
    shareWritten = 0;
    trimCache(folder);
  });
}
