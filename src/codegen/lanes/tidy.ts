import type { LaneFunction, Operand, Statement, Variable } from './code.js';
import { forEachStatement, operandsOf, targetOf } from './walk.js';

function isRemovable(statement: Statement): boolean {
  return statement.kind === 'compute' || statement.kind === 'load';
}

function findNeededVariables(body: readonly Statement[]): Set<Operand> {
  const needed = new Set<Operand>();
  const definitions = new Map<Operand, Statement[]>();
  const need = (statement: Statement): void => {
    for (const operand of operandsOf(statement)) needed.add(operand);
  };
  forEachStatement(body, (statement) => {
    const target = targetOf(statement) as Variable;
    if (!isRemovable(statement)) need(statement);
    else if (!definitions.get(target)?.push(statement)) definitions.set(target, [statement]);
  });
  // A set's iteration takes in what is added on the way.
  for (const operand of needed) definitions.get(operand)?.forEach(need);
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
