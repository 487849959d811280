/**
 * Bigints are 64 bits, read as signed unless they come from something unsigned. The results of `+ - * & | ^ <<` are the
 * same bits either way. The other operators take each operand at its true value.
 */
import { Constant, type Value } from '../../ir/ir.js';
import type { Flow } from '../flow.js';
import { refuse } from '../syntax/source.js';
import { type Big, FALSE, integer, known, type Num, real, type Val } from '../values.js';
import { type Relation, SIGNED, UNSIGNED } from './compare.js';
import { classOf, exactOf, toBig, toExact, toReal, wrapReal } from './convert.js';
import { bigPower } from './power.js';
import { absolute, round } from './rounding.js';

const WRAPPING = { '+': 'add', '-': 'sub', '*': 'mul', '&': 'and', '|': 'or', '^': 'xor' } as const;

export function big(value: Value, unsigned: boolean, small = false): Big {
  return { kind: 'bigint', value, unsigned, small };
}

/** For the operators whose result depends on more than the low 64 bits of an operand. */
function toWholeBig(value: Val): Big {
  if (
    value.kind === 'known' &&
    typeof value.value === 'bigint' &&
    (value.value >= 2n ** 64n || value.value < -(2n ** 63n))
  ) {
    refuse(`${value.value}n does not fit in 64 bits, which is all that a bigint has in a kernel`);
  }
  return toBig(value);
}

function isNegative(flow: Flow, { value, unsigned, small }: Big): Value {
  return unsigned || small ? FALSE : flow.op('slt', value, 0);
}

function divide(flow: Flow, operator: '/' | '%', a: Big, b: Big): Big {
  const [op, signedOp] = operator === '/' ? (['udiv', 'sdiv'] as const) : (['urem', 'srem'] as const);
  let result: Value;
  if (!a.unsigned && !b.unsigned) {
    result = flow.op(signedOp, a.value, b.value);
  } else {
    const [x, y] = [a, b].map((side) => (side.unsigned || side.small ? side.value : absolute(flow, side.value)));
    const size = flow.op(op, x, y);
    const flips = operator === '/' ? flow.op('xor', isNegative(flow, a), isNegative(flow, b)) : isNegative(flow, a);
    result = flow.op('select', flips, flow.op('sub', 0, size), size);
  }
  const small = operator === '%' && (a.small || (a.unsigned && !b.unsigned));
  return big(flow.op('select', flow.op('eq', b.value, 0), 0, result), a.unsigned, small);
}

/** A count of 64 or more shifts everything out, and a negative count shifts the other way. */
function shift(flow: Flow, operator: '<<' | '>>', a: Big, count: Big): Big {
  const left = (by: Value): Value => flow.op('select', flow.op('ult', by, 64), flow.op('shl', a.value, by), 0);
  const right = (by: Value): Value => {
    if (!a.unsigned) return flow.op('ashr', a.value, flow.op('umin', by, 63));
    return flow.op('select', flow.op('ult', by, 64), flow.op('lshr', a.value, by), 0);
  };
  const [forward, backward] = operator === '<<' ? [left, right] : [right, left];
  if (count.unsigned || count.small) {
    const dropsTop = a.unsigned && count.value instanceof Constant && count.value.value !== 0n;
    return big(forward(count.value), a.unsigned, operator === '>>' && (a.small || dropsTop));
  }
  const reversed = backward(flow.op('sub', 0, count.value));
  return big(flow.op('select', isNegative(flow, count), reversed, forward(count.value)), a.unsigned);
}

export function bigBinary(flow: Flow, operator: string, left: Val, right: Val): Big {
  const [a, b] = [toBig(left), toBig(right)];
  switch (operator) {
    case '%':
      if (right.kind === 'known' && right.value === 2n ** 64n) return big(a.value, true);
      return divide(flow, operator, toWholeBig(left), toWholeBig(right));
    case '/':
      return divide(flow, operator, toWholeBig(left), toWholeBig(right));
    case '<<':
      return shift(flow, operator, a, toWholeBig(right));
    case '>>':
      return shift(flow, operator, toWholeBig(left), toWholeBig(right));
    case '**':
      return big(flow.op('select', isNegative(flow, b), 0, bigPower(flow, a.value, b.value)), a.unsigned);
    case '>>>':
      return refuse('bigints have no >>>. Write BigInt.asUintN(64, value) >> count');
    default: {
      const value = flow.op(WRAPPING[operator as keyof typeof WRAPPING], a.value, b.value);
      // The difference of two that are small always fits as signed.
      if (operator === '-' && a.small && b.small) return big(value, false);
      return big(value, a.unsigned || b.unsigned, operator === '&' && (a.small || b.small));
    }
  }
}

export function compareBigs(flow: Flow, relation: Relation, left: Val, right: Val): Value {
  const [a, b] = [toWholeBig(left), toWholeBig(right)];
  if (!a.unsigned && !b.unsigned) return flow.op(SIGNED[relation], a.value, b.value);
  const [aNegative, bNegative] = [isNegative(flow, a), isNegative(flow, b)];
  const signsDiffer = flow.op('xor', aNegative, bNegative);
  return flow.op(
    'select',
    signsDiffer,
    relation === 'equal' ? FALSE : aNegative,
    flow.op(UNSIGNED[relation], a.value, b.value),
  );
}

/** `Number(value)`. */
export function bigToNumber(flow: Flow, value: Val): Num {
  if (value.kind === 'known') return known(Number(value.value));
  const { value: exact, unsigned, small } = toBig(value);
  if (!unsigned || small) return integer(exact);
  const shadow = flow.convert('unsignedToFloat', exact, flow.real);
  if (!flow.tracksWholes) return real(shadow);
  return { kind: 'whole', origin: 'real', exact, valid: flow.op('sle', 0, exact), shadow };
}

/** `BigInt(number)`, but it drops a fraction and gives 0n for NaN, where JavaScript throws. */
export function numberToBig(flow: Flow, number: Num): Val {
  if (number.kind === 'known') return known(Number.isFinite(number.value) ? BigInt(Math.trunc(number.value)) : 0n);
  const whole = round(flow, 'trunc', number);
  if (classOf(flow, whole) === 'integer') return big(exactOf(whole), false);
  if (whole.kind !== 'whole') return big(wrapReal(flow, toReal(flow, whole), 'i64'), false);
  const { exact, valid } = toExact(flow, whole);
  return big(
    flow.op('select', valid, exact, whole.origin === 'quotient' ? 0 : wrapReal(flow, whole.shadow, 'i64')),
    false,
  );
}

/** `BigInt.asIntN` and `BigInt.asUintN`. */
export function wrapBig(flow: Flow, bits: number, value: Val, unsigned: boolean): Val {
  if (value.kind === 'known') return known((unsigned ? BigInt.asUintN : BigInt.asIntN)(bits, value.value as bigint));
  const whole = toBig(value).value;
  if (bits === 64) return big(whole, unsigned);
  if (bits === 0) return known(0n);
  if (unsigned) return big(flow.op('and', whole, 2n ** BigInt(bits) - 1n), true, true);
  return big(flow.op('ashr', flow.op('shl', whole, 64 - bits), 64 - bits), false);
}
