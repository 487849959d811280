/** Everything slow in a build, as one job for the build service: it may run on another thread, and is cached. */

import { generatePtx, type PtxModule, type PtxOptions } from '../../codegen/ptx/generate.js';
import type { Generator } from '../../compiler/build.js';
import { entryUrl } from '../../core/location.js';
import { link } from './jit.js';
import { loadLibrary } from './library.js';
import { PrimaryContext } from './primary-context.js';

export type VariantOptions = Pick<
  PtxOptions,
  'small' | 'proveChecks' | 'mayClamp' | 'unitAxes' | 'exclusive' | 'anyGroupSize' | 'facts'
>;

export interface BuildOptions extends PtxOptions {
  /** The driver compiles for the device whose context is current. */
  device: number;
}

/** A build of native images has only the cubin. */
export interface Build extends Partial<Omit<PtxModule, 'text'>> {
  cubin: Uint8Array;
}

function compile(device: number, images: readonly Uint8Array[]): Uint8Array {
  loadLibrary();
  const context = new PrimaryContext(device);
  context.retain();
  try {
    return context.within(() => link(context, images));
  } finally {
    context.release();
  }
}

export const generator: Generator<BuildOptions, Build> = {
  url: entryUrl('plugins/cuda/generator.js').href,
  generate(source, options) {
    const images = source.images.map(({ bytes }) => bytes);
    if (source.images[0].format === 'native') return { cubin: compile(options.device, images) };
    const { text, kernels, data } = generatePtx(source, options);
    return { cubin: compile(options.device, [Buffer.from(text)]), kernels, data };
  },
};
