/**
 * A variant is one compilation of a kernel, specialised for launches of which certain facts are true. A back end reads
 * a launch's facts, writes them as a key, and asks for the variant with that key. A missing variant is built on the spot
 * or in the background. Finding one that is built allocates nothing.
 */
import { UNIT_AXES_BITS } from '../core/axes.js';
import { MASKED_PARAMETERS } from '../ir/analysis/origins.js';
import type { KernelDescription, LowerOptions } from './lowered.js';
import { OverlapCheck } from './overlap.js';
import { type LaunchInputs, PreconditionCheck } from './precondition.js';

/** What a builder knows of a build in the background, for a device that can load code only while it is idle. */
export interface BuildState {
  readonly building: Promise<void> | undefined;
  /** `prepare` waits for it, so launches that come later must not put it off. */
  readonly isAwaited: boolean;
  /** It only makes launches faster, and they have other code to run meanwhile. */
  readonly isOptional: boolean;
  /** Set by such a builder once only the loading is left. */
  isCompiled: boolean;
}

/** How a back end makes code. `Output` is what its compiler gives, and `Code` is that loaded and ready to launch. */
export interface VariantBuilder<Options, Output, Code> {
  compile(options: Options): Output;
  /** Gives undefined if the kernel's program is destroyed meanwhile. */
  compileAsync(options: Options, build: BuildState): Promise<Output | undefined>;
  load(output: Output): Code;
  /** Gives other options to build with, if the code has turned out too poor to use. */
  reconsider?(code: Code, options: Options): Options | undefined;
}

/** A _lowering_ is the `LowerOptions` that every back end chooses alike, as a set of these bits. */
export const [SMALL, PROVE_CHECKS, MAY_CLAMP, EXCLUSIVE] = [1, 2, 4, 8];
/** A `small` lowering has the launch's `unitAxes` above them. */
const FLAG_BITS = 4;
/** A back end may put bits of its own above those of a lowering. */
export const LOWERING_BITS = FLAG_BITS + UNIT_AXES_BITS;
/** What every launch can use. */
export const GENERAL_LOWERING = 0;
/** What nearly every launch can use, and so what is built first. */
export const USUAL_LOWERING = SMALL | PROVE_CHECKS | EXCLUSIVE;

export function optionsOf(lowering: number): LowerOptions {
  return {
    small: (lowering & SMALL) !== 0,
    proveChecks: (lowering & PROVE_CHECKS) !== 0,
    mayClamp: (lowering & MAY_CLAMP) !== 0,
    exclusive: (lowering & EXCLUSIVE) !== 0,
    unitAxes: (lowering % 2 ** LOWERING_BITS) >> FLAG_BITS,
  };
}

interface VariantInputs extends LaunchInputs {
  small: boolean;
  clamps: boolean;
  unitAxes: number;
  extents: Float64Array;
}

/** After so many launches, one waits for optional code. A steady stream of them might never leave a pause to load it. */
const MOST_FALLBACK_LAUNCHES = 8;

export class Variant<Options, Output, Code> implements BuildState {
  readonly key: readonly number[];
  code: Code | undefined;
  /** Set while a build runs in the background. */
  building: Promise<void> | undefined;
  isAwaited = false;
  isCompiled = false;
  readonly #builder: VariantBuilder<Options, Output, Code>;
  readonly #options: Options;
  #optionalLaunches = 0;

  constructor(builder: VariantBuilder<Options, Output, Code>, key: readonly number[], options: Options) {
    this.#builder = builder;
    this.key = [...key];
    this.#options = structuredClone(options);
  }

  get isOptional(): boolean {
    return this.#optionalLaunches > 0 && !this.isAwaited;
  }

  /** Gives the code, or with `mayDefer` the build to wait for. A build that failed is tried again by the next call. */
  get(mayDefer: boolean): Code | Promise<void> {
    if (this.code !== undefined) return this.code;
    if (mayDefer) return this.#startBuild();
    this.code = this.#build(this.#options);
    return this.code;
  }

