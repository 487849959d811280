/**
 * The work-group vectoriser. It turns what one work-item does into a program in which one thread runs whole groups, with
 * neighbouring work-items in the lanes of its vectors.
 */

import { loadsAfterWrites } from '../../ir/analysis/slices.js';
import { withCallees } from '../../ir/calls.js';
import type { Func } from '../../ir/ir.js';
import { fuseMultiplyAdds } from '../../ir/passes/fuse.js';
import { markDisjoint } from '../../ir/passes/mark-disjoint.js';
import { narrowByUse } from '../../ir/passes/narrow.js';
import { cleanUp, optimiseFunc, runStage } from '../../ir/passes/optimise.js';
import { passBuiltins } from '../../ir/passes/pass-builtins.js';
import { widenSmallIntegers } from '../../ir/passes/widen.js';
import type { LaneProgram } from '../lanes/code.js';
import type { MemoryFeatures } from './accesses.js';
import { Contexts } from './contexts.js';
import { Divergence } from './divergence.js';
import { flattenPointers, followsPointers } from './flatten-pointers.js';
import { buildGroupLoop } from './group-loop.js';
import type { Layout } from './item-loop.js';
import { lowerFunction } from './masked-flow.js';
import { mergeBytes } from './merge-bytes.js';
import { layOutPrivateMemory } from './private-memory.js';
import { type KernelProfile, profileOf } from './profile.js';
import { dropUnchangedSaves, splitIntoRegions } from './regions.js';
import { Schedule } from './schedule.js';
import { Subroutines } from './subroutines.js';

/** For the loops over groups and vectors. */
const STEPS_TO_ENTER = 4;
/** A longer kernel may take long to compile at its first call, or need much stack. */
const MOST_COUNTED_STEPS = 2048;

/** What an emitter asks of the vectoriser. */
export interface Machine extends MemoryFeatures {
  /** The lanes in a vector for this kernel: a power of two from 4 to 32. */
  chooseWidth(kernel: KernelProfile): number;
  /** Multiplies fuse with adds. Choosing which do here, and not in a later compiler, makes every variant round alike. */
  fuses?: boolean;
}

/** What decides the shape of a group, and how much scratch memory a thread needs to run one. */
export interface ScratchNeeds {
  width: number;
  layout: Layout;
  /** Its rows may be cut into groups at any length, the last one shorter. */
  ignoresGroups: boolean;
  /** It runs fastest in groups that are tall and narrow. */
  byColumns: boolean;
  /** More than one if the kernel has barriers. */
  regionCount: number;
  /** For each work-item that can be under way at once. */
  privateBytes: number;
  /** For each vector of the group. */
  contextBytes: number;
  /** At least as many instructions as a work-item runs. Infinite for a kernel that has a loop, or is long. */
  steps: number;
  /** It is wrong for a launch in which a written array overlaps another argument. */
  assumesDisjoint: boolean;
  /** It may reach far memory even where every pointer that a launch names is near. */
  followsPointers: boolean;
}

interface Assumptions {
  /** Fixes the width, for a kernel that can observe it. */
  subgroupSize?: number;
  disjoint?: boolean;
  isDraft?: boolean;
  wide?: boolean;
}

export interface VectorisedKernel {
  program: LaneProgram;
  needs: ScratchNeeds;
}

function optimiseAndWiden(func: Func): void {
  optimiseFunc(func);
  if (widenSmallIntegers(func)) cleanUp(func);
}

/** Only what is needed to shed the arithmetic that flat pointers and the item loop have left over. */
function optimiseDraft(func: Func): void {
  cleanUp(func);
  runStage(func, [narrowByUse]);
  if (widenSmallIntegers(func)) cleanUp(func);
}

/** Saved values carry their shapes from region to region, so all regions are analysed together. */
function findShapes(analyses: readonly Divergence[]): void {
  for (let changed = true; changed; ) changed = analyses.filter((analysis) => analysis.refine()).length > 0;
}

/** Uses up the kernel's function. */
export function vectorise(
  kernel: Func,
  machine: Machine,
  layout: Layout,
  { subgroupSize, disjoint = false, isDraft, wide = false }: Assumptions = {},
): VectorisedKernel {
  const whole = withCallees(kernel);
  if (machine.fuses) for (const func of whole) fuseMultiplyAdds(func);
  // Where all loads come before the first write there is nothing to gain, and the code had better serve every launch.
  const assumesDisjoint = disjoint && loadsAfterWrites(kernel);
  if (assumesDisjoint) markDisjoint(kernel);
  const { bytes: privateBytes, stride: privateStride } = layOutPrivateMemory(whole);
  // The width becomes a constant.
  passBuiltins(whole, ({ attributes }) => attributes.name === 'subgroupMaxSize');
  const follows = followsPointers(whole);
  for (const func of whole) flattenPointers(func, wide);
  // Its regions are optimised in any case.
  if (isDraft) cleanUp(kernel);
  else optimiseAndWiden(kernel);
  const profile = profileOf(kernel);
  // Lanes that part run both sides of a branch, so every instruction counts.
  const steps = profile.hasLoops ? Infinity : STEPS_TO_ENTER + profile.instructions;
  const width = subgroupSize ?? machine.chooseWidth({ ...profile, isDraft });
  const ignoresGroups = profile.ignoresGroups && layout === 'rows' && subgroupSize === undefined;
  const byColumns = profile.isTranspose && layout === 'rows' && subgroupSize === undefined;
  const optimise = isDraft ? optimiseDraft : optimiseAndWiden;
  const contexts = new Contexts();
  const subroutines = new Subroutines(contexts, width);
  for (const each of withCallees(kernel).slice(1).reverse()) subroutines.add(each, optimise);
  subroutines.lowerCalls(kernel);
  const regions = splitIntoRegions(kernel, { width, layout, ignoresGroups, byColumns, privateStride });
  for (const { func } of regions) {
    optimise(func);
    dropUnchangedSaves(func);
  }

  const groupLoop = buildGroupLoop(kernel.name, regions);
  const called = withCallees(groupLoop).filter((func) => func.isSubroutine);
  const own = [...regions.map(({ func }) => func), groupLoop];
  // In this order, a value is saved by some function before the first that restores it.
  const analysisOf = new Map(
    [...own, ...called].map((func) => [func, new Divergence(new Schedule(func), width, contexts.slotShapes, wide)]),
  );
  const analyses = [...analysisOf.values()];
  findShapes(analyses);
  if ([...analysisOf].filter(([func, analysis]) => mergeBytes(func, analysis)).length > 0) findShapes(analyses);

  const functions = [...called.toReversed(), ...own];
  const places = new Map(functions.map((func, place) => [func, place]));
  const environment = { contexts, functions: places, features: machine };
  const lowered = functions.map((func) => lowerFunction(analysisOf.get(func)!, environment));
  const needs = {
    width,
    layout,
    ignoresGroups,
    byColumns,
    regionCount: regions.length,
    privateBytes,
    contextBytes: contexts.bytes,
    steps: steps <= MOST_COUNTED_STEPS ? steps : Infinity,
    assumesDisjoint,
    followsPointers: follows,
  };
  return { program: { width, functions: lowered }, needs };
}
