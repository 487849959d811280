/**
 * The loader for Node. Parsing the library would take longer than all the rest of a short program, and Node keeps no
 * compiled code for modules. So this runs it as a script, and keeps the engine's bytecode in the disk cache.
 */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { cachedDataVersionTag } from 'node:v8';
import { runInThisContext, Script } from 'node:vm';
import { cacheKey, cacheUse, readCache, writeCache } from '../compiler/cache.js';
import { packageVersion } from '../core/location.js';
import { type Entries, type Library, link } from './link.js';

const EXPORT = 'export default ';

/** The engine refuses bytecode that it made under other flags, and an application may change those as it runs. */
const bytecodeKey = (): string => cacheKey('bytecode', cachedDataVersionTag());

/**
 * Bytecode covers the functions that have run so far, so it is saved at the exit, and only by a process that used a
 * device. One that had to build a program has paid far more than saving costs, and may have run other functions.
 */
function saveAtExit(script: Script, key: string, savedBytes: number): void {
  const { hits } = cacheUse;
  process.once('exit', () => {
    const isWanted = cacheUse.writes > 0 || (savedBytes === 0 && cacheUse.hits > hits);
    if (!isWanted || bytecodeKey() !== key) return;
    const bytecode = script.createCachedData();
    // A long process has dropped the bytecode of functions that it no longer calls.
    if (bytecode.length > savedBytes) writeCache(key, bytecode);
  });
}

function runCached(text: string, filename: string): Library {
  const key = bytecodeKey();
  const cachedData = readCache<Uint8Array>(key);
  const script = new Script(text, { filename, cachedData });
  saveAtExit(script, key, cachedData && !script.cachedDataRejected ? cachedData.length : 0);
  return script.runInThisContext();
}

function loadLibrary(): Library {
  // Only a bundler that ignores the condition `module` gets here, and it has put the library in place of this call.
  if (!packageVersion()) return require('./library.js').default;
  const filename = fileURLToPath(new URL('./library.js', import.meta.url));
  const text = readFileSync(filename).toString('latin1', EXPORT.length);
  // A test runner may have loaded this in a realm of its own, whose arrays and errors the library must share.
  const isMainRealm = runInThisContext('globalThis') === globalThis;
  return isMainRealm ? runCached(text, filename) : new Function(`return ${text}`)();
}

export const entries: Entries = link(loadLibrary());
