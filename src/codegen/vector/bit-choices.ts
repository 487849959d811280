/**
 * Makes a mask of a tested bit by two shifts, where the bit only decides whether a value counts, as in a CRC or a product in
 * a finite field. A comparison and a blend would take twice as long, and each step of such code waits for the last.
 */
import { exactLog2 } from '../../ir/bigints.js';
import { expandInstructions, usedMoreThanOnce } from '../../ir/edit.js';
import { type Func, Instruction, integerOf, isResultOf, sameValue, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { withConstant } from '../../ir/rules/rule.js';

const TOP_BIT = 31;
/** Commutative, and a zero operand leaves the other as it is. */
const UPDATES: ReadonlySet<Operation> = new Set(['xor', 'or', 'add']);

interface BitTest {
  word: Value;
  bit: number;
  holdsIfSet: boolean;
}

function asBitTest(condition: Value): BitTest | undefined {
  if (!isResultOf(condition, 'eq') && !isResultOf(condition, 'ne')) return undefined;
  const [tested, other] = condition.operands;
  const masked = withConstant(tested, 'and');
  if (!masked || tested.type !== 'i32' || integerOf(other) !== 0n) return undefined;
  const bit = exactLog2(BigInt.asUintN(32, masked.constant));
  return bit === undefined ? undefined : { word: masked.variable, bit, holdsIfSet: condition.op === 'ne' };
}

/** How `changed` comes from `base`, if a zero in place of `change` would give `base` itself. */
function asUpdate(changed: Value, base: Value): { op: Operation; change: Value } | undefined {
  if (integerOf(base) === 0n) return { op: 'or', change: changed };
  if (!(changed instanceof Instruction) || !UPDATES.has(changed.op)) return undefined;
  const side = changed.operands.findIndex((operand) => sameValue(operand, base));
  return side < 0 ? undefined : { op: changed.op, change: changed.operands[1 - side] };
}

/** Says whether it changed anything. */
export function maskBitChoices(func: Func): boolean {
  const shared = usedMoreThanOnce(func);
  let changed = false;
  expandInstructions(func, ({ op, type, operands: [condition, ...arms] }, builder) => {
    const test = op === 'select' && type === 'i32' && !shared.has(condition) ? asBitTest(condition) : undefined;
    if (!test) return undefined;
    const [ifSet, ifClear] = test.holdsIfSet ? arms : arms.toReversed();
    const update = asUpdate(ifSet, ifClear);
    if (!update) return undefined;
    changed = true;
    const mask = builder.op('ashr', builder.op('shl', test.word, TOP_BIT - test.bit), TOP_BIT);
    return builder.op(update.op, ifClear, builder.op('and', mask, update.change));
  });
  return changed;
}
