import type { Generator } from '../../compiler/build.js';
import { entryUrl } from '../../core/location.js';
import type { Type } from '../../ir/types.js';
import { roundOnce } from '../lanes/round-once.js';
import { type CompiledModule, type VariantOptions, vectoriseModule } from '../vector/module.js';
import type { KernelProfile } from '../vector/profile.js';
import { emitWasm } from './emit.js';
import { FUSED_MATH, SCALAR_MATH } from './recipes.js';

/** Each further 128 bits hides latency and shares the scalar work, but is another copy of the code to compile. */
function chooseWidth({ instructions, f64Instructions }: KernelProfile): number {
  const size = instructions + f64Instructions;
  if (size > 4000) return 4;
  return size > 1000 || f64Instructions > instructions / 3 ? 8 : 16;
}

export interface WasmOptions extends VariantOptions {
  /** What `engineFuses` says. */
  fuses: boolean;
}

/** Gives a WebAssembly module for each kernel. */
export const generator: Generator<WasmOptions, CompiledModule<Uint8Array>> = {
  url: entryUrl('codegen/wasm/generate.js').href,
  generate(source, options) {
    const hasMath = (name: string, result: Type): boolean => {
      return result === 'i32' ? Object.hasOwn(SCALAR_MATH, name) : options.fuses && Object.hasOwn(FUSED_MATH, name);
    };
    const machine = { chooseWidth, maskedStores: false, byteLanes: false, mostTableBytes: 0, hasMath };
    const { kernels, data } = vectoriseModule(source, options, machine);
    if (options.fuses) for (const { code } of kernels) roundOnce(code);
    return {
      kernels: kernels.map((kernel) => ({ ...kernel, code: emitWasm(kernel.code, options.observes, options.wide) })),
      data,
    };
  },
};
