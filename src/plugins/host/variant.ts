import type { VariantOptions } from '../../codegen/vector/module.js';
import type { ScratchNeeds } from '../../codegen/vector/vectorise.js';
import type { PendingBuild } from '../contract.js';

/** One compilation of a kernel, loaded into the pool. */
export interface Variant {
  code: number;
  needs: ScratchNeeds;
}

export interface VariantBuilder {
  now(options: VariantOptions): Variant;
  /** Present where the user has asked that builds leave the event loop running. Gives undefined once `isWanted` is false. */
  later?(options: VariantOptions, isWanted: () => boolean): Promise<Variant | undefined>;
}

/** A variant that is built by the first launch that needs it. A build that failed is tried again by the next. */
export class LazyVariant {
  private readonly builder: VariantBuilder;
  private readonly options: VariantOptions;
  private variant: Variant | undefined;
  private building: PendingBuild | undefined;

  constructor(builder: VariantBuilder, options: VariantOptions, built?: Variant) {
    this.builder = builder;
    this.options = options;
    this.variant = built;
  }

  get(mayDefer: boolean): Variant | PendingBuild {
    if (!this.variant && mayDefer && this.builder.later) {
      this.building ??= this.buildLater();
      return this.building;
    }
    this.variant ??= this.builder.now(this.options);
    return this.variant;
  }

  private async buildLater(): PendingBuild {
    try {
      const built = await this.builder.later!(this.options, () => !this.variant);
      this.variant ??= built;
    } finally {
      this.building = undefined;
    }
  }
}
