import { kernelsOf, lowerIr, sharedTranslation } from '../../compiler/lower.js';
import type { DataSegment, KernelDescription, LowerOptions, ProgramSource, Target } from '../../compiler/lowered.js';
import { OffloadError } from '../../core/error.js';
import { withCallees } from '../../ir/calls.js';
import type { Func } from '../../ir/ir.js';
import { planCalls } from '../../ir/passes/keep-calls.js';
import type { LaneProgram } from '../lanes/code.js';
import type { Layout } from './item-loop.js';
import type { KernelProfile } from './profile.js';
import { type Machine, type ScratchNeeds, vectorise } from './vectorise.js';

export const MAX_GROUP_SIZE = 4096;
export const SUBGROUP_SIZES: readonly number[] = [4, 8, 16, 32];
const DEFAULT_SUBGROUP_SIZE = 16;
/** A C compiler takes about a second for this many instructions. */
const INLINE_LIMIT = 2000;
/** A kernel starts as a draft if it has more instructions than this, or if its program has. */
const DRAFT_SIZES = { kernel: 600, program: 4000 };

export interface VariantOptions extends LowerOptions {
  layout: Layout;
  /** Whether the code is to be a draft. Only a kernel's first build leaves that to its size. */
  draft?: 'always' | 'ifLarge';
  /** A limit on the width, for groups whose rows are short. */
  mostLanes?: number;
  /** No array that the kernel writes overlaps another argument. `assumesDisjoint` tells if the code relies on it. */
  disjoint?: boolean;
  /** Pointers have 64 bits, and so reach far memory. */
  wide?: boolean;
  /** As in `Target`. */
  softF64?: boolean;
}

export interface CompiledKernel<Code> {
  description: KernelDescription;
  needs: ScratchNeeds;
  /** It was built for a short wait more than for speed, and is neither `small` nor `disjoint`, whatever was asked. */
  isDraft: boolean;
  code: Code;
}

export interface CompiledModule<Code> {
  kernels: CompiledKernel<Code>[];
  data: DataSegment;
}

/** About how many instructions each kernel will have, by its name. */
export function estimateSizes(source: ProgramSource, options: VariantOptions): Map<string, number> {
  const { module, signatures } = sharedTranslation(source);
  const sizeOf = (kernel: Func) => {
    const limit = signatures?.get(kernel.name) ? Infinity : (options.inlineLimit ?? INLINE_LIMIT);
    return planCalls(withCallees(kernel), { inlineLimit: limit }).size;
  };
  return new Map(kernelsOf(module, options).map((kernel) => [kernel.name, sizeOf(kernel)]));
}

/** A TypeScript kernel does not start as a draft, as it loses much without its proofs. */
function findDrafts(source: ProgramSource, options: VariantOptions): Set<string> {
  const { module, signatures } = sharedTranslation(source);
  if (options.draft === 'always') return new Set(kernelsOf(module, options).map(({ name }) => name));
  if (!options.draft || options.observes) return new Set();
  const sizes = [...estimateSizes(source, options)];
  const isLargeProgram = sizes.reduce((sum, [, size]) => sum + size, 0) > DRAFT_SIZES.program;
  const isLarge = (size: number) => isLargeProgram || size > DRAFT_SIZES.kernel;
  return new Set(sizes.flatMap(([name, size]) => (isLarge(size) && !signatures?.get(name) ? name : [])));
}

/** Lowers and vectorises a program's kernels, for an emitter to finish. */
export function vectoriseModule(
  source: ProgramSource,
  options: VariantOptions,
  machine: Machine & Pick<Target, 'hasMath'> & { forDrafts?: Partial<Machine> },
): CompiledModule<LaneProgram> {
  const { layout, softF64 } = options;
  const { hasMath } = machine;
  const target = {
    subgroupSize: DEFAULT_SUBGROUP_SIZE,
    maxGroupSize: MAX_GROUP_SIZE,
    inlineLimit: INLINE_LIMIT,
    hasMath,
    softF64,
  };
  const drafts = findDrafts(source, options);
  const optionsFor = (name: string) => (drafts.has(name) ? { ...options, small: false, disjoint: false } : options);
  const lowered = lowerIr(sharedTranslation(source), target, options, optionsFor);
  const chooseWidth = (kernel: KernelProfile) => Math.min(machine.chooseWidth(kernel), options.mostLanes ?? Infinity);
  const kernels = lowered.kernels.map(({ description, func }) => {
    const { name, subgroupSize } = description;
    if (subgroupSize !== undefined && !SUBGROUP_SIZES.includes(subgroupSize)) {
      throw new OffloadError(
        'UNSUPPORTED',
        `Cannot build kernel "${name}": it requires subgroups of ${subgroupSize}, and the host has ${SUBGROUP_SIZES.join(', ')}.`,
      );
    }
    const isDraft = drafts.has(name);
    const assumed = { subgroupSize, disjoint: optionsFor(name).disjoint, isDraft, wide: options.wide };
    const { program, needs } = vectorise(
      func,
      { ...machine, ...(isDraft && machine.forDrafts), chooseWidth },
      layout,
      assumed,
    );
    return { description, needs, isDraft, code: program };
  });
  return { kernels, data: lowered.data };
}
