import { lowerModule } from '../../compiler/lower.js';
import type { DataSegment, KernelDescription, LowerOptions, ProgramSource, Target } from '../../compiler/lowered.js';
import { OffloadError } from '../../core/error.js';
import type { LaneProgram } from '../lanes/code.js';
import type { Layout } from './item-loop.js';
import type { KernelProfile } from './profile.js';
import { type Machine, type ScratchNeeds, vectorise } from './vectorise.js';

export const MAX_GROUP_SIZE = 4096;
export const SUBGROUP_SIZES: readonly number[] = [4, 8, 16, 32];
const DEFAULT_SUBGROUP_SIZE = 16;
/** A C compiler takes about a second for this many instructions. */
const INLINE_LIMIT = 2000;

export interface VariantOptions extends LowerOptions {
  layout: Layout;
  /** A limit on the width, for groups whose rows are short. */
  mostLanes?: number;
  /** No array that the kernel writes overlaps another argument. `assumesDisjoint` tells if the code relies on it. */
  disjoint?: boolean;
  /** As in `Target`. */
  softF64?: boolean;
}

export interface CompiledKernel<Code> {
  description: KernelDescription;
  needs: ScratchNeeds;
  code: Code;
}

export interface CompiledModule<Code> {
  kernels: CompiledKernel<Code>[];
  data: DataSegment;
}

/** Lowers and vectorises a program's kernels, for an emitter to finish. */
export function vectoriseModule(
  source: ProgramSource,
  options: VariantOptions,
  machine: Machine & Pick<Target, 'hasMath'>,
): CompiledModule<LaneProgram> {
  const { layout, disjoint, softF64 } = options;
  const { hasMath } = machine;
  const target = {
    subgroupSize: DEFAULT_SUBGROUP_SIZE,
    maxGroupSize: MAX_GROUP_SIZE,
    inlineLimit: INLINE_LIMIT,
    hasMath,
    softF64,
  };
  const lowered = lowerModule(source, target, options);
  const chooseWidth = (kernel: KernelProfile) => Math.min(machine.chooseWidth(kernel), options.mostLanes ?? Infinity);
  const kernels = lowered.kernels.map(({ description, func }) => {
    const { name, subgroupSize } = description;
    if (subgroupSize !== undefined && !SUBGROUP_SIZES.includes(subgroupSize)) {
      throw new OffloadError(
        'UNSUPPORTED',
        `Cannot build kernel "${name}": it requires subgroups of ${subgroupSize}, and the host has ${SUBGROUP_SIZES.join(', ')}.`,
      );
    }
    const { program, needs } = vectorise(func, { ...machine, chooseWidth }, layout, { subgroupSize, disjoint });
    return { description, needs, code: program };
  });
  return { kernels, data: lowered.data };
}
