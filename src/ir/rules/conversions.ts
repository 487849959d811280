/** Conversions and float identities. None changes a result, unless the operation allows an approximation. */
import { Constant, isResultOf, Parameter } from '../ir.js';
import type { Operation } from '../operations.js';
import { bitsOf, type IntegerType } from '../types.js';
import { ofChosenConstants } from './choices.js';
import { lowMask, operandOf, type Rule, type RuleTable, trailingZeros, withConstant } from './rule.js';

export function undoing(inverse: Operation): Rule {
  return ({ type, operands: [a] }) => {
    const original = operandOf(a, inverse);
    return original?.type === type ? original : undefined;
  };
}

/** Code generators take an i8 or i16 only to and from i32, so every conversion that this makes has an i32 side. */
const truncOfResize: Rule = ({ type, operands: [a] }, builder) => {
  const original = operandOf(a, 'sext') ?? operandOf(a, 'zext') ?? operandOf(a, 'trunc');
  if (!original || (original.type !== type && original.type !== 'i32' && type !== 'i32')) return undefined;
  return builder.resize(original, type as IntegerType, isResultOf(a, 'sext'));
};

/** A narrow counter that is stepped in 64 bits stays a counter. */
const truncOfStep: Rule = ({ type, operands: [a] }, builder) => {
  if (type !== 'i32' || !isResultOf(a, 'add')) return undefined;
  const counter = operandOf(a.operands[0], 'zext') ?? operandOf(a.operands[0], 'sext');
  if (!(counter instanceof Parameter) || counter.type !== type || counter.block === builder.func.entry)
    return undefined;
  return builder.op('add', counter, builder.convert('trunc', a.operands[1], type));
};

/** Looks past an operation that changes only the bits that are cut off. */
const truncOfHighChange: Rule = ({ type, operands: [a] }, builder) => {
  const bits = bitsOf(type);
  const masked = withConstant(a, 'and');
  if (masked && (~masked.constant & lowMask(bits)) === 0n) return builder.convert('trunc', masked.variable, type);
  if (!isResultOf(a, 'or') || trailingZeros(a.operands[1]) < bits) return undefined;
  return builder.convert('trunc', a.operands[0], type);
};

const extensionOfSmall: Rule = ({ op, type, operands: [a] }, builder) => {
  const original = operandOf(a, 'trunc');
  if (type !== 'i32' || original?.type !== 'i32') return undefined;
  if (op === 'zext') return builder.op('and', original, lowMask(bitsOf(a.type)));
  const spare = 32 - bitsOf(a.type);
  return builder.op('ashr', builder.op('shl', original, spare), spare);
};

function floatNeutral(constant: number): Rule {
  return ({ operands: [a, b] }) => (b instanceof Constant && Object.is(b.value, constant) ? a : undefined);
}

const divideByConstant: Rule = ({ operands: [a, b], attributes }, builder) => {
  if (!(b instanceof Constant)) return undefined;
  const magnitude = Math.abs(b.value as number);
  if (!(magnitude > 2 ** -100 && magnitude < 2 ** 100)) return undefined;
  const isExact = 2 ** Math.round(Math.log2(magnitude)) === magnitude;
  if (!isExact && attributes.precision !== 'fast') return undefined;
  return builder.opWith('fmul', attributes, a, 1 / (b.value as number));
};

const WHOLE: ReadonlySet<Operation> = new Set(['signedToFloat', 'unsignedToFloat', 'floor', 'ceil', 'ftrunc', 'rint']);
const alreadyWhole: Rule = ({ operands: [a] }) => ('op' in a && WHOLE.has(a.op) ? a : undefined);

const integerOfTruncated: Rule = ({ op, type, operands: [a] }, builder) => {
  const original = operandOf(a, 'ftrunc');
  return original && builder.convert(op, original, type);
};

/** A double holds any i32, so only the last step rounds. */
const singleOfInteger: Rule = ({ type, operands: [a] }, builder) => {
  const isConversion = isResultOf(a, 'signedToFloat') || isResultOf(a, 'unsignedToFloat');
  return isConversion && a.operands[0].type === 'i32' ? builder.convert(a.op, a.operands[0], type) : undefined;
};

/** A double holds any i32. */
const integerOfDouble: Rule = ({ type, operands: [a] }) => {
  const original = operandOf(a, 'signedToFloat');
  return type === 'i32' && a.type === 'f64' && original?.type === type ? original : undefined;
};

export const CONVERSION_RULES: RuleTable = {
  trunc: [truncOfResize, truncOfHighChange, truncOfStep, ofChosenConstants],
  zext: [extensionOfSmall, ofChosenConstants],
  sext: [extensionOfSmall, ofChosenConstants],
  signedToFloat: [ofChosenConstants],
  unsignedToFloat: [ofChosenConstants],
  floatToSigned: [integerOfDouble, integerOfTruncated],
  floatToUnsigned: [integerOfTruncated],
  bitcast: [({ type, operands: [a] }) => (a.type === type ? a : undefined), undoing('bitcast')],
  fround: [undoing('fext'), singleOfInteger],
  fneg: [undoing('fneg')],
  fadd: [floatNeutral(-0)],
  fsub: [floatNeutral(0)],
  fmul: [floatNeutral(1)],
  fdiv: [divideByConstant],
  floor: [alreadyWhole],
  ceil: [alreadyWhole],
  ftrunc: [alreadyWhole],
  rint: [alreadyWhole],
};
