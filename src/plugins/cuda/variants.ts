/** The builds of one kernel. The first comes with its module, and each other is built by the launch that needs it. */
import type { PtxOptions } from '../../codegen/ptx/generate.js';
import type { LaunchFacts, PtxKernel } from '../../codegen/ptx/launch.js';
import type { CudaDevice } from './device.js';
import { sameFacts } from './facts.js';
import { bestBlockSize, functionAttribute } from './function.js';
import { FunctionAttribute, type Handle } from './generated/api.js';
import { findFunction } from './jit.js';
import { cu } from './library.js';

export type VariantOptions = Pick<PtxOptions, 'small' | 'settle' | 'anyGroupSize' | 'facts'>;

/** Code that has been loaded. It lives as long as the kernel's program. */
export interface LoadedKernel {
  module: Handle;
  kernel: PtxKernel;
}

export interface Variant {
  function: Handle;
  itemsPerThread: number;
  rowLength: number;
  /** What its registers allow. */
  maxThreads: number;
  bestThreads: number;
  /** Private memory, spilled registers included. */
  stackBytes: number;
}

/** A kernel whose arguments keep changing in kind must not keep building. */
const MOST_TUNED_VARIANTS = 12;

export class Variants {
  readonly first: Variant;
  private readonly device: CudaDevice;
  private readonly build: (options: VariantOptions) => LoadedKernel;
  private readonly general: (Variant | undefined)[] = [];
  private readonly tuned: { settle: boolean; facts: LaunchFacts; variant: Variant }[] = [];

  constructor(device: CudaDevice, first: LoadedKernel, build: (options: VariantOptions) => LoadedKernel) {
    this.device = device;
    this.build = build;
    this.first = this.open(first);
  }

  /** Code for any launch of this size, in blocks of `threads`. */
  forAny(small: boolean, settle: boolean, threads: number): Variant {
    const usual = settle ? this.first : this.generalVariant(small, false, false);
    return threads <= usual.maxThreads ? usual : this.generalVariant(small, settle, true);
  }

  forFacts(facts: LaunchFacts, settle: boolean): Variant | undefined {
    for (let index = 0; index < this.tuned.length; index++) {
      const known = this.tuned[index];
      if (known.settle === settle && sameFacts(known.facts, facts)) return known.variant;
    }
    if (this.tuned.length === MOST_TUNED_VARIANTS) return undefined;
    const variant = this.tune(facts, settle);
    this.tuned.push({ settle, facts: structuredClone(facts), variant });
    return variant;
  }

  private generalVariant(small: boolean, settle: boolean, anyGroupSize: boolean): Variant {
    const index = Number(small) + 2 * Number(settle) + 4 * Number(anyGroupSize);
    this.general[index] ??= this.open(this.build({ small, settle, anyGroupSize }));
    return this.general[index];
  }

  /** Merging that spills registers loses more than it gains. */
  private tune(facts: LaunchFacts, settle: boolean): Variant {
    const variant = this.open(this.build({ small: true, settle, facts }));
    const spills = variant.itemsPerThread > 1 && variant.stackBytes > this.first.stackBytes;
    return spills ? this.tune({ ...facts, mergeLimit: variant.itemsPerThread / 2 }, settle) : variant;
  }

  private open({ module, kernel }: LoadedKernel): Variant {
    const { device } = this;
    const { context, info } = device;
    return context.within(() => {
      const handle = findFunction(context, module, kernel.entry);
      // A launch may ask for more than 48 KiB of local memory only after this.
      const limit = FunctionAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES;
      const room = info.localMemoryBytes - functionAttribute(device, handle, 'SHARED_SIZE_BYTES');
      context.check(cu.cuFuncSetAttribute(handle, limit, room), "raise a kernel's limit of local memory");
      return {
        function: handle,
        itemsPerThread: kernel.itemsPerThread,
        rowLength: kernel.rowLength,
        maxThreads: functionAttribute(device, handle, 'MAX_THREADS_PER_BLOCK'),
        bestThreads: bestBlockSize(device, handle, kernel.description.localMemoryBytes),
        stackBytes: functionAttribute(device, handle, 'LOCAL_SIZE_BYTES'),
      };
    });
  }
}
