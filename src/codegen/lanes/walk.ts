import type { LaneFunction, Loop, Operand, Statement, Variable } from './code.js';

export function operandsOf(statement: Statement): readonly Operand[] {
  switch (statement.kind) {
    case 'compute':
    case 'observe':
      return statement.operands;
    case 'load':
      return [statement.address, statement.table?.indices, statement.mask].filter((operand) => operand !== undefined);
    case 'store':
      return [statement.address, statement.value, ...(statement.mask ? [statement.mask] : [])];
    case 'atomic':
      return [statement.address, ...statement.operands];
    case 'if':
      return statement.conditions;
    case 'return':
      return [statement.value];
    default:
      return [];
  }
}

export function targetOf(statement: Statement): Variable | undefined {
  return statement.kind !== 'goto' && 'target' in statement ? statement.target : undefined;
}

export function bodiesOf(statement: Statement): Statement[][] {
  if (statement.kind === 'if') return [statement.whenAll, statement.otherwise];
  return 'body' in statement ? [statement.body] : [];
}

export function forEachStatement(body: readonly Statement[], visit: (statement: Statement) => void): void {
  for (const statement of body) {
    visit(statement);
    for (const inner of bodiesOf(statement)) forEachStatement(inner, visit);
  }
}

/** Puts what `rewrite` gives in the place of each statement, at every depth and in order. */
export function rewriteStatements(body: Statement[], rewrite: (statement: Statement) => Statement[]): void {
  for (const statement of body.splice(0)) {
    for (const inner of bodiesOf(statement)) rewriteStatements(inner, rewrite);
    body.push(...rewrite(statement));
  }
}

export function findAssignments(body: readonly Statement[]): Map<Variable, Statement[]> {
  const assignments = new Map<Variable, Statement[]>();
  forEachStatement(body, (statement) => {
    const target = targetOf(statement);
    if (target && !assignments.get(target)?.push(statement)) assignments.set(target, [statement]);
  });
  return assignments;
}

/** The stretch of statements, numbered as `forEachStatement` visits them, over which a variable holds its value. */
export interface Lifetime {
  first: number;
  last: number;
  /** The innermost loop around all its mentions. */
  loop: Loop | undefined;
  /** A jump may land between its assignment and a use, which then sees whatever was there before. */
  skippable: boolean;
}

interface OpenLoop {
  loop: Loop;
  start: number;
  /** Lifetimes that began before the loop and are mentioned in it, and so last to its end. */
  spanning: Set<Lifetime>;
}

export function findLifetimes(func: LaneFunction): Map<Variable, Lifetime> {
  const lifetimes = new Map<Variable, Lifetime>();
  const bornIn = new Map<Lifetime, OpenLoop[]>();
  let open: OpenLoop[] = [];
  let position = 0;
  let lastLabel = -1;

  const mention = (operand: Operand | undefined): void => {
    if (operand?.kind !== 'variable' || operand === func.frame) return;
    let lifetime = lifetimes.get(operand);
    if (!lifetime) {
      lifetime = { first: position, last: position, loop: undefined, skippable: false };
      lifetimes.set(operand, lifetime);
      bornIn.set(lifetime, open);
    }
    const around = bornIn.get(lifetime)!;
    let shared = 0;
    while (shared < around.length && around[shared] === open[shared]) shared++;
    if (shared < around.length) {
      lifetime.first = around[shared].start;
      bornIn.set(lifetime, around.slice(0, shared));
    }
    open[shared]?.spanning.add(lifetime);
    lifetime.loop = around[shared - 1]?.loop;
    lifetime.last = position;
    lifetime.skippable ||= lastLabel > lifetime.first;
  };

  const visit = (statement: Statement): void => {
    position++;
    operandsOf(statement).forEach(mention);
    mention(targetOf(statement));
    if (statement.kind === 'label') lastLabel = position;
    if (statement.kind !== 'loop') {
      for (const body of bodiesOf(statement)) body.forEach(visit);
      return;
    }
    const entered: OpenLoop = { loop: statement, start: position, spanning: new Set() };
    open = [...open, entered];
    statement.body.forEach(visit);
    open = open.slice(0, -1);
    for (const lifetime of entered.spanning) lifetime.last = position;
  };

  func.body.forEach(visit);
  return lifetimes;
}