  /**
   * For code that only makes a launch faster. The first call starts the build in the background, and the first few give
   * undefined, so that the caller falls back on more general code. If the build fails, one call tries it again and throws.
   */
  getOptional(mayDefer: boolean): Code | Promise<void> | undefined {
    if (this.code !== undefined) return this.code;
    if (this.#optionalLaunches === 0) this.building = this.#startBuild().catch(ignore);
    const mustWait = this.#optionalLaunches === MOST_FALLBACK_LAUNCHES;
    if (mustWait && mayDefer && this.building) return this.building;
    this.#optionalLaunches++;
    return mustWait ? this.get(false) : undefined;
  }

  /**
   * As `getOptional`, but no launch ever waits for the compiler. The build starts once `patience` launches have asked
   * for the code, and if it fails they all go on without.
   */
  getIfBuilt(mayDefer: boolean, patience = 0): Code | Promise<void> | undefined {
    if (this.code !== undefined) return this.code;
    if (this.#optionalLaunches++ === patience) this.building = this.#startBuild().catch(ignore);
    return mayDefer && this.isCompiled && this.#optionalLaunches > MOST_FALLBACK_LAUNCHES ? this.building : undefined;
  }

  async prepare(): Promise<Code | undefined> {
    this.isAwaited = true;
    await this.get(true);
    return this.code;
  }

  #build(options: Options): Code {
    const code = this.#builder.load(this.#builder.compile(options));
    const better = this.#builder.reconsider?.(code, options);
    return better ? this.#build(better) : code;
  }

  #startBuild(): Promise<void> {
    this.building ??= this.#buildAsync(this.#options).finally(() => {
      this.building = undefined;
    });
    return this.building;
  }

  async #buildAsync(options: Options): Promise<void> {
    // A launch that cannot wait may build the code meanwhile. That often comes in this very turn, as with a flush.
    await Promise.resolve();
    if (this.code !== undefined) return;
    const output = await this.#builder.compileAsync(options, this);
    this.isCompiled = false;
    if (output === undefined || this.code !== undefined) return;
    const code = this.#builder.load(output);
    const better = this.#builder.reconsider?.(code, options);
    if (better) await this.#buildAsync(better);
    else this.code = code;
  }
}

function ignore(): void {}

/** The variants of one kernel, and the facts that every back end can use. */
export class Variants<Options, Output, Code> {
  /** Whether a launch may run code built with `disjoint`. */
  readonly overlap: OverlapCheck;
  readonly #exclusivity: PreconditionCheck;
  readonly #updatedArrays: OverlapCheck | undefined;
  readonly #builder: VariantBuilder<Options, Output, Code>;
  readonly #smallPrecondition: PreconditionCheck;
  readonly #precondition: PreconditionCheck;
  readonly #known: Variant<Options, Output, Code>[] = [];

  /** The description is that of a variant built with `proveChecks`. Parameters outside `usedMask` are never dereferenced. */
  constructor(
    description: KernelDescription,
    builder: VariantBuilder<Options, Output, Code>,
    usedMask = description.accessedMask,
  ) {
    this.#builder = builder;
    this.#precondition = new PreconditionCheck(description.precondition);
    this.#smallPrecondition = new PreconditionCheck(description.smallPrecondition);
    const { parameters, writtenMask, exclusivity } = description;
    // Code assumes nothing of a parameter that has no bit in a mask.
    const usedIn = (mask: number) =>
      [...parameters.keys()].filter((index) => index < MASKED_PARAMETERS && usedMask & mask & (1 << index));
    this.overlap = new OverlapCheck(parameters, usedIn(writtenMask), usedIn(~writtenMask));
    this.#exclusivity = new PreconditionCheck(exclusivity?.precondition);
    if (exclusivity && exclusivity.plain.length > 0 && exclusivity.plain.length + exclusivity.atomic.length > 1) {
      this.#updatedArrays = new OverlapCheck(parameters, exclusivity.plain, exclusivity.atomic);
    }
  }

  /** The most specialised lowering that can run a launch. `words` holds the same bytes as its arguments. */
  loweringFor(launch: Readonly<VariantInputs>, words: Uint32Array, isSmall = launch.small): number {
    const areApart = this.#updatedArrays?.isDisjoint(words, launch.extents) ?? true;
    const exclusive = areApart && this.#exclusivity.holds(launch, words) ? EXCLUSIVE : 0;
    if (!isSmall) return exclusive;
    const small = exclusive | SMALL | (launch.clamps ? MAY_CLAMP : 0) | (launch.unitAxes << FLAG_BITS);
    if (this.#precondition.holds(launch, words)) return small | PROVE_CHECKS;
    return this.#smallPrecondition.holds(launch, words) ? small : exclusive;
  }

  find(key: readonly number[]): Variant<Options, Output, Code> | undefined {
    const known = this.#known;
    for (let index = 0; index < known.length; index++) if (isSameKey(known[index].key, key)) return known[index];
    return undefined;
  }

  /** Builds nothing yet. It copies the key and the options, so the caller may reuse both. */
  add(key: readonly number[], options: Options): Variant<Options, Output, Code> {
    this.#known.push(new Variant(this.#builder, key, options));
    return this.#known.at(-1)!;
  }
}

function isSameKey(a: readonly number[], b: readonly number[]): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}
