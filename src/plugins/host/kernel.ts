import type { NativeModule } from '../../codegen/c/generate.js';
import { FAR_START, MOST_ARGUMENT_BYTES, SCRATCH_ALIGNMENT } from '../../codegen/lanes/frame.js';
import { MAX_GROUP_SIZE, type VariantOptions } from '../../codegen/vector/module.js';
import type { ScratchNeeds } from '../../codegen/vector/vectorise.js';
import type { KernelDescription } from '../../compiler/lowered.js';
import {
  EXCLUSIVE,
  GENERAL_LOWERING,
  LOWERING_BITS,
  optionsOf,
  USUAL_LOWERING,
  type Variant,
  type VariantBuilder,
  Variants,
} from '../../compiler/variants.js';
import { OffloadError } from '../../core/error.js';
import { alignUp, floorToPowerOfTwo } from '../../core/numbers.js';
import { type KernelParameter, layOutParameters } from '../../core/parameters.js';
import type { DriverKernel, KernelProperties, Launch, PendingBuild } from '../contract.js';
import type { Heap } from './heap.js';
import type { LaunchPlan } from './launch-plan.js';
import { extentsTable } from './monitor/extents.js';
import { PrivateCopies } from './private-copies.js';
import { PREFERRED_GROUP_SIZE, rowLengthFor } from './regroup.js';

/** One variant of a kernel, loaded into the pool. */
export interface HostCode {
  /** Names the code in a command. */
  id: number;
  needs: ScratchNeeds;
  plan?: LaunchPlan;
}

type FarMemory = Pick<Heap, 'farBuffers'> & Partial<Pick<Heap, 'share'>>;

type HostVariant = Variant<VariantOptions, NativeModule, HostCode>;

/** What a module builds at once. Nearly every launch can run it. */
export const FIRST_VARIANT: VariantOptions = {
  ...optionsOf(USUAL_LOWERING),
  disjoint: true,
  privateCopies: -1,
  layout: 'rows',
  draft: 'ifLarge',
};

/** The ways to assign work-items to lanes. Eight lanes are the fewest that still have x86's fused multiply-add. */
const LANE_LAYOUTS = [{ layout: 'rows' }, { layout: 'rows', mostLanes: 8 }, { layout: 'packed' }] as const;
const [ROWS, SHORT_ROWS, PACKED] = [0, 1, 2] as const;

/** No launch asks for these variants. It falls back on them. */
const [DRAFT_KEY, GENERAL_KEY, WIDE_GENERAL_KEY] = [[0], [1], [2]];

/** A draft that has run this often is worth replacing. */
const LAUNCHES_OF_DRAFT = 16;

/** A group with barriers has private memory for all its work-items at once, so a lot of it limits the group's size. */
const MOST_PRIVATE_BYTES_PER_GROUP = 32 * 2 ** 20;

/** The arguments of the launch that is being submitted, where they can be read a word at a time. */
const argumentBytes = new Uint8Array(MOST_ARGUMENT_BYTES);
const argumentWords = new Uint32Array(argumentBytes.buffer);

export class HostKernel implements DriverKernel {
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly properties: KernelProperties;
  readonly printFormats: readonly string[] | undefined;
  readonly hasHeavyDoubles: boolean | undefined;
  readonly description: KernelDescription;
  readonly argumentBytes: number;
  readonly dataBase: number;
  /** Those of the launch that `codeFor` was last given. */
  readonly copies: PrivateCopies;
  private readonly observesSubgroups: boolean;
  private readonly localArguments: number[];
  private readonly variants: Variants<VariantOptions, NativeModule, HostCode>;
  private readonly first: HostVariant;
  private readonly isDraft: boolean;
  /** Set once the kernel is prepared. It can run any launch. */
  private general: HostVariant | undefined;
  private wideGeneral: HostVariant | undefined;
  private readonly key = [0, 0, 0];
  private readonly heap: FarMemory;
  /** Where the high half of each pointer is in the arguments. */
  private readonly highWords: number[];
  private readonly needs: ScratchNeeds;

