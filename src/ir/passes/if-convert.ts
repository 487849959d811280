/** Replaces branches around a little pure code with selects and logic. */

import { Builder } from '../builder.js';
import { reversePostOrder } from '../flow-graph.js';
import { type Block, type Edge, type Func, sameValue } from '../ir.js';
import { COSTLY } from '../operations.js';
import { countIncoming } from './control-flow.js';

/** About as many instructions as a branch is worth, when work-items disagree on it. */
const MAX_COST = 10;

function differingArguments(a: Edge, b: Edge): number {
  return a.args.filter((arg, index) => !sameValue(arg, b.args[index])).length;
}

/** How many edges lead to each block. */
type Counts = Map<Block, number>;

/** The edge's target, if nothing else leads there and it could as well run always. */
function armAt(counts: Counts, { target }: Edge, ending: 'jump' | 'branch'): Block | undefined {
  const { parameters, instructions, terminator, cold } = target;
  if (counts.get(target) !== 1 || parameters.length > 0 || terminator.kind !== ending || cold) return undefined;
  const isCheap =
    instructions.length <= MAX_COST && instructions.every(({ op, effect }) => effect === 'pure' && !COSTLY.has(op));
  return isCheap ? target : undefined;
}

function absorb(block: Block, arm: Block): void {
  for (const instruction of arm.instructions) instruction.block = block;
  block.instructions.push(...arm.instructions);
  arm.instructions = [];
}

/** A triangle or a diamond. `simplifyControlFlow` turns the two edges to one block into selects. */
function joinArms(counts: Counts, block: Block): boolean {
  const { edges } = block.terminator;
  const arms = edges.map((edge) => armAt(counts, edge, 'jump'));
  const [yes, no] = edges.map((edge, side) => arms[side]?.terminator.edges[0] ?? edge);
  const taken = arms.filter((arm) => arm !== undefined);
  if (taken.length === 0 || yes.target !== no.target) return false;
  if (taken.reduce((cost, arm) => cost + arm.instructions.length, differingArguments(yes, no)) > 2 * MAX_COST)
    return false;
  for (const arm of taken) absorb(block, arm);
  block.terminator.edges = [yes, no];
  return true;
}

/** `a && b` or `a || b`: a second branch that shares one target with the first. */
function joinConditions(func: Func, counts: Counts, block: Block, side: number): boolean {
  const { operands, edges } = block.terminator;
  const arm = armAt(counts, edges[side], 'branch');
  const shared = edges[1 - side];
  const isShared = (edge: Edge) => edge.target === shared.target && differingArguments(edge, shared) === 0;
  const armSide = arm?.terminator.edges.findIndex(isShared) ?? -1;
  if (!arm || armSide < 0) return false;
  absorb(block, arm);
  const builder = new Builder(func, block);
  const [second] = arm.terminator.operands;
  const goesOn = builder.op(
    'and',
    side === 0 ? operands[0] : builder.op('not', operands[0]),
    armSide === 1 ? second : builder.op('not', second),
  );
  builder.branch(goesOn, arm.terminator.edges[1 - armSide], shared);
  counts.set(shared.target, counts.get(shared.target)! - 1);
  return true;
}

export function convertBranches(func: Func): boolean {
  const counts = countIncoming(func.blocks);
  const converts = (block: Block) => {
    if (block.terminator.kind !== 'branch') return false;
    return joinArms(counts, block) || joinConditions(func, counts, block, 0) || joinConditions(func, counts, block, 1);
  };
  const converted = reversePostOrder(func.entry).reverse().filter(converts);
  func.blocks = reversePostOrder(func.entry);
  return converted.length > 0;
}
