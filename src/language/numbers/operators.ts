/** JavaScript's operators, on any values. */

import type { Value } from '../../ir/ir.js';
import { exactBinary } from '../bigints/arithmetic.js';
import { lowWord } from '../bigints/form.js';
import { compareBigs } from '../bigints/numbers.js';
import { word, wrappingBinary } from '../bigints/wrapping.js';
import { dispatchAll } from '../choices.js';
import type { Flow } from '../flow.js';
import { isSameObject, isSameOption } from '../identity.js';
import { SOURCE_LIMITS } from '../limits.js';
import { isMixed, lacksValue, tagOf, withoutTag } from '../mixed.js';
import { hasProperty, isInstance, typeOf } from '../reflection.js';
import { codeOf, parsed } from '../strings.js';
import { refuse } from '../syntax/source.js';
import {
  boolean,
  type Choice,
  categoryOf,
  describe,
  isAbsent,
  isNullish,
  isObject,
  known,
  type Num,
  type Primitive,
  UNDEFINED,
  type Val,
} from '../values.js';
import { addOrMultiply, divide, negate, remainder } from './arithmetic.js';
import { compare, type Relation, SIGNED } from './compare.js';
import { classOf, fromInt32, toCondition, toInt32, toNumber } from './convert.js';
import { power } from './power.js';

/** JavaScript itself folds constants, in f64. The types say `number`, but bigints and strings pass through too. */
const FOLDS: Readonly<Record<string, (a: number, b: number) => Primitive>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
  '**': (a, b) => a ** b,
  '&': (a, b) => a & b,
  '|': (a, b) => a | b,
  '^': (a, b) => a ^ b,
  '<<': (a, b) => a << b,
  '>>': (a, b) => a >> b,
  '>>>': (a, b) => a >>> b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '===': (a, b) => a === b,
  '==': (a, b) => (a ?? null) === (b ?? null) || (a !== null && b !== null && a <= b && b <= a),
};

const BITWISE = { '&': 'and', '|': 'or', '^': 'xor', '<<': 'shl', '>>': 'ashr', '>>>': 'lshr' } as const;

const ARITHMETIC: Readonly<Record<string, (flow: Flow, a: Num, b: Num) => Num>> = {
  '+': (flow, a, b) => addOrMultiply(flow, 'add', a, b),
  '-': (flow, a, b) => addOrMultiply(flow, 'sub', a, b),
  '*': (flow, a, b) => addOrMultiply(flow, 'mul', a, b),
  '/': divide,
  '%': remainder,
  '**': power,
};

const RELATIONS: Readonly<Record<string, Relation>> = {
  '<': 'less',
  '<=': 'lessOrEqual',
  '==': 'equal',
  '===': 'equal',
};

/** A bigint constant is exact, so that `(1n << 64n) - 1n` is a mask. Counts past this would only exhaust memory. */
const MAX_FOLDED_COUNT = 1024n;

function fold(operator: string, a: Primitive, b: Primitive): Val {
  const result = FOLDS[operator](a as number, b as number);
  const size = typeof result === 'bigint' ? 4 * result.toString(16).length : String(result).length;
  if (size <= SOURCE_LIMITS.constantSize) return known(result);
  const unit = typeof result === 'bigint' ? 'bits' : 'characters';
  return refuse(`this constant has over ${SOURCE_LIMITS.constantSize} ${unit}, which is the limit`);
}

function numberBinary(flow: Flow, operator: string, a: Num, b: Num): Val {
  if (a.kind === 'known' && b.kind === 'known') {
    const result = FOLDS[operator](a.value, b.value);
    // Beside f32 reals, integers have no -0, whether or not they are known.
    const ofIntegers = ['*', '%'].includes(operator) && [a, b].every((side) => classOf(flow, side) === 'integer');
    return known(ofIntegers && !flow.inDoubles ? (result as number) + 0 : result);
  }
  if (operator in ARITHMETIC) return ARITHMETIC[operator](flow, a, b);
  const bits = flow.op(BITWISE[operator as keyof typeof BITWISE], toInt32(flow, a), toInt32(flow, b));
  return fromInt32(flow, bits, operator !== '>>>');
}

function canFoldBigs(operator: string, right: bigint): boolean {
  if (operator === '/' || operator === '%') return right !== 0n;
  if (operator === '**') return right >= 0n && right <= MAX_FOLDED_COUNT;
  if (operator === '<<' || operator === '>>') return right >= -MAX_FOLDED_COUNT && right <= MAX_FOLDED_COUNT;
  return operator !== '>>>';
}

/** `options.limit > 0` and `flags | 0` are common ways to allow for a missing value, and so are no slips. */
function asMeant(value: Val): Val {
  return value.kind === 'known' ? known(value.value) : value;
}

function arithmetic(flow: Flow, operator: string, left: Val, right: Val): Val {
  const categories = [categoryOf(left), categoryOf(right)];
  if (operator === '+' && categories.includes('string')) {
    if (left.kind === 'choice' && right.kind === 'known')
      return dispatchAll(flow, left, (each) => arithmetic(flow, '+', each, right));
    if (right.kind === 'choice' && left.kind === 'known')
      return dispatchAll(flow, right, (each) => arithmetic(flow, '+', left, each));
    if (left.kind === 'known' && right.kind === 'known') return fold(operator, left.value, right.value);
    return { kind: 'text', parts: [left, right] };
  }
  if (!categories.includes('bigint')) {
    const [a, b] = [left, right].map((side) => toNumber(flow, operator in BITWISE ? asMeant(side) : side));
    return numberBinary(flow, operator, a, b);
  }
  if (categories[0] !== categories[1]) {
    refuse(
      `${operator} cannot mix ${describe(left)} and ${describe(right)}. Convert one with BigInt(...) or Number(...)`,
    );
  }
  if (left.kind === 'known' && right.kind === 'known' && canFoldBigs(operator, right.value as bigint)) {
    return fold(operator, left.value, right.value);
  }
  return (flow.mixesReals ? wrappingBinary : exactBinary)(flow, operator, left, right);
}

