/** The two ways in which the host gets machine code, and the choice between them. */
import { isMainThread } from 'node:worker_threads';
import {
  type NativeCode,
  type NativeModule,
  type NativeOptions,
  generator as nativeGenerator,
} from '../../codegen/c/generate.js';
import { findToolchains, type Toolchain } from '../../codegen/c/toolchain.js';
import type { CompiledKernel, CompiledModule, VariantOptions } from '../../codegen/vector/module.js';
import { engineFuses } from '../../codegen/wasm/fusing.js';
import { generator as wasmGenerator } from '../../codegen/wasm/generate.js';
import { buildAsync, buildSync, type Generator } from '../../compiler/build.js';
import type { ProgramSource } from '../../compiler/lowered.js';
import { OffloadError } from '../../core/error.js';
import { checksAccesses } from '../../core/source-lines.js';
import { chosenInlineLimit, forcesSoftF64 } from '../common.js';
import type { HeapOptions } from './heap.js';
import { hasRoomForWasm } from './memory/address-space.js';
import { NativeLoader } from './native-loader.js';
import type { Executable } from './protocol.js';

/** A large program's kernels may have no code yet. Each is then built by itself, when it is first launched. */
export interface Build extends CompiledModule<Executable | undefined> {
  /** Called once no thread can be running the code. */
  release?(): void;
}

/** A compiler's output is cached on disk, and `load` brings it into the process. */
export interface CodeKind {
  name: 'wasm' | 'native';
  compile(source: ProgramSource, options: VariantOptions): NativeModule;
  compileAsync(source: ProgramSource, options: VariantOptions, isOptional?: boolean): Promise<NativeModule>;
  load(output: NativeModule): Build;
  /** The kind for all further variants of a kernel of this output. Only wide code can be of another kind than the first. */
  forKernel(output: NativeModule, kernel: CompiledKernel<NativeCode>): CodeKind;
  /** What such code needs of the heap. */
  heap?: Pick<HeapOptions, 'loader' | 'isNativeOnly'>;
}

function load({ kernels, data, library }: NativeModule, loader?: NativeLoader): Build {
  const opened = library && loader!.load(library);
  const executable = ({ code, description: { observations } }: CompiledKernel<NativeCode>): Executable | undefined => {
    // The engine compiles a function when it is first called, so this is quick.
    if (code instanceof Uint8Array) return { kind: 'wasm', module: new WebAssembly.Module(code), observations };
    return 'symbol' in code ? opened!.find(code.symbol) : undefined;
  };
  return {
    kernels: kernels.map((kernel) => ({ ...kernel, code: executable(kernel) })),
    data,
    release: opened?.release,
  };
}

/** `extraFor` gives the options that a variant has beside those that all have. */
function codeKind<Extra>(
  name: CodeKind['name'],
  generator: Generator<VariantOptions & Extra, NativeModule>,
  extra: Extra,
  loader?: NativeLoader,
  extraFor?: (options: VariantOptions) => Partial<Extra>,
): CodeKind {
  const settings = { ...extra, softF64: forcesSoftF64(), inlineLimit: chosenInlineLimit() };
  const complete = (options: VariantOptions) => ({ ...options, ...settings, ...extraFor?.(options) });
  return {
    name,
    compile: (source, options) => buildSync(generator, source, complete(options)),
    compileAsync: (source, options, isOptional) => buildAsync(generator, source, complete(options), isOptional),
    load: (output) => load(output, loader),
    forKernel() {
      return this;
    },
  };
}

const wasmCode = (fuses = engineFuses()) => codeKind('wasm', wasmGenerator, { fuses });

type Budget = Pick<NativeOptions, 'mostBytesAtOnce' | 'mostBytesOfKernel'>;

/** gcc takes several seconds for each megabyte of C, at any level of optimisation. */
const USUAL_BUDGET: Budget = { mostBytesAtOnce: 300_000, mostBytesOfKernel: 800_000 };
const FORCED_BUDGET: Budget = { ...USUAL_BUDGET, mostBytesOfKernel: Infinity };

/** Throws if the compiler does not work. */
export function nativeCode(toolchain: Toolchain, budget: Budget, isNativeOnly = false): CodeKind {
  // The main thread stops its kernels as it exits. A worker gets no such chance, so its kernels check for termination.
  const extra = { toolchain, ...budget, fuses: engineFuses(), callsBack: !isMainThread };
  const loader = new NativeLoader(toolchain);
  const unlimited: Omit<NativeOptions, keyof VariantOptions> = { ...extra, mostBytesOfKernel: Infinity };
  // Only native code can reach the far memory that native code has.
  const [narrow, wide] = [wasmCode(extra.fuses), codeKind('native', nativeGenerator, unlimited, loader)];
  const wasm: CodeKind = {
    ...narrow,
    compile: (source, options) => (options.wide ? wide : narrow).compile(source, options),
    compileAsync: (source, options, isOptional) =>
      (options.wide ? wide : narrow).compileAsync(source, options, isOptional),
  };
  const forKernel = ({ data }: NativeModule, kernel: CompiledKernel<NativeCode>): CodeKind => {
    const { code } = kernel;
    if (code instanceof Uint8Array) return wasm;
    const written =
      'text' in code ? { kernels: [{ ...kernel, code: code.text }], data, setName: code.setName } : undefined;
    return codeKind('native', nativeGenerator, unlimited, loader, ({ draft }) =>
      draft === 'ifLarge' ? { written } : {},
    );
  };
  return { ...codeKind('native', nativeGenerator, extra, loader), forKernel, heap: { loader, isNativeOnly } };
}

export function chooseCodeKind(): CodeKind {
  const { OFFLANE_HOST_CODE: forced, OFFLANE_CC: named } = process.env;
  if (forced && forced !== 'wasm' && forced !== 'native') {
    throw new OffloadError('INVALID_ARGUMENT', `OFFLANE_HOST_CODE is "${forced}", but must be "wasm" or "native".`);
  }
  if (checksAccesses()) return codeKind('wasm', wasmGenerator, { fuses: engineFuses(), observes: true });
  // On macOS, merely running `cc` can open a dialog that offers to install it.
  if (forced === 'wasm' || (!forced && !named && process.platform !== 'linux')) return wasmCode();
  const flaws: string[] = [];
  const isNativeOnly = !hasRoomForWasm();
  for (const toolchain of findToolchains(named)) {
    try {
      return nativeCode(toolchain, forced || isNativeOnly ? FORCED_BUDGET : USUAL_BUDGET, isNativeOnly);
    } catch (error) {
      flaws.push(`${toolchain.path}: ${(error as OffloadError).log ?? error}`);
    }
  }
  if (!forced && !named) return wasmCode();
  throw new OffloadError(
    'UNSUPPORTED',
    `Cannot make native code for the host: no working ${named ? `"${named}"` : 'gcc or clang'} was found. ` +
      'Install one, name it in OFFLANE_CC, or set OFFLANE_HOST_CODE=wasm.',
    { log: flaws.join('\n') },
  );
}
