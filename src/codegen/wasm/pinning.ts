import { type LaneFunction, type Operand, placeAt, type Statement } from '../lanes/code.js';
import { Frame } from '../lanes/frame.js';
import { bodiesOf } from '../lanes/walk.js';
import { lanesPerPiece } from './locals.js';

/** Half of x86's vector registers. */
const MOST_WAITING_PIECES = 8;

/**
 * V8 keeps loads in their order but puts arithmetic off until its result is needed, so a long sum of products loads all its
 * terms first and spills them. Storing the partial result now and then, to no purpose, makes the arithmetic keep up.
 */
export function pinLongSums(func: LaneFunction, width: number): void {
  const visit = (statements: Statement[]): void => {
    /** How many loaded pieces would wait in registers for each value to be computed. */
    const waiting = new Map<Operand, number>();
    for (const statement of statements.splice(0)) {
      statements.push(statement);
      bodiesOf(statement).forEach(visit);
      if (statement.kind !== 'load' && statement.kind !== 'compute') continue;
      const { target } = statement;
      if (!target.vector || target.element === 'bool' || target.element === 'bool64') continue;
      const pieces = width / lanesPerPiece(target);
      if (statement.kind === 'load') {
        waiting.set(target, statement.stride === 0 && !statement.address.vector ? 1 : pieces);
        continue;
      }
      let count = 0;
      for (const operand of statement.operands) {
        count += waiting.get(operand) ?? 0;
        waiting.delete(operand);
      }
      if (count > Math.max(MOST_WAITING_PIECES, 2 * pieces)) {
        statements.push({ kind: 'store', value: target, ...placeAt(func.frame, Frame.spill, target.element) });
      } else {
        waiting.set(target, count);
      }
    }
  };
  visit(func.body);
}
