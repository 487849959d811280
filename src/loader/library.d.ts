import type { Library } from './link.js';

/** Made by `scripts/bundle.js`. */
declare const library: Library;
export default library;
