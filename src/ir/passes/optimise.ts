import type { Func, Module } from '../ir.js';
import { simplifyControlFlow } from './control-flow.js';
import { removeDeadCode } from './dead-code.js';
import { hoistInvariants } from './hoist.js';
import { inlineCalls } from './inline.js';
import { numberValues } from './number-values.js';
import { promoteAllocas } from './promote.js';
import { makeReducible } from './reducible.js';
import { simplify } from './simplify.js';
import { inferSpaces } from './spaces.js';

/** Each round leaves valid code, so stopping early costs only speed. It keeps build time linear. */
const MAX_ROUNDS = 8;

/** Runs the cheap passes until they find nothing more. They copy no code. */
export function cleanUp(func: Func): void {
  for (let round = 0, changed = true; changed && round < MAX_ROUNDS; round++) {
    changed = promoteAllocas(func);
    changed = simplify(func) || changed;
    changed = inferSpaces(func) || changed;
    changed = numberValues(func) || changed;
    changed = removeDeadCode(func) || changed;
    changed = simplifyControlFlow(func) || changed;
  }
}

export function optimiseFunc(func: Func): void {
  cleanUp(func);
  makeReducible(func);
  hoistInvariants(func);
  cleanUp(func);
}

/** Inlines and optimises every function. */
export function optimise({ functions }: Module): void {
  for (const func of functions.filter(({ entry }) => entry)) {
    inlineCalls(func);
    optimiseFunc(func);
  }
}