  /** `first` describes `FIRST_VARIANT`. It has no id if the module left its code to be built at the first launch. */
  constructor(
    description: KernelDescription,
    dataBase: number,
    first: { id?: number; needs: ScratchNeeds; isDraft?: boolean; kind: KernelProperties['code'] },
    builder: VariantBuilder<VariantOptions, NativeModule, HostCode>,
    heap: FarMemory = { farBuffers: 0 },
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
    this.description = description;
    this.parameters = parameters;
    this.printFormats = description.printFormats;
    this.hasHeavyDoubles = description.hasHeavyDoubles;
    this.argumentBytes = bytes;
    this.dataBase = dataBase;
    this.observesSubgroups = description.subgroupSize !== undefined;
    this.localArguments = offsets.filter((_, index) => parameters[index].kind === 'local');
    this.heap = heap;
    this.highWords = offsets.flatMap((offset, index) => (parameters[index].kind === 'pointer' ? offset / 4 + 1 : []));
    this.needs = first.needs;
    this.variants = new Variants(description, builder);
    this.copies = new PrivateCopies(description);
    this.isDraft = first.isDraft ?? false;
    const usual = this.keyOf(USUAL_LOWERING, first.needs.assumesDisjoint, ROWS, this.copies.contended, false);
    this.first = this.variants.add(this.isDraft ? DRAFT_KEY : usual, { ...FIRST_VARIANT, only: name });
    if (first.id !== undefined) this.first.code = first as HostCode;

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
      code: first.kind,
    };
  }

  async finishBuild(): PendingBuild {
    await this.first.prepare();
    const needsGeneral = !this.isDraft || this.observesSubgroups;
    // Wide code reaches near memory too, so one build also serves the far arrays that may come later.
    const mayNeedWide = this.properties.code === 'native' || this.heap.share?.far !== undefined;
    if (this.heap.farBuffers > 0 || (needsGeneral && mayNeedWide)) {
      this.wideGeneral = await this.prepareGeneral(WIDE_GENERAL_KEY, true);
    }
    if (needsGeneral) this.general = mayNeedWide ? this.wideGeneral : await this.prepareGeneral(GENERAL_KEY, false);
  }

  private async prepareGeneral(key: number[], wide: boolean): Promise<HostVariant | undefined> {
    const layout = LANE_LAYOUTS[this.observesSubgroups ? PACKED : ROWS];
    const options = { ...optionsOf(GENERAL_LOWERING), ...layout, draft: 'always', wide, only: this.name } as const;
    const general = this.variants.find(key) ?? this.variants.add(key, options);
    return (await general.prepare()) && general;
  }

  /** It also takes the arguments that `localBytes` and `writeArguments` then read. */
  codeFor(launch: Launch, threads: number, mayDefer: boolean): HostCode | PendingBuild {
    argumentBytes.set(
      launch.args.length > MOST_ARGUMENT_BYTES ? launch.args.subarray(0, MOST_ARGUMENT_BYTES) : launch.args,
    );
    const { variants } = this;
    const lowering = variants.loweringFor(launch, argumentWords);
    // Most kernels gain nothing from disjoint arguments. Their launches are not tested, and overlap needs no other code.
    const mayGain = this.isDraft || this.needs.assumesDisjoint;
    const disjoint = mayGain && variants.overlap.isDisjoint(argumentWords, launch.extents);
    const layout = this.laneLayoutFor(launch, threads);
    const exclusive = (lowering & EXCLUSIVE) !== 0;
    const copies = this.copies.choose(launch, argumentWords, exclusive, threads, this.needs.steps === Infinity);
    const wide = this.heap.farBuffers > 0 && this.mayReachFar(launch);
    const best = this.variant(lowering, disjoint, layout, copies, wide);
    const draftServes = !wide && this.isDraft && (layout === ROWS || !this.observesSubgroups);
    const fallback = draftServes ? this.first : wide ? this.wideGeneral : this.general;
    if (!fallback) return best.get(mayDefer);
    const code = best.getIfBuilt(mayDefer, draftServes && layout === ROWS ? LAUNCHES_OF_DRAFT : 0);
    if (code) return code;
    this.copies.chooseNone();
    return fallback.get(mayDefer);
  }

  /** The kernel's own local memory, and then that of its arguments. */
  localBytes(): number {
    let end = this.properties.localMemoryBytes;
    for (const offset of this.localArguments) end = alignUp(end, SCRATCH_ALIGNMENT) + argumentWords[offset / 4];
    return end;
  }

  extentsTable({ extents }: Launch): Float64Array {
    const { offsets } = layOutParameters(this.parameters);
    const sizeOf = (at: number) =>
      this.parameters[at].kind === 'local' ? argumentWords[offsets[at] / 4] : extents[at];
    return extentsTable(this.description, sizeOf, this.variants.overlap.isDisjoint(argumentWords, extents));
  }

  /** Copies the arguments, with the size of each local one replaced by its place. The private copies follow them. */
  writeArguments(launch: Launch, words: Int32Array, at: number): void {
    for (let word = 0; word < this.argumentBytes / 4; word++) words[at + word] = argumentWords[word];
    let end = this.properties.localMemoryBytes;
    for (const offset of this.localArguments) {
      words[at + offset / 4] = alignUp(end, SCRATCH_ALIGNMENT);
      end = words[at + offset / 4] + argumentWords[offset / 4];
    }
    if (this.copies.chosen) this.copies.write(launch, argumentWords, words, at + this.argumentBytes / 4);
  }

  private mayReachFar({ printBuffer }: Launch): boolean {
    const { highWords } = this;
    for (let index = 0; index < highWords.length; index++) if (argumentWords[highWords[index]] !== 0) return true;
    return this.needs.followsPointers || (printBuffer !== undefined && printBuffer.buffer.address! >= FAR_START);
  }

  private keyOf(lowering: number, disjoint: boolean, layout: number, privateCopies: number, wide: boolean): number[] {
    const { key } = this;
    key[0] = lowering | (((layout << 1) | Number(disjoint)) << LOWERING_BITS);
    key[1] = privateCopies;
    key[2] = Number(wide);
    return key;
  }

  private variant(
    lowering: number,
    disjoint: boolean,
    layout: number,
    privateCopies: number,
    wide: boolean,
  ): HostVariant {
    const { variants } = this;
    const key = this.keyOf(lowering, disjoint, layout, privateCopies, wide);
    const known = variants.find(key);
    if (known) return known;
    const options = { ...optionsOf(lowering), disjoint, privateCopies, wide };
    return variants.add(key, { ...options, ...LANE_LAYOUTS[layout], only: this.name });
  }

  /**
   * A subgroup must be a run of consecutive linear ids. Other kernels are packed only where rows would leave most lanes
   * idle even in a narrow vector, since packed lanes reach memory one by one.
   */
  private laneLayoutFor(launch: Launch, threads: number): number {
    const { groupSize } = launch;
    const { width } = this.properties;
    if (groupSize[1] * groupSize[2] === 1) return ROWS;
    if (this.observesSubgroups) return groupSize[0] % width === 0 ? ROWS : PACKED;
    if (rowLengthFor(this.needs, launch, threads) * 2 >= width) return ROWS;
    return groupSize[0] * 2 >= LANE_LAYOUTS[SHORT_ROWS].mostLanes ? SHORT_ROWS : PACKED;
  }
}
