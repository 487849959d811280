/** Decides whether neighbouring work-items can share a thread, and how it takes their branches. */
import { faultBlocks } from '../../../ir/analysis/checks.js';
import { type Conditional, conditionalAt } from '../../../ir/analysis/conditionals.js';
import { Ranges } from '../../../ir/analysis/ranges.js';
import type { KnownFactor } from '../../../ir/analysis/residues.js';
import { blocksAfterWrites, pureSlice } from '../../../ir/analysis/slices.js';
import { Strides } from '../../../ir/analysis/strides.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, type Instruction, Parameter, type Value } from '../../../ir/ir.js';
import type { MergeAxis } from '../launch.js';
import { pays } from './merge-gain.js';

/**
 * How the merged code takes a branch.
 * - `uniform`: the lanes are proved to agree.
 * - `serial`: each lane in turn runs its own copy of the `conditional` that follows.
 *
 * In the other cases, a thread whose lanes do not do as expected runs the whole kernel for them one by one.
 * - `agreed`: the thread checks at its start that they will agree. `slice` computes the condition.
 * - `passed`: the thread checks at its start that all will take the edge `usual`, and so not fault.
 * - `watched`: it checks that on the spot, before it has written anything.
 */
export type BranchPlan =
  | { kind: 'uniform' }
  | { kind: 'serial'; conditional: Conditional }
  | { kind: 'agreed'; slice: Instruction[] }
  | { kind: 'passed'; slice: Instruction[]; usual: number }
  | { kind: 'watched'; usual: number };

export interface MergePlan {
  lanes: number;
  axis: MergeAxis;
  graph: FlowGraph;
  strides: Strides;
  faulting: ReadonlySet<Block>;
  branches: ReadonlyMap<Block, BranchPlan>;
  /** The blocks of the `serial` conditionals. */
  serial: ReadonlySet<Block>;
}

type Analysis = Omit<MergePlan, 'branches' | 'serial'>;

/** Beyond this many instructions for all lanes, registers and the instruction cache cost more than merging gains. */
const LARGEST_MERGED_KERNEL = 2400;
/** A test of an id modulo less than this splits the lanes of some thread in every warp. */
const SHORTEST_RARE_PERIOD = 1024n;

/** Work-items that may wait for each other, or that have memory, calls or a lane of their own, each need a thread. */
function needsOwnThread({ op, effect, attributes }: Instruction): boolean {
  if (op === 'alloca' || op === 'call' || op === 'compareExchange' || op === 'fence' || effect === 'convergent')
    return true;
  if (op === 'barrier') return attributes.scope === 'subgroup';
  if (op === 'load') return attributes.volatile === true;
  return attributes.name === 'subgroupLocalId' || attributes.ordered === true || attributes.atomic === 'load';
}

/** Whether a condition is likely to hold for long runs of ids, as a test for a border or an end does. */
function changesRarely(slice: readonly Instruction[], strides: Strides): boolean {
  return slice.every((instruction) => {
    const { op, type, operands } = instruction;
    if (type === 'bool' || strides.isUniform(instruction)) return true;
    const [, period] = operands;
    if (op !== 'and' && op !== 'urem' && op !== 'srem') return strides.of(instruction).stride !== undefined;
    return !(period instanceof Constant) || BigInt(period.value) >= SHORTEST_RARE_PERIOD;
  });
}

function mayRunSerially({ instructions }: Block): boolean {
  return instructions.every(({ op }) => op !== 'barrier' && op !== 'builtin');
}

function planBranches(func: Func, analysis: Analysis): MergePlan | undefined {
  const { graph, strides, faulting } = analysis;
  const blocks = new Set(graph.order.filter((block) => !faulting.has(block)));
  // Lanes that run one by one could not meet at a barrier.
  const maySplit = ![...blocks].some((block) => block.instructions.some(({ op }) => op === 'barrier'));
  const afterWrites = blocksAfterWrites(func.entry, blocks);
  const isInput = (value: Value) =>
    value instanceof Constant || (value instanceof Parameter && value.block === func.entry);

  const planBranch = (block: Block): BranchPlan | undefined => {
    const [condition] = block.terminator.operands;
    const slice = maySplit ? pureSlice(condition, isInput) : undefined;
    const isCheck = block.successors.some((next) => faulting.has(next));
    const usual = block.successors.findIndex((next) => !faulting.has(next));
    if (isCheck && usual >= 0 && slice) return { kind: 'passed', slice, usual };
    if (strides.isUniform(condition)) return { kind: 'uniform' };
    if (isCheck && usual >= 0 && maySplit && !afterWrites.has(block)) return { kind: 'watched', usual };
    if (slice && changesRarely(slice, strides)) return { kind: 'agreed', slice };
    const conditional = conditionalAt(graph, block);
    return conditional?.blocks.every(mayRunSerially) ? { kind: 'serial', conditional } : undefined;
  };

  const branches = new Map<Block, BranchPlan>();
  const serial = new Set<Block>();
  for (const block of blocks) {
    if (block.terminator.kind !== 'branch' || serial.has(block)) continue;
    const branch = planBranch(block);
    if (!branch) return undefined;
    branches.set(block, branch);
    if (branch.kind === 'serial') for (const inside of branch.conditional.blocks) serial.add(inside);
  }
  return { ...analysis, branches, serial };
}

/** Values differ after a serial conditional, which may make later branches serial too. */
function planLanes(
  func: Func,
  given: Omit<Analysis, 'strides'>,
  ranges: Ranges,
  knownFactor: KnownFactor,
): MergePlan | undefined {
  const { lanes, axis } = given;
  const rejoined = new Set<Value>();
  for (;;) {
    const known = rejoined.size;
    const strides = new Strides(ranges, knownFactor, { lanes, axis, rejoined });
    const plan = planBranches(func, { ...given, strides });
    for (const branch of plan?.branches.values() ?? []) {
      if (branch.kind === 'serial') for (const parameter of branch.conditional.join.parameters) rejoined.add(parameter);
    }
    if (rejoined.size === known) return plan;
  }
}

/**
 * The plan for the most lanes, up to `limit`, that can be merged with a gain along one of `axes`, of which earlier ones
 * are preferred. The group size along it must be a multiple.
 */
export function planMerge(
  func: Func,
  limit: number,
  axes: readonly MergeAxis[],
  knownFactor: KnownFactor,
): MergePlan | undefined {
  const graph = new FlowGraph(func);
  const faulting = faultBlocks(graph);
  const instructions = graph.order.flatMap((block) => (faulting.has(block) ? [] : block.instructions));
  if (instructions.some(needsOwnThread)) return undefined;
  const ranges = new Ranges(graph);
  for (const axis of axes) {
    for (let lanes = limit; lanes > 1; lanes /= 2) {
      if (lanes * instructions.length > LARGEST_MERGED_KERNEL) continue;
      const plan = planLanes(func, { lanes, axis, graph, faulting }, ranges, knownFactor);
      if (plan && pays(plan, ranges, knownFactor)) return plan;
    }
  }
  return undefined;
}
