import type { Signature } from '../../core/signature.js';
import type { DriverKernel, DriverModule, ModuleSource } from '../../plugins/contract.js';
import { reflect } from '../../spirv/reflect.js';
import type { ContextState } from '../context-state.js';
import type { DeviceState } from '../device-state.js';
import type { Limits } from '../launch/geometry.js';
import { Launcher } from '../launch/launcher.js';
import { type Layout, layOutArguments } from '../launch/layout.js';
import { Resource } from '../lifetime.js';
import { withReclaim, withReclaimAsync } from '../memory/reclaim.js';
import { activeRecording } from '../profiler/recording.js';
import { awaited } from '../queue/faults.js';

/** A kernel that is built for one device, with all that its launches need to know. */
export class LoadedKernel {
  readonly module: Module;
  readonly native: DriverKernel;
  readonly name: string;
  readonly signature: Signature | undefined;
  readonly layout: Layout;
  readonly limits: Limits;
  readonly maxLocalBytes: number;
  readonly prints: boolean;
  /** Serves every launch on a queue, and remembers the geometry of the last. */
  readonly launcher: Launcher;

  constructor(module: Module, native: DriverKernel, signature: Signature | undefined) {
    const { info, tuning } = module.device.native;
    const typedSource = signature?.padded ? 'padded' : 'exact';
    this.module = module;
    this.native = native;
    this.name = native.name;
    this.signature = signature;
    this.layout = layOutArguments(native.parameters, signature);
    this.limits = {
      device: info,
      kernel: native.properties,
      halfThreads: tuning?.halfThreads ?? false,
      source: signature ? typedSource : 'image',
    };
    this.maxLocalBytes = info.localMemoryBytes;
    this.prints = this.layout.printOffset >= 0 || (native.printFormats?.length ?? 0) > 0;
    this.launcher = new Launcher(this);
  }
}

/** A driver's module. Its program, its globals and the graphs that use it each hold it. */
export class Module extends Resource {
  readonly context: ContextState;
  readonly device: DeviceState;
  readonly native: DriverModule;
  readonly #kernels = new Map<string, LoadedKernel>();
  #isNativeGone = false;

  constructor(context: ContextState, device: DeviceState, native: DriverModule) {
    super();
    this.context = context.retain();
    this.device = device;
    this.native = native;
  }

  /** The name is one of the module's. */
  kernel(name: string, signature: Signature | undefined): LoadedKernel {
    let kernel = this.#kernels.get(name);
    if (!kernel) {
      kernel = new LoadedKernel(this, this.native.kernel(name), signature);
      this.#kernels.set(name, kernel);
    }
    return kernel;
  }

  destroyNative(): void {
    if (this.#isNativeGone) return;
    this.#isNativeGone = true;
    this.native.destroy();
  }

  protected destroy(): void {
    this.context.destroyAfterWork(() => this.destroyNative());
  }
}

/** The signatures of the saved TypeScript kernels in a module, by name. */
export function signaturesOf(
  { native }: Module,
  { images }: Pick<ModuleSource, 'images'>,
): Map<string, Signature | undefined> {
  const sources = images.filter(({ format }) => format === 'spirv').map(({ bytes }) => bytes);
  if (native.signatureSource) sources.push(native.signatureSource);
  // Of two kernels with one name, the first is the module's.
  const entryPoints = sources.flatMap((bytes) => reflect(bytes).entryPoints).reverse();
  return new Map(entryPoints.map(({ name, signature }) => [name, signature]));
}

function noteBuild(module: Module, start: number): Module {
  activeRecording?.addHostSpan('build', module.native.kernelNames.join(', '), start, { device: module.device.id });
  return module;
}

export function buildSync(context: ContextState, device: DeviceState, source: ModuleSource): Module {
  const start = performance.now();
  const native = withReclaim(() => context.native.build(device.native, source), true);
  return noteBuild(new Module(context, device, native), start);
}

export async function buildAsync(context: ContextState, device: DeviceState, source: ModuleSource): Promise<Module> {
  const start = performance.now();
  context.retain();
  awaited.count++;
  try {
    const native = await withReclaimAsync(() => context.native.buildAsync(device.native, source));
    return noteBuild(new Module(context, device, native), start);
  } finally {
    awaited.count--;
    context.release();
  }
}
