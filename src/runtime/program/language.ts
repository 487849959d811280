// Stands in for src/language/kernel.ts until that exists.
import type { Signature } from '../../core/signature.js';
import type { ArgumentType } from '../../core/types.js';

export abstract class Kernel<Args extends readonly ArgumentType[] = readonly ArgumentType[]> {
  abstract readonly args: Args;
  abstract readonly compiled: { signature: Signature; spirv: Uint8Array };
}

export function compiledKernel(kernel: Kernel): Kernel['compiled'] {
  return kernel.compiled;
}
