/**
 * Where the running code lies. It may be the compiler's modules or the package's own bundle, which have the same entry
 * files under their roots; or it may be part of an application's bundle, with none of our files beside it.
 */
import { readFileSync } from 'node:fs';
import nodeModule from 'node:module';
import { pathToFileURL } from 'node:url';

/** The file that holds this code. A CommonJS bundle has no `import.meta`. */
export const ownUrl: string = import.meta.url ?? pathToFileURL(__filename).href;

/** The URL of an entry file, such as a worker's. Both here and in our bundle, this code lies one folder below the root. */
export function entryUrl(path: string): URL {
  return new URL(`../${path}`, ownUrl);
}

/** Loads a package or a module of Node's. Bundlers leave the call alone: webpack would drop a plain `createRequire(url)`. */
export const requireModule: (name: string) => unknown = nodeModule.createRequire.call(undefined, ownUrl);

/** Code that `loader/bytecode.ts` has compiled cannot use `import()` itself. */
export function importModule<Exports>(url: string): Promise<Exports> {
  return import(/* webpackIgnore: true */ /* @vite-ignore */ url);
}

/** Undefined inside an application's bundle. */
export function packageVersion(): string | undefined {
  try {
    const { name, version } = JSON.parse(readFileSync(entryUrl('../package.json'), 'utf8'));
    return name === 'offlane' ? version : undefined;
  } catch {
    return undefined;
  }
}
