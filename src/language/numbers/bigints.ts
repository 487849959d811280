/**
 * Bigints are 64 bits, read by their `Sign`. The results of `+ - * & | ^ <<` are the same bits under any sign. The other
 * operators take each operand at its true value.
 */
import { integerOf, isResultOf, type Value } from '../../ir/ir.js';
import type { Flow } from '../flow.js';
import { refuse } from '../syntax/source.js';
import {
  type Big,
  big,
  commonSign,
  FALSE,
  integer,
  isUnsigned,
  known,
  type Num,
  real,
  type Sign,
  type Val,
} from '../values.js';
import { type Relation, SIGNED, UNSIGNED } from './compare.js';
import { classOf, exactOf, toBig, toExact, toReal, wrapReal } from './convert.js';
import { bigPower } from './power.js';
import { absolute, round } from './rounding.js';

const WRAPPING = { '+': 'add', '-': 'sub', '*': 'mul', '&': 'and', '|': 'or', '^': 'xor' } as const;

/** The sign of a result that may be larger than its operands. */
export function grownSign(...signs: Sign[]): Sign {
  return commonSign('natural', ...signs);
}

function signOfResult(operator: keyof typeof WRAPPING, a: Sign, b: Sign): Sign {
  if (operator === '+' || operator === '*') return grownSign(a, b);
  if (operator === '-') return commonSign('signed', a, b);
  if (operator !== '&') return commonSign(a, b);
  // Either operand can clear the top bit, or the sign.
  return (['small', 'unsigned', 'natural'] as const).find((sign) => sign === a || sign === b) ?? 'signed';
}

/** For the operators whose result depends on more than the low 64 bits of an operand. */
function toWholeBig(value: Val): Big {
  const constant = value.kind === 'known' ? (value.value as bigint) : 0n;
  if (constant >= 2n ** 64n || constant < -(2n ** 63n)) {
    refuse(`${constant}n does not fit in 64 bits, which is all that a bigint has in a kernel`);
  }
  return toBig(value);
}

function isNegative(flow: Flow, { value, sign }: Big): Value {
  return sign === 'signed' ? flow.op('slt', value, 0) : FALSE;
}

function divide(flow: Flow, operator: '/' | '%', a: Big, b: Big): Big {
  const [op, signedOp] = operator === '/' ? (['udiv', 'sdiv'] as const) : (['urem', 'srem'] as const);
  let result: Value;
  if (isUnsigned(a) || isUnsigned(b)) {
    const size = flow.op(op, ...[a, b].map(({ sign, value }) => (sign === 'signed' ? absolute(flow, value) : value)));
    const flips = operator === '/' ? flow.op('xor', isNegative(flow, a), isNegative(flow, b)) : isNegative(flow, a);
    result = flow.op('select', flips, flow.op('sub', 0, size), size);
  } else {
    result = flow.op(signedOp, a.value, b.value);
  }
  let { sign } = a;
  if (operator === '/' && b.sign === 'signed') sign = commonSign(sign, 'signed');
  if (operator === '%' && isUnsigned(a) && !isUnsigned(b)) sign = 'small';
  return big(flow.op('select', flow.op('eq', b.value, 0), 0, result), sign);
}

/** A count of 64 or more shifts everything out, and a negative count shifts the other way. */
function shift(flow: Flow, operator: '<<' | '>>', a: Big, count: Big): Big {
  const left = (by: Value): Value => flow.op('select', flow.op('ult', by, 64), flow.op('shl', a.value, by), 0);
  const right = (by: Value): Value => {
    if (!isUnsigned(a)) return flow.op('ashr', a.value, flow.op('umin', by, 63));
    return flow.op('select', flow.op('ult', by, 64), flow.op('lshr', a.value, by), 0);
  };
  const [forward, backward] = operator === '<<' ? [left, right] : [right, left];
  if (count.sign === 'signed') {
    const reversed = backward(flow.op('sub', 0, count.value));
    return big(flow.op('select', isNegative(flow, count), reversed, forward(count.value)), grownSign(a.sign));
  }
  if (operator === '<<') return big(left(count.value), grownSign(a.sign));
  return big(right(count.value), isUnsigned(a) && integerOf(count.value) ? 'small' : a.sign);
}

