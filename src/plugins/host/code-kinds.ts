import type { CompiledModule, VariantOptions } from '../../codegen/vector/module.js';
import { generator as wasmGenerator } from '../../codegen/wasm/generate.js';
import { buildAsync, buildSync } from '../../compiler/build.js';
import type { ProgramSource } from '../../compiler/lowered.js';
import type { Executable } from './protocol.js';

/** One of the ways in which the host gets machine code. */
export interface CodeKind {
  name: 'wasm' | 'native';
  build(source: ProgramSource, options: VariantOptions): CompiledModule<Executable>;
  buildAsync(source: ProgramSource, options: VariantOptions): Promise<CompiledModule<Executable>>;
}

/** The engine compiles a function when it is first called, so this is quick. */
function compileWasm({ kernels, data }: CompiledModule<Uint8Array>): CompiledModule<Executable> {
  const executable = (bytes: Uint8Array): Executable => ({ kind: 'wasm', module: new WebAssembly.Module(bytes) });
  return { kernels: kernels.map((kernel) => ({ ...kernel, code: executable(kernel.code) })), data };
}

const wasm: CodeKind = {
  name: 'wasm',
  build: (source, options) => compileWasm(buildSync(wasmGenerator, source, options)),
  buildAsync: async (source, options) => compileWasm(await buildAsync(wasmGenerator, source, options)),
};

export function chooseCodeKind(): CodeKind {
  return wasm;
}
