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

/**
 * Bytecode covers the functions that have run so far, so it is saved at the exit, and only by a process that has loaded a
 * program. One that had to build it has paid far more than saving costs, and may have run other functions.
 */
function saveAtExit(script: Script, key: string, savedBytes: number): void {
  const { hits } = cacheUse;
  const engine = cachedDataVersionTag();
  process.once('exit', () => {
    const isWanted = cacheUse.writes > 0 || (savedBytes === 0 && cacheUse.hits > hits);
    // If the application has changed the engine's flags, its next start would refuse the bytecode.
    if (!isWanted || cachedDataVersionTag() !== engine) return;
    const bytecode = script.createCachedData();
    // A long process has dropped the bytecode of functions that it no longer calls.
    if (bytecode.length > savedBytes) writeCache(key, bytecode);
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
  const cachedData = readCache<Uint8Array>(key);
  const script = new Script(text, { filename, cachedData });
  saveAtExit(script, key, cachedData && !script.cachedDataRejected ? cachedData.length : 0);
  return script.runInThisContext();
}
