/** Builds the C parts on first use, and keeps them in the disk cache. */
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { withLibraryPath } from '../../codegen/c/library-file.js';
import { compileC, findToolchains } from '../../codegen/c/toolchain.js';
import { cacheKey, readCache, writeCache } from '../../compiler/cache.js';
import { OffloadError } from '../../core/error.js';
import { channelText } from './channel.js';
import { constructsText } from './constructs.js';
import { loaderText } from './loader.js';
import { routinesText } from './routines.js';
import { signalsText } from './signals.js';

/** The name by which programs ask for LLVM's library. One that is loaded first under this name takes its place. */
export const SHIM_NAME = 'libomptarget.so.22.1';
/** Programs want this version to exist. The other symbols have none, and so they also answer for those of libomp. */
const VERSIONS = 'VERS1.0 { global: __tgt_register_lib; };';
const LIBRARIES = ['-pthread', '-ldl'];

function build(what: string, text: string, linking: (folder: string) => string[]): Uint8Array {
  const flaws: string[] = [];
  for (const toolchain of findToolchains(process.env.OFFLANE_CC)) {
    const key = cacheKey(what, toolchain);
    const cached = readCache<Uint8Array>(key);
    if (cached) return cached;
    try {
      const bytes = withLibraryPath((path) => compileC(toolchain, text, [...linking(dirname(path)), ...LIBRARIES]));
      writeCache(key, bytes);
      return bytes;
    } catch (error) {
      flaws.push(`${toolchain.path}: ${(error as OffloadError).log ?? error}`);
    }
  }
  const problem = flaws.length > 0 ? 'none could build it' : 'none was found; install one, or name it in OFFLANE_CC';
  throw new OffloadError('BUILD_FAILED', `OpenMP programs need gcc or clang to build ${what}, and ${problem}`, {
    log: flaws.join('\n'),
  });
}

export function buildShim(): Uint8Array {
  return build(
    "Offlane's libomptarget",
    channelText() + constructsText() + routinesText() + signalsText(),
    (folder) => {
      const versions = join(folder, 'versions');
      writeFileSync(versions, VERSIONS);
      return ['-shared', `-Wl,-soname,${SHIM_NAME},-Bsymbolic`, '-Xlinker', `--version-script=${versions}`];
    },
  );
}

export function buildLoader(): Uint8Array {
  return build("Offlane's loader of libraries", channelText() + loaderText(), () => []);
}
