/** A kernel that was built from SPIR-V: chooses its variant and its blocks, and fills in its `LaunchHeader`. */

import { LaunchHeader, MAX_THREADS, type PtxKernel, WARP_SIZE, WIDEST_ACCESS } from '../../codegen/ptx/launch.js';
import { PreconditionCheck } from '../../compiler/precondition.js';
import { OffloadError } from '../../core/error.js';
import { alignUp } from '../../core/numbers.js';
import { type KernelParameter, layOutParameters } from '../../core/parameters.js';
import { addressAt } from '../common.js';
import type { KernelProperties, Launch, PendingBuild } from '../contract.js';
import { isEfficientBlock, shapeBlock } from './blocks.js';
import { Call, type CudaKernel, GRID_LIMITS, type Patience } from './call.js';
import type { CudaDevice } from './device.js';
import { FactFinder } from './facts.js';
import type { Variant, Variants } from './variants.js';

/** The threads that pad a grid's last block must have small ids too. */
const LARGEST_SMALL_SIZE = 2 ** 31 - 8 * MAX_THREADS;

type Range = Pick<Launch, 'groupCount' | 'groupSize' | 'globalOffset' | 'dimensions' | 'groupSizeGiven'>;

export class SpirvKernel implements CudaKernel {
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly properties: KernelProperties;
  readonly printFormats: readonly string[] | undefined;
  readonly call: Call;
  readonly variants: Variants;
  private readonly device: CudaDevice;
  private readonly observesGroups: boolean;
  private readonly precondition: PreconditionCheck;
  private readonly factFinder: FactFinder;
  /** Byte offsets in the argument block. */
  private readonly header: number;
  private readonly localArguments: number[];
  private readonly headerAddresses: BigUint64Array;
  // Of the launch in hand.
  private readonly range: Range = {
    groupCount: [0, 0, 0],
    groupSize: [0, 0, 0],
    globalOffset: [0, 0, 0],
    dimensions: 0,
    groupSizeGiven: false,
  };
  private variant: Variant | undefined;
  /** What `variant` was chosen for, and whether no better code for that is on its way. */
  private readonly choice = { small: false, settled: false, isFinal: false };
  private hasSmallSizes = false;
  private isSplit = false;
  private readonly sizes = new Float64Array(3);
  private readonly threads = new Float64Array(3);
  private readonly blocks = new Float64Array(3);
  private readonly firstBlock = new Float64Array(3);

  constructor(device: CudaDevice, kernel: PtxKernel, variants: Variants, dataBase: bigint) {
    const { name, parameters, printFormats, precondition, requiredGroupSize, localMemoryBytes, subgroupSize } =
      kernel.description;
    this.name = name;
    this.parameters = parameters;
    this.printFormats = printFormats;
    this.precondition = new PreconditionCheck(precondition);
    this.device = device;
    this.variants = variants;
    this.observesGroups = kernel.observesGroups;
    this.properties = {
      simdWidth: subgroupSize ?? WARP_SIZE,
      width: WARP_SIZE,
      maxGroupSize: MAX_THREADS,
      preferredGroupSize: variants.first.bestThreads,
      requiredGroupSize,
      localMemoryBytes,
    };
    this.factFinder = new FactFinder(kernel, device.info.computeUnits);
    const { offsets, bytes } = layOutParameters(parameters);
    this.header = bytes;
    this.localArguments = offsets.filter((_, index) => parameters[index].kind === 'local');
    this.call = new Call(this, LaunchHeader.bytes);
    this.call.localBytes = localMemoryBytes;
    this.headerAddresses = new BigUint64Array(this.call.words.buffer, bytes);
    this.headerAddresses[LaunchHeader.dataBase / 8] = dataBase;
  }

  begin(launch: Readonly<Launch>, patience: Patience): PendingBuild | undefined {
    // The sizes of local arguments are compared with the offsets that replaced them, which proves nothing.
    const hasNewArguments = this.call.copyArguments(launch.args) || this.localArguments.length > 0;
    if (this.localArguments.length > 0) this.placeLocalMemory();
    if (this.printFormats) this.headerAddresses[LaunchHeader.printBuffer / 8] = addressAt(launch.printBuffer!);
    if (!this.hasRange(launch)) this.takeRange(launch);
    return this.isChosenFor(launch, hasNewArguments) ? undefined : this.choose(launch, patience);
  }

  advance(): boolean {
    if (!this.isSplit) return false;
    for (let axis = 0; axis < 3; axis++) {
      this.firstBlock[axis] += GRID_LIMITS[axis];
      if (this.firstBlock[axis] < this.blocks[axis]) {
        this.placeGrid();
        return true;
      }
      this.firstBlock[axis] = 0;
    }
    return false;
  }

  /** Most launches repeat the range of the one before, and the call still holds what follows from that. */
  private hasRange({ groupCount, groupSize, globalOffset, dimensions, groupSizeGiven }: Readonly<Launch>): boolean {
    const { range } = this;
    for (let axis = 0; axis < 3; axis++) {
      if (range.groupCount[axis] !== groupCount[axis] || range.groupSize[axis] !== groupSize[axis]) return false;
      if (range.globalOffset[axis] !== globalOffset[axis]) return false;
    }
    return range.dimensions === dimensions && range.groupSizeGiven === groupSizeGiven;
  }

