// Finds the outside programs that some tests use. scripts/install-tools.sh installs them.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Holds a folder for each tool that does not come from the system's packages. */
export const toolsFolder = process.env.OFFLANE_TOOLS ?? join(homedir(), '.cache', 'offlane-tools');

/** The path of a program, from the tools folder or the PATH; undefined if it is missing. */
export function findTool(name) {
  const own = ['spirv-tools', 'pocl', 'cuda'].map((folder) => join(toolsFolder, folder, 'bin'));
  const folders = [...own, ...(process.env.PATH ?? '').split(delimiter)];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** Options for `test` that skip it, by name, when one of the programs is missing. */
export function needs(...names) {
  const missing = names.filter((name) => !findTool(name));
  return { skip: missing.length > 0 && `needs ${missing.join(' and ')}` };
}
