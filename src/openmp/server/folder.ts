import { accessSync, closeSync, constants, mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { OffloadError } from '../../core/error.js';

/** A socket's path is short, and `LD_PRELOAD` has no way to quote a space, a colon or a dollar sign. */
const PLAIN_PATH = /^[\w./+-]{1,80}$/;

const open = new Set<PrivateFolder>();

function removeAll(): void {
  for (const folder of open) folder.remove();
}

function unusable(problem: string, cause: unknown): OffloadError {
  return new OffloadError('UNSUPPORTED', `${problem} in ${tmpdir()}; name another folder in TMPDIR`, { cause });
}

/** A temporary folder that only this user can reach. It goes when Node exits, if not sooner. */
export class PrivateFolder {
  /** A plain path, by which other processes reach it too. */
  readonly path: string;
  readonly #realPath: string;
  readonly #descriptor: number | undefined;

  constructor() {
    if (process.platform !== 'linux') throw new OffloadError('UNSUPPORTED', 'OpenMP programs run only on Linux');
    try {
      this.#realPath = mkdtempSync(resolve(tmpdir(), 'offlane-'));
    } catch (cause) {
      throw unusable('cannot make a folder', cause);
    }
    if (!PLAIN_PATH.test(this.#realPath)) this.#descriptor = openSync(this.#realPath, 'r');
    this.path = this.#descriptor === undefined ? this.#realPath : `/proc/${process.pid}/fd/${this.#descriptor}`;
    if (open.size === 0) process.on('exit', removeAll);
    open.add(this);
  }

  pathOf(name: string): string {
    return join(this.path, name);
  }

  /** Writes machine code, and gives its path. */
  addProgram(name: string, bytes: Uint8Array): string {
    const path = this.pathOf(name);
    try {
      writeFileSync(path, bytes, { mode: 0o700 });
      // The system's loader would only warn of a library that it cannot preload, and go on without it.
      accessSync(path, constants.X_OK);
    } catch (cause) {
      throw unusable('cannot run programs', cause);
    }
    return path;
  }

  remove(): void {
    if (!open.delete(this)) return;
    if (open.size === 0) process.off('exit', removeAll);
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    rmSync(this.#realPath, { recursive: true, force: true, maxRetries: 3, retryDelay: 1 });
  }
}
