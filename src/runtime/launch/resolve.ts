/** Finds what a launch was given as its kernel. A TypeScript kernel is built once for each context and device. */
import { compiledKernel, currentKernel, Kernel } from '../../language/kernel.js';
import type { ModuleSource, PendingBuild } from '../../plugins/contract.js';
import { disposed, invalid, show } from '../checks.js';
import { Handle } from '../lifetime.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { RESOLVED } from '../schedule/poller.js';
import { LoadedKernel } from './kernel.js';
import type { Module } from './module.js';
import { buildAsync, buildSync } from './module.js';
import { checkNeeds } from './open.js';

/** It can be launched at once. Its module lasts until the user's kernel is collected. */
class TypedKernel extends LoadedKernel {
  readonly #source: ModuleSource;
  /** Retained only until it is built. */
  #owner: Kernel | undefined;
  #building: PendingBuild | undefined;

  /** It is one of the runtime's own, which reads and writes need even after their context has been disposed of. */
  isOwn = false;

  constructor(memory: DeviceMemory, owner: Kernel) {
    const { signature, parameters, localMemoryBytes, spirv } = compiledKernel(owner);
    checkNeeds(memory.device, spirv);
    super(memory, { name: signature.name, parameters, signature }, localMemoryBytes);
    this.#source = {
      images: [{ format: 'spirv', bytes: spirv, options: '' }],
      specConstants: new Map(),
      buildOptions: '',
    };
    this.#owner = owner;
  }

  override build(mayDefer: boolean): PendingBuild | undefined {
    if (this.native) return undefined;
    if (mayDefer) this.#building ??= this.#buildLater();
    else this.#take(buildSync(this.memory, this.#source));
    return mayDefer ? this.#building : undefined;
  }

  /** A build that failed is tried again by the next call. */
  async #buildLater(): PendingBuild {
    const { context } = this.memory;
    context.retain();
    try {
      // A caller that goes on to block will have built it by then.
      await RESOLVED;
      if (!this.native) this.#take(await buildAsync(this.memory, this.#source));
    } catch (error) {
      if (!this.native) throw error;
    } finally {
      this.#building = undefined;
      context.release();
    }
  }

  #take(module: Module): void {
    const { context } = module;
    if (this.isOwn) {
      module.keepUntilShutDown();
      if (!this.native) this.adopt(module, module.native.kernel(this.name));
      return;
    }
    const handle = new Handle(this.#owner ?? this, module, context);
    try {
      if (!this.native) this.adopt(module, module.native.kernel(this.name));
      this.#owner = undefined;
    } finally {
      // A module outlasts the launches that are pending, so they run even if their context has been disposed of.
      if (context.closed || this.module !== module) handle.close();
    }
  }
}

/** Undefined for anything but a kernel of a program. */
export let loadedKernelOf: (operation: string, kernel: object) => LoadedKernel | undefined;

/** The base of `ProgramKernel`, by which the layers below it can tell one. */
export class KernelOwner {
  readonly #handle: Handle;
  readonly #loaded: LoadedKernel;

  static {
    loadedKernelOf = (operation, kernel) => {
      if (!(#loaded in kernel)) return undefined;
      if (kernel.#handle.closed) throw disposed(operation, `the program of ${kernel.#loaded.name}`);
      return kernel.#loaded;
    };
  }

  constructor(handle: Handle, loaded: LoadedKernel) {
    this.#handle = handle;
    this.#loaded = loaded;
  }
}

const tables = new WeakMap<DeviceMemory, KernelTable>();

/** The kernels of one context and device. */
export class KernelTable {
  readonly #memory: DeviceMemory;
  readonly #typed = new WeakMap<Kernel, LoadedKernel>();

  static of(memory: DeviceMemory): KernelTable {
    if (!tables.has(memory)) tables.set(memory, new KernelTable(memory));
    return tables.get(memory)!;
  }

  private constructor(memory: DeviceMemory) {
    this.#memory = memory;
  }

  find(operation: string, kernel: unknown): LoadedKernel {
    const memory = this.#memory;
    if (kernel instanceof Kernel) {
      const current = currentKernel(kernel);
      return this.#typed.get(current) ?? this.#typed.set(current, new TypedKernel(memory, current)).get(current)!;
    }
    const loaded = typeof kernel === 'object' && kernel !== null ? loadedKernelOf(operation, kernel) : undefined;
    if (!loaded) throw invalid(`${operation}: ${show(kernel)} is not a kernel, from kernel() or program.kernel()`);
    if (loaded.memory !== memory) {
      const { device } = loaded.memory;
      const home = device === memory.device ? 'another context' : device.id;
      throw invalid(
        `${operation}: ${loaded.name} was loaded for ${home}; load its program for this queue's device and context`,
      );
    }
    return loaded;
  }

  /** As `find`, for a kernel that no user can reach. Its module lasts as long as the driver's context. */
  findOwn(kernel: Kernel): LoadedKernel {
    return Object.assign(this.find('copy', kernel), { isOwn: true });
  }

  /** As `find`, but blocks until the kernel is built. */
  findBuilt(operation: string, kernel: unknown): LoadedKernel {
    const loaded = this.find(operation, kernel);
    loaded.build(false);
    return loaded;
  }
}
