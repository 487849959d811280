/** `===` on objects, and on choices. */

import type { Value } from '../ir/ir.js';
import { isSameArray } from './arrays/merged.js';
import { entryOf } from './assignments.js';
import { renumber } from './choices.js';
import type { Flow } from './flow.js';
import { holds, identityOf, isOption, optionsOf } from './selectors.js';
import { refuse } from './syntax/source.js';
import { boolean, isLiteral, isNullish, known, type Reference, type Val } from './values.js';

function isSameStruct(flow: Flow, a: Reference, b: Reference): Val {
  if (a.type.name !== b.type.name || a.pointer.type !== b.pointer.type) return known(false);
  return boolean(flow.op('eq', flow.op('pointerToInt', a.pointer), flow.op('pointerToInt', b.pointer)));
}

export function isSameObject(flow: Flow, a: Val, b: Val): Val {
  if (a === b) return known(true);
  if (a.kind === 'reference' && b.kind === 'reference') return isSameStruct(flow, a, b);
  if (a.kind === 'array' && b.kind === 'array') {
    return boolean(
      isSameArray(flow, a, b) ?? refuse('a kernel cannot tell whether these subarrays are the same object'),
    );
  }
  if (flow.sharing.mayBeSame(a, b)) {
    refuse('a kernel cannot tell whether these are the same object after a branch, a loop or a store. Compare indices');
  }
  return known(false);
}

/** Only literals that a join has copied, and arrays that it has merged, may be the same as another. */
function isOnlyItself(flow: Flow, value: Val, others: Val[]): boolean {
  if (value.kind === 'array') return !value.bases;
  if (value.kind === 'reference') return others.every(({ kind }) => kind === 'known');
  return (
    isOption(value) &&
    !(
      isLiteral(value) &&
      flow.sharing.isShared(value) &&
      others.some((other) => other !== value && flow.sharing.mayBeSame(value, other))
    )
  );
}

/** Compares two choices, or a choice and an option, by their selectors. Undefined if that is not enough. */
export function isSameOption(flow: Flow, a: Val, b: Val, isLoose: boolean): Value | undefined {
  const [ofA, ofB] = [a, b].map((value) => [...new Set(optionsOf(value))]);
  const isPlain = (own: Val[], others: Val[]) => own.every((option) => isOnlyItself(flow, option, others));
  if (!isPlain(ofA, ofB) || !isPlain(ofB, ofA)) return undefined;
  const numbers = new Map<unknown, number>();
  const numberOf = (option: Val): number =>
    entryOf(numbers, isLoose && isNullish(option) ? null : identityOf(option), () => numbers.size);
  if (a.kind !== 'choice') return isSameOption(flow, b, a, isLoose);
  if (b.kind !== 'choice') return holds(flow, a, (option) => numberOf(option) === numberOf(b));
  const [left, right] = [a, b].map(({ selector, options }) => renumber(flow, selector, options.map(numberOf)));
  return flow.op('eq', left, right);
}
