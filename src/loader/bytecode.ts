/**
 * Parsing a library would take longer than all the rest of a short program, and Node keeps no compiled code for modules.
 * So a library runs as a script, and the engine's bytecode for it goes in the disk cache.
 */
import { readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { cachedDataVersionTag } from 'node:v8';
import { runInThisContext, Script } from 'node:vm';
import { cacheKey, cacheUse, readCache, writeCache } from '../compiler/cache.js';
import type { Library } from './link.js';

const EXPORT = 'export default ';
const MOST_APPLICATIONS = 64;
/** The bytecode of the same functions varies by some hundred bytes, and a few small functions more are not worth saving. */
const LEAST_GROWTH_BYTES = 4096;

/** Bytecode has only the functions that had run when it was made, and applications differ in which they run. */
interface Saved {
  bytecode: Uint8Array;
  /** The applications whose functions it is known to have. Each is named by the first programs that it loads. */
  applications: string[];
}

/**
 * Making bytecode adds a seventh to a short run, and bytecode that lacks an application's functions adds a quarter. So a
 * process makes it only if it has built a program, which costs far more, or if its application is not on the list.
 */
function saveAtExit(script: Script, key: string, saved: Saved | undefined): void {
  const { hits } = cacheUse;
  const engine = cachedDataVersionTag();
  process.once('exit', () => {
    const application = cacheKey([...cacheUse.firstKeys].sort());
    const isServed = saved?.applications.includes(application);
    const isWanted = cacheUse.writes > 0 || (!isServed && cacheUse.hits > hits);
    // If the application has changed the engine's flags, its next start would refuse the bytecode.
    if (!isWanted || cachedDataVersionTag() !== engine) return;
    const bytecode = script.createCachedData();
    // The engine drops functions that have not run for long. So new bytecode may lack some of the old, and starts a new list.
    if (!saved || bytecode.length >= saved.bytecode.length + LEAST_GROWTH_BYTES) {
      writeCache(key, { bytecode, applications: [application] } satisfies Saved);
    } else if (!isServed) {
      const applications = [application, ...saved.applications].slice(0, MOST_APPLICATIONS);
      writeCache(key, { ...saved, applications } satisfies Saved);
    }
  });
}

export function evaluateLibrary(url: URL): Library {
  const filename = fileURLToPath(url);
  // The engine compares only the text's length, so the key must tell an edited file.
  const { mtimeMs, ctimeMs } = statSync(filename);
  const text = readFileSync(filename).toString('latin1', EXPORT.length);
  // A test runner may have loaded us in a realm of its own, whose arrays and errors the library must share.
  if (runInThisContext('globalThis') !== globalThis) return new Function(`return ${text}`)();

  const key = cacheKey('bytecode', filename, mtimeMs, ctimeMs, process.version, cachedDataVersionTag());
  const saved = readCache<Saved>(key);
  // A library's key must not help to name the application, since only a run that builds loads the whole library.
  cacheUse.firstKeys.delete(key);
  const script = new Script(text, { filename, cachedData: saved?.bytecode });
  saveAtExit(script, key, script.cachedDataRejected ? undefined : saved);
  return script.runInThisContext();
}
