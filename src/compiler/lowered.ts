import type { Observations } from '../core/observations.js';
import type { KernelParameter } from '../core/parameters.js';
import type { Image } from '../image/image.js';
import type { Func } from '../ir/ir.js';
import type { Combiner } from '../ir/operations.js';
import type { CallPolicy } from '../ir/passes/keep-calls.js';
import type { FloatType, IntegerType, Type } from '../ir/types.js';
import type { Precondition } from './precondition.js';

/** A program as a plugin receives it. The images are SPIR-V. */
export interface ProgramSource {
  images: readonly Image[];
  specConstants: ReadonlyMap<number, Uint8Array>;
  buildOptions: string;
}

/** Which variant of a module to make. All variants have the same memory layout and parameters. */
export interface LowerOptions {
  /** Every id, size and count, and each length and extent of a `Signature`, lies in [0, 2^31). Indices are integers, under a `smallPrecondition`. */
  small: boolean;
  /** With `small`: drops the checks that a launch's sizes and arguments can prove, under a `precondition`. */
  proveChecks?: boolean;
  /** With `small`: an argument may be a `Uint8ClampedArray`. Without this, no store of a `small` variant clamps. */
  mayClamp?: boolean;
  /** With `small`: the strides that are taken to be 1, as a launch has them. Without this, none is. */
  unitAxes?: number;
  /** Makes plain stores of the updates that a launch can show not to meet, under an `exclusivity`. */
  exclusive?: boolean;
  /** A bit for each of the `accumulators` whose updates go to the thread's own copy, at the built-in `copyBase`. */
  privateCopies?: number;
  /** Reports each access with `observe`, as the description's `observations` say. */
  observes?: boolean;
  /** Takes the place of the target's. */
  inlineLimit?: number;
  /** Lowers only this kernel, or these. */
  only?: string | readonly string[];
}

/** What the shared pipeline needs to know of the code generator behind it. */
export interface Target extends CallPolicy {
  /** Lanes in a subgroup of a kernel that requires no size of its own. */
  subgroupSize: number;
  /** No launch has more work-items in a group. */
  maxGroupSize: number;
  /** Set if so many work-items are under way that one which loses a race for an element had better wait. */
  backsOff?: boolean;
  /** Whether the generator has its own code for a `math` function. The library supplies the others. */
  hasMath(name: string, result: Type): boolean;
  /** Doubles are computed in software, and the generator sees each as the i64 that has its bits. */
  softF64?: boolean;
  /** The code goes on to a driver's compiler, which lays out variables and has subgroups and collectives of its own. */
  isCompiledAgain?: boolean;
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

/** The `precondition` must hold, and no array in `plain` may overlap another there or in `atomic`. Those list parameters. */
export interface Exclusivity {
  precondition: Precondition;
  plain: number[];
  atomic: number[];
}

/** An array that the kernel only combines values into, and never reads. */
export interface Accumulator {
  parameter: number;
  elementBytes: number;
  fields: AccumulatedField[];
  /** In a copy, every element and field lies this many times as far from the start, to leave room for wider values. */
  scale: number;
  /** With `exclusive`, all its updates are plain stores. */
  isExclusive: boolean;
}

export interface AccumulatedField {
  offset: number;
  op: Combiner;
  type: IntegerType | FloatType;
  /** The type that it has in a copy. */
  partial: IntegerType | FloatType;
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
  /** A bit for each parameter that the kernel may write through, as `Origins` numbers them. */
  writtenMask: number;
  /** The same, for reading or writing. It does not matter what the other pointers overlap. */
  accessedMask: number;
  printFormats?: string[];
  observations?: Observations;
  /** Judged only for a TypeScript kernel that does not state `real`. */
  hasHeavyDoubles?: boolean;
  /** Only with `exclusive`: that code may run only the launches for which this holds. */
  exclusivity?: Exclusivity;
  accumulators?: Accumulator[];
  /** Only with `small`: that code may run only the launches for which this holds. */
  smallPrecondition?: Precondition;
  /** The same for code with `proveChecks`. It includes the other. */
  precondition?: Precondition;
}

/**
 * A kernel ready for a code generator. It and its subroutines are optimised, and have reducible control flow and:
 * - no `Global`, `collective`, `update` or `printf`, and no `math` that the target lacks;
 * - no `i8` or `i16`, except in a `load` or parameter that only a `zext` or `sext` to i32 uses, and in a `trunc` from i32
 *   or a constant that only a `store` uses. A `math` function of the target's takes and gives them in the same ways;
 * - with `softF64`, no `f64`, even among its parameters;
 * - of the subgroup built-ins, only `subgroupLocalId`: subgroups are runs of the linear local id;
 * - an `exit` straight after each `fault`.
 *
 * A subroutine takes and gives nothing narrower than an i32, and has no barrier or operation of subgroups.
 *
 * For a target that `isCompiledAgain`, it keeps each `Global`, `collective` and subgroup built-in. With `softF64` it
 * may also call the routines that compute doubles.
 */
export interface LoweredKernel {
  description: KernelDescription;
  func: Func;
}

export interface LoweredModule {
  kernels: LoweredKernel[];
  data: DataSegment;
}
