import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { fileURLToPath } from 'node:url';

export const pathInProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** A folder that lasts as long as the test file. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'offlane-cli-'));
  after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Gives how a program ended, and never rejects. */
export function outcomeOf(program, args, options) {
  return new Promise((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ status: error?.signal ?? error?.code ?? 0, stdout, stderr }),
    );
  });
}
