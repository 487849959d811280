/**
 * The package ships its code as libraries, which `scripts/bundle.js` makes: each is one file that holds one function. The
 * whole library has all the code. The lean one leaves out the code generators, which a warm cache makes needless. A loader
 * evaluates a library, and each entry file of the package takes its exports from the loader.
 */
import * as cache from '../compiler/cache.js';
import * as error from '../core/error.js';
import * as location from '../core/location.js';

/** Gives the exports of a module, by its path below `src`. */
export type Open = (path: string) => Record<string, unknown>;

/** A library's default export. The lean one calls `openWhole` for what it lacks. */
export type Library = (require: (name: string) => unknown, openWhole?: Open) => Open;

/** The libraries leave these out: a loader needs them first, or there must be only one of each. */
export const SHARED_MODULES: Record<string, unknown> = {
  'compiler/cache.js': cache,
  'core/error.js': error,
  'core/location.js': location,
};

export function link(library: Library, openWhole?: Open): Open {
  return library((name) => SHARED_MODULES[name] ?? location.requireModule(name), openWhole);
}
