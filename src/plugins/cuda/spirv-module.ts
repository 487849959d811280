import type { PtxKernel } from '../../codegen/ptx/launch.js';
import { buildAsync, buildSync } from '../../compiler/build.js';
import type { DataSegment, ProgramSource } from '../../compiler/lowered.js';
import type { VariantBuilder } from '../../compiler/variants.js';
import { optionsOf, USUAL_LOWERING } from '../../compiler/variants.js';
import { type AddressedBuffer, chosenInlineLimit, initialData, variableAt } from '../common.js';
import type { DriverModule } from '../contract.js';
import type { CudaDevice } from './device.js';
import { type CudaCode, openCode } from './function.js';
import type { Handle } from './generated/api.js';
import { type Build, type BuildOptions, generator, type VariantOptions } from './generator.js';
import { loadModule, unloadModule } from './jit.js';
import { cu } from './library.js';
import { allocate } from './memory.js';
import { CudaQueue } from './queue.js';
import { saveBinary } from './saved-binary.js';
import { SpirvKernel } from './spirv-kernel.js';

/** What nearly every launch can use. */
const FIRST_VARIANT: VariantOptions = optionsOf(USUAL_LOWERING);

export function buildOptionsFor(
  { handle, computeCapability, cudaVersion, info, sharesManagedMemory }: CudaDevice,
  variant = FIRST_VARIANT,
): BuildOptions {
  // Windows and Tegra refuse a Pascal module that has them. No memory is shared with a running CPU there anyway.
  const noSystemAtomics = computeCapability < 70 && !sharesManagedMemory;
  return {
    ...variant,
    device: handle,
    computeCapability,
    cudaVersion,
    noSystemAtomics,
    softF64: !info.f64,
    inlineLimit: chosenInlineLimit(),
  };
}

/** A program built from SPIR-V. Its variables lie in memory of its own, which every variant of a kernel shares. */
export class SpirvModule implements DriverModule {
  readonly kernelNames: string[];
  readonly signatureSources: readonly Uint8Array[];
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
    this.signatureSources = source.images.map(({ bytes }) => bytes);
    try {
      this.load(build);
      if (this.build.data.bytes > 0) this.placeData(this.build.data);
    } catch (error) {
      this.destroy();
      throw error;
    }
  }

  kernel(name: string): SpirvKernel {
    const first = this.open(this.modules[0], this.build.kernels[this.kernelNames.indexOf(name)]);
    return new SpirvKernel(this.device, first, this.builderFor(name, first), this.data?.address ?? 0n);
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
    for (const module of this.modules) this.device.context.freeWhenIdle(() => unloadModule(module));
  }

  private builderFor(only: string, first: CudaCode): VariantBuilder<VariantOptions, Build, CudaCode> {
    const { device, source } = this;
    return {
      compile: (options) => buildSync(generator, source, { ...buildOptionsFor(device, options), only }),
      compileAsync: async (options, variant) => {
        const build = await buildAsync(
          generator,
          source,
          { ...buildOptionsFor(device, options), only },
          variant.isOptional,
        );
        variant.isCompiled = true;
        await (variant.isAwaited ? device.context.afterWorkSoFar() : device.context.whenIdle(variant));
        return this.isDestroyed ? undefined : build;
      },
      load: (build) => this.open(this.load(build), build.kernels![0]),
      // Merging work-items loses more than it gains if that spills registers.
      reconsider: ({ itemsPerThread, stackBytes }, options) =>
        itemsPerThread > 1 && stackBytes > first.stackBytes
          ? { ...options, facts: { ...options.facts!, mergeLimit: itemsPerThread / 2 } }
          : undefined,
    };
  }

  private open(module: Handle, kernel: PtxKernel): CudaCode {
    return this.device.context.within(() => openCode(this.device, module, kernel));
  }

  private load({ cubin }: Build): Handle {
    const { context } = this.device;
    const module = context.within(() => loadModule(context, cubin));
    this.modules.push(module);
    return module;
  }

  private placeData(segment: DataSegment): void {
    const { bytes } = segment;
    this.data = allocate(this.device, 'device', bytes);
    const { address } = this.data;
    const contents = initialData(segment, address);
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
