import type { LaneProgram } from './code.js';
import { forEachStatement } from './walk.js';

/** Makes each `mad` round once. */
export function roundOnce({ functions }: LaneProgram): void {
  for (const { body } of functions) {
    forEachStatement(body, (statement) => {
      if (statement.kind === 'compute' && statement.op === 'mad') Object.assign(statement, { op: 'math', name: 'fma' });
    });
  }
}
