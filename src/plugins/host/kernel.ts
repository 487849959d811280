import { MOST_ARGUMENT_BYTES, SCRATCH_ALIGNMENT } from '../../codegen/lanes/frame.js';
import { MAX_GROUP_SIZE, type VariantOptions } from '../../codegen/vector/module.js';
import type { ScratchNeeds } from '../../codegen/vector/vectorise.js';
import type { KernelDescription } from '../../compiler/lowered.js';
import { PreconditionCheck } from '../../compiler/precondition.js';
import { OffloadError } from '../../core/error.js';
import { alignUp, floorToPowerOfTwo } from '../../core/numbers.js';
import { type KernelParameter, layOutParameters } from '../../core/parameters.js';
import type { DriverKernel, KernelProperties, Launch, PendingBuild } from '../contract.js';
import { PREFERRED_GROUP_SIZE, rowLengthFor } from './regroup.js';
import { LazyVariant, type Variant, type VariantBuilder } from './variant.js';

/** What a module builds at once. Nearly every launch can run it. */
export const FIRST_VARIANT: VariantOptions = { small: true, settle: true, layout: 'rows' };

/** What a launch can promise, from the most to the least. */
const PROMISES = [{ small: true, settle: true }, { small: true }, { small: false }];
const [SETTLED, SMALL, ANY] = PROMISES.keys();

/** How work-items can be dealt to lanes. Eight lanes are the fewest that still have x86's fused multiply-add. */
const DEALS = {
  rows: { layout: 'rows' },
  shortRows: { layout: 'rows', mostLanes: 8 },
  packed: { layout: 'packed' },
} as const;
type Deal = keyof typeof DEALS;

/** A group with barriers has private memory for all its work-items at once, so a lot of it limits the group's size. */
const MOST_PRIVATE_BYTES_PER_GROUP = 32 * 2 ** 20;

export class HostKernel implements DriverKernel {
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly properties: KernelProperties;
  readonly printFormats: readonly string[] | undefined;
  readonly argumentBytes: number;
  readonly dataBase: number;
  private readonly observesSubgroups: boolean;
  private readonly localArguments: number[];
  private readonly variants: Record<Deal, LazyVariant[]>;
  private readonly needs: ScratchNeeds;
  private readonly precondition: PreconditionCheck;
  private readonly builder: VariantBuilder;

  /** `first` has no code if its module left that for later. `builder` makes a variant at the launch that needs it. */
  constructor(
    description: KernelDescription,
    dataBase: number,
    first: Partial<Variant> & Pick<Variant, 'needs'>,
    builder: VariantBuilder,
  ) {
    const { name, parameters, requiredGroupSize, localMemoryBytes } = description;
    const { offsets, bytes } = layOutParameters(parameters);
    if (bytes > MOST_ARGUMENT_BYTES) {
      throw new OffloadError(
        'UNSUPPORTED',
        `Kernel "${name}" takes ${bytes} bytes of arguments, and the host allows ${MOST_ARGUMENT_BYTES}. Pass large values in an array.`,
      );
    }
    this.name = name;
    this.parameters = parameters;
    this.printFormats = description.printFormats;
    this.argumentBytes = bytes;
    this.dataBase = dataBase;
    this.observesSubgroups = description.subgroupSize !== undefined;
    this.localArguments = offsets.filter((_, index) => parameters[index].kind === 'local');
    const built = first.code === undefined ? undefined : (first as Variant);
    this.variants = {
      rows: [new LazyVariant(builder, { ...FIRST_VARIANT, only: name }, built)],
      shortRows: [],
      packed: [],
    };
    this.needs = first.needs;
    this.precondition = new PreconditionCheck(description.precondition);
    this.builder = builder;

    const { width, regionCount, privateBytes } = first.needs;
    const fitting = regionCount > 1 ? floorToPowerOfTwo(MOST_PRIVATE_BYTES_PER_GROUP / privateBytes) : Infinity;
    const maxGroupSize = Math.max(width, Math.min(MAX_GROUP_SIZE, fitting));
    const preferredGroupSize = Math.min(maxGroupSize, PREFERRED_GROUP_SIZE);
    this.properties = {
      simdWidth: width,
      width,
      maxGroupSize,
      preferredGroupSize,
      requiredGroupSize,
      localMemoryBytes,
    };
  }

  variantFor(launch: Launch, threads: number, mayDefer: boolean): Variant | PendingBuild {
    const deal = this.dealFor(launch, threads);
    const settles = launch.small && this.precondition.holds(launch);
    const promise = settles ? SETTLED : launch.small ? SMALL : ANY;
    const variants = this.variants[deal];
    variants[promise] ??= new LazyVariant(this.builder, { ...PROMISES[promise], ...DEALS[deal], only: this.name });
    return variants[promise].get(mayDefer);
  }

  /** The kernel's own local memory, and then that of its arguments. */
  localBytes(args: Uint8Array): number {
    let end = this.properties.localMemoryBytes;
    for (const offset of this.localArguments) end = alignUp(end, SCRATCH_ALIGNMENT) + readWord(args, offset);
    return end;
  }

  /** Copies the arguments, with the size of each local one replaced by its place. */
  writeArguments(args: Uint8Array, words: Int32Array, at: number): void {
    for (let offset = 0; offset < this.argumentBytes; offset += 4) words[at + offset / 4] = readWord(args, offset);
    let end = this.properties.localMemoryBytes;
    for (const offset of this.localArguments) {
      words[at + offset / 4] = alignUp(end, SCRATCH_ALIGNMENT);
      end = words[at + offset / 4] + readWord(args, offset);
    }
  }

  /**
   * Subgroups must be runs of the linear id. Other kernels are packed only where rows would leave most lanes idle even in
   * a narrow vector, since packed lanes reach memory one by one.
   */
  private dealFor(launch: Launch, threads: number): Deal {
    const { groupSize } = launch;
    const { width } = this.properties;
    if (groupSize[1] * groupSize[2] === 1) return 'rows';
    if (this.observesSubgroups) return groupSize[0] % width === 0 ? 'rows' : 'packed';
    if (rowLengthFor(this.needs, launch, threads) * 2 >= width) return 'rows';
    return groupSize[0] * 2 >= DEALS.shortRows.mostLanes ? 'shortRows' : 'packed';
  }
}

function readWord(bytes: Uint8Array, at: number): number {
  return bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
}
