/**
 * The package ships as one file, the library, which `scripts/bundle.js` makes from all of `src` but this folder. A loader
 * evaluates it, and each entry file of the package then takes its exports from the loader.
 */
import { createRequire } from 'node:module';
import * as cache from '../compiler/cache.js';
import * as location from '../core/location.js';

/** By the path of the entry file. A module is evaluated when an entry first needs it. */
export type Entries = Record<string, () => Record<string, unknown>>;

/** The library's default export. */
export type Library = (require: (name: string) => unknown) => Entries;

/** The modules that a loader needs before it has the library, and that the library therefore leaves out. */
export const SHARED_MODULES: Record<string, unknown> = { 'compiler/cache.js': cache, 'core/location.js': location };

export function link(library: Library): Entries {
  const requireFromNode = createRequire(location.ownUrl);
  return library((name) => SHARED_MODULES[name] ?? requireFromNode(name));
}
