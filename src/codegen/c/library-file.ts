import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Caller } from './caller.js';

/** Runs `use` with a path in a new folder that only this user can reach, and then removes the folder. */
export function withLibraryPath<Result>(use: (path: string) => Result): Result {
  const folder = mkdtempSync(join(tmpdir(), 'offlane-'));
  try {
    return use(join(folder, 'kernels.so'));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A loader wants a file, though only until it has mapped it. */
export function loadFromBytes<Loaded>(bytes: Uint8Array, load: (path: string) => Loaded): Loaded {
  return withLibraryPath((path) => {
    writeFileSync(path, bytes);
    return load(path);
  });
}

export function loadCaller(bytes: Uint8Array): Caller {
  const addon = { exports: {} };
  loadFromBytes(bytes, (path) => process.dlopen(addon, path));
  return addon.exports as Caller;
}
