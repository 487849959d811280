import { countUses } from '../../../ir/analysis/liveness.js';
import { expandInstructions, instructionsOf } from '../../../ir/edit.js';
import { type Func, type Instruction, isResultOf, type Value } from '../../../ir/ir.js';

function mayFuse({ op, operands, attributes }: Instruction): boolean {
  return (op === 'fadd' || op === 'fsub') && attributes.precision !== 'strict' && operands[0] !== operands[1];
}

/** How often something other than a fusable sum uses each value. Fusing such a product would compute it twice. */
function countOtherUses(func: Func): Map<Value, number> {
  const uses = countUses(func);
  const terms = instructionsOf(func.blocks).flatMap((each) => (mayFuse(each) ? each.operands : []));
  for (const term of terms) uses.set(term, uses.get(term)! - 1);
  return uses;
}

/**
 * Fuses multiplies into the sums that use them. The driver would, but choosing here, before any tuning, makes every
 * variant of a kernel round alike.
 */
export function fuseMultiplyAdds(func: Func): void {
  const otherUses = countOtherUses(func);
  const isProduct = (value: Value) =>
    isResultOf(value, 'fmul') && value.attributes.precision !== 'strict' && !otherUses.get(value);
  expandInstructions(func, (sum, builder) => {
    const side = mayFuse(sum) ? sum.operands.findIndex(isProduct) : -1;
    if (side < 0) return undefined;
    const [a, b] = (sum.operands[side] as Instruction).operands;
    const other = sum.operands[1 - side];
    if (sum.op === 'fadd') return builder.op('mad', a, b, other);
    return side === 0
      ? builder.op('mad', a, b, builder.op('fneg', other))
      : builder.op('mad', builder.op('fneg', a), b, other);
  });
}
