/** The loader for bundlers, which choose it by the condition `module` in package.json. */
import library from './library.js';
import { type Entries, link } from './link.js';

export const entries: Entries = link(library);
