/** Runs the work-items of a group to their ends, through their barriers and exchanges. */
import { evaluatorOf, identityOf, type Scalar } from '../evaluate.js';
import type { Instruction } from '../ir.js';
import type { WorkItem } from './work-item.js';

/** The operands of each lane that takes part, by its index in the subgroup or group. */
type Lanes = Map<number, Scalar[]>;

function scan({ type, attributes }: Instruction, lanes: Lanes): (lane: number) => Scalar {
  const combine = evaluatorOf(attributes.combine!, type, type)!;
  const results = new Map<number, Scalar>();
  let total: Scalar | undefined;
  for (const [lane, [value]] of lanes) {
    const before = total ?? identityOf(attributes.combine!, type).value;
    total = total === undefined ? value : combine(total, value, 0n);
    results.set(lane, attributes.collective === 'exclusiveScan' ? before : total);
  }
  return (lane) => (attributes.collective === 'reduce' ? total! : results.get(lane)!);
}

function exchange(instruction: Instruction, lanes: Lanes): (lane: number) => Scalar {
  const { op, attributes } = instruction;
  if (op === 'barrier') return () => 0n;
  if (op === 'ballot') {
    const mask = [...lanes].reduce((bits, [lane, [vote]]) => (vote ? bits | (1n << BigInt(lane)) : bits), 0n);
    return () => BigInt.asIntN(64, mask);
  }
  if (op === 'collective' && attributes.collective !== 'broadcast') return scan(instruction, lanes);
  // A lane that takes no part has no defined value. Giving a fixed odd one shows up code that relies on it.
  const undefinedValue =
    typeof [...lanes.values()][0][0] === 'number' ? 85 : BigInt(instruction.type === 'bool' ? 1 : 85);
  return (lane) => lanes.get(Number(lanes.get(lane)![1]))?.[0] ?? undefinedValue;
}

/** Resumes those of `members` that wait at the earliest step that `accepts` allows. Says whether there were any. */
function release(members: readonly WorkItem[], accepts: (instruction: Instruction) => boolean): boolean {
  const steps = members.flatMap(({ waiting }) => (waiting && accepts(waiting.step.instruction) ? [waiting.step] : []));
  if (steps.length === 0) return false;
  const first = steps.reduce((a, b) => (b.rank < a.rank ? b : a));
  const lanes: Lanes = new Map();
  for (const [lane, { waiting }] of members.entries()) {
    if (waiting?.step === first) lanes.set(lane, waiting.values);
  }
  if (!isWithinSubgroup(first.instruction) && lanes.size < steps.length) {
    throw new Error('the work-items of a group wait at different barriers');
  }
  const resultOf = exchange(first.instruction, lanes);
  for (const lane of lanes.keys()) members[lane].resume(resultOf(lane));
  return true;
}

function isWithinSubgroup({ op, attributes }: Instruction): boolean {
  return op === 'shuffle' || op === 'ballot' || attributes.scope === 'subgroup';
}

export function finishGroup(items: readonly WorkItem[], subgroupSize: number): void {
  do {
    for (let first = 0; first < items.length; first += subgroupSize) {
      const subgroup = items.slice(first, first + subgroupSize);
      while (release(subgroup, isWithinSubgroup));
    }
  } while (release(items, () => true));
}
