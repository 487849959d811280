import { availableParallelism, cpus } from 'node:os';
import { MAX_GROUP_SIZE, SUBGROUP_SIZES } from '../../codegen/vector/module.js';
import { OffloadError } from '../../core/error.js';
import { ALL_CAPABILITIES, forcesSoftF64 } from '../common.js';
import type { DeviceInfo, Driver, DriverContext, DriverDevice, Plugin } from '../contract.js';
import { chooseCodeKind } from './code-kinds.js';
import { HostContext } from './context.js';
import { Heap, heapLimits } from './heap.js';
import { availableBytes } from './memory/system.js';
import { Pool } from './pool.js';
import { hostBinaries } from './saved-binary.js';

const MOST_THREADS = 1024;
const LOCAL_MEMORY_BYTES = 256 * 1024;
/** Freeing is cheap here, so the pools need not keep a share of all memory. */
const TUNING = { pools: { device: { maxChunkBytes: 2 ** 20, capacity: 4, poolBytes: 256 * 2 ** 20 } } };

function chooseThreadCount(): number {
  const setting = process.env.OFFLANE_HOST_THREADS;
  if (!setting) return availableParallelism();
  const count = Number(setting);
  if (Number.isInteger(count) && count >= 1 && count <= MOST_THREADS) return count;
  throw new OffloadError(
    'INVALID_ARGUMENT',
    `OFFLANE_HOST_THREADS is "${setting}", but must be a whole number from 1 to ${MOST_THREADS}.`,
  );
}

class HostDriver implements Driver {
  readonly name = 'Offlane host';
  readonly driverVersion = process.versions.node;
  readonly apiVersion = '1.0';
  readonly extensions = new Map<string, string>();
  readonly features = { globalOffset: true };
  readonly devices: DriverDevice[];
  private readonly threadCount = chooseThreadCount();
  private readonly codeKind = chooseCodeKind();
  private heap: Heap | undefined;
  private pool: Pool | undefined;

  constructor() {
    const name = cpus()[0]?.model.trim() || 'CPU';
    const { memoryBytes, maxAllocationBytes } = heapLimits(this.codeKind.heap ?? {});
    const info: DeviceInfo = {
      type: 'cpu',
      vendor: name.match(/AMD|Intel|Apple/)?.[0] ?? 'unknown',
      architecture: process.arch,
      code: this.codeKind.name,
      discrete: false,
      computeUnits: this.threadCount,
      threadsPerComputeUnit: 1,
      memoryBytes,
      maxAllocationBytes,
      localMemoryBytes: LOCAL_MEMORY_BYTES,
      maxGroupSize: MAX_GROUP_SIZE,
      maxGroupSizes: [MAX_GROUP_SIZE, MAX_GROUP_SIZE, MAX_GROUP_SIZE],
      subgroupSizes: [...SUBGROUP_SIZES],
      f16: true,
      f64: !forcesSoftF64(),
      atomics64: true,
    };
    const freeMemoryBytes = () =>
      Math.max(0, Math.min(memoryBytes - (this.heap?.allocatedBytes ?? 0), availableBytes()));
    const claims = (bytes: Uint8Array) => hostBinaries.matches(bytes);
    this.devices = [
      { name, info, capabilities: ALL_CAPABILITIES, subDevices: [], tuning: TUNING, claims, freeMemoryBytes },
    ];
  }

  /** Contexts share a pool until it is lost. The next context then gets a new one, over the same heap. */
  createContext(): DriverContext {
    const prefersFar = process.env.OFFLANE_HOST_FAR === '1';
    this.heap ??= new Heap({ ...this.codeKind.heap, threads: this.threadCount, prefersFar });
    if (!this.pool || this.pool.loss) this.pool = new Pool(this.heap, this.heap.threads);
    return new HostContext(this.pool, this.codeKind);
  }
}

export const hostPlugin: Plugin = {
  backend: 'host',
  deviceType: 'cpu',
  discover: () => ({ drivers: [new HostDriver()] }),
};
