import { tmpdir } from 'node:os';
import type { Caller } from '../../codegen/c/caller.js';
import { callerText } from '../../codegen/c/generate.js';
import { loadCaller, loadFromBytes } from '../../codegen/c/library-file.js';
import { compileC, type Toolchain } from '../../codegen/c/toolchain.js';
import { cacheKey, readCache, writeCache } from '../../compiler/cache.js';
import { OffloadError } from '../../core/error.js';
import type { Executable } from './protocol.js';

/** Brings a compiler's output into the process. */
export class NativeLoader {
  readonly callerBytes: Uint8Array;
  readonly caller: Caller;

  /** Throws if that output cannot be built or loaded here. */
  constructor(toolchain: Toolchain) {
    const key = cacheKey('caller', toolchain);
    const cached = readCache<Uint8Array>(key);
    this.callerBytes = cached ?? compileC(toolchain, callerText(toolchain.instructionSet));
    this.caller = loadCaller(this.callerBytes);
    if (!cached) writeCache(key, this.callerBytes);
  }

  /** `release` is for when no thread can be running the code. */
  load(library: Uint8Array): { find(symbol: string): Executable; release(): void } {
    const { caller, callerBytes } = this;
    const handle = this.open(library);
    return {
      find: (symbol) => ({ kind: 'native', address: caller.find(handle, symbol), callerBytes }),
      release: () => caller.close(handle),
    };
  }

  private open(library: Uint8Array): bigint {
    try {
      return loadFromBytes(library, this.caller.open);
    } catch (cause) {
      const message = `Cannot load native code from ${tmpdir()}. Set OFFLANE_HOST_CODE=wasm to do without it.`;
      throw new OffloadError('BUILD_FAILED', message, { log: String(cause), cause });
    }
  }
}
