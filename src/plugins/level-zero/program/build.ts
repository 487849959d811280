/** Has the driver build and link a program, on this thread or another. */

import type { SpirvKernel } from '../../../codegen/spirv/generate.js';
import { type GeneratedSpirv, generator, type SpirvOptions } from '../../../codegen/spirv/generate.js';
import { buildSync, buildAsync as generateAsync } from '../../../compiler/build.js';
import { cacheKey, readCache, writeCache } from '../../../compiler/cache.js';
import type { ProgramSource } from '../../../compiler/lowered.js';
import { canCompileAsync } from '../../../core/koffi.js';
import { dropAliasingHints } from '../../../spirv/legalise/aliasing.js';
import { legalise } from '../../../spirv/legalise/index.js';
import { reflect } from '../../../spirv/reflect.js';
import { foldDerivedConstants } from '../../../spirv/specialise.js';
import { validate } from '../../../spirv/validate/index.js';
import type { ModuleSource } from '../../contract.js';
import * as c from '../api/generated/bindings.js';
import { callAsync, callUnchecked, ze } from '../api/library.js';
import { driverError, optionally } from '../api/result.js';
import { chain, cString, type Handle, pack, pointerArray, query, queryBytes, wordArray } from '../api/struct.js';
import type { LevelZeroContext } from '../context.js';
import type { LevelZeroDevice } from '../device.js';
import { adopt, type Resource } from '../lifetime.js';
import { LevelZeroModule, type ModulePart, nativeCodeOf } from './module.js';
import { checkNeeds, type Input, type ModulePlan, planModules, type TypedPlan, targetOptions } from './plan.js';
import { runAsync, runSync, type Steps, step } from './steps.js';
import { FIRST_VARIANT, type VariantOptions } from './typed-kernel.js';

function describeConstants({ specConstants }: Input): Buffer | null {
  if (specConstants.size === 0) return null;
  // Intel's driver reads eight bytes of every value, whatever its size.
  const values = Array.from(specConstants.values(), (value) => Buffer.concat([value], 8));
  return pack(c.ze_module_constants_t, {
    numConstants: specConstants.size,
    pConstantIds: Uint32Array.from(specConstants.keys()),
    pConstantValues: pointerArray(values),
  });
}

function describeModule(format: ModulePlan['format'], inputs: readonly Input[]): Buffer {
  // The first input stands here even beside a list of them, since validation refuses an empty one.
  const [first] = inputs;
  const module = pack(c.ze_module_desc_t, {
    format: format === 'spirv' ? c.ZE_MODULE_FORMAT_IL_SPIRV : c.ZE_MODULE_FORMAT_NATIVE,
    inputSize: first.bytes.length,
    pInputModule: first.bytes,
    pBuildFlags: first.flags,
    pConstants: describeConstants(first),
  });
  // Some drivers crash on a list of one.
  if (inputs.length === 1) return module;
  const program = pack(c.ze_module_program_exp_desc_t, {
    count: inputs.length,
    inputSizes: wordArray(inputs.map(({ bytes }) => bytes.length)),
    pInputModules: pointerArray(inputs.map(({ bytes }) => bytes)),
    pBuildFlags: pointerArray(inputs.map(({ flags }) => cString(flags))),
    pConstants: pointerArray(inputs.map((input) => describeConstants(input) ?? pack(c.ze_module_constants_t))),
  });
  return chain([module, program])!;
}

/** Reads a build log and destroys it. */
function consumeLog([address]: BigUint64Array): string | undefined {
  if (!address) return undefined;
  const log = Number(address);
  const text = optionally(() => queryBytes((size, out) => ze.zeModuleBuildLogGetString(log, size, out)));
  optionally(() => ze.zeModuleBuildLogDestroy(log));
  return text?.toString().replaceAll('\0', '').trim();
}

function* createModule(context: Handle, device: LevelZeroDevice, description: Buffer): Steps<Resource> {
  const [module, log] = [new BigUint64Array(1), new BigUint64Array(1)];
  const args = [context, device.handle, description, module, log] as const;
  const create = () => callUnchecked('zeModuleCreate', ...args);
  const result = yield* step(create, async () => (canCompileAsync() ? callAsync('zeModuleCreate', ...args) : create()));
  const text = consumeLog(log);
  if (result !== c.ZE_RESULT_SUCCESS) throw driverError(`Building for ${device.name}`, result, text);
  return adopt('module', Number(module[0]));
}

function keyOf(device: LevelZeroDevice, inputs: readonly Input[]): string {
  const { name, properties, driver } = device;
  const { deviceId, vendorId } = properties.core;
  const parts = inputs.map(({ bytes, flags, specConstants }) => [bytes, flags, [...specConstants]]);
  return cacheKey('level-zero', driver.driverVersion, name, vendorId, deviceId, parts);
}

