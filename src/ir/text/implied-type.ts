import type { Instruction } from '../ir.js';
import { OPERATIONS, type OperationRule } from '../operations.js';
import { isType, type Type } from '../types.js';

/**
 * The type that a bare number has as operand `index`, if the rest of the instruction determines it. `namedTypes` has the
 * type of each operand that is not a constant.
 */
export function impliedType(
  { op, type, attributes }: Instruction,
  index: number,
  namedTypes: readonly (Type | undefined)[],
): Type | undefined {
  const { operands: letters, result }: OperationRule = OPERATIONS[op];
  if (!letters) return attributes.callee?.entry?.parameters[index]?.type;
  const letter = letters[index];
  if (letter === undefined) return undefined;
  if (isType(letter)) return letter;
  if (letter === result) return type;
  return namedTypes.find((named, other) => named !== undefined && letters[other] === letter);
}
