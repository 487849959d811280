/** Finds the loads that index a small table, such as one by a byte. A machine may look those up in registers. */
import { Instruction, integerOf, isResultOf, type Value } from '../../ir/ir.js';
import { bitsOf } from '../../ir/types.js';
import { isUniform, type Shapes } from './shape.js';

/** An unsigned i32 is at most `most`, and a multiple of `step`, whatever its lane holds. */
interface Bound {
  most: number;
  step: number;
}

const UNBOUNDED: Bound = { most: 2 ** 32 - 1, step: 1 };
const MOST_LEVELS = 4;

function boundOf(value: Value, level = 0): Bound {
  if (!(value instanceof Instruction) || level > MOST_LEVELS) return UNBOUNDED;
  const [first, second] = value.operands;
  if (value.op === 'zext') return { most: 2 ** bitsOf(first.type) - 1, step: 1 };
  const constant = second && integerOf(second);
  if (constant === undefined) return UNBOUNDED;
  const by = Number(BigInt.asUintN(32, constant));
  const { most, step } = boundOf(first, level + 1);
  if (value.op === 'and') return { most: Math.min(most, by), step: Math.max(step, (by & -by) >>> 0) };
  if (value.op === 'umin') return { most: Math.min(most, by), step: 1 };
  if (value.op === 'lshr') return { most: most >>> by, step: 1 };
  const factor = 2 ** (by & 31);
  return value.op === 'shl' && most * factor < 2 ** 32 ? { most: most * factor, step: step * factor } : UNBOUNDED;
}

export interface TableAccess {
  start: Value;
  /** In bytes, and a multiple of the element's size. */
  index: Value;
  tableBytes: number;
}

export function findTable(shapes: Shapes, address: Value, elementBytes: number): TableAccess | undefined {
  if (!isResultOf(address, 'add')) return undefined;
  const [start, index] = isUniform(shapes.shapeOf(address.operands[0]))
    ? address.operands
    : address.operands.toReversed();
  const { most, step } = boundOf(index);
  if (!isUniform(shapes.shapeOf(start)) || step % elementBytes !== 0) return undefined;
  return { start, index, tableBytes: most + elementBytes };
}
