import { buildAsync, buildSync } from '../../compiler/build.js';
import type { DataSegment, ProgramSource } from '../../compiler/lowered.js';
import { type AddressedBuffer, variableAt } from '../common.js';
import type { DriverModule } from '../contract.js';
import type { CudaDevice } from './device.js';
import type { Handle } from './generated/api.js';
import { type Build, type BuildOptions, generator } from './generator.js';
import { loadModule, unloadModule } from './jit.js';
import { cu } from './library.js';
import { allocate } from './memory.js';
import { CudaQueue } from './queue.js';
import { saveBinary } from './saved-binary.js';
import { SpirvKernel } from './spirv-kernel.js';
import { type VariantBuilder, type VariantOptions, Variants } from './variants.js';

/** What nearly every launch can use. */
const FIRST_VARIANT: VariantOptions = { small: true, settle: true };

export function buildOptionsFor(
  { handle, computeCapability, cudaVersion }: CudaDevice,
  variant = FIRST_VARIANT,
): BuildOptions {
  return { ...variant, device: handle, computeCapability, cudaVersion };
}

/** A program built from SPIR-V. Its variables lie in memory of its own, which every variant of a kernel shares. */
export class SpirvModule implements DriverModule {
  readonly kernelNames: string[];
  readonly signatureSource: Uint8Array | undefined;
  readonly device: CudaDevice;
  private readonly source: ProgramSource;
  private readonly build: Required<Build>;
  /** The first has every kernel. The others each have one variant. */
  readonly modules: Handle[] = [];
  private data: AddressedBuffer | undefined;
  private isDestroyed = false;

  constructor(device: CudaDevice, source: ProgramSource, build: Build) {
    this.device = device;
    this.source = source;
    this.build = build as Required<Build>;
    this.kernelNames = this.build.kernels.map(({ description }) => description.name);
    this.signatureSource = source.images.length === 1 ? source.images[0].bytes : undefined;
    try {
      this.load(build);
      if (this.build.data.bytes > 0) this.placeData(this.build.data);
    } catch (error) {
      this.destroy();
      throw error;
    }
  }

  kernel(name: string): SpirvKernel {
    const kernel = this.build.kernels[this.kernelNames.indexOf(name)];
    const variants = new Variants(this.device, { module: this.modules[0], kernel }, this.builderFor(name));
    return new SpirvKernel(this.device, kernel, variants, this.data?.address ?? 0n);
  }

  global(name: string): ReturnType<DriverModule['global']> {
    const symbol = this.build.data.symbols.get(name);
    return symbol && variableAt((this.data?.address ?? 0n) + BigInt(symbol.offset), symbol.bytes);
  }

  nativeBinary(): Uint8Array {
    return saveBinary(this.source, this.build);
  }

  destroy(): void {
    this.isDestroyed = true;
    this.data?.free();
    for (const module of this.modules) this.device.context.releaseWhenIdle(() => unloadModule(module));
  }

  private builderFor(only: string): VariantBuilder {
    const optionsFor = (variant: VariantOptions) => ({ ...buildOptionsFor(this.device, variant), only });
    const loadKernel = (build: Build) => ({ module: this.load(build), kernel: build.kernels![0] });
    return {
      now: (variant) => loadKernel(buildSync(generator, this.source, optionsFor(variant))),
      later: async (variant, heldUp) => {
        const build = await buildAsync(generator, this.source, optionsFor(variant));
        await this.device.context.whenIdle(heldUp);
        return this.isDestroyed ? undefined : loadKernel(build);
      },
    };
  }

  private load({ cubin }: Build): Handle {
    const { context } = this.device;
    const module = context.within(() => loadModule(context, cubin));
    this.modules.push(module);
    return module;
  }

  private placeData({ bytes, initialiser, relocations }: DataSegment): void {
    this.data = allocate(this.device, 'device', bytes);
    const { address } = this.data;
    const contents = Buffer.alloc(relocations.reduce((end, place) => Math.max(end, place + 8), initialiser.length));
    contents.set(initialiser);
    for (const place of relocations)
      contents.writeBigUInt64LE(BigInt.asUintN(64, contents.readBigUInt64LE(place) + address), place);

    // The stream has no other work, so the wait is short.
    const queue = new CudaQueue(this.device, false);
    const call = (body: () => number) => this.device.context.call("set the program's variables", body);
    try {
      queue.fill({ buffer: this.data, offset: 0 }, Uint8Array.of(0), bytes);
      if (contents.length > 0) call(() => cu.cuMemcpyHtoDAsync(address, contents, contents.length, queue.handle));
      call(() => cu.cuStreamSynchronize(queue.handle));
    } finally {
      queue.destroy();
    }
  }
}
