/** The device code of an OpenMP program, built for one device. */
import { buildAsync } from '../../compiler/build.js';
import type { DataSegment } from '../../compiler/lowered.js';
import { OffloadError } from '../../core/error.js';
import { u8 } from '../../core/types.js';
import type { ImageArgument } from '../../runtime/api/arguments.js';
import type { DeviceArray } from '../../runtime/api/array.js';
import type { Program, ProgramKernel } from '../../runtime/api/program.js';
import type { Queue } from '../../runtime/api/queue.js';
import { localMemory } from '../../runtime/launch/local-memory.js';
import type { Range } from '../../runtime/launch/range.js';
import { argumentsOf } from './formula.js';
import { generator } from './generate.js';
import { chooseGrid, chooseLeague, padded, type RegionRequest } from './geometry.js';
import {
  EXCHANGE_BYTES_PER_THREAD,
  HEAP_SIZE_OFFSET,
  type LinkedImage,
  type LinkedKernel,
  type LinkedRegion,
  SCRATCH_HEADER_BYTES,
  type Surroundings,
} from './linked.js';

export type { RegionRequest, Surroundings };

export interface Launched {
  teams: number;
  threads: number;
  mode: 'SPMD' | 'generic';
}

type Bytes = DeviceArray<typeof u8>;

const SIZES = {
  LIBOMPTARGET_HEAP_SIZE: { least: 4096, usual: 2 ** 26, most: 2 ** 36 },
  LIBOMPTARGET_STACK_SIZE: { least: 16, usual: 2 ** 13, most: 2 ** 18 },
};

function sizeFrom(variable: keyof typeof SIZES): number {
  const { least, usual, most } = SIZES[variable];
  const text = process.env[variable];
  const bytes = text ? Number(text) : usual;
  if (Number.isInteger(bytes) && bytes >= least && bytes <= most) return bytes;
  throw new OffloadError(
    'INVALID_ARGUMENT',
    `${variable} is ${JSON.stringify(text)}, not a number of bytes from ${least} to ${most}`,
  );
}

function relocated({ initialiser, relocations }: DataSegment, base: bigint): Uint8Array {
  const bytes = initialiser.slice();
  const view = new DataView(bytes.buffer);
  for (const offset of relocations) view.setBigUint64(offset, view.getBigUint64(offset, true) + base, true);
  return bytes;
}

/** How a region was last launched. A program mostly repeats that, with other arrays at most. */
interface Plan {
  linked: LinkedKernel;
  kernel: ProgramKernel;
  range: Range;
  /** The kernel's arguments, which end with the region's own. */
  list: ImageArgument[];
  launched: Launched;
  request: RegionRequest;
  /** The arguments that the choice of kernel and range depended on. */
  sizes: { at: number; value: bigint }[];
}

const SCRATCH_PLACE = 1;

function suits(
  { request, sizes }: Plan,
  args: readonly bigint[],
  { teams, threadLimit, tripCount }: RegionRequest,
): boolean {
  const isSame = request.teams === teams && request.threadLimit === threadLimit && request.tripCount === tripCount;
  return isSame && sizes.every(({ at, value }) => args[at] === value);
}

export class DeviceImage {
  readonly #queue: Queue;
  readonly #linked: LinkedImage;
  /** Each kernel is a program of its own, built at its first launch. So the variables lie outside them all. */
  readonly #programs = new Map<LinkedKernel, Promise<Program>>();
  readonly #plans = new Map<string, Plan>();
  readonly #data: Bytes;
  #scratch: Bytes | undefined;
  #heap: Bytes | undefined;

