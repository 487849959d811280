import { buildAsync, buildSync } from '../../compiler/build.js';
import { OffloadError } from '../../core/error.js';
import type {
  Command,
  DriverBuffer,
  DriverContext,
  DriverDevice,
  DriverModule,
  MemoryKind,
  ModuleSource,
  QueueOptions,
} from '../contract.js';
import type { CudaDevice } from './device.js';
import { type Build, generator } from './generator.js';
import { CudaGraph } from './graph.js';
import { nativeFormatOf } from './images.js';
import { allocate } from './memory.js';
import { NativeModule } from './native-module.js';
import { CudaQueue } from './queue.js';
import { register } from './registration.js';
import { cudaBinaries, openBinary } from './saved-binary.js';
import { buildOptionsFor, SpirvModule } from './spirv-module.js';

/** Gives the source to build. If the image is machine code already, it gives the finished build too. */
function openSource(source: ModuleSource): { source: ModuleSource; build?: Build } {
  const { images } = source;
  const [{ format, bytes }] = images;
  const isSaved = images.some((image) => image.format === 'native' && cudaBinaries.matches(image.bytes));
  if (images.length > 1 && (isSaved || images.some((image) => image.format !== format))) {
    const rule = 'CUDA links SPIR-V only with SPIR-V, and PTX, cubins and fatbins only with each other.';
    throw new OffloadError(
      'UNSUPPORTED',
      `These ${images.length} images cannot be linked: ${rule} Load them apart, or all as SPIR-V.`,
    );
  }
  if (isSaved) return openBinary(bytes);
  const isReady = format === 'native' && images.length === 1 && nativeFormatOf(bytes) !== 'PTX';
  return isReady ? { source, build: { cubin: bytes } } : { source };
}

function createModule(device: CudaDevice, source: ModuleSource, build: Build): DriverModule {
  device.context.within(() => device.memoryKernels.load());
  return build.kernels ? new SpirvModule(device, source, build) : new NativeModule(device, source, build.cubin);
}

/** Retains the primary context of each of its devices. */
export class CudaContext implements DriverContext {
  private readonly devices: CudaDevice[] = [];

  constructor(devices: readonly CudaDevice[]) {
    try {
      for (const device of devices) {
        device.context.retain();
        this.devices.push(device);
      }
    } catch (error) {
      this.destroy();
      throw error;
    }
  }

  /** Gives this context's own object for one of the driver's devices. They differ in a context that native code made. */
  deviceFor(device: DriverDevice): CudaDevice {
    return this.devices.find(({ handle }) => handle === (device as CudaDevice).handle)!;
  }

  allocate(device: DriverDevice, kind: MemoryKind, bytes: number): DriverBuffer {
    return allocate(this.deviceFor(device), kind, bytes);
  }

  wrap(device: DriverDevice, shared: SharedArrayBuffer): DriverBuffer | undefined {
    return register(this.deviceFor(device).context, shared);
  }

  createQueue(device: DriverDevice, { profiling }: QueueOptions): CudaQueue {
    return new CudaQueue(this.deviceFor(device), profiling);
  }

  build(driverDevice: DriverDevice, given: ModuleSource): DriverModule {
    const device = this.deviceFor(driverDevice);
    const { source, build } = openSource(given);
    return createModule(device, source, build ?? buildSync(generator, source, buildOptionsFor(device)));
  }

  async buildAsync(driverDevice: DriverDevice, given: ModuleSource): Promise<DriverModule> {
    const device = this.deviceFor(driverDevice);
    const { source, build } = openSource(given);
    const built = build ?? (await buildAsync(generator, source, buildOptionsFor(device)));
    await device.context.afterWorkSoFar();
    return createModule(device, source, built);
  }

  /** All devices share one address space, and the driver copies between them, directly where it can. */
  reaches(other: DriverContext): boolean {
    for (const { context } of this.devices)
      for (const peer of (other as CudaContext).devices) context.linkTo(peer.context);
    return true;
  }

  createGraph(device: DriverDevice, commands: readonly Command[]): CudaGraph {
    return new CudaGraph(this.deviceFor(device), commands);
  }

  destroy(): void {
    for (const device of this.devices) device.context.release();
  }
}
