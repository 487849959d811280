import type { KernelParameter } from '../core/parameters.js';
import type { Func } from '../ir/ir.js';
import type { Type } from '../ir/types.js';

/** What the shared pipeline needs to know of the code generator behind it. */
export interface Target {
  /** Lanes in a subgroup of a kernel that requires no size of its own. */
  subgroupSize: number;
  /** Whether the generator has its own code for a `math` function. The library supplies the others. */
  hasMath(name: string, result: Type, operands: readonly Type[]): boolean;
}

/** The variables of a module in global and constant memory, as one block that the plugin allocates and fills. */
export interface DataSegment {
  bytes: number;
  /** The start of the block. The rest is zeros. */
  initialiser: Uint8Array;
  /** Each is the place of a u64 to which the block's address must be added. */
  relocations: number[];
  symbols: Map<string, { offset: number; bytes: number }>;
}

/** What a plugin needs to launch a kernel. Plain data, so that it can cross threads and be cached. */
export interface KernelDescription {
  name: string;
  parameters: KernelParameter[];
  requiredGroupSize?: [number, number, number];
  /** Set where the kernel can observe subgroups. The generator must give it exactly this size. */
  subgroupSize?: number;
  /** Static local memory, which starts at the built-in `localBase`, aligned to 128 bytes. */
  localMemoryBytes: number;
  printFormats?: string[];
}

/**
 * A kernel ready for a code generator. It is one optimised function with reducible control flow, and has:
 * - no `Global`, `call`, `collective` or `printf`, and no `math` that the target lacks;
 * - no `i8` or `i16`, except in a `load` or parameter that only a `zext` or `sext` to i32 uses, and in a `trunc` from i32
 *   that only a `store` uses;
 * - of the subgroup built-ins, only `subgroupLocalId`: subgroups are runs of the linear local id;
 * - an `exit` straight after each `fault`.
 */
export interface LoweredKernel {
  description: KernelDescription;
  func: Func;
}

export interface LoweredModule {
  kernels: LoweredKernel[];
  data: DataSegment;
}
