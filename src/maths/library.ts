import type { Func } from '../ir/ir.js';
import type { Type } from '../ir/types.js';

/** The library is written in the kernel language, and has no functions until its compiler is there. */
export function libraryFunction(_name: string, _result: Type, _operands: readonly Type[]): Func | undefined {
  return undefined;
}
