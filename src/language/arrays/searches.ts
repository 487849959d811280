/** The methods that go through an array and change nothing themselves. */

import type { Flow } from '../flow.js';
import { makeList, readCell } from '../literals.js';
import { toCondition } from '../numbers/convert.js';
import { binary, unary } from '../numbers/operators.js';
import { refuse } from '../syntax/source.js';
import { categoryOf, known, UNDEFINED, type Val } from '../values.js';
import { clamp, count, fromEnd, type Span, spanOf, toCount, within } from './counts.js';
import type { Method, Receiver } from './receiver.js';
import { countUpTo, when, withExits } from './sequences.js';

type Direction = 'forward' | 'backward';

function whole({ length }: Receiver): Span {
  return { from: known(0), length };
}

/** The index that lies some steps into a span. */
export function stepInto(flow: Flow, { from, length }: Span, steps: Val, direction: Direction = 'forward'): Val {
  if (direction === 'backward')
    return binary(flow, '-', count(flow, 'add', from, count(flow, 'sub', length, known(1))), steps);
  return from.kind === 'known' && from.value === 0 ? steps : binary(flow, '+', from, steps);
}

interface Search {
  span?: Span;
  direction?: Direction;
  test(index: Val): Val;
  /** What to give for the first index that passes the test, and if none does. */
  found(index: Val): Val;
  missing: Val;
}

function search(receiver: Receiver, { span = whole(receiver), direction, test, found, missing }: Search): Val {
  const { flow, isUnrolled } = receiver;
  return withExits(flow, (exits) => {
    countUpTo(flow, { length: span.length, isUnrolled }, (steps) => {
      const index = stepInto(flow, span, steps, direction);
      when(flow, test(index), () => flow.leave(exits, found(index)));
    });
    return missing;
  });
}

const AS_INDEX = { found: (index: Val) => index, missing: known(-1) };
const AS_TRUTH = { found: () => known(true), missing: known(false) };

function find(direction: Direction): Method {
  return (receiver, callback) => {
    const { flow } = receiver;
    // The callback may overwrite the element, which is given as it was.
    const element = flow.newCell(UNDEFINED);
    const test = (index: Val): Val => {
      flow.write(element, receiver.at(index));
      return receiver.visit(callback, index);
    };
    const result = search(receiver, { direction, test, found: () => readCell(flow, element), missing: UNDEFINED });
    flow.state.delete(element);
    return result;
  };
}

function findIndex(direction: Direction): Method {
  return (receiver, callback) =>
    search(receiver, { direction, test: (index) => receiver.visit(callback, index), ...AS_INDEX });
}

function reduce(direction: Direction): Method {
  return (receiver, callback, initial) => {
    const { flow, length, isUnrolled } = receiver;
    const indexAt = (steps: Val): Val => stepInto(flow, whole(receiver), steps, direction);
    if (!initial && length.kind === 'known' && length.value === 0)
      refuse('reduce of an empty array needs a first value');
    if (!initial && length.kind !== 'known')
      flow.require(flow.op('ne', length.value, 0), 'an empty array was reduced with no first value');
    const total = flow.newCell(initial ?? receiver.present(indexAt(known(0))));
    const from = known(initial ? 0 : 1);
    const rest = { from, length: count(flow, 'sub', length, from) };
    countUpTo(flow, { length: rest.length, isUnrolled, assigned: [total] }, (steps) => {
      const index = indexAt(stepInto(flow, rest, steps));
      flow.write(total, receiver.visit(callback, index, flow.release(total)));
    });
    return flow.release(total);
  };
}

function isEqual(flow: Flow, a: Val, b: Val): Val {
  return binary(flow, '===', a, b);
}

/** JavaScript's SameValueZero, to which NaN equals itself. */
function isEqualOrBothNaN(flow: Flow, a: Val, b: Val): Val {
  const equal = isEqual(flow, a, b);
  if (![a, b].every((side) => categoryOf(side) === 'number' && side.kind !== 'integer')) return equal;
  const [first, second] = [a, b].map((side) => binary(flow, '!==', side, side));
  const areNaN = flow.select(toCondition(flow, first), second, known(false));
  return flow.select(toCondition(flow, equal), known(true), areNaN);
}

function iterator(name: string, item: (receiver: Receiver, index: Val) => Val): Method {
  return (receiver) => {
    const { flow, isUnrolled } = receiver;
    const sequence = { ...receiver.sequence, isUnrolled, at: (index: Val) => item(receiver, index) };
    return { kind: 'static', name: `the iterator of \`${name}\``, sequence, ...flow.newIdentity() };
  };
}

export const SEARCHES: Readonly<Record<string, Method>> = {
  at: ({ flow, length, at }, index) => within(flow, fromEnd(flow, toCount(flow, index), length), length, at, UNDEFINED),
  forEach(receiver, callback) {
    countUpTo(receiver.flow, receiver, (index) => receiver.visit(callback, index));
    return UNDEFINED;
  },
  reduce: reduce('forward'),
  reduceRight: reduce('backward'),
  some: (receiver, callback) => search(receiver, { test: (index) => receiver.visit(callback, index), ...AS_TRUTH }),
  every(receiver, callback) {
    const test = (index: Val): Val => unary(receiver.flow, '!', receiver.visit(callback, index));
    return search(receiver, { test, found: () => known(false), missing: known(true) });
  },
  find: find('forward'),
  findLast: find('backward'),
  findIndex: findIndex('forward'),
  findLastIndex: findIndex('backward'),
  indexOf(receiver, wanted = UNDEFINED, start) {
    const { flow, length, at } = receiver;
    return search(receiver, {
      span: spanOf(flow, length, start),
      test: (index) => isEqual(flow, categoryOf(wanted) === 'undefined' ? receiver.present(index) : at(index), wanted),
      ...AS_INDEX,
    });
  },
  lastIndexOf(receiver, wanted = UNDEFINED, start) {
    const { flow, length, at } = receiver;
    const last = start && count(flow, 'smin', fromEnd(flow, toCount(flow, start), length), length);
    const span = {
      from: known(0),
      length: last ? clamp(flow, count(flow, 'add', last, known(1)), known(0), length) : length,
    };
    return search(receiver, {
      span,
      direction: 'backward',
      test: (index) => isEqual(flow, categoryOf(wanted) === 'undefined' ? receiver.present(index) : at(index), wanted),
      ...AS_INDEX,
    });
  },
  includes(receiver, wanted = UNDEFINED, start) {
    const { flow, length, at } = receiver;
    const test = (index: Val): Val => isEqualOrBothNaN(flow, at(index), wanted);
    return search(receiver, { span: spanOf(flow, length, start), test, ...AS_TRUTH });
  },
  keys: iterator('keys', (_, index) => index),
  values: iterator('values', ({ at }, index) => at(index)),
  entries: iterator('entries', ({ flow, at }, index) => makeList(flow, [index, at(index)])),
};
