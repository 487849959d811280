/** Estimates whether a merge of work-items pays, from what it does to their accesses. */
import { accessBytes, isAccess } from '../../../ir/analysis/accesses.js';
import type { Ranges } from '../../../ir/analysis/ranges.js';
import { factorOf, type KnownFactor } from '../../../ir/analysis/residues.js';
import { Strides } from '../../../ir/analysis/strides.js';
import type { Instruction } from '../../../ir/ir.js';
import { LoopForest } from '../../../ir/loops.js';
import { WIDEST_ACCESS } from '../launch.js';
import type { MergePlan } from './merge-plan.js';

/** Memory moves in sectors of this many bytes. */
const SECTOR_BYTES = 32;
/** What an access in a loop counts for, beside one outside. */
const LOOP_WEIGHT = 16;

/**
 * What merging along x does to an access: more than zero where it saves instructions, and less where it adds traffic. Unless an
 * access becomes wide, merging spreads out addresses that a warp had close together.
 */
function gainAlongRows(access: Instruction, inLoop: boolean, { lanes, strides, serial }: MergePlan): number {
  const [pointer] = access.operands;
  const { stride } = strides.of(pointer);
  const isLocal = pointer.type === 'local*';
  const isShared =
    !serial.has(access.block) && (access.op === 'load' || access.op === 'store') && !access.attributes.volatile;
  if (stride === undefined) return inLoop && (!isLocal || !isShared) ? -2 : 0;
  if (stride === 0n) return isShared && access.op === 'load' && inLoop ? 1 : 0;
  const step = Math.abs(Number(stride));
  const covered = step * lanes;
  const isWide = isShared && stride > 0n && step === accessBytes(access) && covered <= WIDEST_ACCESS;
  // A loop is unrolled, and then has enough loads of this size in flight with twice the threads.
  if (isWide && inLoop && !isLocal && step >= WIDEST_ACCESS / 2) return -1;
  if (isWide && factorOf(strides.residues.of(pointer)) >= covered) return 1;
  if (step >= SECTOR_BYTES) return 0;
  if (isLocal) return -1;
  // The cache hides some of the spread from loads, and none from stores.
  if (covered > WIDEST_ACCESS || (access.op !== 'load' && step === accessBytes(access))) return -4;
  return inLoop ? -1 : 0;
}

/**
 * The same for merging along y, which needs no alignment and leaves a warp's addresses as they were. Nothing becomes wide,
 * but a thread has several loads in flight, and makes once those that the rows share.
 */
function gainAcrossRows(
  access: Instruction,
  inLoop: boolean,
  { strides, serial }: MergePlan,
  alongRows: Strides,
): number {
  const [pointer] = access.operands;
  const { stride } = alongRows.of(pointer);
  const isDense = stride !== undefined && Math.abs(Number(stride)) < SECTOR_BYTES;
  if (access.op !== 'load') return isDense ? 0 : -4;
  if (inLoop && !isDense) return -1;
  const isShared = strides.isUniform(pointer);
  return !serial.has(access.block) && (isShared || !inLoop) ? 1 : 0;
}

export function pays(plan: MergePlan, ranges: Ranges, knownFactor: KnownFactor): boolean {
  const { graph, axis, faulting } = plan;
  const loops = new LoopForest(graph);
  const alongRows = axis === 0 ? undefined : new Strides(ranges, knownFactor, { lanes: 2, axis: 0 });
  let total = 0;
  for (const block of graph.order.filter((each) => !faulting.has(each))) {
    const inLoop = loops.loopOf(block) !== undefined;
    for (const access of block.instructions.filter(isAccess)) {
      const gain = alongRows ? gainAcrossRows(access, inLoop, plan, alongRows) : gainAlongRows(access, inLoop, plan);
      total += inLoop ? LOOP_WEIGHT * gain : gain;
    }
  }
  return total > 0;
}
