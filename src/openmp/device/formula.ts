/** An integer that follows from a region's arguments alone, as data, so that a launch can work it out. */
import { evaluate } from '../../ir/evaluate.js';
import { Constant, Instruction, Parameter, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { isInteger, type Type } from '../../ir/types.js';

export type Formula = { type: Type } & (
  | { value: bigint }
  | { argument: number }
  | { op: Operation; operands: Formula[] }
);

const MOST_TERMS = 200;

/** Undefined if the value depends on anything but `args`. */
export function formulaOf(root: Value, args: readonly Value[]): Formula | undefined {
  let terms = 0;
  const build = (value: Value): Formula | undefined => {
    const { type } = value;
    if (++terms > MOST_TERMS || !(isInteger(type) || type === 'bool')) return undefined;
    if (value instanceof Constant) return { type, value: BigInt(value.value) };
    if (value instanceof Parameter) return args.includes(value) ? { type, argument: args.indexOf(value) } : undefined;
    if (!(value instanceof Instruction) || value.effect !== 'pure' || ['builtin', 'math'].includes(value.op))
      return undefined;
    const operands = value.operands.map(build);
    return operands.includes(undefined) ? undefined : { type, op: value.op, operands: operands as Formula[] };
  };
  return build(root);
}

function constantOf(formula: Formula, args: readonly bigint[]): Constant {
  if (!('op' in formula))
    return new Constant(formula.type, 'value' in formula ? formula.value : args[formula.argument]);
  const operands = formula.operands.map((operand) => constantOf(operand, args));
  return evaluate(formula.op, formula.type, operands)!;
}

export function compute(formula: Formula, args: readonly bigint[]): number {
  return Number(constantOf(formula, args).value);
}

export function argumentsOf(formula: Formula): number[] {
  return 'op' in formula ? formula.operands.flatMap(argumentsOf) : 'argument' in formula ? [formula.argument] : [];
}