  private constructor(queue: Queue, linked: LinkedImage) {
    const { data } = linked;
    this.#queue = queue;
    this.#linked = linked;
    this.#data = this.#allocate(Math.max(data.bytes, 1));
    queue.copy(this.#data.subarray(0, data.initialiser.length), relocated(data, this.#data.address));
  }

  /** `bytes` is an image as the program registers it, in any container. Every region runs on `queue`, which is in order. */
  static async open(
    queue: Queue,
    bytes: Uint8Array,
    { deviceNumber, deviceCount }: Surroundings,
  ): Promise<DeviceImage> {
    const source = {
      images: [{ format: 'native' as const, bytes, options: '' }],
      specConstants: new Map(),
      buildOptions: '',
    };
    const options = { deviceNumber, deviceCount, stackBytes: sizeFrom('LIBOMPTARGET_STACK_SIZE') };
    return new DeviceImage(queue, await buildAsync(generator, source, options));
  }

  /**
   * Resolves once a region is enqueued, and rejects if it cannot run. Each argument is a device address or the bits of a
   * scalar. The launch environment, which is the kernel's first parameter, is not among them.
   */
  async launch(name: string, args: readonly bigint[], request: RegionRequest): Promise<Launched> {
    let plan = this.#plans.get(name);
    if (!plan || !suits(plan, args, request)) plan = await this.#plan(name, args, request);
    const { kernel, range, list, linked, launched } = plan;
    // Another region may have needed more scratch memory, and so replaced it.
    list[SCRATCH_PLACE] = this.#scratchFor(linked, launched.teams);
    for (let at = 0; at < args.length; at++) list[list.length - args.length + at] = args[at];
    this.#queue.launch(kernel, range, list);
    return launched;
  }

  /** A `declare target` variable, or undefined if the image has none of that name. */
  global(name: string): Bytes | undefined {
    if (this.#linked.ambiguousNames.has(name)) {
      const remedy = 'Rename one, or link with -Xoffload-linker --create-library';
      throw new OffloadError('UNSUPPORTED', `the device code has several variables named ${name}. ${remedy}`);
    }
    const symbol = this.#linked.data.symbols.get(name);
    return symbol && this.#data.subarray(symbol.offset, symbol.offset + symbol.bytes);
  }

  dispose(): void {
    for (const program of this.#programs.values())
      program.then(
        (built) => built.dispose(),
        () => {},
      );
    for (const array of [this.#data, this.#scratch, this.#heap]) array?.dispose();
  }

  async #build(name: string, linked: LinkedKernel): Promise<ProgramKernel> {
    const { context, device } = this.#queue;
    if (!this.#programs.has(linked)) this.#programs.set(linked, context.loadProgram(linked.spirv, { device }));
    return (await this.#programs.get(linked)!).kernel(name);
  }

  async #choose(name: string, { groups, thin }: LinkedRegion, args: readonly bigint[], request: RegionRequest) {
    for (const linked of thin) {
      const grid = chooseGrid(linked, args, request);
      if (!grid) continue;
      const teams = grid.reduce((product, size) => product * size);
      return { linked, kernel: await this.#build(name, linked), range: padded(grid), teams, threads: 1, size: grid[0] };
    }
    const kernel = await this.#build(name, groups);
    const { teams, threads, threadLimit } = chooseLeague(groups, request, this.#queue.device.info, kernel.properties);
    return {
      linked: groups,
      kernel,
      range: { global: teams * threads, local: threads },
      teams,
      threads,
      size: threadLimit,
    };
  }

  async #plan(name: string, args: readonly bigint[], request: RegionRequest): Promise<Plan> {
    const region = this.#regionNamed(name, args.length);
    const { linked, kernel, range, teams, threads, size } = await this.#choose(name, region, args, request);
    const memory = [linked.usesData ? this.#data : null, null, linked.usesHeap ? this.#openHeap() : null];
    const exchange = linked.usesExchange ? [localMemory(threads * EXCHANGE_BYTES_PER_THREAD)] : [];
    const sizing = new Set(region.thin.flatMap(({ spans = [] }) => spans.flatMap(argumentsOf)));
    const plan: Plan = {
      linked,
      kernel,
      range,
      list: [...memory, size, ...exchange, ...args],
      launched: { teams, threads, mode: linked.isSpmd ? 'SPMD' : 'generic' },
      request: { ...request },
      sizes: [...sizing].map((at) => ({ at, value: args[at] })),
    };
    this.#plans.set(name, plan);
    return plan;
  }

  #regionNamed(name: string, argumentCount: number): LinkedRegion {
    const region = this.#linked.regions.get(name);
    if (!region) throw new OffloadError('INVALID_IMAGE', 'the device code does not have it');
    if ('problem' in region) throw new OffloadError(region.code, region.problem);
    if (region.argumentCount === argumentCount) return region;
    throw new OffloadError(
      'INVALID_IMAGE',
      `its device code takes ${region.argumentCount} arguments, and the host gives ${argumentCount}`,
    );
  }

  #allocate(bytes: number): Bytes {
    return this.#queue.context.alloc(u8, bytes, { device: this.#queue.device });
  }

  #scratchFor({ usesHeader, scratchBytesPerTeam }: LinkedKernel, teams: number): Bytes | null {
    if (!usesHeader && scratchBytesPerTeam === 0) return null;
    const bytes = SCRATCH_HEADER_BYTES + teams * scratchBytesPerTeam;
    if (!this.#scratch || this.#scratch.length < bytes) {
      this.#scratch?.dispose();
      this.#scratch = undefined;
      this.#scratch = this.#allocate(bytes);
    }
    return this.#scratch;
  }

  #openHeap(): Bytes {
    if (!this.#heap) {
      this.#heap = this.#allocate(sizeFrom('LIBOMPTARGET_HEAP_SIZE'));
      this.#queue.copy(
        this.#heap.subarray(HEAP_SIZE_OFFSET, HEAP_SIZE_OFFSET + 8),
        new Uint8Array(BigUint64Array.of(BigInt(this.#heap.length)).buffer),
      );
    }
    return this.#heap;
  }
}