  private takeRange(launch: Readonly<Launch>): void {
    const { call, header, range, sizes } = this;
    for (let axis = 0; axis < 3; axis++) {
      range.groupCount[axis] = launch.groupCount[axis];
      range.groupSize[axis] = launch.groupSize[axis];
      range.globalOffset[axis] = launch.globalOffset[axis];
      sizes[axis] = launch.groupCount[axis] * launch.groupSize[axis];
      call.write(header + LaunchHeader.globalSize + 8 * axis, sizes[axis]);
      call.write(header + LaunchHeader.groupCount + 8 * axis, launch.groupCount[axis]);
      call.write(header + LaunchHeader.globalOffset + 8 * axis, launch.globalOffset[axis]);
    }
    range.dimensions = launch.dimensions;
    range.groupSizeGiven = launch.groupSizeGiven;
    call.write(header + LaunchHeader.dimensions, launch.dimensions);
    this.hasSmallSizes = Math.max(sizes[0], sizes[1], sizes[2]) <= LARGEST_SMALL_SIZE;
    this.variant = undefined;
    this.choice.isFinal = false;
  }

  /** Notes in `choice` what the launch allows, and says whether `variant` is still the best code for that. */
  private isChosenFor(launch: Readonly<Launch>, hasNewArguments: boolean): boolean {
    const { choice } = this;
    const small = launch.small && this.hasSmallSizes;
    // An exact repeat is the cheapest to tell. Otherwise the precondition and the facts each watch the arguments that they
    // read, so a new float or fault record costs neither a new answer.
    const isRepeat = choice.isFinal && !hasNewArguments && small === choice.small;
    const settled = isRepeat ? choice.settled : small && this.precondition.holds(launch);
    const hasNewFacts = this.factFinder.takeArguments(launch, this.call);
    if (hasNewFacts || small !== choice.small || settled !== choice.settled) choice.isFinal = false;
    choice.small = small;
    choice.settled = settled;
    return choice.isFinal;
  }

  private choose(launch: Readonly<Launch>, patience: Patience): PendingBuild | undefined {
    const { variants, factFinder, choice } = this;
    const { small, settled } = choice;
    const facts = small ? factFinder.find(launch, this.call, this.sizes) : undefined;
    const tuned = facts && variants.forFacts(facts, settled, factFinder.policy === 'always' ? 'best' : patience);
    if (tuned instanceof Promise) return tuned;
    if (tuned) this.use(tuned, launch);
    const isTuned = tuned !== undefined && !this.isSplit;
    if (!isTuned) {
      const { groupSize } = launch;
      const threads = this.observesGroups ? groupSize[0] * groupSize[1] * groupSize[2] : 1;
      this.use(variants.forAny(small, settled, threads), launch);
    }
    choice.isFinal = (isTuned || !facts) && !this.isSplit;
    return undefined;
  }

  private use(variant: Variant, { groupSize, groupSizeGiven }: Readonly<Launch>): void {
    if (variant === this.variant && !this.isSplit) return;
    const { call, threads, blocks } = this;
    const { block } = call;
    this.variant = variant;
    call.function = variant.function;
    call.mayStartEarly = variant.mayStartEarly;
    for (let axis = 0; axis < 3; axis++) {
      threads[axis] = Math.ceil(this.sizes[axis] / (axis === variant.mergeAxis ? variant.itemsPerThread : 1));
      block[axis] = groupSize[axis];
    }
    const given = block[0] * block[1] * block[2];
    if (this.observesGroups) {
      block[0] /= variant.itemsPerThread;
    } else if (!groupSizeGiven || !isEfficientBlock(given) || given > variant.maxThreads) {
      shapeBlock(block, threads, variant, this.device.info.computeUnits);
    }
    this.isSplit = false;
    for (let axis = 0; axis < 3; axis++) {
      blocks[axis] = Math.ceil(threads[axis] / block[axis]);
      this.isSplit ||= blocks[axis] > GRID_LIMITS[axis];
      this.firstBlock[axis] = 0;
    }
    this.placeGrid();
  }

  private placeGrid(): void {
    for (let axis = 0; axis < 3; axis++) {
      this.call.grid[axis] = Math.min(this.blocks[axis] - this.firstBlock[axis], GRID_LIMITS[axis]);
      this.call.write(this.header + LaunchHeader.firstGroup + 8 * axis, this.firstBlock[axis]);
    }
  }

  /** Turns the size of each local memory argument into its offset, after the kernel's own local memory. */
  private placeLocalMemory(): void {
    const { call, localArguments } = this;
    let end = this.properties.localMemoryBytes;
    for (let index = 0; index < localArguments.length; index++) {
      const start = alignUp(end, WIDEST_ACCESS);
      end = start + call.read(localArguments[index]);
      call.write(localArguments[index], start);
    }
    const limit = this.device.info.localMemoryBytes;
    if (end > limit) {
      const need = `Kernel "${this.name}" needs ${end} bytes of local memory, with each argument aligned to ${WIDEST_ACCESS}`;
      throw new OffloadError('INVALID_ARGUMENT', `${need}, and ${this.device.name} has ${limit}. Ask for less.`);
    }
    call.localBytes = end;
  }
}
