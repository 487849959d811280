import type { Library } from './link.js';

/** Made by `scripts/bundle.js`. */
declare const whole: Library;
export default whole;
