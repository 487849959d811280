/** A kernel that was built from SPIR-V: chooses its variant and its blocks, and fills in its `LaunchHeader`. */

import { type LaunchFacts, LaunchHeader, MAX_THREADS, WARP_SIZE, WIDEST_ACCESS } from '../../codegen/ptx/launch.js';
import { RangeChanges } from '../../compiler/changes.js';
import {
  GENERAL_LOWERING,
  LOWERING_BITS,
  optionsOf,
  SMALL,
  USUAL_LOWERING,
  type Variant,
  type VariantBuilder,
  Variants,
} from '../../compiler/variants.js';
import { OffloadError } from '../../core/error.js';
import { alignUp } from '../../core/numbers.js';
import { type KernelParameter, layOutParameters } from '../../core/parameters.js';
import { addressAt } from '../common.js';
import type { KernelProperties, Launch, PendingBuild } from '../contract.js';
import { isEfficientBlock, shapeBlock } from './blocks.js';
import { Call, type CudaKernel, GRID_LIMITS } from './call.js';
import type { CudaDevice } from './device.js';
import { FactReader, writeKey } from './facts.js';
import type { CudaCode } from './function.js';
import type { Build, VariantOptions } from './generator.js';

/** The threads that pad a grid's last block must have small ids too. */
const LARGEST_SMALL_SIZE = 2 ** 31 - 8 * MAX_THREADS;

/** A kernel whose arguments keep changing in kind must not keep building. */
const MOST_TUNED_VARIANTS = 12;

export class SpirvKernel implements CudaKernel {
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly properties: KernelProperties;
  readonly printFormats: readonly string[] | undefined;
  readonly hasHeavyDoubles: boolean | undefined;
  readonly call: Call;
  /** The variant that came with the module. */
  readonly first: CudaCode;
  private readonly variants: Variants<VariantOptions, Build, CudaCode>;
  private readonly generalKey = [0];
  private readonly tunedKey: number[] = [];
  private tunedCount = 0;
  /** Set once the kernel is prepared. It can run any launch. */
  private general: CudaCode | undefined;
  private readonly device: CudaDevice;
  private readonly observesGroups: boolean;
  private readonly factReader: FactReader;
  /** Byte offsets in the argument block. */
  private readonly header: number;
  private readonly localArguments: number[];
  private readonly headerAddresses: BigUint64Array;
  // The rest describes the latest launch.
  private readonly range = new RangeChanges();
  private groupSizeGiven = false;
  private code: CudaCode | undefined;
  /** What `code` was chosen for. `isFinal` says that no better code will come. */
  private readonly choice = { lowering: 0, isFinal: false };
  private hasSmallSizes = false;
  private isSplit = false;
  private readonly sizes = new Float64Array(3);
  private readonly threads = new Float64Array(3);
  private readonly blocks = new Float64Array(3);
  private readonly firstBlock = new Float64Array(3);

  constructor(
    device: CudaDevice,
    first: CudaCode,
    builder: VariantBuilder<VariantOptions, Build, CudaCode>,
    dataBase: bigint,
  ) {
    const { name, parameters, printFormats, requiredGroupSize, localMemoryBytes, subgroupSize } = first.description;
    this.name = name;
    this.parameters = parameters;
    this.printFormats = printFormats;
    this.hasHeavyDoubles = first.description.hasHeavyDoubles;
    this.device = device;
    this.first = first;
    this.variants = new Variants(first.description, builder, first.relevantMask);
    this.generalVariant(USUAL_LOWERING, false).code = first;
    this.observesGroups = first.observesGroups;
    this.properties = {
      simdWidth: subgroupSize ?? WARP_SIZE,
      width: WARP_SIZE,
      maxGroupSize: MAX_THREADS,
      preferredGroupSize: first.bestThreads,
      requiredGroupSize,
      localMemoryBytes,
    };
    this.factReader = new FactReader(first, device.info.computeUnits);
    const { offsets, bytes } = layOutParameters(parameters);
    this.header = bytes;
    this.localArguments = offsets.filter((_, index) => parameters[index].kind === 'local');
    this.call = new Call(this, LaunchHeader.bytes);
    this.call.localBytes = localMemoryBytes;
    this.headerAddresses = new BigUint64Array(this.call.words.buffer, bytes);
    this.headerAddresses[LaunchHeader.dataBase / 8] = dataBase;
  }

  async finishBuild(): PendingBuild {
    this.general = await this.generalVariant(GENERAL_LOWERING, this.observesGroups).prepare();
  }

