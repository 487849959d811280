import { expandInstructions, forEachUseList } from '../../../ir/edit.js';
import { type Func, type Instruction, isResultOf, type Value } from '../../../ir/ir.js';

function mayFuse({ op, operands, attributes }: Instruction): boolean {
  return (op === 'fadd' || op === 'fsub') && attributes.precision !== 'strict' && operands[0] !== operands[1];
}

/** The values that something other than a fusable sum uses. Fusing such a product would compute it twice. */
function neededAsTheyAre(func: Func): Set<Value> {
  const needed = new Set<Value>();
  for (const block of func.blocks) {
    const fusable = new Set(block.instructions.filter(mayFuse).map(({ operands }) => operands));
    forEachUseList(block, (values) => {
      if (!fusable.has(values)) for (const value of values) needed.add(value);
    });
  }
  return needed;
}

/**
 * Fuses multiplies into the sums that use them. The driver would, but choosing here, before any tuning, makes every
 * variant of a kernel round alike.
 */
export function fuseMultiplyAdds(func: Func): void {
  const needed = neededAsTheyAre(func);
  const isProduct = (value: Value) =>
    isResultOf(value, 'fmul') && value.attributes.precision !== 'strict' && !needed.has(value);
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
