import type { DataSegment, ProgramSource } from '../../compiler/lowered.js';
import type { AddressedBuffer } from '../common.js';
import type { DriverKernel, DriverModule } from '../contract.js';
import { packBundle } from './bundle.js';
import type { Build, CodeKind } from './code-kinds.js';
import { HostKernel } from './kernel.js';
import type { Pool } from './pool.js';
import type { Executable } from './protocol.js';
import type { Variant, VariantBuilder } from './variant.js';

export class HostModule implements DriverModule {
  readonly kernelNames: readonly string[];
  readonly signatureSource: Uint8Array;
  private readonly pool: Pool;
  private readonly codeKind: CodeKind;
  private readonly source: ProgramSource;
  private readonly compiled: Build;
  private readonly data: AddressedBuffer;
  private readonly codes: number[] = [];
  private readonly builds: Build[];
  private readonly mayBlock: boolean;
  private isDestroyed = false;

  /** `mayBlock` says whether a launch that needs more code builds it on the spot. */
  constructor(pool: Pool, codeKind: CodeKind, source: ProgramSource, compiled: Build, mayBlock: boolean) {
    this.mayBlock = mayBlock;
    this.pool = pool;
    this.codeKind = codeKind;
    this.source = source;
    this.compiled = compiled;
    this.builds = [compiled];
    this.kernelNames = compiled.kernels.map(({ description }) => description.name);
    this.signatureSource = source.images[0].bytes;
    this.data = this.placeData(compiled.data);
  }

  kernel(name: string): DriverKernel {
    const { codeKind, source } = this;
    const { description, needs, code } = this.compiled.kernels[this.kernelNames.indexOf(name)];
    if (needs.steps === Infinity) this.pool.warmUp();
    const builder: VariantBuilder = { now: (options) => this.adopt(codeKind.build(source, options)) };
    if (!this.mayBlock) {
      builder.later = async (options, isWanted) => {
        const build = await codeKind.buildAsync(source, options);
        if (isWanted() && !this.isDestroyed) return this.adopt(build);
        build.release?.();
        return undefined;
      };
    }
    return new HostKernel(
      description,
      Number(this.data.address),
      { needs, code: code && this.load(code, name) },
      builder,
    );
  }

  global(name: string): ReturnType<DriverModule['global']> {
    const symbol = this.compiled.data.symbols.get(name);
    return symbol && { buffer: this.data, ...symbol };
  }

  nativeBinary(): Uint8Array {
    return packBundle(this.source);
  }

  destroy(): void {
    this.isDestroyed = true;
    for (const code of this.codes) this.pool.unload(code);
    // The threads of a lost pool may still be running the code.
    if (!this.pool.loss) for (const build of this.builds) build.release?.();
    this.data.free();
  }

  /** Takes the build of one kernel. */
  private adopt(build: Build): Variant {
    const [{ description, needs, code }] = build.kernels;
    this.builds.push(build);
    return { code: this.load(code!, description.name), needs };
  }

  private load(executable: Executable, kernelName: string): number {
    const code = this.pool.load(executable, kernelName);
    this.codes.push(code);
    return code;
  }

  private placeData({ bytes, initialiser, relocations }: DataSegment): AddressedBuffer {
    const buffer = this.pool.heap.allocateBuffer(bytes);
    const memory = this.pool.heap.bytesAt({ start: Number(buffer.address), bytes });
    if (!buffer.zeroed) memory.fill(0);
    memory.set(initialiser);
    const view = new DataView(memory.buffer, memory.byteOffset, bytes);
    for (const at of relocations) view.setBigUint64(at, view.getBigUint64(at, true) + buffer.address, true);
    return buffer;
  }
}
