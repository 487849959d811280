/**
 * The builds of one kernel. The first comes with its module. Another general one is built by the launch that needs it. A
 * tuned one is built in the background, while general code, which gives the same results, runs the first launches.
 */
import type { PtxOptions } from '../../codegen/ptx/generate.js';
import type { LaunchFacts, MergeAxis, PtxKernel } from '../../codegen/ptx/launch.js';
import type { PendingBuild } from '../contract.js';
import type { Patience } from './call.js';
import type { CudaDevice } from './device.js';
import { sameFacts } from './facts.js';
import { bestBlockSize, functionAttribute } from './function.js';
import { FunctionAttribute, type Handle } from './generated/api.js';
import { findFunction } from './jit.js';
import { cu } from './library.js';
import type { Stream } from './primary-context.js';

export type VariantOptions = Pick<PtxOptions, 'small' | 'settle' | 'anyGroupSize' | 'facts'>;

/** Code that has been loaded. It lives as long as the kernel's program. */
export interface LoadedKernel {
  module: Handle;
  kernel: PtxKernel;
}

export interface VariantBuilder {
  now(options: VariantOptions): LoadedKernel;
  /** Gives undefined if the program is destroyed meanwhile. */
  later(options: VariantOptions, heldUp: () => Stream | undefined): Promise<LoadedKernel | undefined>;
}

export interface Variant {
  function: Handle;
  itemsPerThread: number;
  mergeAxis: MergeAxis;
  rowLength: number;
  mayStartEarly: boolean;
  /** What its registers allow. */
  maxThreads: number;
  bestThreads: number;
  /** Private memory, spilled registers included. */
  stackBytes: number;
}

/** A kernel whose arguments keep changing in kind must not keep building. */
const MOST_TUNED_VARIANTS = 12;

/** Launches that come this fast may leave neither the event loop nor the device a pause to load tuned code in. */
const MOST_UNTUNED_LAUNCHES = 8;

interface Tuning {
  readonly settle: boolean;
  readonly facts: LaunchFacts;
  variant?: Variant;
  /** Never rejects. */
  building?: PendingBuild;
  /** The stream whose launch waits for `building`. */
  heldUp?: Stream;
  launchesLeft: number;
}

export class Variants {
  readonly first: Variant;
  private readonly device: CudaDevice;
  private readonly build: VariantBuilder;
  private readonly general: (Variant | undefined)[] = [];
  private readonly tuned: Tuning[] = [];

  constructor(device: CudaDevice, first: LoadedKernel, build: VariantBuilder) {
    this.device = device;
    this.build = build;
    this.first = this.open(first);
  }

  /** Code for any launch of this size, in blocks of `threads`. */
  forAny(small: boolean, settle: boolean, threads: number): Variant {
    const usual = settle ? this.first : this.generalVariant(small, false, false);
    return threads <= usual.maxThreads ? usual : this.generalVariant(small, settle, true);
  }

  /** Gives undefined where general code is to run the launch, as it does the first few while the variant is built. */
  forFacts(facts: LaunchFacts, settle: boolean, patience: Patience): Variant | PendingBuild | undefined {
    const tuning = this.findTuning(facts, settle) ?? this.startTuning(facts, settle, patience !== 'best');
    if (!tuning || tuning.variant) return tuning?.variant;
    if (tuning.launchesLeft === 0 && tuning.building && typeof patience === 'object') {
      tuning.heldUp = patience;
      return tuning.building;
    }
    if (patience === 'best' || tuning.launchesLeft-- === 0) tuning.variant = this.tuneNow(tuning.facts, settle);
    return tuning.variant;
  }

  private findTuning(facts: LaunchFacts, settle: boolean): Tuning | undefined {
    for (let index = 0; index < this.tuned.length; index++) {
      const known = this.tuned[index];
      if (known.settle === settle && sameFacts(known.facts, facts)) return known;
    }
    return undefined;
  }

  private startTuning(facts: LaunchFacts, settle: boolean, inBackground: boolean): Tuning | undefined {
    if (this.tuned.length === MOST_TUNED_VARIANTS) return undefined;
    const tuning: Tuning = { settle, facts: structuredClone(facts), launchesLeft: MOST_UNTUNED_LAUNCHES };
    this.tuned.push(tuning);
    if (inBackground) {
      // After a failure here, the launch that must have the variant builds it again, and reports that.
      tuning.building = this.tuneLater(tuning, tuning.facts)
        .catch(() => {})
        .finally(() => {
          tuning.building = undefined;
        });
    }
    return tuning;
  }

  private generalVariant(small: boolean, settle: boolean, anyGroupSize: boolean): Variant {
    const index = Number(small) + 2 * Number(settle) + 4 * Number(anyGroupSize);
    this.general[index] ??= this.open(this.build.now({ small, settle, anyGroupSize }));
    return this.general[index];
  }

  private tuneNow(facts: LaunchFacts, settle: boolean): Variant {
    const variant = this.open(this.build.now({ small: true, settle, facts }));
    const narrower = this.narrowerFacts(variant, facts);
    return narrower ? this.tuneNow(narrower, settle) : variant;
  }

  private async tuneLater(tuning: Tuning, facts: LaunchFacts): Promise<void> {
    const heldUp = () => (tuning.variant ? undefined : tuning.heldUp);
    const loaded = await this.build.later({ small: true, settle: tuning.settle, facts }, heldUp);
    if (!loaded || tuning.variant) return;
    const variant = this.open(loaded);
    const narrower = this.narrowerFacts(variant, facts);
    if (narrower) await this.tuneLater(tuning, narrower);
    else tuning.variant = variant;
  }

  /** Merging that spills registers loses more than it gains. */
  private narrowerFacts({ itemsPerThread, stackBytes }: Variant, facts: LaunchFacts): LaunchFacts | undefined {
    return itemsPerThread > 1 && stackBytes > this.first.stackBytes
      ? { ...facts, mergeLimit: itemsPerThread / 2 }
      : undefined;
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
        mergeAxis: kernel.mergeAxis,
        rowLength: kernel.rowLength,
        mayStartEarly: kernel.mayStartEarly,
        maxThreads: functionAttribute(device, handle, 'MAX_THREADS_PER_BLOCK'),
        bestThreads: bestBlockSize(device, handle, kernel.description.localMemoryBytes),
        stackBytes: functionAttribute(device, handle, 'LOCAL_SIZE_BYTES'),
      };
    });
  }
}
