/** `===` on objects. */
import { isSameArray } from './arrays/merged.js';
import type { Flow } from './flow.js';
import { dispatch } from './objects.js';
import { refuse } from './syntax/source.js';
import { boolean, known, type Reference, type Val } from './values.js';

function isSameStruct(flow: Flow, a: Reference, b: Reference): Val {
  if (a.type.name !== b.type.name || a.pointer.type !== b.pointer.type) return known(false);
  return boolean(flow.op('eq', flow.op('pointerToInt', a.pointer), flow.op('pointerToInt', b.pointer)));
}

export function isSameObject(flow: Flow, a: Val, b: Val): Val {
  if (a === b) return known(true);
  if (a.kind === 'choice') return dispatch(flow, a, (option) => isSameObject(flow, option, b));
  if (b.kind === 'choice') return isSameObject(flow, b, a);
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
