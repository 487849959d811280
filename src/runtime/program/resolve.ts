/** Finds the built form of a kernel. A TypeScript kernel is built once for each context and device, on first use. */

import { compiledKernel, Kernel } from '../../language/kernel.js';
import type { ModuleSource } from '../../plugins/contract.js';
import { disposed, invalid, show } from '../checks.js';
import type { DeviceState } from '../device-state.js';
import { Handle } from '../lifetime.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { buildAsync, buildSync, type LoadedKernel, type Module } from './module.js';
import { checkNeeds } from './open.js';
import { loadedKernelOf } from './program.js';

/** The TypeScript kernels of one context and device. A kernel's module lasts until the kernel is collected. */
export interface KernelCache {
  readonly built: WeakMap<object, LoadedKernel>;
  readonly building: WeakMap<object, Promise<void>>;
}

function sourceOf(device: DeviceState, kernel: Kernel): ModuleSource {
  const { spirv } = compiledKernel(kernel);
  checkNeeds(device, spirv);
  return { images: [{ format: 'spirv', bytes: spirv, options: '' }], specConstants: new Map(), buildOptions: '' };
}

function adopt({ kernels, context }: DeviceMemory, kernel: Kernel, module: Module): LoadedKernel {
  const { signature } = compiledKernel(kernel);
  const handle = new Handle(kernel, module, context);
  try {
    if (context.closed) throw disposed('prepare', 'the context');
    const loaded = module.kernel(signature.name, signature);
    kernels.built.set(kernel, loaded);
    return loaded;
  } catch (error) {
    handle.close();
    throw error;
  }
}

/** Undefined for a TypeScript kernel that is not built yet. */
function findKernel(operation: string, memory: DeviceMemory, kernel: unknown): LoadedKernel | undefined {
  if (kernel instanceof Kernel) return memory.kernels.built.get(kernel);
  const loaded = typeof kernel === 'object' && kernel !== null ? loadedKernelOf(operation, kernel) : undefined;
  if (!loaded) throw invalid(`${operation}: ${show(kernel)} is not a kernel, from kernel() or program.kernel()`);
  const { context, device } = loaded.module;
  if (context !== memory.context || device !== memory.device) {
    const home = device === memory.device ? 'another context' : device.id;
    throw invalid(
      `${operation}: ${loaded.name} was loaded for ${home}; load its program for this queue's device and context`,
    );
  }
  return loaded;
}

/** Blocks if it has to build. */
export function resolveKernel(operation: string, memory: DeviceMemory, kernel: unknown): LoadedKernel {
  const loaded = findKernel(operation, memory, kernel);
  if (loaded) return loaded;
  const { context, device } = memory;
  return adopt(memory, kernel as Kernel, buildSync(context, device, sourceOf(device, kernel as Kernel)));
}

async function build(memory: DeviceMemory, kernel: Kernel): Promise<void> {
  const module = await buildAsync(memory.context, memory.device, sourceOf(memory.device, kernel));
  // A launch may have built it meanwhile.
  if (memory.kernels.built.has(kernel) && !memory.context.closed) module.release();
  else adopt(memory, kernel, module);
}

/** Undefined where there is nothing to wait for. */
export function prepareKernel(operation: string, memory: DeviceMemory, kernel: unknown): Promise<void> | undefined {
  if (findKernel(operation, memory, kernel)) return undefined;
  const { building } = memory.kernels;
  const key = kernel as Kernel;
  if (!building.has(key))
    building.set(
      key,
      build(memory, key).finally(() => building.delete(key)),
    );
  return building.get(key);
}
