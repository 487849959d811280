import type { Value } from '../../../ir/ir.js';
import type { TypedInstruction } from '../../declarations.js';
import type { Context } from '../context.js';
export function callBuiltin(_c: Context, _n: string, _i: TypedInstruction): Value[] | undefined {
  return undefined;
}
