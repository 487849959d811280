import type { LaneFunction, Operand, Statement } from './code.js';
import { findAssignments, forEachStatement, operandsOf, targetOf } from './walk.js';

function isRemovable(statement: Statement): boolean {
  return statement.kind === 'compute' || statement.kind === 'load';
}

function findNeededVariables(body: readonly Statement[]): Set<Operand> {
  const needed = new Set<Operand>();
  const assignments: ReadonlyMap<Operand, Statement[]> = findAssignments(body);
  const need = (statement: Statement): void => {
    for (const operand of operandsOf(statement)) needed.add(operand);
  };
  forEachStatement(body, (statement) => {
    if (!isRemovable(statement)) need(statement);
  });
  // A set's iteration takes in what is added on the way.
  for (const operand of needed) assignments.get(operand)?.forEach(need);
  return needed;
}

/** Drops unused results, jumps to the next statement and labels that nothing goes to, and dissolves sequences. */
export function tidy(func: LaneFunction): void {
  const needed = findNeededVariables(func.body);
  const jumps = new Map<Statement, number>();
  const countJump = (target: Statement, change: number) => jumps.set(target, (jumps.get(target) ?? 0) + change);
  forEachStatement(func.body, (statement) => {
    if (statement.kind === 'goto') countJump(statement.target, 1);
  });

  const keep = (body: readonly Statement[], kept: Statement[] = []): Statement[] => {
    for (const statement of body) {
      if (statement.kind === 'sequence') {
        keep(statement.body, kept);
      } else if (statement.kind === 'label') {
        const previous = kept.at(-1);
        if (previous?.kind === 'goto' && previous.target === statement) {
          kept.pop();
          countJump(statement, -1);
        }
        if (jumps.get(statement)) kept.push(statement);
      } else if (statement.kind === 'loop') {
        statement.body = keep(statement.body);
        kept.push(statement);
      } else if (statement.kind === 'if') {
        statement.whenAll = keep(statement.whenAll);
        statement.otherwise = keep(statement.otherwise);
        if (statement.whenAll.length + statement.otherwise.length > 0) kept.push(statement);
      } else if (!isRemovable(statement) || needed.has(targetOf(statement)!)) {
        kept.push(statement);
      }
    }
    return kept;
  };
  func.body = keep(func.body);
}
