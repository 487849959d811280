/** The passes between a lowered kernel and its PTX. */

import type { LoweredKernel } from '../../compiler/lowered.js';
import { isAccess, loadsArray } from '../../ir/analysis/accesses.js';
import { observesGroups } from '../../ir/analysis/groups.js';
import { MASKED_PARAMETERS } from '../../ir/analysis/origins.js';
import type { KnownFactor } from '../../ir/analysis/residues.js';
import { addSources, loadsAfterWrites } from '../../ir/analysis/slices.js';
import { findTransposes } from '../../ir/analysis/transposes.js';
import { withCallees } from '../../ir/calls.js';
import { instructionsOf } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import { type Block, Constant, type Func, Instruction, type Parameter, sourceOf, type Value } from '../../ir/ir.js';
import { removeDeadCode } from '../../ir/passes/dead-code.js';
import { fuseMultiplyAdds } from '../../ir/passes/fuse.js';
import { markDisjoint } from '../../ir/passes/mark-disjoint.js';
import { cleanUp, optimiseFunc } from '../../ir/passes/optimise.js';
import { passBuiltins } from '../../ir/passes/pass-builtins.js';
import { widenSmallIntegers } from '../../ir/passes/widen.js';
import { operandOf } from '../../ir/rules/rule.js';
import { isPointer } from '../../ir/types.js';
import { type LaunchFacts, type MergeAxis, type PtxKernel, WARP_SIZE, WIDEST_ACCESS, WIDEST_MERGE } from './launch.js';
import { gatherAccesses } from './passes/gather-accesses.js';
import { lowerGeometry } from './passes/geometry.js';
import { bypassWideDivisions, legalise } from './passes/legalise.js';
import { mergeWorkItems } from './passes/merge.js';
import { planMerge } from './passes/merge-plan.js';
import { predicateUpdates } from './passes/predicate.js';
import { shareAddresses } from './passes/share-addresses.js';
import { unrollLoops } from './passes/unroll.js';

export interface TunedKernel extends Omit<PtxKernel, 'description' | 'entry' | 'mayStartEarly'> {
  /** Some load follows a write, which the driver can move it past only as a read-only load. */
  loadsLate: boolean;
  /** Headers of loops that run only a few times. */
  rolled: ReadonlySet<Block>;
}

const LOCAL_BASE_ALIGNMENT = 128;
/** With this few on a multiprocessor, threads must hide the latency of memory by themselves. */
const FEW_THREADS = 512;

/** The bit of the launch's parameter that a parameter of the function is the whole of, or 0. */
function bitOf(func: Func, value: Parameter): number {
  const { index, kind, scalar } = sourceOf(func, value);
  return index < MASKED_PARAMETERS && (kind === 'pointer' || scalar === 'int') ? 1 << index : 0;
}

function findRelevantMask(func: Func): number {
  const graph = new FlowGraph(func);
  const relevant = new Set<Value>();
  for (const { instructions, terminator } of graph.order) {
    for (const access of instructions.filter(isAccess)) relevant.add(access.operands[0]);
    for (const condition of terminator.operands) relevant.add(condition);
  }
  addSources(relevant, graph, () => true);
  return func.parameters.reduce(
    (mask, parameter) => (relevant.has(parameter) ? mask | bitOf(func, parameter) : mask),
    0,
  );
}

function findAddressMask(func: Func): number {
  const addresses = new Set(instructionsOf(func.blocks).map((each) => operandOf(each, 'intToPointer')));
  return func.parameters.reduce(
    (mask, parameter) => (addresses.has(parameter) ? mask | bitOf(func, parameter) : mask),
    0,
  );
}

