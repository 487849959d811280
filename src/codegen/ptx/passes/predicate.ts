/**
 * Turns `x ^ (c ? y : 0)` into `c ? x ^ y : x`, and likewise for `|`, `+` and `-`. The driver makes one predicated
 * instruction of the second form, and two of the first. clang gives the first for masks, such as `y & -(bits & 1)`.
 */
import { countUses } from '../../../ir/analysis/liveness.js';
import { expandInstructions } from '../../../ir/edit.js';
import { type Func, type Instruction, integerOf, isResultOf, type Value } from '../../../ir/ir.js';
import type { Operation } from '../../../ir/operations.js';

/** The operands at which a zero leaves the other operand as it is. */
const NEUTRAL_SIDES: Partial<Record<Operation, readonly number[]>> = { xor: [0, 1], or: [0, 1], add: [0, 1], sub: [1] };

const isZero = (value: Value): boolean => integerOf(value) === 0n;

/** Says whether it changed anything. The old choices are left unused. */
export function predicateUpdates(func: Func): boolean {
  const uses = countUses(func);
  let changed = false;
  expandInstructions(func, ({ op, type, operands, block }, builder) => {
    // A choice from another block may have been hoisted out of this one's loop.
    const isOptional = (value: Value) =>
      isResultOf(value, 'select') &&
      value.block === block &&
      (uses.get(value) ?? 0) <= 1 &&
      value.operands.slice(1).some(isZero);
    const side = type === 'i32' ? NEUTRAL_SIDES[op]?.find((index) => isOptional(operands[index])) : undefined;
    if (side === undefined) return undefined;
    const [condition, ...arms] = (operands[side] as Instruction).operands;
    const kept = operands[1 - side];
    const [ifTrue, ifFalse] = arms.map((arm) => (isZero(arm) ? kept : builder.op(op, kept, arm)));
    changed = true;
    return builder.op('select', condition, ifTrue, ifFalse);
  });
  return changed;
}
