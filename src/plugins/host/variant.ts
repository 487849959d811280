import type { VariantOptions } from '../../codegen/vector/module.js';
import type { ScratchNeeds } from '../../codegen/vector/vectorise.js';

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

/** A variant that is being built in the background. */
export class LateVariant {
  /** Never rejects. */
  readonly settled: Promise<void>;
  variant: Variant | undefined;
  private error: unknown;
  private readonly build: () => Variant;

  constructor(builder: VariantBuilder, options: VariantOptions) {
    this.build = () => builder.now(options);
    this.settled = builder.later!(options, () => this.isBuilding).then(
      (variant) => {
        this.variant ??= variant;
      },
      (error) => {
        this.error ??= error;
      },
    );
  }

  get isBuilding(): boolean {
    return !this.variant && !this.error;
  }

  /** For a caller that cannot wait for the event loop. */
  buildNow(): void {
    try {
      if (this.isBuilding) this.variant = this.build();
    } catch (error) {
      this.error = error;
    }
  }

  /** Once the build is over. */
  get(): Variant {
    if (!this.variant) throw this.error;
    return this.variant;
  }
}
