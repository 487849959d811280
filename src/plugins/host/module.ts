import type { CompiledKernel } from '../../codegen/vector/module.js';
import type { DataSegment, ProgramSource } from '../../compiler/lowered.js';
import type { DriverKernel, DriverModule } from '../contract.js';
import { packBundle } from './bundle.js';
import type { Build, CodeKind } from './code-kinds.js';
import type { Span } from './heap.js';
import { HostKernel, type Variant } from './kernel.js';
import type { Pool } from './pool.js';
import type { Executable } from './protocol.js';

export class HostModule implements DriverModule {
  readonly kernelNames: readonly string[];
  readonly signatureSource: Uint8Array;
  private readonly pool: Pool;
  private readonly codeKind: CodeKind;
  private readonly source: ProgramSource;
  private readonly compiled: Build;
  private readonly data: Span;
  private readonly codes: number[] = [];
  private readonly builds: Build[];

  constructor(pool: Pool, codeKind: CodeKind, source: ProgramSource, compiled: Build) {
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
    const first = this.compiled.kernels[this.kernelNames.indexOf(name)];
    return new HostKernel(first.description, this.data.start, this.load(first), (options) => {
      const variant = this.codeKind.build(this.source, options);
      this.builds.push(variant);
      return this.load(variant.kernels[0]);
    });
  }

  global(name: string): { address: bigint; bytes: number } | undefined {
    const symbol = this.compiled.data.symbols.get(name);
    return symbol && { address: BigInt(this.data.start + symbol.offset), bytes: symbol.bytes };
  }

  nativeBinary(): Uint8Array {
    return packBundle(this.source);
  }

  destroy(): void {
    for (const code of this.codes) this.pool.unload(code);
    // The threads of a lost pool may still be running the code.
    if (!this.pool.loss) for (const build of this.builds) build.release?.();
    this.pool.heap.free(this.data);
  }

  private load({ description, needs, code: executable }: CompiledKernel<Executable>): Variant {
    const code = this.pool.load(executable, description.name);
    this.codes.push(code);
    return { code, needs, precondition: description.precondition };
  }

  private placeData({ bytes, initialiser, relocations }: DataSegment): Span {
    const span = this.pool.heap.allocate(bytes);
    const memory = this.pool.heap.bytesAt(span);
    if (!span.zeroed) memory.fill(0);
    memory.set(initialiser);
    const view = new DataView(memory.buffer, span.start, span.bytes);
    for (const at of relocations) view.setBigUint64(at, view.getBigUint64(at, true) + BigInt(span.start), true);
    return span;
  }
}
