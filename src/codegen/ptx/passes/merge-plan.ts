/** Decides whether neighbouring work-items can share a thread, and whether that pays. */
import { Ranges } from '../../../ir/analysis/ranges.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, type Instruction, Parameter, type Value } from '../../../ir/ir.js';
import { LoopForest } from '../../../ir/loops.js';
import { accessBytes, isAccess } from '../analysis/aliasing.js';
import { faultBlocks } from '../analysis/faults.js';
import { factorOf, type KnownFactor } from '../analysis/residues.js';
import { blocksAfterWrites, pureSlice } from '../analysis/slices.js';
import { Strides } from '../analysis/strides.js';
import { WIDEST_ACCESS } from '../launch.js';

/**
 * How the merged code takes a branch. In the last three cases a thread whose lanes do otherwise runs them one by one.
 * - `uniform`: the lanes are proved to agree.
 * - `agreed`: the thread checks at its start that they will. `slice` computes the condition.
 * - `passed`: the thread checks at its start that all will take the edge `usual`, and so not fault.
 * - `watched`: it checks that on the spot, before it has written anything.
 */
export type BranchPlan =
  | { kind: 'uniform' }
  | { kind: 'agreed'; slice: Instruction[] }
  | { kind: 'passed'; slice: Instruction[]; usual: number }
  | { kind: 'watched'; usual: number };

export interface MergePlan {
  lanes: number;
  graph: FlowGraph;
  strides: Strides;
  faulting: ReadonlySet<Block>;
  branches: ReadonlyMap<Block, BranchPlan>;
}

/** Beyond this many instructions for all lanes, registers and the instruction cache cost more than merging gains. */
const LARGEST_MERGED_KERNEL = 2400;
/** A test of an id modulo less than this splits the lanes of some thread in every warp. */
const SHORTEST_RARE_PERIOD = 1024n;
/** Memory moves in sectors of this many bytes. */
const SECTOR_BYTES = 32;

/** Work-items that may wait for each other, or that have memory or a lane of their own, each need a thread. */
function needsOwnThread({ op, effect, attributes }: Instruction): boolean {
  if (op === 'alloca' || op === 'compareExchange' || op === 'fence' || effect === 'convergent') return true;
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

function planBranches(func: Func, plan: Omit<MergePlan, 'branches'>): Map<Block, BranchPlan> | undefined {
  const { graph, strides, faulting } = plan;
  const blocks = new Set(graph.order.filter((block) => !faulting.has(block)));
  // Lanes that run one by one could not meet at a barrier.
  const maySplit = ![...blocks].some((block) => block.instructions.some(({ op }) => op === 'barrier'));
  const afterWrites = blocksAfterWrites(graph, func.entry, blocks);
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
    return slice && changesRarely(slice, strides) ? { kind: 'agreed', slice } : undefined;
  };

  const branches = new Map<Block, BranchPlan>();
  for (const block of blocks) {
    if (block.terminator.kind !== 'branch') continue;
    const branch = planBranch(block);
    if (!branch) return undefined;
    branches.set(block, branch);
  }
  return branches;
}

/**
 * What merging does to an access: more than zero where it saves instructions, and less where it adds traffic. Unless an
 * access becomes wide, merging spreads out addresses that a warp had close together.
 */
function gainOf(access: Instruction, inLoop: boolean, { lanes, strides }: MergePlan): number {
  const [pointer] = access.operands;
  const { stride } = strides.of(pointer);
  const isLocal = pointer.type === 'local*';
  if (stride === undefined) return inLoop && !isLocal ? -2 : 0;
  if (stride === 0n) return access.op === 'load' && inLoop ? 1 : 0;
  const step = Math.abs(Number(stride));
  const covered = step * lanes;
  const isPlain = (access.op === 'load' || access.op === 'store') && !access.attributes.volatile;
  const isWide = isPlain && stride > 0n && step === accessBytes(access) && covered <= WIDEST_ACCESS;
  if (isWide && factorOf(strides.residues.of(pointer)) >= covered) return 1;
  if (step >= SECTOR_BYTES) return 0;
  if (isLocal) return -1;
  // The cache hides some of the spread from loads, and none from stores.
  if (covered > WIDEST_ACCESS || (access.op !== 'load' && step === accessBytes(access))) return -4;
  return inLoop ? -1 : 0;
}

function pays(plan: MergePlan): boolean {
  const loops = new LoopForest(plan.graph);
  let gain = 0;
  for (const block of plan.graph.order.filter((each) => !plan.faulting.has(each))) {
    const inLoop = loops.loopOf(block) !== undefined;
    for (const access of block.instructions.filter(isAccess)) gain += gainOf(access, inLoop, plan) * (inLoop ? 16 : 1);
  }
  return gain > 0;
}

/** The plan for the most lanes, up to `limit`, that can be merged with a gain. The group size in x must be a multiple. */
export function planMerge(func: Func, limit: number, knownFactor: KnownFactor): MergePlan | undefined {
  const graph = new FlowGraph(func);
  const faulting = faultBlocks(graph);
  const instructions = graph.order.flatMap((block) => (faulting.has(block) ? [] : block.instructions));
  if (instructions.some(needsOwnThread)) return undefined;
  const ranges = new Ranges(func);
  for (let lanes = limit; lanes > 1; lanes /= 2) {
    if (lanes * instructions.length > LARGEST_MERGED_KERNEL) continue;
    const analysis = { lanes, graph, faulting, strides: new Strides(graph, ranges, lanes, knownFactor) };
    const branches = planBranches(func, analysis);
    if (branches && pays({ ...analysis, branches })) return { ...analysis, branches };
  }
  return undefined;
}
