/** The pipeline that every back end shares: from SPIR-V to kernels that are ready for a code generator. */
import type { Signature } from '../core/signature.js';
import type { Module } from '../ir/ir.js';
import { reflect } from '../spirv/reflect.js';
import { translate } from '../spirv/translate/index.js';
import { lowerKernel } from './lower-kernel.js';
import type { LoweredModule, LowerOptions, ProgramSource, Target } from './lowered.js';
import { layOutData } from './steps/layout.js';
import { precisionOf } from './steps/precision.js';

export interface IrSource {
  module: Module;
  /** Of the kernels that have one, by name. */
  signatures?: ReadonlyMap<string, Signature | undefined>;
  buildOptions?: string;
}

export function lowerIr(
  { module, signatures, buildOptions = '' }: IrSource,
  target: Target,
  options: LowerOptions,
): LoweredModule {
  const { layout, segment } = layOutData(module.globals);
  const inlineLimit = options.inlineLimit ?? target.inlineLimit;
  const context = { target: { ...target, inlineLimit }, options, data: layout, precision: precisionOf(buildOptions) };
  const kernels = module.functions.filter(({ entryPoint, name }) => entryPoint && name === (options.only ?? name));
  return {
    kernels: kernels.map((kernel) => lowerKernel(kernel, signatures?.get(kernel.name), context)),
    data: segment,
  };
}

/** With `hasImages`, TypeScript kernels keep their image instructions for the driver. */
export function translateSource(source: ProgramSource, hasImages = false): IrSource {
  const { images, specConstants } = source;
  const binaries = images.map(({ bytes }) => bytes);
  const entryPoints = binaries.flatMap((bytes) => reflect(bytes).entryPoints);
  const signatures = new Map(entryPoints.map(({ name, signature }) => [name, signature]));
  const buildOptions = [...images.map((image) => image.options), source.buildOptions].join(' ');
  return {
    module: translate(binaries, specConstants, hasImages && entryPoints.every(({ signature }) => signature)),
    signatures,
    buildOptions,
  };
}

export function lowerModule(source: ProgramSource, target: Target, options: LowerOptions): LoweredModule {
  return lowerIr(translateSource(source), target, options);
}
