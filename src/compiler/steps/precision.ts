import { instructionsOf } from '../../ir/edit.js';
import type { Attributes, Func } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';

const PRECISION_OF_OPTION: Readonly<Record<string, Attributes['precision']>> = {
  '-cl-fast-relaxed-math': 'fast',
  '-cl-unsafe-math-optimizations': 'fast',
  '-ze-opt-fast-relaxed-math': 'fast',
  '-ffast-math': 'fast',
  '-ffp-contract=off': 'strict',
};

const ROUNDING: ReadonlySet<Operation> = new Set(['fadd', 'fsub', 'fmul', 'fdiv', 'sqrt', 'math']);

/** The last option that bears on precision wins. Other options are for other compilers, or allow what we do anyway. */
export function precisionOf(buildOptions: string): Attributes['precision'] {
  const option = buildOptions.split(/\s+/).findLast((word) => Object.hasOwn(PRECISION_OF_OPTION, word));
  return option === undefined ? undefined : PRECISION_OF_OPTION[option];
}

/** Gives a precision to the operations that state none. */
export function applyPrecision(func: Func, precision: Attributes['precision']): void {
  if (!precision) return;
  for (const instruction of instructionsOf(func.blocks)) {
    const { op, attributes } = instruction;
    if (ROUNDING.has(op) && !attributes.precision) instruction.attributes = { ...attributes, precision };
  }
}
