/** A TypeScript kernel. It is its own first variant, and chooses the variant for each launch. */
import type { SpirvKernel, SpirvOptions, TargetOptions } from '../../../codegen/spirv/generate.js';
import {
  LOWERING_BITS,
  optionsOf,
  SMALL,
  USUAL_LOWERING,
  type VariantBuilder,
  Variants,
} from '../../../compiler/variants.js';
import type { Launch, PendingBuild, Triple } from '../../contract.js';
import type { Handle } from '../api/struct.js';
import { type KernelFacts, LevelZeroKernel } from './kernel.js';
import type { LevelZeroModule } from './module.js';

export interface VariantOptions extends Omit<SpirvOptions, keyof TargetOptions> {
  /** The code can address a large allocation. Before Xe-HPC, that takes up to four times the instructions. */
  largeBuffers?: boolean;
}

export interface BuiltVariant {
  module: Handle;
  descriptions: SpirvKernel[];
}

export const FIRST_VARIANT: VariantOptions = optionsOf(USUAL_LOWERING);

/** A smaller launch takes about as long to start as to run, so tuning would not repay its build. */
const FEWEST_TUNED_ITEMS = 2 ** 16;

/** A kernel whose groups keep changing in size must not keep building. */
const MOST_TUNED_VARIANTS = 12;

/** Beside those of a lowering, the `bits` of a launch have this one. */
const LARGE_BUFFERS = 1 << LOWERING_BITS;

const product = (triple: Readonly<Triple>) => triple[0] * triple[1] * triple[2];

export class TypedKernel extends LevelZeroKernel {
  readonly hasHeavyDoubles: boolean | undefined;
  readonly #variants: Variants<VariantOptions, BuiltVariant, LevelZeroKernel>;
  readonly #gainsFrom: SpirvKernel['gainsFrom'];
  /** The driver chooses the width of each variant, unless the kernel could tell. Then all have the first one's. */
  readonly #subgroupSize: number | undefined;
  /** The largest allocation that code without `largeBuffers` can address. */
  readonly #mostPlainBytes: number;
  readonly #key = [0, 0];
  readonly #tunedKey = [0, 0, 0, 0, 0];
  #tunedCount = 0;
  /** Set once the kernel is prepared. It can run any launch. */
  #general: LevelZeroKernel | undefined;
  /** The latest launch's arguments, and the same as words. */
  #args: Uint8Array | undefined;
  #words: Uint32Array = new Uint32Array();

  /** `builder` gives the module of a variant, and loads its kernel. */
  constructor(
    module: LevelZeroModule,
    handle: Handle,
    facts: KernelFacts,
    description: SpirvKernel,
    builder: VariantBuilder<VariantOptions, BuiltVariant, LevelZeroKernel>,
  ) {
    super(module, handle, { ...facts, atomicMask: description.atomicMask });
    this.hasHeavyDoubles = description.hasHeavyDoubles;
    this.#mostPlainBytes = Math.min(module.device.properties.core.maxMemAllocSize, 2 ** 32 - 1);
    this.#gainsFrom = description.gainsFrom;
    this.#subgroupSize = description.subgroupSize && this.properties.simdWidth;
    this.#variants = new Variants(description, builder);
    this.#variant(USUAL_LOWERING).code = this;
  }

  async finishBuild(): PendingBuild {
    const general = await this.#variant(LARGE_BUFFERS).prepare();
    const isNarrower = general && general.properties.maxGroupSize < this.properties.maxGroupSize;
    this.#general = isNarrower ? await this.#variant(LARGE_BUFFERS, this.properties.simdWidth).prepare() : general;
  }

