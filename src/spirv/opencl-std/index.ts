/** Expands the OpenCL.std extended instructions, all but `printf`, into scalar IR. */
import { OffloadError } from '../../core/error.js';
import type { Builder } from '../../ir/builder.js';
import type { Value } from '../../ir/ir.js';
import type { Expansion, Lanes, Shape } from './elements.js';
import { GEOMETRIC_INSTRUCTIONS } from './geometric.js';
import { INTEGER_INSTRUCTIONS } from './integer.js';
import { MEMORY_INSTRUCTIONS } from './memory.js';
import { REAL_INSTRUCTIONS } from './real.js';
import { SELECTION_INSTRUCTIONS } from './selection.js';

export { type ConversionOptions, convertRounded, type NumberType } from './convert.js';
export { type Element, narrow, type Shape, widen } from './elements.js';

/** A number is a literal. */
export type OpenclOperand = Lanes | number;

const INSTRUCTIONS: Readonly<Record<string, Expansion>> = {
  ...REAL_INSTRUCTIONS,
  ...INTEGER_INSTRUCTIONS,
  ...GEOMETRIC_INSTRUCTIONS,
  ...SELECTION_INSTRUCTIONS,
  ...MEMORY_INSTRUCTIONS,
};

const NO_RESULT: Shape = { element: 'i32', count: 0 };

/** Gives the lanes of the result. `name` is the instruction's name in the grammar. */
export function expandOpenclInstruction(
  builder: Builder,
  name: string,
  operands: readonly OpenclOperand[],
  result: Shape = NO_RESULT,
): Value[] {
  if (!Object.hasOwn(INSTRUCTIONS, name)) {
    throw new OffloadError('UNSUPPORTED', `the image uses ${name}, which is not an instruction of OpenCL.std`);
  }
  return INSTRUCTIONS[name]({
    builder,
    operands: operands.filter((operand) => typeof operand !== 'number'),
    literals: operands.filter((operand) => typeof operand === 'number'),
    result,
  });
}
