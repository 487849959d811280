import { Builder } from '../builder.js';
import { rewriteInOrder } from '../edit.js';
import { evaluate } from '../evaluate.js';
import { reversePostOrder } from '../flow-graph.js';
import { type Attributes, Constant, type Func, Instruction, NO_ATTRIBUTES, type Value } from '../ir.js';
import { OPERATIONS, type Operation, type OperationRule } from '../operations.js';
import { ARITHMETIC_RULES } from '../rules/arithmetic.js';
import { CHOICE_RULES } from '../rules/choices.js';
import { CONVERSION_RULES } from '../rules/conversions.js';
import { POINTER_RULES } from '../rules/pointers.js';
import type { RuleTable } from '../rules/rule.js';
import type { Type } from '../types.js';

const RULES: RuleTable = { ...ARITHMETIC_RULES, ...CHOICE_RULES, ...CONVERSION_RULES, ...POINTER_RULES };

/** How deeply a rule's result is itself simplified at once. The next run takes up the rest. */
const MAX_DEPTH = 12;

const isConstant = (value: Value) => value instanceof Constant;

/** A builder that simplifies what it is asked to emit. */
export class FoldingBuilder extends Builder {
  private depth = 0;

  override emit(op: Operation, type: Type, operands: Value[], attributes: Readonly<Attributes> = NO_ATTRIBUTES): Value {
    const instruction = new Instruction(op, type, operands, attributes, this.block);
    this.depth++;
    const simpler = this.depth < MAX_DEPTH ? this.fold(instruction) : undefined;
    this.depth--;
    if (!simpler) this.block.instructions.push(instruction);
    return simpler ?? instruction;
  }

  /** A simpler value for the instruction, if there is one. */
  fold(instruction: Instruction): Value | undefined {
    const { op, type, operands } = instruction;
    if (operands[0] instanceof Constant) {
      const result = operands.every(isConstant) ? evaluate(op, type, operands) : undefined;
      if (result) return result;
      if ((OPERATIONS[op] as OperationRule).commutative && !isConstant(operands[1])) operands.reverse();
    }
    const rules = RULES[op];
    if (!rules) return undefined;
    for (const rule of rules) {
      const simpler = rule(instruction, this);
      if (simpler) return simpler;
    }
    return undefined;
  }
}

/** Folds constants and applies the algebraic rules. */
export function simplify(func: Func): boolean {
  const builder = new FoldingBuilder(func);
  return rewriteInOrder(builder, reversePostOrder(func.entry), (instruction) => builder.fold(instruction));
}
