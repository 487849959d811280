/** The pipeline that every back end shares: from SPIR-V to kernels that are ready for a code generator. */
import type { Signature } from '../core/signature.js';
import type { Func, Module } from '../ir/ir.js';
import { reflect } from '../spirv/reflect.js';
import { translate } from '../spirv/translate/index.js';
import { cacheKey } from './cache.js';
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

export function kernelsOf({ functions }: Module, { only }: LowerOptions): Func[] {
  const names = only === undefined ? undefined : new Set([only].flat());
  return functions.filter(({ entryPoint, name }) => entryPoint && (names?.has(name) ?? true));
}

export function lowerIr(
  { module, signatures, buildOptions = '' }: IrSource,
  target: Target,
  options: LowerOptions,
  optionsFor = (_kernel: string) => options,
): LoweredModule {
  const { layout, segment } = layOutData(module.globals);
  const inlineLimit = options.inlineLimit ?? target.inlineLimit;
  const context = { target: { ...target, inlineLimit }, data: layout, precision: precisionOf(buildOptions) };
  return {
    kernels: kernelsOf(module, options).map((kernel) =>
      lowerKernel(kernel, signatures?.get(kernel.name), { ...context, options: optionsFor(kernel.name) }),
    ),
    data: segment,
  };
}

/** A program's kernels and variants are built one after another. Each would otherwise pay for all of the program. */
let latest: { key: string; translated: WeakRef<IrSource> } | undefined;

/** As `translateSource`, for those who leave the result as it is. */
export function sharedTranslation(source: ProgramSource): IrSource {
  const key = cacheKey(source.images, source.specConstants, source.buildOptions);
  const translated = (latest?.key === key && latest.translated.deref()) || translateSource(source);
  latest = { key, translated: new WeakRef(translated) };
  return translated;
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
  return lowerIr(sharedTranslation(source), target, options);
}
