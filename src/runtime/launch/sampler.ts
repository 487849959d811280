import { Addressing, packSampler, type SamplerSettings } from '../../core/pictures.js';
import { checkChoice, checkOptional, checkOptions, invalid } from '../checks.js';
import type { DeviceState } from '../device-state.js';
import type { ContextState } from '../memory/context-state.js';

/** The options of `sampler`. */
export interface SamplerOptions {
  /**
   * What lies outside the picture: its nearest `edge` (the default), a `border` of zeros, or the picture again, as it is
   * (`repeat`) or reflected (`mirror`). With `none`, the kernel promises to stay inside.
   */
  addressing?: SamplerSettings['addressing'];
  /** `nearest` (the default) gives the texel that holds the point. `linear` blends those around it. */
  filter?: SamplerSettings['filter'];
  /** Whether coordinates run from 0 to 1 across the picture. By default they count texels. */
  normalized?: boolean;
}

/** How a kernel reads a picture. It is a plain value, good on any device, with nothing to dispose of. */
export class Sampler implements SamplerSettings {
  readonly addressing: SamplerSettings['addressing'];
  readonly filter: SamplerSettings['filter'];
  readonly normalized: boolean;

  constructor(options: SamplerOptions) {
    checkOptions('sampler', options, ['addressing', 'filter', 'normalized']);
    const { addressing = 'edge', filter = 'nearest', normalized = false } = options;
    checkChoice('sampler: addressing', addressing, Object.keys(Addressing));
    checkChoice('sampler: filter', filter, ['nearest', 'linear']);
    checkOptional('sampler: normalized', normalized, 'boolean');
    if (!normalized && (addressing === 'repeat' || addressing === 'mirror')) {
      throw invalid(`sampler: the addressing '${addressing}' needs normalized: true`);
    }
    this.addressing = addressing;
    this.filter = filter;
    this.normalized = normalized;
    Object.freeze(this);
  }
}

/** A sampler to pass to a kernel. Among the `args` of a TypeScript kernel, this function itself declares one. */
export function sampler(options: SamplerOptions = {}): Sampler {
  return new Sampler(options);
}
sampler.kind = 'sampler' as const;

/** What a kernel receives for a sampler. */
export function samplerArgument(context: ContextState, device: DeviceState, settings: Sampler): number {
  const { addressing, normalized, filter } = settings;
  const handle = context.native.pictures?.sampler(device.native, settings);
  return handle ?? packSampler(Addressing[addressing], normalized, filter === 'linear');
}
