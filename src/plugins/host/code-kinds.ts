/** The two ways in which the host gets machine code, and the choice between them. */
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { isMainThread } from 'node:worker_threads';
import { type NativeModule, generator as nativeGenerator, probeText } from '../../codegen/c/generate.js';
import { compileC, findToolchains, type Toolchain, withLibraryPath } from '../../codegen/c/toolchain.js';
import type { CompiledModule, VariantOptions } from '../../codegen/vector/module.js';
import { generator as wasmGenerator } from '../../codegen/wasm/generate.js';
import { buildAsync, buildSync } from '../../compiler/build.js';
import { cacheKey, readCache, writeCache } from '../../compiler/cache.js';
import type { ProgramSource } from '../../compiler/lowered.js';
import { OffloadError } from '../../core/error.js';
import { type Koffi, loadKoffi } from '../../core/koffi.js';
import type { Executable } from './protocol.js';

export interface Build extends CompiledModule<Executable> {
  /** Called once no thread can be running the code. */
  release?(): void;
}

export interface CodeKind {
  name: 'wasm' | 'native';
  build(source: ProgramSource, options: VariantOptions): Build;
  buildAsync(source: ProgramSource, options: VariantOptions): Promise<Build>;
}

/** The engine compiles a function when it is first called, so this is quick. */
function loadWasm({ kernels, data }: CompiledModule<Uint8Array>): Build {
  const executable = (bytes: Uint8Array): Executable => ({ kind: 'wasm', module: new WebAssembly.Module(bytes) });
  return { kernels: kernels.map((kernel) => ({ ...kernel, code: executable(kernel.code) })), data };
}

const wasm: CodeKind = {
  name: 'wasm',
  build: (source, options) => loadWasm(buildSync(wasmGenerator, source, options)),
  buildAsync: async (source, options) => loadWasm(await buildAsync(wasmGenerator, source, options)),
};

function openLibrary(bytes: Uint8Array): ReturnType<Koffi['load']> {
  try {
    return withLibraryPath((path) => {
      writeFileSync(path, bytes);
      return loadKoffi().load(path);
    });
  } catch (cause) {
    const message = `Cannot load native code from ${tmpdir()}. Set OFFLANE_HOST_CODE=wasm to do without it.`;
    throw new OffloadError('BUILD_FAILED', message, { log: String(cause), cause });
  }
}

function loadNative({ kernels, data, library: bytes }: NativeModule): Build {
  const library = openLibrary(bytes);
  const executable = (symbol: string): Executable => ({
    kind: 'native',
    address: loadKoffi().address(library.symbol(symbol)),
  });
  const loaded = kernels.map((kernel) => ({ ...kernel, code: executable(kernel.code) }));
  return { kernels: loaded, data, release: () => library.unload() };
}

function native(toolchain: Toolchain): CodeKind {
  // The main thread stops its kernels as it exits. A worker can be terminated with no chance to do that.
  const extra = { toolchain, callsBack: !isMainThread };
  return {
    name: 'native',
    build: (source, options) => loadNative(buildSync(nativeGenerator, source, { ...options, ...extra })),
    buildAsync: async (source, options) =>
      loadNative(await buildAsync(nativeGenerator, source, { ...options, ...extra })),
  };
}

/** Why a compiler's output cannot be built or loaded here, if it cannot. Only success is remembered. */
function findFlaw(toolchain: Toolchain): string | undefined {
  const key = cacheKey('working toolchain', toolchain, tmpdir());
  if (readCache(key)) return undefined;
  try {
    openLibrary(compileC(toolchain, probeText(toolchain.instructionSet))).unload();
  } catch (error) {
    return `${toolchain.path}: ${(error as OffloadError).log ?? error}`;
  }
  writeCache(key, true);
  return undefined;
}

export function chooseCodeKind(): CodeKind {
  const { OFFLANE_HOST_CODE: forced, OFFLANE_CC: named } = process.env;
  if (forced && forced !== 'wasm' && forced !== 'native') {
    throw new OffloadError('INVALID_ARGUMENT', `OFFLANE_HOST_CODE is "${forced}", but must be "wasm" or "native".`);
  }
  // On macOS, merely running `cc` can open a dialog that offers to install it.
  if (forced === 'wasm' || (!forced && !named && process.platform !== 'linux')) return wasm;
  const flaws: string[] = [];
  for (const toolchain of findToolchains(named)) {
    const flaw = findFlaw(toolchain);
    if (!flaw) return native(toolchain);
    flaws.push(flaw);
  }
  if (!forced && !named) return wasm;
  throw new OffloadError(
    'UNSUPPORTED',
    `Cannot make native code for the host: no working ${named ? `"${named}"` : 'gcc or clang'} was found. ` +
      'Install one, name it in OFFLANE_CC, or set OFFLANE_HOST_CODE=wasm.',
    { log: flaws.join('\n') },
  );
}
