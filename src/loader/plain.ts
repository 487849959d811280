/** The loader for bundlers, which choose it by the condition `module` in package.json. */
import { link, type Open } from './link.js';
import whole from './whole.js';

export const open: Open = link(whole);
