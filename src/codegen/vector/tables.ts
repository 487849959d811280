/** Finds the loads that index a small table, such as one by a byte. A machine may look those up in registers. */

import { isResultOf, type Value } from '../../ir/ir.js';
import { trailingZeros } from '../../ir/rules/rule.js';
import { isUniform, type Shapes } from './shape.js';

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
  if (!isUniform(shapes.shapeOf(start)) || 2 ** trailingZeros(index) < elementBytes) return undefined;
  const [least, greatest] = shapes.rangeOf(index);
  return least < 0n ? undefined : { start, index, tableBytes: Number(greatest) + elementBytes };
}
