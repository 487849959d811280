import { summarise } from '../calls.js';
import { expandInstructions, instructionsOf } from '../edit.js';
import type { Func, Instruction, Value } from '../ir.js';

const keyOf = ({ attributes: { name, axis } }: Instruction) => `${name} ${axis}`;

/**
 * Makes parameters of the built-ins that subroutines use, so that only the kernel need know where they come from.
 * `functions` are those of `withCallees`.
 */
export function passBuiltins(functions: readonly Func[], stays?: (builtin: Instruction) => boolean): void {
  if (functions.length === 1) return;
  summarise<Instruction[]>(functions, (func, neededBy) => {
    expandInstructions(func, (call, builder) => {
      if (call.op === 'call') call.operands.push(...neededBy(call).map((builtin) => builder.emitLike(builtin, [])));
      return undefined;
    });
    if (!func.isSubroutine) return [];
    const isPassed = (each: Instruction) => each.op === 'builtin' && !stays?.(each);
    const needed = new Map(
      instructionsOf(func.blocks).flatMap((each) => (isPassed(each) ? [[keyOf(each), each]] : [])),
    );
    const parameters = new Map<string, Value>();
    for (const [key, { type, attributes }] of needed) {
      const parameter = func.entry.addParameter(type);
      if (attributes.below !== undefined) parameter.range = [0n, BigInt(attributes.below - 1)];
      parameters.set(key, parameter);
    }
    expandInstructions(func, (each) => (isPassed(each) ? parameters.get(keyOf(each)) : undefined));
    return [...needed.values()];
  });
}