/** Puts the facts about integers' ranges into the function, and gives those about low bits. */
function applyFacts(func: Func, facts: LaunchFacts | undefined, width: Value, addressMask: number): KnownFactor {
  const factors = new Map<Value, number>();
  if (facts?.roundWidth && !(width instanceof Constant)) factors.set(width, WIDEST_MERGE);
  for (const parameter of func.parameters) {
    const bit = bitOf(func, parameter);
    if (parameter.type === 'local*') factors.set(parameter, WIDEST_ACCESS);
    const isAddress = isPointer(parameter.type) || (bit & addressMask) !== 0;
    if (bit & (facts?.roundMask ?? 0)) factors.set(parameter, isAddress ? WIDEST_ACCESS : WIDEST_MERGE);
    if (bit & (facts?.naturalMask ?? 0)) parameter.range ??= [0n, 2n ** 31n - 1n];
  }
  return (value) => {
    const isLocalBase = value instanceof Instruction && value.attributes.name === 'localBase';
    return isLocalBase ? LOCAL_BASE_ALIGNMENT : factors.get(value);
  };
}

function isTranspose(func: Func): boolean {
  // An element may have several fields, as a complex number does.
  const transposes = findTransposes(new FlowGraph(func), { far: Infinity, near: WIDEST_ACCESS });
  return transposes.some(({ operands }) => operands[0].type === 'global*');
}

/** A warp that covers several short rows fills sectors of memory in both directions. */
function rowLengthFor(transposes: boolean, itemsPerThread: number): number {
  if (!transposes) return WARP_SIZE;
  return itemsPerThread > 1 ? 4 : 8;
}

function mergeLimitOf(facts: LaunchFacts): number {
  const width = facts.groupSize?.[0] ?? WIDEST_MERGE;
  return Math.min(facts.mergeLimit, width & -width);
}

/** Nothing is known of its arguments, so it is the same in every variant. */
function tuneSubroutine(func: Func): void {
  legalise(func);
  bypassWideDivisions(func);
  cleanUp(func);
  if (widenSmallIntegers(func)) removeDeadCode(func);
  gatherAccesses(func, () => undefined);
}

/** Changes the kernel's function in place. Without facts the result serves any launch that the lowering does. */
export function tune(
  { func, description }: LoweredKernel,
  small: boolean,
  facts: LaunchFacts | undefined,
): TunedKernel {
  const functions = withCallees(func);
  // The driver would fuse, but choosing here, before any tuning, makes every variant of a kernel round alike.
  for (const each of functions) fuseMultiplyAdds(each);
  for (const each of functions.slice(1)) tuneSubroutine(each);
  passBuiltins(withCallees(func));
  const grouped = description.requiredGroupSize !== undefined || observesGroups(func);
  const relevantMask = findRelevantMask(func);
  const addressMask = findAddressMask(func);
  legalise(func);
  const width = lowerGeometry(func, { small, guarded: !grouped, facts });
  const knownFactor = applyFacts(func, facts, width, addressMask);
  optimiseFunc(func);

  const transposes = !grouped && facts !== undefined && isTranspose(func);
  const axes: MergeAxis[] = facts?.tall && !grouped && !transposes ? [0, 1] : [0];
  const plan = facts && planMerge(func, mergeLimitOf(facts), axes, knownFactor);
  // Lanes that run one by one have their loads after each other's stores.
  const loadsLate =
    loadsAfterWrites(func) || [...(plan?.serial ?? [])].some(({ instructions }) => instructions.some(loadsArray));
  if (plan) {
    mergeWorkItems(func, plan);
    cleanUp(func);
  }
  const itemsPerThread = plan?.lanes ?? 1;
  const rolled = unrollLoops(func, (facts?.crowding ?? Infinity) / itemsPerThread <= FEW_THREADS);
  bypassWideDivisions(func);
  cleanUp(func);
  // Folding may have brought back arithmetic on bytes and halves.
  if (widenSmallIntegers(func)) removeDeadCode(func);
  shareAddresses(func, knownFactor);
  if (predicateUpdates(func)) removeDeadCode(func);
  if (facts?.disjoint) markDisjoint(func);
  gatherAccesses(func, knownFactor);
  return {
    observesGroups: grouped,
    itemsPerThread,
    mergeAxis: plan?.axis ?? 0,
    rowLength: rowLengthFor(transposes, itemsPerThread),
    relevantMask,
    addressMask,
    loadsLate,
    rolled,
  };
}