export function bigBinary(flow: Flow, operator: string, left: Val, right: Val): Big {
  const [a, b] = [toBig(left), toBig(right)];
  switch (operator) {
    case '%':
      if (right.kind === 'known' && right.value === 2n ** 64n) return big(a.value, 'unsigned');
      return divide(flow, operator, toWholeBig(left), toWholeBig(right));
    case '/':
      return divide(flow, operator, toWholeBig(left), toWholeBig(right));
    case '<<':
      return shift(flow, operator, a, toWholeBig(right));
    case '>>':
      return shift(flow, operator, toWholeBig(left), toWholeBig(right));
    case '**':
      return big(flow.op('select', isNegative(flow, b), 0, bigPower(flow, a.value, b.value)), grownSign(a.sign));
    case '>>>':
      return refuse('bigints have no >>>. Write BigInt.asUintN(64, value) >> count');
    default: {
      const wrapping = operator as keyof typeof WRAPPING;
      return big(flow.op(WRAPPING[wrapping], a.value, b.value), signOfResult(wrapping, a.sign, b.sign));
    }
  }
}

export function compareBigs(flow: Flow, relation: Relation, left: Val, right: Val): Value {
  const [a, b] = [toWholeBig(left), toWholeBig(right)];
  if (!isUnsigned(a) && !isUnsigned(b)) return flow.op(SIGNED[relation], a.value, b.value);
  const [aNegative, bNegative] = [isNegative(flow, a), isNegative(flow, b)];
  const bySign = relation === 'equal' ? FALSE : aNegative;
  return flow.op('select', flow.op('xor', aNegative, bNegative), bySign, flow.op(UNSIGNED[relation], a.value, b.value));
}

/** `Number(value)`. An integer has only 63 bits and a sign, so a u64 becomes a real. */
export function bigToNumber(flow: Flow, value: Val): Num {
  if (value.kind === 'known') return known(Number(value.value));
  const { value: exact, sign } = toBig(value);
  if (sign !== 'unsigned') return integer(exact);
  const shadow = flow.convert('unsignedToFloat', exact, flow.real);
  if (!flow.tracksWholes) return real(shadow);
  return { kind: 'whole', origin: 'real', exact, valid: flow.op('sle', 0, exact), shadow };
}

/** `BigInt(number)`, but it drops a fraction and gives 0n for NaN, where JavaScript throws. */
export function numberToBig(flow: Flow, number: Num): Val {
  if (number.kind === 'known') return known(Number.isFinite(number.value) ? BigInt(Math.trunc(number.value)) : 0n);
  const whole = round(flow, 'trunc', number);
  if (classOf(flow, whole) === 'integer') {
    const exact = exactOf(whole);
    return big(exact, isResultOf(exact, 'zext') || isResultOf(exact, 'builtin') ? 'small' : 'signed');
  }
  if (whole.kind !== 'whole') return big(wrapReal(flow, toReal(flow, whole), 'i64'), 'signed');
  const { exact, valid } = toExact(flow, whole);
  const otherwise = whole.origin === 'quotient' ? 0 : wrapReal(flow, whole.shadow, 'i64');
  return big(flow.op('select', valid, exact, otherwise), 'signed');
}

/** `BigInt.asIntN` and `BigInt.asUintN`. */
export function wrapBig(flow: Flow, bits: number, value: Val, unsigned: boolean): Val {
  if (value.kind === 'known') return known((unsigned ? BigInt.asUintN : BigInt.asIntN)(bits, value.value as bigint));
  const whole = toBig(value).value;
  if (bits === 64) return big(whole, unsigned ? 'unsigned' : 'signed');
  if (bits === 0) return known(0n);
  if (unsigned) return big(flow.op('and', whole, 2n ** BigInt(bits) - 1n), 'small');
  return big(flow.op('ashr', flow.op('shl', whole, 64 - bits), 64 - bits), 'signed');
}
