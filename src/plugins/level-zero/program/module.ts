/** A built program: one of the driver's modules, or several that are linked to each other. */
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

/** One of the driver's modules, and what went into it. */
export interface ModulePart {
  resource: Resource;
  contents: Contents;
  kernels: readonly KernelFacts[];
}

export function nativeCodeOf(module: Handle): Buffer {
  return queryBytes((size, out) => ze.zeModuleGetNativeBinary(module, size, out));
}

export class LevelZeroModule implements DriverModule {
  readonly context: LevelZeroContext;
  readonly device: LevelZeroDevice;
  readonly parts: readonly ModulePart[];
  readonly kernelNames: readonly string[];
  readonly signatureSource: Uint8Array | undefined;
  readonly #kernels = new Map<string, LevelZeroKernel>();
  readonly #kernelResources: Resource[] = [];

  constructor(context: LevelZeroContext, device: LevelZeroDevice, parts: readonly ModulePart[]) {
    this.context = context;
    this.device = device;
    this.parts = parts;
    this.kernelNames = [...new Set(parts.flatMap(({ kernels }) => kernels.map(({ name }) => name)))];
    this.signatureSource = parts.find(({ kernels }) => kernels.length > 0)?.contents.spirv[0];
  }

  /** Where several parts have a kernel of this name, the first wins. */
  kernel(name: string): LevelZeroKernel {
    const isWanted = (facts: KernelFacts) => facts.name === name;
    const part = this.parts.find(({ kernels }) => kernels.some(isWanted))!;
    const description = pack(c.ze_kernel_desc_t, { pKernelName: name });
    const resource = create('kernel', (out) => ze.zeKernelCreate(part.resource.handle, description, out));
    this.#kernelResources.push(resource);
    const kernel = new LevelZeroKernel(this, resource.handle, part.kernels.find(isWanted)!);
    this.#kernels.set(name, kernel);
    return kernel;
  }

  /** Some of the other kernels that have been asked for. */
  siblingsOf(kernel: LevelZeroKernel, limit: number): LevelZeroKernel[] {
    return [...this.#kernels.values()].filter((other) => other !== kernel).slice(0, limit);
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
      this.parts.map(({ resource, contents }) => ({ code: nativeCodeOf(resource.handle), contents })),
    );
  }

  destroy(): void {
    for (const kernel of this.#kernelResources) kernel.release();
    for (const { resource } of this.parts) resource.release();
  }
}