/** Equality where the type of a side depends on the path that was taken. */
function equalByTags(flow: Flow, operator: string, left: Val, right: Val): Value {
  const [leftLacks, rightLacks] = [lacksValue(flow, left), lacksValue(flow, right)];
  const sameType = flow.op('eq', tagOf(left), tagOf(right));
  const whereOneLacks = operator === '==' ? flow.op('and', leftLacks, rightLacks) : sameType;
  if (isNullish(left) || isNullish(right)) return whereOneLacks;
  const sameValue = toCondition(flow, comparison(flow, '==', withoutTag(left), withoutTag(right)));
  const otherwise = operator === '==' ? sameValue : flow.op('and', sameType, sameValue);
  return flow.op('select', flow.op('or', leftLacks, rightLacks), whereOneLacks, otherwise);
}

/** Minifiers write `typeof x === 'undefined'` as `typeof x > 'u'`. */
function isStrings(value: Val): value is Choice {
  return value.kind === 'choice' && categoryOf(value) === 'string';
}

function equalChoices(flow: Flow, operator: string, choice: Choice, other: Val): Val {
  const same = isSameOption(flow, choice, other, operator === '==');
  return same ? boolean(same) : dispatchAll(flow, choice, (option) => comparison(flow, operator, option, other));
}

function comparison(flow: Flow, operator: string, left: Val, right: Val): Val {
  if (left.kind === 'known' && right.kind === 'known') return fold(operator, left.value, right.value);
  const relation = RELATIONS[operator];
  const [leftCode, rightCode] = [codeOf(flow, left), codeOf(flow, right)];
  if (leftCode && rightCode) return boolean(flow.op(SIGNED[relation], leftCode, rightCode));
  if (relation === 'equal') {
    const sides = [left, right];
    if (left.kind === 'choice') return equalChoices(flow, operator, left, right);
    if (right.kind === 'choice') return equalChoices(flow, operator, right, left);
    if (sides.every(isObject)) return isSameObject(flow, left, right);
    const isOther = (side: Val): boolean => isObject(side) || categoryOf(side) === 'string';
    const differ = categoryOf(left) !== categoryOf(right) && (operator === '===' || sides.some(isNullish));
    if (differ && sides.some(isOther)) return known(false);
    if (sides.some((side) => isMixed(side) || isNullish(side)))
      return boolean(equalByTags(flow, operator, left, right));
  } else if (isStrings(left)) {
    return dispatchAll(flow, left, (each) => comparison(flow, operator, each, right));
  } else if (isStrings(right)) {
    return dispatchAll(flow, right, (each) => comparison(flow, operator, left, each));
  } else if (isAbsent(left) || isAbsent(right)) {
    const [a, b] = [left, right].map((side) => (isAbsent(side) ? toNumber(flow, asMeant(side)) : side));
    return comparison(flow, operator, a, b);
  }
  const categories = [categoryOf(left), categoryOf(right)];
  if (!categories.every((category) => ['number', 'bigint', 'boolean'].includes(category))) {
    refuse(`${describe(left)} cannot be compared with ${describe(right)}`);
  }
  if (operator === '===' && categories[0] !== categories[1]) return known(false);
  if (relation === 'equal' && categories.every((category) => category === 'boolean')) {
    return boolean(flow.op('not', flow.op('xor', toCondition(flow, left), toCondition(flow, right))));
  }
  if (categories.includes('bigint')) return boolean(compareBigs(flow, relation, left, right));
  return boolean(compare(flow, relation, toNumber(flow, left), toNumber(flow, right)));
}

export function binary(flow: Flow, operator: string, left: Val, right: Val): Val {
  if (operator === 'instanceof') return isInstance(flow, left, right);
  if (operator === 'in') return hasProperty(flow, left, right);
  if (operator === '>' || operator === '>=') return comparison(flow, operator.replace('>', '<'), right, left);
  if (operator.startsWith('!')) return unary(flow, '!', comparison(flow, operator.replace('!', '='), left, right));
  return (operator in RELATIONS ? comparison : arithmetic)(flow, operator, left, right);
}

export function unary(flow: Flow, operator: string, operand: Val): Val {
  if (operator === 'void') return UNDEFINED;
  if (operator === 'typeof') return typeOf(flow, operand);
  if (operator === '!') {
    return operand.kind === 'known' ? known(!operand.value) : boolean(flow.op('not', toCondition(flow, operand)));
  }
  if (operator === '+') return toNumber(flow, parsed(flow, operand));
  if (categoryOf(operand) !== 'bigint') {
    return operator === '~' ? binary(flow, '^', operand, known(-1)) : negate(flow, toNumber(flow, operand));
  }
  const result = operator === '~' ? binary(flow, '^', operand, known(-1n)) : binary(flow, '-', known(0n), operand);
  return flow.mixesReals && result.kind === 'bigint' ? word(lowWord(flow, result), 'signed') : result;
}
