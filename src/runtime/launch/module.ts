import type { Image } from '../../image/image.js';
import type { DriverModule, ModuleSource } from '../../plugins/contract.js';
import type { ReflectedKernel } from '../../spirv/reflect.js';
import { reflect } from '../../spirv/reflect.js';
import { Resource } from '../lifetime.js';
import type { ContextState } from '../memory/context-state.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { withReclaim, withReclaimAsync } from '../memory/reclaim.js';
import { listeners } from '../schedule/faults.js';
import { activeRecording } from '../schedule/recording.js';

/** A driver's module. Its program, its globals and the graphs that use it each retain it. */
export class Module extends Resource {
  readonly memory: DeviceMemory;
  readonly context: ContextState;
  readonly native: DriverModule;
  #isNativeGone = false;

  constructor(memory: DeviceMemory, native: DriverModule) {
    super();
    this.memory = memory;
    this.context = memory.context.retain();
    this.native = native;
  }

  /** Hands it to the context, which it then no longer keeps alive. It must never be released. */
  keepUntilShutDown(): void {
    this.context.lastDestructors.push(() => this.destroyNative());
    this.context.release();
  }

  destroyNative(): void {
    if (this.#isNativeGone) return;
    this.#isNativeGone = true;
    this.native.destroy();
  }

  /** Other modules' kernels do not hold it up, unless they may reach its variables. */
  protected destroy(): void {
    const { context } = this;
    const uses = context.unnamedUses(true);
    for (const stream of context.streams) {
      const last = [...stream.pendingCommands()].findLast(({ work }) => work.send && (work.module ?? this) === this);
      if (last) uses.push({ stream, position: last.position });
    }
    context.destroyAfterWork(() => this.destroyNative(), uses);
  }
}

/** What the SPIR-V of a module says of its kernels, by name, and the symbols of its variables. */
export interface ReflectedModule {
  kernels: ReadonlyMap<string, ReflectedKernel>;
  variables: readonly string[];
  /** Why the device cannot run each kernel that was left out of it. */
  refusals?: ReadonlyMap<string, string>;
}

export function reflectModule({ native }: Module, images: readonly Image[]): ReflectedModule {
  const given = images.filter(({ format }) => format === 'spirv').map(({ bytes }) => bytes);
  const reflections = [...new Set([...given, ...(native.signatureSources ?? [])])].map(reflect);
  // Of two kernels with one name, the first is the module's.
  const entryPoints = reflections.flatMap(({ entryPoints }) => entryPoints).reverse();
  const variables = reflections.flatMap(({ variables }) => variables.map(({ name }) => name));
  return { kernels: new Map(entryPoints.map((kernel) => [kernel.name, kernel])), variables };
}

function noteBuild(memory: DeviceMemory, native: DriverModule, start: number): Module {
  activeRecording?.addHostSpan('build', native.kernelNames.join(', '), start, { device: memory.device.id });
  return new Module(memory, native);
}

/** This never waits for a queue, so it may be called while one is polled. */
export function buildSync(memory: DeviceMemory, source: ModuleSource): Module {
  const start = performance.now();
  return noteBuild(
    memory,
    withReclaim(() => memory.context.native.build(memory.device.native, source), false),
    start,
  );
}

export async function buildAsync(memory: DeviceMemory, source: ModuleSource): Promise<Module> {
  const start = performance.now();
  const { context, device } = memory;
  // A program that awaits a build may be about to ask for a fault.
  const listener = { expects: () => false };
  listeners.add(listener);
  context.retain();
  try {
    return noteBuild(memory, await withReclaimAsync(() => context.native.buildAsync(device.native, source)), start);
  } finally {
    listeners.delete(listener);
    context.release();
  }
}
