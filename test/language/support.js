import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** The script that runs the TypeScript compiler. */
export const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin', 'tsc');
