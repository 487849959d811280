/** Lengths, and positions within them. They are whole, so they are computed as integers, and at once if they are known. */

import { orDefault } from '../choices.js';
import type { Flow } from '../flow.js';
import { classOf, exactOf, toCoarseReal, toCondition, toExact, toNumber } from '../numbers/convert.js';
import { round } from '../numbers/rounding.js';
import { boolean, type Integer, integer, type Known, known, UNDEFINED, type Val } from '../values.js';

export type Count = Known<number> | Integer;

/** Past every length, and far enough from wrapping. */
const FARTHEST = 2 ** 52;

const FOLDS = {
  add: (a: number, b: number) => a + b,
  sub: (a: number, b: number) => a - b,
  smin: Math.min,
  smax: Math.max,
};

export function count(flow: Flow, op: keyof typeof FOLDS, a: Count, b: Count): Count {
  if (a.kind === 'known' && b.kind === 'known') return known(FOLDS[op](a.value, b.value));
  return integer(flow.op(op, exactOf(a), exactOf(b)));
}

export function clamp(flow: Flow, value: Count, least: Count, most: Count): Count {
  return count(flow, 'smin', count(flow, 'smax', value, least), most);
}

/** JavaScript's ToIntegerOrInfinity, where a large integer stands for an infinity. */
export function toCount(flow: Flow, value: Val = UNDEFINED, otherwise: Count = known(0)): Count {
  const given = orDefault(flow, value, () => otherwise);
  const number = round(flow, 'trunc', toNumber(flow, given));
  if (number.kind === 'known') return clamp(flow, known(number.value || 0), known(-FARTHEST), known(FARTHEST));
  if (classOf(flow, number) === 'integer') return integer(exactOf(number));
  let exact = flow.convert('floatToSigned', toCoarseReal(flow, number), 'i64');
  if (number.kind !== 'real') {
    const whole = toExact(flow, number);
    exact = flow.op('select', whole.valid, whole.exact, exact);
  }
  return integer(exact);
}

/** A negative position counts from the end. */
export function fromEnd(flow: Flow, position: Count, length: Count): Count {
  if (position.kind === 'known') return position.value < 0 ? count(flow, 'add', length, position) : position;
  const { value } = position;
  return integer(flow.op('select', flow.op('slt', value, 0), flow.op('add', exactOf(length), value), value));
}

export interface Span {
  from: Count;
  length: Count;
}

/** What the arguments `start` and `end` of a method select. */
export function spanOf(flow: Flow, length: Count, start?: Val, end?: Val): Span {
  const place = (given: Val): Count => clamp(flow, fromEnd(flow, toCount(flow, given), length), known(0), length);
  if (!start && !end) return { from: known(0), length };
  const from = place(start ?? UNDEFINED);
  const to = end ? place(orDefault(flow, end, () => length)) : length;
  return { from, length: count(flow, 'smax', count(flow, 'sub', to, from), known(0)) };
}

function isInside(flow: Flow, index: Count, length: Count): Val {
  if (index.kind === 'known' && index.value < 0) return known(false);
  if (index.kind === 'known' && length.kind === 'known') return known(index.value < length.value);
  return boolean(flow.op('ult', exactOf(index), exactOf(length)));
}

/** `item(index)` where the index is within the length, and otherwise `missing`. */
export function within(flow: Flow, index: Count, length: Count, item: (index: Val) => Val, missing: Val): Val {
  if (length.kind === 'known' && length.value === 0) return missing;
  return flow.fork(
    toCondition(flow, isInside(flow, index, length)),
    () => item(index),
    () => missing,
  );
}
