/**
 * The runtime is a table from the name of each of its functions to code that builds it in place. Where a call stands among
 * parallel regions is known by then, so the code has no state to look up.
 */
import type { Builder } from '../../../ir/builder.js';
import type { Func, Value } from '../../../ir/ir.js';
import type { Scope } from './scope.js';
import type { Team } from './team.js';

export interface Call {
  builder: Builder;
  scope: Scope;
  team: Team;
  args: Value[];
  /** The functions that were called through pointers on the way here. */
  path: readonly Func[];
}

/** A number stands for a constant of the call's type. */
export type Expansion = ((call: Call) => Value | number) | ((call: Call) => void);
export type Expansions = Readonly<Record<string, Expansion | undefined>>;

/** One expansion for each of several names. */
export function each(names: string, expansion: Expansion): Expansions {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, expansion]));
}
