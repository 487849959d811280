// For the bodies of tests, which run in a child process on a bed and import this as './test/interop/child.js'.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { selectDevice } from 'offlane';
import { loadKoffi } from '../../dist/core/koffi.js';

export * from 'offlane';
export * from 'offlane/level-zero';
export { valuesOf } from '../level-zero/child.js';
export { sleep };

/** Loads native.c. Its functions take and give handles and addresses as bigints. */
export function loadNative(path) {
  // The library is to share the loader that Offlane has opened.
  selectDevice('level_zero');
  const library = loadKoffi().load(path);
  const source = readFileSync(new URL('native.c', import.meta.url), 'utf8');
  const definitions = Array.from(source.matchAll(/^(\w+ \*?)(\w+)\(([^)]*)\) \{/gm), ([, result, name, parameters]) => {
    const prototype = `${result}${name}(${parameters})`.replace(/ze_\w+_handle_t |(int|void) \*/g, 'uint64_t ');
    const call = library.func(prototype);
    return [name, prototype.startsWith('uint64_t') ? (...args) => BigInt(call(...args)) : call];
  });
  return Object.fromEntries(definitions);
}

/** Lets the event loop turn until a condition holds. */
export async function until(condition) {
  const deadline = performance.now() + 30_000;
  while (!condition()) {
    if (performance.now() > deadline) throw new Error(`never true: ${condition}`);
    await sleep(2);
  }
}
