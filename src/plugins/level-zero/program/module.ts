/** A built program: one of the driver's modules, or several that are linked to each other. */

import type { SpirvKernel } from '../../../codegen/spirv/generate.js';
import type { ProgramSource } from '../../../compiler/lowered.js';
import type { VariantBuilder } from '../../../compiler/variants.js';
import { variableAt } from '../../common.js';
import type { DriverModule } from '../../contract.js';
import * as c from '../api/generated/bindings.js';
import { ze } from '../api/library.js';
import { optionally } from '../api/result.js';
import { type Handle, pack, queryAddress, queryBytes } from '../api/struct.js';
import type { LevelZeroContext } from '../context.js';
import type { LevelZeroDevice } from '../device.js';
import { create, type Resource } from '../lifetime.js';
import { type KernelFacts, LevelZeroKernel } from './kernel.js';
import { type Contents, joinNativeBinary } from './native-binary.js';
import { runAsync, runSync, type Steps } from './steps.js';
import { type BuiltVariant, TypedKernel, type VariantOptions } from './typed-kernel.js';

/** One of the driver's modules, and what went into it. */
export interface ModulePart {
  resource: Resource;
  contents: Contents;
  kernels: readonly KernelFacts[];
  /** Set where the module is the first variant of TypeScript kernels. */
  typed?: TypedPart;
}

interface TypedPart {
  source: ProgramSource;
  stamp: string;
  descriptions: SpirvKernel[];
  compile(options: VariantOptions): Steps<{ resource: Resource; descriptions: SpirvKernel[] }>;
  /** The general variant of all its kernels, once native code has asked for the module. */
  lent?: Handle;
}

export function nativeCodeOf(module: Handle): Buffer {
  return queryBytes((size, out) => ze.zeModuleGetNativeBinary(module, size, out));
}

export class LevelZeroModule implements DriverModule {
  readonly context: LevelZeroContext;
  readonly device: LevelZeroDevice;
  readonly parts: readonly ModulePart[];
  readonly kernelNames: readonly string[];
  readonly signatureSources: readonly Uint8Array[];
  readonly #kernels: LevelZeroKernel[] = [];
  /** Kernels, and the modules of variants, in the order in which they were made. */
  readonly #laterResources: Resource[] = [];
  #isDestroyed = false;

  constructor(context: LevelZeroContext, device: LevelZeroDevice, parts: readonly ModulePart[]) {
    this.context = context;
    this.device = device;
    this.parts = parts;
    this.kernelNames = [...new Set(parts.flatMap(({ kernels }) => kernels.map(({ name }) => name)))];
    this.signatureSources = parts.flatMap(({ kernels, contents }) => (kernels.length > 0 ? contents.spirv : []));
  }

  /** Where several parts have a kernel of this name, the first wins. */
  kernel(name: string): LevelZeroKernel {
    const isWanted = (kernel: { name: string }) => kernel.name === name;
    const part = this.parts.find(({ kernels }) => kernels.some(isWanted))!;
    const facts = part.kernels.find(isWanted)!;
    const handle = this.#createKernel(part.resource.handle, name);
    const { typed } = part;
    const kernel = typed
      ? new TypedKernel(this, handle, facts, typed.descriptions.find(isWanted)!, this.#builderFor(typed, facts))
      : new LevelZeroKernel(this, handle, facts);
    this.#kernels.push(kernel);
    return kernel;
  }

  /** Some of the other kernels and variants that have been asked for. */
  siblingsOf(kernel: LevelZeroKernel, limit: number): LevelZeroKernel[] {
    return this.#kernels.filter((other) => other !== kernel).slice(0, limit);
  }

  /** The driver's modules, as native code gets them: with code that can run any launch. */
  lend(): Handle[] {
    return this.parts.map(({ resource, typed }) => {
      if (typed) typed.lent ??= runSync(this.#compileVariant(typed, { small: false, largeBuffers: true })).module;
      return typed?.lent ?? resource.handle;
    });
  }

  global(name: string): ReturnType<DriverModule['global']> {
    const size = new BigUint64Array(1);
    for (const { resource } of this.parts) {
      const address = optionally(() =>
        queryAddress((out) => ze.zeModuleGetGlobalPointer(resource.handle, name, size, out)),
      );
      if (address) return variableAt(address, Number(size[0]));
    }
    return undefined;
  }

  nativeBinary(): Uint8Array {
    return joinNativeBinary(
      this.parts.map(({ resource, contents, typed }) => {
        const variant = typed && { source: typed.source, stamp: typed.stamp, descriptions: typed.descriptions };
        return { code: nativeCodeOf(resource.handle), contents, variant };
      }),
    );
  }

  destroy(): void {
    this.#isDestroyed = true;
    for (const resource of this.#laterResources.toReversed()) resource.release();
    for (const { resource } of this.parts) resource.release();
  }

  #createKernel(module: Handle, name: string): Handle {
    const description = pack(c.ze_kernel_desc_t, { pKernelName: name });
    const resource = create('kernel', (out) => ze.zeKernelCreate(module, description, out));
    this.#laterResources.push(resource);
    return resource.handle;
  }

  *#compileVariant(typed: TypedPart, options: VariantOptions): Steps<BuiltVariant> {
    const { resource, descriptions } = yield* typed.compile(options);
    if (this.#isDestroyed) resource.release();
    else this.#laterResources.push(resource);
    return { module: resource.handle, descriptions };
  }

  #builderFor(typed: TypedPart, facts: KernelFacts): VariantBuilder<VariantOptions, BuiltVariant, LevelZeroKernel> {
    const steps = (options: VariantOptions) => this.#compileVariant(typed, { ...options, only: facts.name });
    return {
      compile: (options) => runSync(steps(options)),
      // The launch that waits for this may be cancelled, and its context disposed of, before the driver is done.
      compileAsync: async (options) => {
        if (this.#isDestroyed) return undefined;
        const module = await this.context.holdDuring(() => runAsync(steps(options)));
        return this.#isDestroyed ? undefined : module;
      },
      load: ({ module, descriptions: [{ atomicMask }] }) => {
        const kernel = new LevelZeroKernel(this, this.#createKernel(module, facts.name), { ...facts, atomicMask });
        this.#kernels.push(kernel);
        return kernel;
      },
    };
  }
}
