import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { OffloadError } from './error.js';
import { makeFolder } from './folders.js';

/** A file that cannot be read, written or understood. Other invalid arguments are mistakes of usage. */
export class FileError extends OffloadError {
  constructor(path: string, problem: string, cause?: unknown) {
    super('INVALID_ARGUMENT', `${path}: ${problem}`, { cause });
  }
}

export function reasonOf(error: unknown): string {
  const { errno = 0, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}

export function readFile(path: string): Uint8Array {
  try {
    return fs.readFileSync(path);
  } catch (error) {
    throw new FileError(path, `cannot be read: ${reasonOf(error)}`, error);
  }
}

/** The old file may be an input, so it stays until the new one is whole. */
function replace(path: string, content: string | Uint8Array): void {
  const temporary = `${path}.${process.pid}.tmp`;
  try {
    fs.accessSync(path, fs.constants.W_OK);
    fs.writeFileSync(temporary, content, { mode: fs.statSync(path).mode });
    fs.renameSync(temporary, path);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

/** Makes the file's folder too. */
export function writeFile(path: string, content: string | Uint8Array): void {
  try {
    makeFolder(dirname(path));
    if (fs.statSync(path, { throwIfNoEntry: false })?.isFile()) replace(fs.realpathSync(path), content);
    else fs.writeFileSync(path, content);
  } catch (error) {
    throw new FileError(path, `cannot be written: ${reasonOf(error)}`, error);
  }
}