  begin(launch: Readonly<Launch>, mayDefer: boolean, mustTune: boolean): PendingBuild | undefined {
    // In the call, offsets have replaced the sizes of local arguments. So a comparison cannot show those to be unchanged.
    const hasNewArguments = this.call.copyArguments(launch.args) || this.localArguments.length > 0;
    if (this.localArguments.length > 0) this.placeLocalMemory();
    if (this.printFormats) this.headerAddresses[LaunchHeader.printBuffer / 8] = addressAt(launch.printBuffer!);
    if (this.range.update(launch) || launch.groupSizeGiven !== this.groupSizeGiven) this.takeRange(launch);
    this.call.words[(this.header + LaunchHeader.dimensions) >> 2] = launch.dimensions;
    if (this.isChosenFor(launch, hasNewArguments)) return undefined;
    const isForced = mustTune || this.factReader.policy === 'always';
    return this.choose(launch, mayDefer && !isForced, isForced);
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

  private takeRange(launch: Readonly<Launch>): void {
    const { call, header, sizes } = this;
    for (let axis = 0; axis < 3; axis++) {
      sizes[axis] = launch.groupCount[axis] * launch.groupSize[axis];
      call.write(header + LaunchHeader.globalSize + 8 * axis, sizes[axis]);
      call.write(header + LaunchHeader.groupCount + 8 * axis, launch.groupCount[axis]);
      call.write(header + LaunchHeader.globalOffset + 8 * axis, launch.globalOffset[axis]);
    }
    this.groupSizeGiven = launch.groupSizeGiven;
    this.hasSmallSizes = Math.max(sizes[0], sizes[1], sizes[2]) <= LARGEST_SMALL_SIZE;
    this.code = undefined;
    this.choice.isFinal = false;
  }

  /** Notes in `choice` what the launch allows, and says whether `code` is still the best code for that. */
  private isChosenFor(launch: Readonly<Launch>, hasNewArguments: boolean): boolean {
    const { choice, variants, call } = this;
    // The preconditions and the facts each watch only the arguments that they read, so that a new float or fault record
    // makes none of them do its work again.
    const lowering = variants.loweringFor(launch, call.words, launch.small && this.hasSmallSizes);
    const hasNewFacts = this.factReader.takeArguments(launch, call, hasNewArguments);
    if (hasNewFacts || lowering !== choice.lowering) choice.isFinal = false;
    choice.lowering = lowering;
    return choice.isFinal;
  }

  private choose(launch: Readonly<Launch>, mayDefer: boolean, mustTune: boolean): PendingBuild | undefined {
    const { choice } = this;
    const facts = choice.lowering & SMALL ? this.factReader.find(launch, this.call, this.sizes) : undefined;
    const variant = facts && this.tunedVariant(launch, facts);
    const tuned = variant && (mustTune ? variant.get(false) : this.optionalCode(variant, mayDefer));
    if (tuned instanceof Promise) return tuned;
    if (tuned) this.use(tuned, launch);
    // Tuned code cannot run a grid that is split.
    let isBest = tuned !== undefined && !this.isSplit;
    if (!isBest) {
      const untuned = this.generalCode(launch, mayDefer, mustTune);
      if (untuned instanceof Promise) return untuned;
      this.use(untuned ?? this.general!, launch);
      isBest = untuned !== undefined && !facts;
    }
    choice.isFinal = isBest && !this.isSplit;
    return undefined;
  }

  private optionalCode(variant: Variant<VariantOptions, Build, CudaCode>, mayDefer: boolean) {
    return this.general ? variant.getIfBuilt(mayDefer) : variant.getOptional(mayDefer);
  }

  private tunedVariant(launch: Readonly<Launch>, facts: LaunchFacts) {
    const { variants, choice } = this;
    facts.disjoint = variants.overlap.isDisjoint(this.call.words, launch.extents);
    const known = variants.find(writeKey(this.tunedKey, facts, choice.lowering));
    if (known || this.tunedCount === MOST_TUNED_VARIANTS) return known;
    this.tunedCount++;
    return variants.add(this.tunedKey, { ...optionsOf(choice.lowering), facts });
  }

  /**
   * A group too large for the usual code's registers gets code that was built to use fewer. A prepared kernel
   * gives undefined for code that is not ready, unless the choice `isForGood`.
   */
  private generalCode({ groupSize }: Readonly<Launch>, mayDefer: boolean, isForGood: boolean) {
    const { lowering } = this.choice;
    const threads = this.observesGroups ? groupSize[0] * groupSize[1] * groupSize[2] : 1;
    const mayFallBack = this.general !== undefined && !isForGood;
    const plain = this.generalVariant(lowering, false);
    const usual = mayFallBack ? plain.getIfBuilt(mayDefer) : plain.get(mayDefer);
    if (!usual || usual instanceof Promise || threads <= usual.maxThreads) return usual;
    const frugal = this.generalVariant(lowering, true);
    return mayFallBack ? frugal.getIfBuilt(mayDefer) : frugal.get(mayDefer);
  }

  private generalVariant(lowering: number, anyGroupSize: boolean) {
    const { variants, generalKey: key } = this;
    key[0] = lowering | (Number(anyGroupSize) << LOWERING_BITS);
    return variants.find(key) ?? variants.add(key, { ...optionsOf(lowering), anyGroupSize });
  }

  private use(code: CudaCode, { groupSize, groupSizeGiven }: Readonly<Launch>): void {
    if (code === this.code && !this.isSplit) return;
    const { call, threads, blocks } = this;
    const { block } = call;
    this.code = code;
    call.function = code.function;
    call.mayStartEarly = code.mayStartEarly;
    for (let axis = 0; axis < 3; axis++) {
      threads[axis] = Math.ceil(this.sizes[axis] / (axis === code.mergeAxis ? code.itemsPerThread : 1));
      block[axis] = groupSize[axis];
    }
    const given = block[0] * block[1] * block[2];
    if (this.observesGroups) {
      block[0] /= code.itemsPerThread;
    } else if (!groupSizeGiven || !isEfficientBlock(given) || given > code.maxThreads) {
      shapeBlock(block, threads, code, this.device.info.computeUnits);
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
