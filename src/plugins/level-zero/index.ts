/** `offlane/level-zero`: what only this back end has. */
export { configure, type LevelZeroOptions } from './options.js';
