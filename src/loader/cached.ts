/** The loader for Node. The libraries' paths are written out, for tools that trace which files to deploy. */
import { ownUrl } from '../core/location.js';
import { evaluateLibrary } from './bytecode.js';
import { link, type Open } from './link.js';

/** A bundler that ignores the condition `module` takes this loader, and puts the library in place of the `require`. */
const isBundled = !new URL(ownUrl).pathname.endsWith('/loader/cached.js');

let whole: Open | undefined;
let lean: Open | undefined;

export const openWhole: Open = (path) => {
  whole ??= link(isBundled ? require('./whole.js').default : evaluateLibrary(new URL('./whole.js', import.meta.url)));
  return whole(path);
};

export const open: Open = (path) => {
  lean ??= isBundled ? openWhole : link(evaluateLibrary(new URL('./lean.js', import.meta.url)), openWhole);
  return lean(path);
};
