/** Comparisons, selections and votes. */
import { ORDERINGS } from '../analysis/facts.js';
import { evaluate } from '../evaluate.js';
import { Constant, Instruction, integerOf, isResultOf, sameValue } from '../ir.js';
import type { Operation } from '../operations.js';
import { operandOf, type Rule, type RuleTable, withConstant } from './rule.js';

export const UNSIGNED_FORMS: Partial<Record<Operation, Operation>> = {
  slt: 'ult',
  sle: 'ule',
  sdiv: 'udiv',
  srem: 'urem',
  smin: 'umin',
  smax: 'umax',
  ashr: 'lshr',
};

const withItself: Rule = ({ op, operands: [a, b] }) => {
  return sameValue(a, b) ? new Constant('bool', op === 'eq' || op === 'sle' || op === 'ule') : undefined;
};

/**
 * Applies an operation to both arms of a choice between constants. This undoes the storing of a bool as an integer.
 */
export const ofChosenConstants: Rule = ({ op, type, operands }, builder) => {
  const choice = operands.find((operand) => !(operand instanceof Constant));
  if (!choice || !isResultOf(choice, 'select') || type === 'i8' || type === 'i16') return undefined;
  const arms = choice.operands.slice(1).map((arm) => {
    const substituted = operands.map((operand) => (operand === choice ? arm : operand));
    return substituted.every((value) => value instanceof Constant) ? evaluate(op, type, substituted) : undefined;
  });
  return arms[0] && arms[1] && builder.op('select', choice.operands[0], arms[0], arms[1]);
};

const equalityOfSum: Rule = ({ op, operands: [a, b] }, builder) => {
  const constant = integerOf(b);
  if (constant === 0n && (isResultOf(a, 'sub') || isResultOf(a, 'xor'))) return builder.op(op, ...a.operands);
  const sum = withConstant(a, 'add');
  // A loop's test of its next index stays, or both indices would have to be kept.
  if (!sum || constant === undefined || !(sum.variable instanceof Instruction)) return undefined;
  return builder.op(op, sum.variable, constant - sum.constant);
};

const decidedChoice: Rule = ({ operands: [condition, a, b] }, builder) => {
  if (condition instanceof Constant) return condition.value ? a : b;
  if (sameValue(a, b)) return a;
  const negated = operandOf(condition, 'not');
  if (negated) return builder.op('select', negated, b, a);
  if (isResultOf(a, 'select') && a.operands[0] === condition) return builder.op('select', condition, a.operands[1], b);
  if (isResultOf(b, 'select') && b.operands[0] === condition) return builder.op('select', condition, a, b.operands[2]);
  return undefined;
};

const choiceAsLogic: Rule = ({ type, operands: [condition, a, b] }, builder) => {
  if (type !== 'bool') return undefined;
  if (a === condition || integerOf(a) === 1n) return builder.op('or', condition, b);
  if (b === condition || integerOf(b) === 0n) return builder.op('and', condition, a);
  if (integerOf(a) === 0n) return builder.op('and', builder.op('not', condition), b);
  return integerOf(b) === 1n ? builder.op('or', builder.op('not', condition), a) : undefined;
};

const choiceAsExtreme: Rule = ({ operands: [condition, a, b] }, builder) => {
  if (!(condition instanceof Instruction)) return undefined;
  const ordering = ORDERINGS[condition.op];
  if (!ordering) return undefined;
  const [left, right] = condition.operands;
  if (sameValue(left, a) && sameValue(right, b)) return builder.op(ordering.signed ? 'smin' : 'umin', a, b);
  return sameValue(left, b) && sameValue(right, a) ? builder.op(ordering.signed ? 'smax' : 'umax', a, b) : undefined;
};

const choiceOfCasts: Rule = ({ type, operands: [condition, a, b] }, builder) => {
  const [left, right] = [operandOf(a, 'spaceCast'), operandOf(b, 'spaceCast')];
  if (!left || left.type !== right?.type) return undefined;
  return builder.convert('spaceCast', builder.op('select', condition, left, right), type);
};

const IDEMPOTENT: ReadonlySet<Operation | undefined> = new Set(['smin', 'smax', 'umin', 'umax', 'and', 'or']);

/** Where all work-items offer one constant, there is nothing to exchange. */
const agreedValue: Rule = ({ operands: [value], attributes: { collective, combine } }) => {
  const givesOperand = collective === 'broadcast' || (collective !== 'exclusiveScan' && IDEMPOTENT.has(combine));
  return givesOperand && value instanceof Constant ? value : undefined;
};

/** Generic pointers into one space lie in the same order as they do there. */
const comparisonOfCasts: Rule = ({ op, operands }, builder) => {
  const [a, b] = operands.map((operand) => {
    const pointer = operandOf(operand, 'pointerToInt');
    return pointer?.type === 'generic*' ? operandOf(pointer, 'spaceCast') : undefined;
  });
  if (!a || a.type !== b?.type) return undefined;
  return builder.op(op, builder.op('pointerToInt', a), builder.op('pointerToInt', b));
};

const COMPARISON = [withItself, ofChosenConstants, comparisonOfCasts];

export const CHOICE_RULES: RuleTable = {
  eq: [...COMPARISON, equalityOfSum],
  ne: [...COMPARISON, equalityOfSum],
  slt: COMPARISON,
  sle: COMPARISON,
  ult: COMPARISON,
  ule: COMPARISON,
  collective: [agreedValue],
  select: [decidedChoice, choiceAsLogic, choiceAsExtreme, choiceOfCasts],
};
