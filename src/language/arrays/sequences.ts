/** Going through the elements of anything that has them: an array of any kind, a constant string or an iterator. */
import type { Flow, Path } from '../flow.js';
import { readCell } from '../literals.js';
import { toCondition } from '../numbers/convert.js';
import { binary } from '../numbers/operators.js';
import { type Cell, type Known, known, UNDEFINED, type Val } from '../values.js';
import type { Count } from './counts.js';

export interface Sequence {
  length: Count;
  /** Present if the length may change. `for...of` reads it again at each step, as JavaScript does. */
  currentLength?(): Count;
  at(index: Val): Val;
  /** It takes a step for each element, so that each keeps its own type and constants stay constant. */
  isUnrolled: boolean;
}

/** Up to this length, a plain array is a list of variables, and copying or filling an array takes no loop. */
export const SHORT = 16;

export function isShort(length: Count): boolean {
  return length.kind === 'known' && length.value <= SHORT;
}

interface Loop extends Pick<Sequence, 'length' | 'currentLength' | 'isUnrolled'> {
  /** Cells that the body is known to assign. */
  assigned?: readonly Cell[];
}

/** Visits each index from 0 up to the length. */
export function countUpTo(
  flow: Flow,
  { length, currentLength = () => length, isUnrolled, assigned = [] }: Loop,
  visit: (index: Val) => void,
): void {
  if (length.kind === 'known' && (isUnrolled || length.value === 0)) {
    for (let index = 0; flow.reachable && index < (currentLength() as Known<number>).value; index++)
      visit(known(index));
    return;
  }
  const counter = flow.newCell(known(0));
  withExits(flow, (exits) => {
    flow.repeat([counter, ...assigned], () => {
      const index = readCell(flow, counter);
      flow.leaveIf(toCondition(flow, binary(flow, '<', index, currentLength())), false, exits);
      visit(index);
      flow.write(counter, binary(flow, '+', index, known(1)));
    });
    return UNDEFINED;
  });
  flow.state.delete(counter);
}

/** Runs `work`, which may leave early through `exits`, and gives the value of whichever way it ends. */
export function withExits(flow: Flow, work: (exits: Path[]) => Val): Val {
  const exits: Path[] = [];
  flow.pending.push(exits);
  const result = work(exits);
  flow.pending.pop();
  return flow.join(exits, result);
}

export function when(flow: Flow, condition: Val, work: () => void): void {
  const arm = (): Val => {
    work();
    return UNDEFINED;
  };
  flow.fork(toCondition(flow, condition), arm, () => UNDEFINED);
}
