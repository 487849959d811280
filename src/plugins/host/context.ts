import type {
  DriverBuffer,
  DriverContext,
  DriverDevice,
  DriverModule,
  DriverQueue,
  MemoryKind,
  ModuleSource,
  QueueOptions,
} from '../contract.js';
import type { CodeKind } from './code-kinds.js';
import { FIRST_VARIANT } from './kernel.js';
import { HostModule } from './module.js';
import type { Pool } from './pool.js';
import { HostQueue } from './queue.js';
import { openSavedImages } from './saved-binary.js';

/** All contexts share one heap, in which the three kinds of memory are the same. */
export class HostContext implements DriverContext {
  private readonly pool: Pool;
  private readonly codeKind: CodeKind;

  constructor(pool: Pool, codeKind: CodeKind) {
    this.pool = pool;
    this.codeKind = codeKind;
  }

  allocate(_device: DriverDevice, _kind: MemoryKind, bytes: number): DriverBuffer {
    this.pool.freeUnused();
    return this.pool.heap.allocateBuffer(bytes);
  }

  wrap(_device: DriverDevice, shared: SharedArrayBuffer): DriverBuffer | undefined {
    this.pool.freeUnused();
    return this.pool.heap.wrap(shared, (free) => this.pool.afterWork(free));
  }

  trim(): void {
    this.pool.trim();
  }

  createQueue(_device: DriverDevice, { profiling }: QueueOptions): DriverQueue {
    return new HostQueue(this.pool, profiling);
  }

  build(_device: DriverDevice, given: ModuleSource): DriverModule {
    const source = openSavedImages(given);
    if (this.pool.loss) throw this.pool.loss;
    return new HostModule(this.pool, this.codeKind, source, this.codeKind.compile(source, FIRST_VARIANT));
  }

  async buildAsync(_device: DriverDevice, given: ModuleSource): Promise<DriverModule> {
    const source = openSavedImages(given);
    if (this.pool.loss) throw this.pool.loss;
    return new HostModule(this.pool, this.codeKind, source, await this.codeKind.compileAsync(source, FIRST_VARIANT));
  }

  reaches(): boolean {
    return true;
  }

  destroy(): void {}
}
