import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

const inFolder = (folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((name) => `${folder}/${name.replaceAll(sep, '/')}`);

/** Every page that the package ships, by its path from the repository's root. */
export const pages = [...readdirSync(root), ...inFolder('docs'), ...inFolder('examples')].filter((name) =>
  name.endsWith('.md'),
);

export const textOf = (page) => readFileSync(join(root, page), 'utf8');