  override variantFor(launch: Readonly<Launch>, mayDefer: boolean): LevelZeroKernel | PendingBuild {
    const bits = this.#bitsOf(launch);
    if (this.#general) return this.#readyVariantFor(launch, bits) ?? this.#general;
    const tuned = this.#tunedVariant(launch, bits)?.getOptional(mayDefer);
    return tuned && this.#suits(tuned, launch) ? tuned : this.#untuned(launch, bits, mayDefer);
  }

  override finalVariantFor(launch: Readonly<Launch>): LevelZeroKernel {
    const bits = this.#bitsOf(launch);
    const tuned = this.#tunedVariant(launch, bits)?.get(false);
    return (tuned && this.#suits(tuned, launch) ? tuned : this.#untuned(launch, bits, false)) as LevelZeroKernel;
  }

  override generalVariant(): LevelZeroKernel {
    return this.#variant(LARGE_BUFFERS).get(false) as LevelZeroKernel;
  }

  #bitsOf(launch: Readonly<Launch>): number {
    const { args } = launch;
    // The runtime reuses one block for a kernel's launches, so this seldom allocates.
    if (args !== this.#args) this.#words = new Uint32Array(args.buffer, args.byteOffset, args.length >> 2);
    this.#args = args;
    // Even a short array needs this, if it lies in a large allocation.
    const largeBuffers = this.module.context.memory.largestBytes > this.#mostPlainBytes ? LARGE_BUFFERS : 0;
    return this.#variants.loweringFor(launch, this.#words) | largeBuffers;
  }

  /** A launch is planned for the first variant. The driver may make another narrower, and then allow it smaller groups. */
  #suits(code: LevelZeroKernel | PendingBuild, { groupSize }: Readonly<Launch>): boolean {
    return code instanceof Promise || product(groupSize) <= code.properties.maxGroupSize;
  }

  /** The best of those that are built. Asking for one starts its build. */
  #readyVariantFor(launch: Readonly<Launch>, bits: number): LevelZeroKernel | PendingBuild | undefined {
    const tuned = this.#tunedVariant(launch, bits)?.getIfBuilt(false);
    if (tuned && this.#suits(tuned, launch)) return tuned;
    const usual = this.#variant(bits).getIfBuilt(false);
    return !usual || this.#suits(usual, launch)
      ? usual
      : this.#variant(bits, this.properties.simdWidth).getIfBuilt(false);
  }

  #untuned(launch: Readonly<Launch>, bits: number, mayDefer: boolean): LevelZeroKernel | PendingBuild {
    const usual = this.#variant(bits).get(mayDefer);
    return this.#suits(usual, launch) ? usual : this.#variant(bits, this.properties.simdWidth).get(mayDefer);
  }

  #variant(bits: number, subgroupSize = this.#subgroupSize) {
    const key = this.#key;
    key[0] = bits;
    key[1] = subgroupSize ?? 0;
    return this.#variants.find(key) ?? this.#variants.add(key, { ...variantOptionsOf(bits), subgroupSize });
  }

  /** Gives undefined where tuning would not pay. */
  #tunedVariant({ groupSize, groupCount, extents }: Readonly<Launch>, bits: number) {
    const variants = this.#variants;
    const gainsFrom = this.#gainsFrom;
    const key = this.#tunedKey;
    if (!(bits & SMALL) || product(groupSize) * product(groupCount) < FEWEST_TUNED_ITEMS) return undefined;
    const disjoint = gainsFrom.disjoint && variants.overlap.isDisjoint(this.#words, extents);
    if (!disjoint && !gainsFrom.groupSize) return undefined;
    key[0] = bits;
    key[1] = disjoint ? 1 : 0;
    for (let axis = 0; axis < 3; axis++) key[2 + axis] = gainsFrom.groupSize ? groupSize[axis] : 0;
    const known = variants.find(key);
    if (known || this.#tunedCount === MOST_TUNED_VARIANTS) return known;
    this.#tunedCount++;
    const facts = { disjoint, groupSize: gainsFrom.groupSize ? groupSize : undefined };
    return variants.add(key, { ...variantOptionsOf(bits), subgroupSize: this.#subgroupSize, ...facts });
  }
}

function variantOptionsOf(bits: number): VariantOptions {
  return { ...optionsOf(bits), largeBuffers: (bits & LARGE_BUFFERS) !== 0 };
}
