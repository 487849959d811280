import type { NativeModule } from '../../codegen/c/generate.js';
import type { VariantOptions } from '../../codegen/vector/module.js';
import type { DataSegment, ProgramSource } from '../../compiler/lowered.js';
import type { BuildState, VariantBuilder } from '../../compiler/variants.js';
import { type AddressedBuffer, initialData } from '../common.js';
import type { DriverKernel, DriverModule } from '../contract.js';
import type { Build, CodeKind } from './code-kinds.js';
import { type HostCode, HostKernel } from './kernel.js';
import type { Pool } from './pool.js';
import type { Executable } from './protocol.js';
import { hostBinaries } from './saved-binary.js';

/** A program on the host. It also builds its kernels' further variants, and owns their code. */
export class HostModule implements DriverModule, VariantBuilder<VariantOptions, NativeModule, HostCode> {
  readonly kernelNames: readonly string[];
  readonly signatureSources: readonly Uint8Array[];
  private readonly pool: Pool;
  private readonly codeKind: CodeKind;
  /** By the name of a kernel. */
  private readonly kinds: Map<VariantOptions['only'], CodeKind>;
  private readonly source: ProgramSource;
  /** The first has every kernel. The others each have one variant. */
  private readonly builds: Build[];
  private readonly data: AddressedBuffer;
  private readonly codeIds: number[] = [];
  private isDestroyed = false;

  constructor(pool: Pool, codeKind: CodeKind, source: ProgramSource, output: NativeModule) {
    this.pool = pool;
    this.codeKind = codeKind;
    this.source = source;
    this.builds = [codeKind.load(output)];
    this.kernelNames = output.kernels.map(({ description }) => description.name);
    this.kinds = new Map(output.kernels.map((kernel) => [kernel.description.name, codeKind.forKernel(output, kernel)]));
    this.signatureSources = source.images.map(({ bytes }) => bytes);
    this.data = this.placeData(output.data);
  }

  kernel(name: string): DriverKernel {
    const { description, needs, isDraft, code } = this.builds[0].kernels[this.kernelNames.indexOf(name)];
    if (needs.steps === Infinity) this.pool.warmUp();
    const first = { id: code && this.send(code, name), needs, isDraft, kind: this.kinds.get(name)!.name };
    return new HostKernel(description, Number(this.data.address), first, this, this.pool.heap);
  }

  global(name: string): ReturnType<DriverModule['global']> {
    const symbol = this.builds[0].data.symbols.get(name);
    return symbol && { buffer: this.data, ...symbol };
  }

  nativeBinary(): Uint8Array {
    return hostBinaries.write([{ source: this.source, details: {} }]);
  }

  destroy(): void {
    this.isDestroyed = true;
    for (const id of this.codeIds) this.pool.unload(id);
    // The threads of a lost pool may still be running the code.
    if (!this.pool.loss) for (const build of this.builds) build.release?.();
    this.data.free();
  }

  compile(options: VariantOptions): NativeModule {
    return this.kinds.get(options.only)!.compile(this.source, options);
  }

  async compileAsync(options: VariantOptions, { isOptional }: BuildState): Promise<NativeModule | undefined> {
    const output = await this.kinds.get(options.only)!.compileAsync(this.source, options, isOptional);
    return this.isDestroyed ? undefined : output;
  }

  load(output: NativeModule): HostCode {
    const build = this.codeKind.load(output);
    const [{ description, needs, code }] = build.kernels;
    this.builds.push(build);
    return { id: this.send(code!, description.name), needs };
  }

  /** Gives the code to the pool's threads, and returns its id. */
  private send(executable: Executable, kernelName: string): number {
    const id = this.pool.load(executable, kernelName);
    this.codeIds.push(id);
    return id;
  }

  private placeData(segment: DataSegment): AddressedBuffer {
    const buffer = this.pool.heap.allocateBuffer(segment.bytes, true);
    const memory = this.pool.heap.bytesAt({ start: Number(buffer.address), bytes: segment.bytes });
    if (!buffer.zeroed) memory.fill(0);
    memory.set(initialData(segment, buffer.address));
    return buffer;
  }
}