function* compile(context: Handle, device: LevelZeroDevice, inputs: readonly Input[]): Steps<Resource> {
  // A debugger needs the driver to see the source of each module.
  const key = device.driver.settings.programDebugging ? undefined : keyOf(device, inputs);
  const cached = key && readCache<Uint8Array>(key);
  if (cached) {
    try {
      // The code has its constants built in.
      const input = { ...inputs[0], bytes: cached, specConstants: new Map() };
      return yield* createModule(context, device, describeModule('native', [input]));
    } catch {
      // The driver no longer takes its own binary. Building from the SPIR-V will report any real error.
    }
  }
  const legal = inputs.map((input) => {
    const bytes = legalise(foldDerivedConstants(input.bytes, input.specConstants), !device.driver.hasApi(1, 4));
    return { ...input, bytes: inputs.length > 1 ? dropAliasingHints(bytes) : bytes };
  });
  const module = yield* createModule(context, device, describeModule('spirv', legal));
  const code = key && optionally(() => nativeCodeOf(module.handle));
  if (key && code?.length) writeCache(key, code);
  return module;
}

function hasImports(module: Handle): boolean {
  const properties = optionally(() => query(c.ze_module_properties_t, (out) => ze.zeModuleGetProperties(module, out)));
  return ((properties?.flags ?? 0) & c.ZE_MODULE_PROPERTY_FLAG_IMPORTS) !== 0;
}

/** A program's modules are linked to each other, never to another program's. */
function link(device: LevelZeroDevice, parts: readonly ModulePart[]): void {
  const modules = parts.map(({ resource }) => resource.handle);
  if (!modules.some(hasImports)) return;
  const log = new BigUint64Array(1);
  const result = callUnchecked('zeModuleDynamicLink', modules.length, wordArray(modules), log);
  const text = consumeLog(log);
  if (result !== c.ZE_RESULT_SUCCESS) throw driverError(`Linking for ${device.name}`, result, text);
}

function* generate(source: ProgramSource, options: SpirvOptions): Steps<GeneratedSpirv> {
  return yield* step(
    () => buildSync(generator, source, options),
    () => generateAsync(generator, source, options),
  );
}

/** Builds one variant of TypeScript kernels. */
function* compileVariant(
  context: Handle,
  device: LevelZeroDevice,
  { source, flagsOf }: TypedPlan,
  { largeBuffers, ...options }: VariantOptions,
): Steps<{ resource: Resource; descriptions: SpirvKernel[] }> {
  const { spirv, descriptions } = yield* generate(source, { ...options, ...targetOptions(device) });
  // The driver would end the process on an invalid module.
  validate(spirv);
  // Only now is it known which updates are atomic, and an atomic on a double in software is one on 64-bit integers.
  if (!device.info.atomics64) checkNeeds(device, reflect(spirv));
  const resource = yield* compile(context, device, [
    { bytes: spirv, flags: flagsOf({ largeBuffers }), specConstants: new Map() },
  ]);
  return { resource, descriptions };
}

function* buildTyped(context: Handle, device: LevelZeroDevice, plan: TypedPlan): Steps<ModulePart> {
  const { contents, kernels, source, flagsOf, stamp, saved } = plan;
  const compile = (options: VariantOptions) => compileVariant(context, device, plan, options);
  const native =
    saved && describeModule('native', [{ bytes: saved.code, flags: flagsOf({}), specConstants: new Map() }]);
  const { resource, descriptions } = native
    ? { ...saved, resource: yield* createModule(context, device, native) }
    : yield* compile(FIRST_VARIANT);
  return { resource, contents, kernels, typed: { source, stamp, descriptions, compile } };
}

function* buildPart(context: Handle, device: LevelZeroDevice, plan: ModulePlan | TypedPlan): Steps<ModulePart> {
  if (plan.format === 'typed') return yield* buildTyped(context, device, plan);
  const { format, inputs, contents, kernels } = plan;
  const resource = yield* format === 'spirv'
    ? compile(context, device, inputs)
    : createModule(context, device, describeModule(format, inputs));
  return { resource, contents, kernels };
}

function* buildSteps(context: LevelZeroContext, device: LevelZeroDevice, source: ModuleSource): Steps<LevelZeroModule> {
  const parts: ModulePart[] = [];
  try {
    for (const plan of planModules(device, source)) parts.push(yield* buildPart(context.handle, device, plan));
    link(device, parts);
    return new LevelZeroModule(context, device, parts);
  } catch (error) {
    for (const { resource } of parts) resource.release();
    throw error;
  }
}

export function build(context: LevelZeroContext, device: LevelZeroDevice, source: ModuleSource): LevelZeroModule {
  return runSync(buildSteps(context, device, source));
}

export function buildAsync(
  context: LevelZeroContext,
  device: LevelZeroDevice,
  source: ModuleSource,
): Promise<LevelZeroModule> {
  return runAsync(buildSteps(context, device, source));
}
