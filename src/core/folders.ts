import fs from 'node:fs';
import { dirname } from 'node:path';

/** As `recursive` would, with which Node loops for ever where a folder exists but takes no new one, as /proc does. */
export function makeFolder(folder: string, mode?: number): void {
  if (fs.existsSync(folder)) return;
  if (dirname(folder) !== folder) makeFolder(dirname(folder), mode);
  try {
    fs.mkdirSync(folder, { mode });
  } catch (error) {
    // Another process may have made it meanwhile.
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}
