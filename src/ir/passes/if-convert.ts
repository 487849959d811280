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

class Converter {
  private readonly func: Func;
  private readonly counts: Map<Block, number>;

  constructor(func: Func) {
    this.func = func;
    this.counts = countIncoming(func.blocks);
  }

  convert(block: Block): boolean {
    const { kind, edges } = block.terminator;
    return kind === 'branch' && (this.joinArms(block) || edges.some((_, side) => this.joinConditions(block, side)));
  }

  /** The edge's target, if nothing else leads there and it could as well run always. */
  private armAt({ target }: Edge, ending: 'jump' | 'branch'): Block | undefined {
    const { parameters, instructions, terminator, cold } = target;
    if (this.counts.get(target) !== 1 || parameters.length > 0 || terminator.kind !== ending || cold) return undefined;
    const isCheap =
      instructions.length <= MAX_COST && instructions.every(({ op, effect }) => effect === 'pure' && !COSTLY.has(op));
    return isCheap ? target : undefined;
  }

  private absorb(block: Block, arm: Block): void {
    for (const instruction of arm.instructions) instruction.block = block;
    block.instructions.push(...arm.instructions);
    arm.instructions = [];
  }

  /** A triangle or a diamond. `simplifyControlFlow` turns the two edges to one block into selects. */
  private joinArms(block: Block): boolean {
    const { edges } = block.terminator;
    const arms = edges.map((edge) => this.armAt(edge, 'jump'));
    const [yes, no] = edges.map((edge, side) => arms[side]?.terminator.edges[0] ?? edge);
    const taken = arms.filter((arm) => arm !== undefined);
    if (taken.length === 0 || yes.target !== no.target) return false;
    if (taken.reduce((cost, arm) => cost + arm.instructions.length, differingArguments(yes, no)) > 2 * MAX_COST)
      return false;
    for (const arm of taken) this.absorb(block, arm);
    block.terminator.edges = [yes, no];
    return true;
  }

  /** `a && b` or `a || b`: a second branch that shares one target with the first. */
  private joinConditions(block: Block, side: number): boolean {
    const { operands, edges } = block.terminator;
    const arm = this.armAt(edges[side], 'branch');
    const shared = edges[1 - side];
    const isShared = (edge: Edge) => edge.target === shared.target && differingArguments(edge, shared) === 0;
    const armSide = arm?.terminator.edges.findIndex(isShared) ?? -1;
    if (!arm || armSide < 0) return false;
    this.absorb(block, arm);
    const builder = new Builder(this.func, block);
    const [second] = arm.terminator.operands;
    const goesOn = builder.op(
      'and',
      side === 0 ? operands[0] : builder.op('not', operands[0]),
      armSide === 1 ? second : builder.op('not', second),
    );
    builder.branch(goesOn, arm.terminator.edges[1 - armSide], shared);
    this.counts.set(shared.target, this.counts.get(shared.target)! - 1);
    return true;
  }
}

export function convertBranches(func: Func): boolean {
  const converter = new Converter(func);
  const converted = reversePostOrder(func.entry)
    .reverse()
    .filter((block) => converter.convert(block));
  func.blocks = reversePostOrder(func.entry);
  return converted.length > 0;
}
