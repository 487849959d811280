import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { fileURLToPath } from 'node:url';
import { includeFolder } from '../level-zero/driver/build.js';
import { kernelsImage } from '../level-zero/support.js';

const folder = mkdtempSync(join(tmpdir(), 'offlane-interop-'));
after(() => rmSync(folder, { recursive: true }));
let library;

function buildLibrary() {
  const path = join(folder, 'native.so');
  const source = fileURLToPath(new URL('native.c', import.meta.url));
  const loader = join(includeFolder, '../lib/x86_64-linux-gnu/libze_loader.so.1');
  execFileSync('cc', ['-shared', '-fPIC', '-Wall', '-Werror', '-isystem', includeFolder, '-o', path, source, loader]);
  return path;
}

/** Options for `testOn` whose body takes the path of native.c's library, the kernels' image, and then `rest`. */
export function withNative(...rest) {
  const args = () => {
    library ??= buildLibrary();
    return [library, kernelsImage(), ...rest];
  };
  return { args, timeout: 120_000 };
}
