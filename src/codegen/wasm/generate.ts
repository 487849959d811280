import type { Generator } from '../../compiler/build.js';
import type { Type } from '../../ir/types.js';
import { type CompiledModule, type VariantOptions, vectoriseModule } from '../vector/module.js';
import { emitWasm } from './emit.js';
import { SCALAR_MATH } from './recipes.js';

const machine = {
  chooseWidth: (): number => 8,
  maskedStores: false,
  hasMath: (name: string, result: Type): boolean => result === 'i32' && Object.hasOwn(SCALAR_MATH, name),
};

/** Gives a WebAssembly module for each kernel. */
export const generator: Generator<VariantOptions, CompiledModule<Uint8Array>> = {
  url: import.meta.url,
  generate(source, options) {
    const { kernels, data } = vectoriseModule(source, options, machine);
    return { kernels: kernels.map((kernel) => ({ ...kernel, code: emitWasm(kernel.code) })), data };
  },
};
