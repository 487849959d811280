import { type Compute, ELEMENT_BYTES, type LaneFunction, type Operand, variable } from './code.js';
import { findAssignments, rewriteStatements } from './walk.js';

const LOGIC: ReadonlySet<string> = new Set(['and', 'or', 'xor', 'not']);

/**
 * Gives a `bool64` twin to each condition that can have one at no cost, and lets selects of 64-bit lanes use that. They
 * would otherwise wait for it to be packed into 32-bit lanes and spread again. `tidy` drops whichever form goes unused.
 */
export function widenConditions(func: LaneFunction): void {
  const assignments = findAssignments(func.body);
  const twins = new Map<Operand, Operand>();

  const twinOperands = ({ op, operands }: Compute): Operand[] | undefined => {
    if (op === 'expand' || ELEMENT_BYTES[operands[0].element] === 8) return operands;
    const hasTwins = LOGIC.has(op) && operands.every((operand) => twins.has(operand));
    return hasTwins ? operands.map((operand) => twins.get(operand)!) : undefined;
  };

  rewriteStatements(func.body, (statement) => {
    if (statement.kind !== 'compute' || !statement.target.vector) return [statement];
    const { op, target, operands } = statement;
    if (op === 'select' && ELEMENT_BYTES[target.element] === 8) operands[0] = twins.get(operands[0]) ?? operands[0];
    const wideOperands = target.element === 'bool' && assignments.get(target)!.length === 1 && twinOperands(statement);
    if (!wideOperands) return [statement];
    const twin = variable('bool64', true);
    twins.set(target, twin);
    const packed: Compute = op === 'expand' ? statement : { kind: 'compute', target, op: 'copy', operands: [twin] };
    return [{ ...statement, target: twin, operands: wideOperands }, packed];
  });
}
