/** `offlane/openmp`: calls into shared libraries that use OpenMP's target constructs. */
export type { Library, LibraryFunction, LibraryOptions } from './library/library.js';
export { loadLibrary } from './library/library.js';
